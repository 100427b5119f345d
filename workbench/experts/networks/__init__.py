"""Pretrained ONNX networks, run by OpenCV's dnn module."""

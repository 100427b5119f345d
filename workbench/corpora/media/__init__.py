"""Decode audio, images and video. Formats are detected from file content."""

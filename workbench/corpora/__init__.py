"""Corpora of audio and face recordings: samples, protocols and test conditions."""

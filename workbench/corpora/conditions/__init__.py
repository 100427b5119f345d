"""Noise, channels and image degradations that are applied to a sample."""

"""Experiments: experts scored under a grid of conditions, with caching and parallel workers."""

"""Metrics computed from a score table, and their formatting."""

"""Verification of a single identity claim."""

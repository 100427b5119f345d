"""Serialisation of experts and fusion rules."""

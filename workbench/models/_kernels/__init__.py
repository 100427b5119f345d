"""Optimised implementations of the equations that the modules of `workbench.models` state."""

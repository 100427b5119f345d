"""Compiled kernels for the modules of `workbench.features`."""

"""Measurements in docs/results that no `workbench` command prints."""

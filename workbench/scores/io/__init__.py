"""Readers and writers of score files."""

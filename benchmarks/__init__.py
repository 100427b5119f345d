"""Benchmarks of the workbench against peer implementations: see ``python -m benchmarks --help``.

Some peers run under Python 3.11, so this package must not use newer syntax.
"""

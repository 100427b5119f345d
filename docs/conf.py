"""Sphinx configuration. The source directory is the repository's root, so relative links work."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import workbench

project = "workbench"
copyright = "the workbench authors"
release = workbench.__version__

extensions = ["myst_nb", "numpydoc", "sphinx.ext.autodoc", "scripts.sphinx_pages"]
root_doc = "docs/index"
include_patterns = [
    "benchmarks/README.md",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    "data/README.md",
    "docs/**",
    "notebooks/*.ipynb",
    "notebooks/README.md",
]
exclude_patterns = [".*", "**/.*", "build"]

default_role = "py:obj"
autodoc_typehints = "none"  # the docstrings give types with shapes and units
numpydoc_show_class_members = False
myst_heading_anchors = 3
nb_execution_mode = "off"  # nbval checks the stored outputs

html_theme = "furo"
html_title = f"workbench {release}"
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_copy_source = False

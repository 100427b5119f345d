# conda env create -f environment.yml && conda activate workbench && workbench lab
# On a Mac it needs Apple silicon, for numba, and macOS 15 or later, for OpenCV.
name: workbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.15
  - pip
  - pip:
      # The libraries that pyproject.toml lists, from PyPI, whose OpenCV carries the Haar cascades.
      - --editable .[test]

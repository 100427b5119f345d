PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= test,lint
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed-$(EXTRAS)
COMPILED := $(VENV)/compiled

.PHONY: lab test test-unit test-all lint docs notebooks figures benchmarks

lab: $(INSTALLED) $(COMPILED)
	$(BIN)/workbench lab notebooks

test: $(INSTALLED)
	$(BIN)/python -m pytest --nbval --nbval-current-env -m "not real and not slow" -n auto --maxprocesses 4 --dist loadscope -ra

# These tests draw figures or start a browser, so they take most of the time.
PRESENTATION_TESTS := browser cli course explore papers plots test_html_report.py

test-unit: $(INSTALLED)
	$(BIN)/python -m pytest tests $(PRESENTATION_TESTS:%=--ignore tests/%) -m "not real and not slow and not integration" -n auto --maxprocesses 4 --dist loadfile -q

# The next three use WORKBENCH_DATA, the directory of real corpora (docs/results/first-paper.md).
test-all: test
	$(BIN)/python -m pytest tests -m "real or slow" -ra

figures: $(INSTALLED)
	PATH="$(abspath $(BIN)):$$PATH" sh scripts/figures.sh

benchmarks: $(INSTALLED)
	$(BIN)/python -m benchmarks

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --editable ".[docs]"
	$(BIN)/python -m sphinx --quiet --fail-on-warning --jobs auto --conf-dir docs --doctree-dir build/doctrees . build/docs
	@echo "Open build/docs/index.html"

notebooks: $(INSTALLED)
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python scripts/run_notebooks.py

# An edit in these packages invalidates the compiled kernels (workbench/utils/jit.py).
$(COMPILED): $(INSTALLED) $(shell find workbench/features workbench/models -name '*.py')
	$(BIN)/workbench cache compile
	@touch $@

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 15) and sys.exit("Python 3.15 or newer is needed: make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --prefer-binary --editable ".[$(EXTRAS)]"
	@$(BIN)/python -m pip install --quiet --editable ".[recogniser]" >$(VENV)/recogniser.log 2>&1 || \
		echo "pocketsphinx did not compile ($(VENV)/recogniser.log): all but phone labels and the spoken login work."
	@touch $@

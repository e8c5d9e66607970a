VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
# Without compiled modules, each of the tests' processes would compile its libraries anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs programs

demo: .venv/base-installed
	$(BIN)/watchog annotate examples/people.csv

test: .venv/dev-installed programs
	$(BIN)/pytest --no-fold-skipped --numprocesses auto --dist loadfile

programs:
	@.ci/install-programs || echo "Tests that need PostgreSQL, MariaDB or Chromium are skipped where it is missing."

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/dev-installed
	$(BIN)/python docs/make_api.py

$(BIN)/python:
	@$(PYTHON) -c '' 2>/dev/null || { echo "Python $(VERSION) is needed: get it with 'uv python install $(VERSION)' or from python.org, or name it with 'make PYTHON=...'." >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/base-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

# uv installs torch several times as fast as pip does.
.venv/dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[dev]'
	touch $@

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint programs

demo: .venv/base-installed
	$(BIN)/watchog annotate examples/people.csv

test: .venv/dev-installed programs
	$(BIN)/pytest --no-fold-skipped

programs:
	@.ci/install-programs || echo "Tests that need PostgreSQL or Chromium are skipped where it is missing."

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint postgres

demo: .venv/base-installed
	$(BIN)/watchog annotate examples/people.csv

test: .venv/dev-installed postgres
	$(BIN)/pytest --no-fold-skipped

postgres:
	@.ci/install-postgres || echo "PostgreSQL could not be installed, so its tests will be skipped."

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

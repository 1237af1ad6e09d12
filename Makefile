# Each target does its own set-up, in .venv/ and .tools/.
PYTHON ?= python3
BIN := .venv/bin
# Set-up leaves compiling to the first import. Without the cached result, every process would compile ADK.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow check tools bench bundles docs viewer

demo: .venv/.installed
	$(BIN)/reference-agent demo $(if $(wildcard shop),,--keep shop)

test: .venv/.installed-dev
	$(BIN)/pytest -n auto --dist loadfile -m "not slow"

test-slow: .venv/.installed-dev
	$(BIN)/pytest -n auto --dist loadfile -m slow

check: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The BigQuery emulator, Google's SQL analyzer, PostgreSQL 18, dbt, MetricFlow, an outside validator and the flights data.
tools: .venv/.installed-dev
	$(BIN)/python scripts/install_tools.py
	$(BIN)/python -m tests.support.strict_bigquery.googlesql

bench: .venv/.installed-dev tools
	$(BIN)/python -m benchmarks

viewer:
	$(PYTHON) reference_agent/visualization/program.py

bundles: tools viewer
	PATH="$(CURDIR)/$(BIN):$$PATH" sh scripts/regenerate_bundles.sh

docs: .venv/.installed
	$(BIN)/python scripts/command_reference.py > docs/commands.md

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml viewer/package.json | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

.venv/.installed-dev: pyproject.toml viewer/package.json | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	touch .venv/.installed $@

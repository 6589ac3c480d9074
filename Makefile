PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: install demo test lint docs

install: .venv/.installed

# What users need. The tools for tests and docs are as large again.
.venv/.runtime: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	@echo "Installing alf-surg and torch into .venv, which takes a few minutes."
	$(INSTALL) .
	touch $@

.venv/.installed: .venv/.runtime
	$(INSTALL) ".[dev]"
	touch $@

demo: .venv/.runtime
	$(BIN)/alf-surg demo --out demo

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/mkdocs build --strict

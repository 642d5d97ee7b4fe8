PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint

run: .venv/app-installed
	$(BIN)/streamlit run app.py

test: .venv/tools-installed
	command -v chromium || command -v chromium-browser || $(BIN)/playwright install chromium
	$(BIN)/pytest

lint: .venv/tools-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/app-installed: requirements.txt pyproject.toml package-lock.json
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --no-compile -r requirements.txt
	touch $@

.venv/tools-installed: .venv/app-installed tests/requirements.txt
	$(BIN)/pip install --no-compile -r tests/requirements.txt
	touch $@

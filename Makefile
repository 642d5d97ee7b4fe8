PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint wheel-check

run: .venv/app-installed
	$(BIN)/streamlit run app.py

test: .venv/tools-installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile

wheel-check: .venv/tools-installed
	$(BIN)/pytest tests/browser/check_wheel.py

lint: .venv/tools-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/app-installed: requirements.txt pyproject.toml package-lock.json
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements.txt
	touch $@

.venv/tools-installed: .venv/app-installed tests/requirements.txt
	$(BIN)/pip install -r tests/requirements.txt
	command -v chromium || command -v chromium-browser || $(BIN)/playwright install chromium
	touch $@

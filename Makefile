PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: run test lint wheel-check

run: .venv/app-installed
	$(BIN)/streamlit run app.py

test: .venv/tools-installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile

wheel-check: .venv/tools-installed
	$(BIN)/pytest tests/browser/check_wheel.py

lint: .venv/tools-installed node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

# Only another Python empties it, so a PyTorch build that the user chose outlasts new requirements.
.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/app-installed: .venv/pyvenv.cfg requirements.txt pyproject.toml package-lock.json
	$(BIN)/pip install -r requirements.txt
	touch $@

.venv/tools-installed: .venv/app-installed tests/requirements.txt
	$(BIN)/pip install -r tests/requirements.txt
	command -v chromium-headless-shell || command -v chromium || command -v chromium-browser || $(BIN)/playwright install chromium
	touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

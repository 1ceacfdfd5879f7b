PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
MYPY_PLATFORMS := linux win32 darwin

.PHONY: demo test test-slow coverage lint lint-js docs bench browser

demo: browser
	@$(BIN)/broker demo

test: browser
	$(BIN)/pytest -q -n auto --dist loadgroup

test-slow: browser
	$(BIN)/pytest -q -m slow

# Select a subset with, for example, `make coverage TESTS=tests/formats`.
coverage: browser
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest -q -n auto --dist loadgroup $(TESTS)
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage html --quiet
	$(BIN)/coverage report

lint: $(INSTALLED) lint-js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	printf '%s\n' $(MYPY_PLATFORMS) | xargs -P 3 -I PLATFORM $(BIN)/mypy --platform PLATFORM --cache-dir .mypy_cache/PLATFORM
	$(BIN)/lint-imports --no-logo

# Page scripts share one global scope. Those that tsconfig.json excludes are untyped, so they only supply declarations.
UNTYPED_SCRIPTS = $(shell grep -o 'broker/[a-z_/]*\.js' tsconfig.json)
TYPED_SCRIPTS = $(filter-out $(UNTYPED_SCRIPTS),$(wildcard broker/browser/probe/*.js))

lint-js: node_modules/.installed
	node_modules/.bin/tsc --ignoreConfig --allowJs --declaration --emitDeclarationOnly --noCheck --target esnext \
		--outDir node_modules/.probe-types $(UNTYPED_SCRIPTS)
	node_modules/.bin/tsc --checkJs
	$(if $(TYPED_SCRIPTS),node_modules/.bin/oxlint --deny-warnings --allow no-unused-vars $(TYPED_SCRIPTS))

node_modules/.installed: package.json
	npm install --no-package-lock --no-audit --silent
	touch $@

docs: $(INSTALLED)
	$(BIN)/python docs/generate.py

bench: browser
	$(BIN)/python -m tests.bench

browser: $(INSTALLED)
	@$(BIN)/broker setup

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

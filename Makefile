PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test lint

# Install Earbench and start its server. Options go in SERVE, as in: make run SERVE="--port 9000"
run: .venv/has-earbench
	$(BIN)/earbench serve $(SERVE)

# Most tests wait on a browser or a server, so there are more workers than cores.
test: .venv/has-tests
	scripts/install-browser
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 4 --dist worksteal $(TESTS)

lint: .venv/has-linters
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx --yes @biomejs/biome@2.6.12 ci --error-on-warnings --colors=off

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-earbench: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Earbench. This takes a minute or two, once."
	$(INSTALL) --editable .
	touch $@

.venv/has-tests: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[test,cluster,postgres,recogniser,voice]'
	touch $@

.venv/has-linters: .venv/has-tests
	$(INSTALL) --editable '.[lint]'
	touch $@

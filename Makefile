# `make demo` and `make test` need only Python 3.11 or newer. They set up .venv by themselves.

IS_NEW_ENOUGH = -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11 python; do \
	$$p $(IS_NEW_ENOUGH) && echo $$p && break; done)
VENV ?= .venv
BIN = $(VENV)/bin

# The install is a tree of links, which type checkers can read. A new file changes its folder,
# and so renews the links.
FOLDERS := $(shell find actors api effects kernel simulation supervision -type d ! -name __pycache__)
ifeq ($(shell command -v uv),)
PIP = $(BIN)/python -m pip install --disable-pip-version-check --config-settings editable_mode=strict
else
PIP = uv pip install --python $(BIN)/python
endif
INSTALL = $(PIP) --quiet --constraint constraints.txt --editable

.PHONY: demo install test lint docs wheel-check bench clean

demo: $(VENV)/installed
	$(BIN)/greenroom demo

install: $(VENV)/installed-dev

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest -q --numprocesses 2 --dist loadfile --no-loadscope-reorder $(TESTS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/installed-dev
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

wheel-check: $(BIN)/python
	.ci/check-installs $(abspath $(BIN)/python)

bench: $(VENV)/installed
	$(BIN)/python benchmarks/compare.py

clean:
	rm -rf $(VENV) build dist *.egg-info

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "Greenroom needs Python 3.11+: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check 'pip>=23.1'

$(VENV)/installed: pyproject.toml constraints.txt $(FOLDERS) | $(BIN)/python
	$(INSTALL) .
	@touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt $(FOLDERS) | $(BIN)/python
	$(INSTALL) '.[dev]'
	@touch $@ $(VENV)/installed

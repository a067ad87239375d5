PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# With no runs yet, this notebook shows a recorded one.
FIRST_PAGE := $(if $(wildcard data/runs/*/journal.jsonl),,/05_review.ipynb)

.PHONY: install lab demo lint test benchmark

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[dev,dask]'
	touch $@

lab: install
	$(BIN)/jupyter lab --ServerApp.root_dir=. --LabApp.default_url=/lab/tree/notebooks$(FIRST_PAGE) $(ARGS)

demo: install
	$(BIN)/workbench improve data/inputs/ticket-triage $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup -rs $(ARGS)

benchmark: install
	$(BIN)/python -m benchmarks.speed $(ARGS)

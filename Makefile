# Every target makes or updates its own environment in .venv, at the versions in requirements.lock.
PYTHON ?= python3
BIN := .venv/bin
GMMTEX := $(BIN)/gmmtex
PUBLISHED := results/published
DEVELOPMENT := .[cluster,neural,pretrained,dev]
PIP := $(BIN)/python -m pip install --quiet --only-binary :all:
# pip makes no bytecode for an editable package, and where Python may not either, every start would compile it.
BYTECODE := $(BIN)/python -m compileall -q gmmtex
# Nothing is compiled: where the locked versions have no wheels, the newest that do are taken.
install = $(PIP) --constraint requirements.lock --editable "$(1)" 2> .venv/locked.log || \
	{ echo "The locked versions do not install here (.venv/locked.log). Taking others."; $(PIP) --editable "$(1)"; }

.PHONY: demo test lint pytest smoke check-install test-lowest bench peers lock reproduce-table1 reproduce-measures \
	reproduce-records reproduce-ablation reproduce-confidence reproduce-density reproduce-exploration pictures

demo: .venv/base
	$(GMMTEX) demo

test: export GMMTEX_OFFLINE = 1
test: lint smoke check-install pytest

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The demo's images stand in for KTH-TIPS, so the smoke run needs no data set.
smoke: .venv/base
	$(GMMTEX) demo --no-cache --out build/demo --overwrite
	$(GMMTEX) run configs/smoke.yaml --set dataset.path=build/demo/images --no-cache --out build/smoke --overwrite

check-install: .venv/dev
	$(BIN)/python -m scripts.check_install

pytest: .venv/dev
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist worksteal

# The tests again, at the lowest versions that pyproject.toml allows of what gmmtex itself needs.
test-lowest: .venv/dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/lowest
	$(BIN)/uv pip compile pyproject.toml --extra cluster --extra neural --extra pretrained --resolution lowest-direct \
		--only-binary :all: --quiet --output-file build/lowest/versions.txt
	$(BIN)/uv pip install --quiet --python build/lowest --constraint build/lowest/versions.txt --editable "$(DEVELOPMENT)"
	GMMTEX_OFFLINE=1 build/lowest/bin/pytest -q --numprocesses auto --maxprocesses 4 --dist worksteal

reproduce-table1: .venv/base
	$(GMMTEX) table1 --out $(PUBLISHED)/table1 --overwrite

reproduce-measures: .venv/base
	$(BIN)/python -m scripts.measures

reproduce-records reproduce-ablation reproduce-confidence reproduce-exploration: reproduce-%: .venv/base
	$(BIN)/python -m scripts.$*

reproduce-density: .venv/dev
	for name in table plane cardioid latent; do \
		$(GMMTEX) density $$name --out $(PUBLISHED)/density/$$name --overwrite || exit 1; \
	done

pictures: .venv/base
	$(BIN)/python -m scripts.pictures

bench: .venv/dev
	$(BIN)/python -m scripts.bench --out $(PUBLISHED)/bench.md

peers: .venv/dev

# Keeps the present versions. For newer ones: make lock UPGRADE=--upgrade
lock: .venv/dev
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--quiet --no-header --no-annotate --output-file requirements.lock $(UPGRADE)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml requirements.lock | $(BIN)/python
	$(call install,.)
	$(BYTECODE)
	touch $@

.venv/dev: pyproject.toml requirements.lock | $(BIN)/python
	$(call install,$(DEVELOPMENT))
	$(BYTECODE)
	touch .venv/base $@

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --no-compile

# Modules are compiled on first use, and then kept for the many processes that the tests start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-lowest test-windows lint bench bench-search bench-evaluate reproduce choosing honesty benefit thresholds suspects duplicates

demo: .venv/.base
	mkdir -p build
	$(BIN)/mlbalance smote --percentage 100 sample_data/photos.arff build/photos-balanced.arff

test: .venv/.all
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

# The tests again, with the lowest version of each library that users install with mlbalance.
test-lowest: | $(BIN)/pip
	$(INSTALL) uv
	$(BIN)/uv venv --clear --python $(BIN)/python build/lowest
	$(BIN)/uv pip install --python build/lowest --resolution lowest-direct \
		--editable '.[approximate,eval,plot,dev]'
	build/lowest/bin/python -m pytest --numprocesses auto --maxprocesses 4

# The README's examples and more under Wine, compared with this system's files. It needs wine and
# micromamba, which fetches conda-forge's Python for Windows.
test-windows: .venv/.all
	$(BIN)/python -m tests.windows

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# These read the real data sets from the folder that MLBALANCE_DATA names.
bench: .venv/.all
	$(BIN)/python -m benchmarks.speed $(ONLY)

bench-search: .venv/.all
	$(BIN)/python -m benchmarks.search $(ONLY)

bench-evaluate: .venv/.all
	$(BIN)/python -m benchmarks.evaluating $(ONLY)

reproduce: .venv/.all
	$(BIN)/python -m benchmarks.reproduce $(ONLY)

choosing: .venv/.all
	$(BIN)/python -m benchmarks.choosing

benefit: .venv/.all
	$(BIN)/python -m benchmarks.benefit

thresholds: .venv/.all
	$(BIN)/python -m benchmarks.thresholds $(ONLY)

suspects: .venv/.all
	$(BIN)/python -m benchmarks.suspects $(ONLY)

duplicates: .venv/.all
	$(BIN)/python -m benchmarks.duplicates

honesty: .venv/.all
	$(BIN)/python -m benchmarks.honesty

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/.all: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable '.[approximate,eval,plot,dev]'
	touch $@ .venv/.base

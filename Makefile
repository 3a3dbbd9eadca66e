PYTHON ?= python3
BIN := .venv/bin

# Compiling only the modules that run, and once, is quicker than pip's compiling of all.
export PIP_COMPILE = false
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-gpu lint benchmarks

demo: .venv/.demo
	$(BIN)/wordknit demo

test: .venv/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder -m "not slow"

test-slow: .venv/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m slow

# It installs nothing, and so needs no network. Without .venv it takes the packages of $(PYTHON).
test-gpu: RUN = PYTHONPATH=src $(if $(wildcard .venv/.dev),$(BIN)/python,$(PYTHON))
test-gpu:
	WORDKNIT_TEST_GPU=1 $(RUN) -m pytest tests/devices
	$(RUN) benchmarks/devices.py

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Unset, OpenBLAS picks its best kernels for the peers.
benchmarks: .venv/.benchmarks
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python benchmarks/run.py --data "$(DATA)" $(FLAGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.demo .venv/.dev .venv/.benchmarks: .venv/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@

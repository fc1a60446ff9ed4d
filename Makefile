PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
PIP := $(BIN)/pip install --quiet --constraint requirements.lock
PYTEST := ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST $(BIN)/pytest --dist loadgroup --no-loadscope-reorder

# The Python packages are installed in editable mode. Only what is compiled or copied calls for a new build.
LOCK_INPUTS := pyproject.toml requirements.lock requirements-peers.txt
BUILD_INPUTS := pyproject.toml $(wildcard launch/*.py src/*/package.xml src/*/setup.py) \
	$(shell find src/predimem_interfaces -type f)

# pip is told not to compile every module of torch and transformers, so Python must keep those that it compiles.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo check test pytest lint format setup clean

demo: $(READY)
	$(BIN)/predimem sim --task arena/04 --clock lockstep --planner builtin --policy builtin $(ARGS)

# For every day: the linters, and each test of a package that starts no Python, worker or browser.
check: lint
	$(PYTEST) --numprocesses 2 --quick -rfE $(wildcard src/*/test) $(ARGS)

test: $(READY)
	@$(MAKE) --no-print-directory --jobs 2 --keep-going lint pytest

# One worker for the graphs in real time, which mostly wait, and two to fill the cores.
pytest: $(READY)
	$(PYTEST) --numprocesses 3 $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	nice $(BIN)/mypy

format: $(READY)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

setup: $(READY)

$(READY): $(LOCK_INPUTS) $(BUILD_INPUTS)
	@scripts/system-packages $(PYTHON)
	@echo "Installing the dependencies and compiling the ROS interfaces; this takes a few minutes."
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(MAKE) --no-print-directory --jobs 2 .venv/.dependencies .venv/.project
	@touch $@

.venv/.dependencies: $(LOCK_INPUTS)
	@$(BIN)/python -c 'import tomllib; p = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
		print(*p["dependencies"], *(d for e in ("data", "plots", "dev") for d in p["optional-dependencies"][e]), sep="\n")' > $@.txt
	$(PIP) --no-compile --requirement $@.txt
	$(PIP) --no-deps --requirement requirements-peers.txt
	@$(BIN)/python -c 'import av, mujoco, PIL.Image, pydantic.main, rclpy.action, rclpy.node, rich.table, typer, yaml; \
		from transformers import Qwen3VLForConditionalGeneration'
	@touch $@

.venv/.project: $(BUILD_INPUTS)
	$(PIP) --no-deps --editable .
	-@$(BIN)/python -m compileall -q src
	@touch $@

clean:
	rm -rf .venv build install log

PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

# The Python packages are installed in editable mode. Only what is compiled or copied calls for a new setup.
SETUP_INPUTS := pyproject.toml requirements.lock $(wildcard launch/*.py src/*/package.xml src/*/setup.py) \
	$(shell find src/predimem_interfaces -type f)

.PHONY: demo test lint format setup clean

demo: $(READY)
	$(BIN)/predimem sim --task arena/04 --clock lockstep --planner builtin --policy skills $(ARGS)

test: lint
	ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST $(BIN)/pytest $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

format: $(READY)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

setup: $(READY)

$(READY): $(SETUP_INPUTS)
	@scripts/system-packages $(PYTHON)
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@echo "Installing the dependencies and compiling the ROS interfaces; this takes a few minutes."
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[dev]"
	-@$(BIN)/python -m compileall -q src
	@touch $@

clean:
	rm -rf .venv build install log

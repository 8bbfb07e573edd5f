PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --only-binary :all:
GAMES := pit_brawl league skirmish race campaign
LIBRARIES := rllib torchrl tianshou
TEST_EXTRAS := $(addprefix $(VENV)/with-,train dev play render video lab ray data serve onnx openspiel)

.PHONY: train pretrained experts studies test test-quick lint soak bench bench-gpu docs interop

train: $(VENV)/with-train
	$(BIN)/raskoll train pit_brawl --algorithm td --minutes 3

pretrained: $(VENV)/with-train
	$(BIN)/python scripts/pretrain.py

experts: $(VENV)/with-train $(VENV)/with-lab
	$(BIN)/python scripts/train_experts.py
	for game in $(GAMES); do \
		$(BIN)/raskoll calibrate $$game expert --games 4000 --json > runs/calibration.json || exit; \
		mv runs/calibration.json agents/raskoll_agents/calibrations/$$game.json; \
	done
	$(BIN)/python scripts/benchmark_reference.py marks

studies: $(VENV)/with-train $(VENV)/with-lab
	$(BIN)/python experiments/studies/run.py

test: lint
	$(BIN)/pytest -n auto --dist worksteal

test-quick: $(TEST_EXTRAS)
	$(BIN)/pytest -n auto --dist worksteal -m quick

lint: $(TEST_EXTRAS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: $(VENV)/with-dev
	$(BIN)/python -m tests.support.soak

bench: $(addprefix $(VENV)/with-,train bench data lab play serve onnx)
	$(BIN)/python -m benchmarks.speed

bench-gpu: $(VENV)/with-cuda $(VENV)/with-bench-gpu
	$(BIN)/python -m benchmarks.gpu

docs: $(VENV)/with-docs
	$(BIN)/python -m raskoll_experiments.reference docs
	$(BIN)/zensical build --clean --strict

interop: $(addprefix interop-,$(LIBRARIES))

interop-%: .interop/%/installed
	.interop/$*/bin/python examples/$*_*.py

# One environment per library, because their dependency pins conflict.
.PRECIOUS: .interop/%/installed
.interop/%/installed: pyproject.toml $(VENV)/created
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(INSTALL) --python $(@D) --editable ".[$*]"
	touch $@

$(VENV)/created: .python-version
	@$(PYTHON) -c "import ensurepip" 2>/dev/null || { echo "$(PYTHON) is missing: install Python $(PYTHON_VERSION) with its venv module (for example, \`uv python install $(PYTHON_VERSION)\`), or set PYTHON to its path." >&2; exit 1; }
	$(PYTHON) -m venv --clear $(VENV)
	$(BIN)/python -m pip install --quiet --only-binary :all: uv
	touch $@

# One stamp file per extra, so that each target installs only what it needs, once.
$(VENV)/with-%: pyproject.toml $(VENV)/created
	$(INSTALL) --python $(VENV) --editable ".[$*]"
	touch $@

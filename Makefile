# Every target sets up what it needs, in .venv, from the versions in requirements/.
PYTHON ?= python3
BUDGET ?= laptop
DEVICE ?= auto
BIN := .venv/bin

.PHONY: demo test lint bench reproduce results gpu-check

demo: .venv/.dal
	$(BIN)/dal run experiment=first_look

test: .venv/.dev
	$(BIN)/pytest -n 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One study needs CTGAN, which takes pandas back to version 2.
reproduce: .venv/.dal $(if $(filter tutor_ctgan,$(or $(STUDIES),tutor_ctgan)),.venv/.ctgan)
	$(BIN)/python scripts/reproduce.py --budget $(BUDGET) --device $(DEVICE) $(STUDIES)

bench: .venv/.dal .venv-bench/.peers
	$(BIN)/python scripts/bench/main.py --device $(DEVICE) $(PARTS)

results: .venv/.dal
	$(BIN)/python scripts/results.py outputs/reproduce-laptop $(wildcard outputs/bench-* outputs/gpu-*)

gpu-check: .venv/.dev
	$(BIN)/python scripts/gpu_check.py

%/.torch:
	sh scripts/make_env.sh "$(PYTHON)" $*
	touch $@

.venv/.dal: .venv/.torch pyproject.toml requirements/pinned.txt
	$(BIN)/pip install -q -c requirements/pinned.txt -e '.[onnx,chem]'
	touch $@

.venv/.dev: .venv/.dal
	$(BIN)/pip install -q -c requirements/pinned.txt -e '.[dev,onnx,chem,text,joblib,ray,submitit]'
	touch $@

.venv/.ctgan: .venv/.dal
	$(BIN)/pip install -q -e '.[ctgan]'
	touch $@

# The peers' own pins exclude each other and this torch, so they come without their dependencies.
.venv-bench/.peers: .venv-bench/.torch requirements/peers.txt
	.venv-bench/bin/pip install -q -r requirements/peers.txt
	.venv-bench/bin/pip install -q --no-deps baal==2.1.0 bmdal-reg==3.0.2 scikit-activeml==1.0.1
	touch $@

.PRECIOUS: %/.torch

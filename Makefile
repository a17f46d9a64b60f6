PYTHON ?= python3
BIN := .venv/bin
DATA ?= ../shared/data
PEERS := .cache/peers

.PHONY: demo test test-ops test-llm lint chaos bench bench-bounds bench-budget bench-evidence bench-labelled bench-loop bench-quality bench-reading bench-review bench-screen lock

demo: .venv/.runtime
	@$(BIN)/pamas demo

test: .venv/.dev
	$(BIN)/pytest -m "not ops and not llm" --numprocesses 3 --dist loadfile $(ARGS)

test-ops: .venv/.dev
	$(BIN)/pytest tests/ops $(ARGS)

test-llm: .venv/.dev
	$(BIN)/pytest -m llm $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

chaos: .venv/.dev
	$(BIN)/python -m tests.chaos $(ARGS)

bench: .venv/.dev $(PEERS)/.installed
	$(BIN)/python -m benchmarks.speed $(DATA) $(ARGS)

bench-bounds: .venv/.dev
	$(BIN)/python -m benchmarks.bounds $(ARGS)

bench-budget: .venv/.dev
	$(BIN)/python -m benchmarks.budget $(DATA)

bench-evidence: .venv/.dev
	$(BIN)/python -m benchmarks.evidence $(DATA) $(ARGS)

bench-labelled: .venv/.dev
	$(BIN)/python -m benchmarks.kafka_feed $(DATA)/mediaeval-tweets $(ARGS)

bench-loop: .venv/.dev
	$(BIN)/python -m benchmarks.loop $(DATA) $(ARGS)

bench-quality: .venv/.dev
	$(BIN)/python -m benchmarks.quality $(DATA) $(ARGS)

bench-reading: .venv/.dev
	$(BIN)/python -m benchmarks.disguises $(DATA)
	$(BIN)/python -m benchmarks.hard_posts

bench-review: .venv/.dev
	$(BIN)/python -m benchmarks.review_down $(ARGS)

bench-screen: .venv/.dev
	$(BIN)/python -m benchmarks.screen $(DATA) $(ARGS)

COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 \
	--custom-compile-command "make lock"

lock: $(BIN)/uv
	$(COMPILE) pyproject.toml --output-file requirements.txt
	$(COMPILE) pyproject.toml --all-extras --constraint requirements.txt --no-annotate --output-file requirements-dev.txt
	$(COMPILE) benchmarks/speed/requirements.in --no-annotate --output-file benchmarks/speed/requirements.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "pamas needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements-dev.txt uv

.venv/.runtime: pyproject.toml requirements.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --requirement requirements.txt --editable .
	@touch $@

.venv/.dev: .venv/.runtime requirements-dev.txt
	$(BIN)/uv pip install --quiet --python $(BIN)/python --requirement requirements-dev.txt
	@touch $@

$(PEERS)/.installed: benchmarks/speed/requirements.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(PEERS)
	$(BIN)/uv pip sync --quiet --python $(PEERS)/bin/python $<
	@touch $@

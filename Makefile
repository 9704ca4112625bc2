PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --dist loadgroup --no-loadscope-reorder
export PATH := $(PATH):$(CURDIR)/.venv/redis/bin:$(CURDIR)/.venv/tools/bin
# The tests start hundreds of processes, each of which would compile its modules anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-all test-tools lint setup redis tools docs pins chaos bench

run: redis
	$(BIN)/matchbus up $(if $(LAN),--host 0.0.0.0) $(ARGS)

# Most of these tests wait more than they compute, so four at a time suit two cores.
test: redis
	$(PYTEST) -n 4 -m 'not tools' $(ARGS)

test-all: test test-tools

# pytest's status 5 means that ARGS picked none of these tests.
test-tools: redis tools node_modules/.installed
	$(PYTEST) -n 2 -m tools $(ARGS) || test $$? = 5
	TEST_DATABASE=postgresql $(PYTEST) -n 2 -m 'database and not tools' $(ARGS) || test $$? = 5

chaos: redis
	$(BIN)/python -m tests.faults.chaos $(if $(SEED),--seed $(SEED)) $(ARGS)

bench: redis
	$(BIN)/python -m benchmarks.compare $(ARGS)

lint: tools node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	npm run --silent lint

node_modules/.installed: package.json | tools
	npm install --silent --no-package-lock --no-audit --no-fund
	touch $@

setup: redis

.venv/installed: pyproject.toml requirements.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements.txt -e .
	touch $@

tools: .venv/installed
	@scripts/ensure-tools

redis: .venv/installed
	@scripts/ensure-redis

docs: .venv/installed
	$(BIN)/python scripts/native_schema.py > docs/protocols/native.schema.json
	$(BIN)/python scripts/configuration.py > docs/configuration.md
	$(BIN)/python scripts/dashboards.py
	$(BIN)/python scripts/client_types.py

pins: .venv/installed
	$(BIN)/uv export --quiet --no-emit-project --no-hashes --no-header --no-annotate -o requirements.txt
	rm uv.lock

PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint setup redis pins chaos bench

run: setup redis
	PATH="$$PATH:$(CURDIR)/.venv/redis/bin" $(BIN)/matchbus up $(if $(LAN),--host 0.0.0.0) $(ARGS)

test: setup redis
	PATH="$$PATH:$(CURDIR)/.venv/redis/bin" $(BIN)/pytest -n 2 --dist loadfile $(ARGS)

bench: setup redis
	PATH="$$PATH:$(CURDIR)/.venv/redis/bin" $(BIN)/python -m benchmarks.compare $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/installed

.venv/installed: pyproject.toml requirements.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -r requirements.txt -e .
	touch $@

redis:
	@scripts/ensure-redis

pins:
	$(BIN)/uv export --quiet --no-emit-project --no-hashes --no-header --no-annotate -o requirements.txt
	rm uv.lock

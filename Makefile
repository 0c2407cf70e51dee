PYTHON ?= python3
BIN := .venv/bin
SHIPPED := pyproject.toml notebooks/tour.ipynb labextension/prebuilt/package.json
ADDONS := $(patsubst tests/addons/%.txt,.venv-addons/%/installed,$(wildcard tests/addons/*.txt))
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

.PHONY: demo test lint front-end record bench

demo: .venv/demo.installed
	$(BIN)/xaiws demo $(ARGS)

test: .venv/test.installed $(ADDONS)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
	$(BIN)/pytest --nbval notebooks

lint: .venv/test.installed .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

front-end:
	cd labextension && npm ci --no-audit --no-fund && npm run check && npm run build

record: .venv/test.installed
	$(BIN)/python notebooks/record.py $(ARGS)

bench: .venv/test.installed .venv-peers/installed .venv-rate_peers/installed
	$(BIN)/python -m compileall -q xaiws_jupyter
	PYTHONPATH=tests $(BIN)/python benchmarks/peers.py .venv-peers/bin/python
	PYTHONPATH=tests $(BIN)/python benchmarks/agent.py .venv-peers/bin/python
	PYTHONPATH=tests $(BIN)/python benchmarks/rates.py --peers .venv-*peers/bin/python
	for name in features batches large_export frames pdfs loops browser; do \
		PYTHONPATH=tests $(BIN)/python benchmarks/$$name.py || exit; done

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/%.installed: $(SHIPPED) | $(BIN)/uv
	$(INSTALL) --compile-bytecode --reinstall-package xaiws-jupyter --editable '.[$*]'
	touch $@

# These would change JupyterLab for every test, so each has a folder of its own.
$(ADDONS): .venv-addons/%/installed: tests/addons/%.txt | $(BIN)/uv
	rm -rf $(@D)
	$(INSTALL) --compile-bytecode --no-deps --target $(@D) -r $<
	touch $@

# LOTUS needs NumPy 1, which has no build for a later Python.
PEER_PYTHON = $(BIN)/python
.venv-rate_peers/installed: PEER_PYTHON = 3.12

.venv-%/installed: benchmarks/%.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(PEER_PYTHON) $(@D)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(@D)/bin/python -r $<
	touch $@

# gensim has wheels up to Python 3.13, so those come first.
PYTHON ?= $(firstword $(foreach p,python3.13 python3.12 python3.11,$(shell $(p) -c 'print("$(p)")' 2>/dev/null)) python3)
BIN := .venv/bin

.PHONY: install demo bytecode quick test lint lock

install: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

# The tests repair projects that use these tools.
.venv/tools/installed: .venv/installed
	$(PYTHON) -m venv .venv/tools
	.venv/tools/bin/python -m pip install --quiet "tox>=4,<5" "poetry>=2,<3" "uv>=0.8"
	npm install --silent --no-fund --no-audit --prefix .venv/tools vitest@3
	touch $@

demo: install
	$(BIN)/epic solve examples --limit 6 --allowance 1500 --verbose

# The tests start hundreds of processes, which would each compile the source where bytecode is not written.
bytecode: install
	$(BIN)/python -m compileall -q epic experiments fitness operators

# Leaves out the tests that take half a second or more, or use a shared fixture that does.
quick: bytecode
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m "not slow"

test: bytecode .venv/tools/installed
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv.
lock:
	uv pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-annotate --no-header --quiet --output-file requirements.lock

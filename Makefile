PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint install simulator

demo: install simulator
	$(BIN)/lutsmith flow digits -o build/digits

test: lint simulator
	$(BIN)/pytest -n 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet torch==2.13.0 --editable '.[all,dev]'
	touch $@

# Icarus Verilog, where apt can install it without a password. lutsmith also works without it.
simulator:
	@command -v iverilog >/dev/null || { \
		[ "$$(id -u)" = 0 ] && as_root= || as_root="sudo -n"; \
		$$as_root apt-get update -qq && $$as_root apt-get install -y -qq iverilog; \
	} || echo "Icarus Verilog is not installed, so Amaranth's simulator will be used."

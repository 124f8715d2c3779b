PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint install simulator browser

demo: install simulator
	$(BIN)/lutsmith flow digits -o build/digits

test: lint simulator browser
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
	@# The importer's tests use torchlogix's layers, which run on Python 3.11 although the package asks for 3.12.
	$(BIN)/pip install --quiet --no-deps --ignore-requires-python torchlogix==0.2.2
	touch $@

# Debian's package $(2), for the program $(1), where apt can install it without a password.
apt = command -v $(1) >/dev/null || { \
	[ "$$(id -u)" = 0 ] && as_root= || as_root="sudo -n"; \
	$$as_root apt-get update -qq && $$as_root apt-get install -y -qq --no-install-recommends $(2) >/dev/null; }

simulator:
	@$(call apt,iverilog,iverilog) || echo "Icarus Verilog is not installed, so Amaranth's simulator will be used."

browser:
	@$(call apt,chromium,chromium) || echo "Chromium is not installed, so the report page will not be tested in it."

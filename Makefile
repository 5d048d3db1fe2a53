PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
XFORM ?= $(BIN)/xform
DEMO ?= build/demo

.PHONY: demo test lint bench bench-cluster accuracy docs clean
.DELETE_ON_ERROR:

# The demo: fit on one file; check, and only then transform, a later one; and go back again.
demo: $(DEMO)/restored.csv
	$(XFORM) show $(DEMO)/train.parquet.xform.json

$(DEMO)/train.parquet: sample_data/train.csv | $(XFORM)
	mkdir -p $(DEMO)
	$(XFORM) fit $< -o $@ -t auto '*' -m regression age,income --target closed

$(DEMO)/later.parquet: sample_data/later.csv $(DEMO)/train.parquet
	$(XFORM) check --params $(DEMO)/train.parquet.xform.json $<
	$(XFORM) apply --params $(DEMO)/train.parquet.xform.json $< -o $@

$(DEMO)/restored.csv: $(DEMO)/later.parquet
	$(XFORM) invert --params $(DEMO)/train.parquet.xform.json $< -o $@

test: $(VENV)/.test
	$(BIN)/pytest --numprocesses auto

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# SECTIONS picks some of: peers shapes features scale. TABLES adds real tables to the shapes.
bench: $(VENV)/.bench
	$(BIN)/python -m compileall -q xformcli
	$(BIN)/python benchmarks/in_memory.py
	$(BIN)/python benchmarks/speed.py $(SECTIONS)

bench-cluster: $(VENV)/.bench
	$(BIN)/python benchmarks/cluster.py

accuracy: $(VENV)/.bench
	$(BIN)/python benchmarks/accuracy.py $(or $(DATA),$(error Set DATA: see docs/accuracy.md))
	$(BIN)/python benchmarks/gate.py $(DATA)
	$(BIN)/python benchmarks/false_stops.py

docs: $(VENV)/.plot
	$(BIN)/python docs/generate.py > docs/commands.md
	$(XFORM) inspect sample_data/train.csv -c profit --report docs/profit.png

clean:
	rm -rf build

$(BIN)/xform: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

# Each marks that an extra is installed.
$(addprefix $(VENV)/.,test lint bench plot): $(BIN)/xform
	$(BIN)/pip install --quiet --editable '.[$(subst .,,$(@F))]'
	touch $@

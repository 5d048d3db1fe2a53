PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
XFORM ?= $(BIN)/xform
DEMO ?= build/demo
PARAMS := $(DEMO)/train.parquet.xform.json

.PHONY: demo test lint bench bench-cluster accuracy docs clean
.DELETE_ON_ERROR:

# The demo: fit by a rules file; check, and only then transform, a later file; invert a model's
# predictions for it; and print the fit as SQL.
demo: $(DEMO)/incomes.csv $(DEMO)/apply.sql
	head -n 4 $^

$(DEMO)/train.parquet: sample_data/train.csv sample_data/rules.toml | $(XFORM)
	mkdir -p $(DEMO)
	$(XFORM) fit $< --rules sample_data/rules.toml -o $@

$(DEMO)/later.parquet: sample_data/later.csv $(DEMO)/train.parquet
	$(XFORM) check --params $(PARAMS) $<
	$(XFORM) apply --params $(PARAMS) $< -o $@

$(DEMO)/predicted.csv: $(DEMO)/train.parquet $(DEMO)/later.parquet
	$(dir $(XFORM))python sample_data/predict.py $^ > $@

$(DEMO)/incomes.csv: $(DEMO)/predicted.csv
	$(XFORM) invert --params $(PARAMS) --as predicted=income $< -o $@

$(DEMO)/apply.sql: $(DEMO)/train.parquet
	$(XFORM) export $(PARAMS) --to sql --table accounts > $@

test: $(VENV)/.test
	$(BIN)/pytest --numprocesses auto

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# SECTIONS picks some of: plain peers shapes features scale. TABLES adds real tables to the shapes.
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
	$(BIN)/pip install --quiet --editable '.[sql]'
	touch $@

# Each marks that an extra is installed.
$(addprefix $(VENV)/.,test lint bench plot): $(BIN)/xform
	$(BIN)/pip install --quiet --editable '.[$(subst .,,$(@F))]'
	touch $@

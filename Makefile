PYTHON ?= python3

.PHONY: demo test lint export

demo: .venv-demo/ready  ## Fit the bundled panel and write demo_output/report.html
	.venv-demo/bin/dyn-regclust demo --out demo_output

test: .venv/ready  ## Unit tests, every notebook, and exports in step
	.venv/bin/pytest -q -n 2

lint: .venv/ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

export: .venv/ready  ## Notebooks to package
	.venv/bin/ruff format .
	.venv/bin/nbdev-export

.venv-demo/ready: settings.ini
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install -q -e .
	touch $@

.venv/ready: settings.ini
	$(PYTHON) -m venv .venv
	.venv/bin/pip install -q -e ".[dev,dask]"
	touch $@

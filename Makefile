PYTHON ?= python3
QUARTO_VERSION = 1.9.38
KATEX_VERSION = 0.16.22
WIDGETS_VERSION = 1.0.15
QUARTO_ENV ?= $(CURDIR)/.tools/quarto-$(QUARTO_VERSION)
ASSETS = .tools/assets-$(KATEX_VERSION)-$(WIDGETS_VERSION).ready
need = @command -v $(1) >/dev/null || { echo "The website needs $(1), which is not on the PATH. Install $(2)." >&2; exit 1; }

.PHONY: demo test lint export docs docs-test docs-tools table1 accuracy speed

demo: .venv-demo/ready  ## Fit the bundled panel and write demo_output/report.html
	.venv-demo/bin/dyn-regclust demo --out demo_output

test: .venv/ready  ## Unit tests, every notebook, and exports in step
	.venv/bin/pytest -q -n 2

lint: .venv/ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

export: .venv/ready  ## Notebooks to package and README
	.venv/bin/ruff format .
	.venv/bin/nbdev-export
	.venv/bin/python nbs/_website/readme.py

table1: .venv/ready  ## Rerun the paper's Table 1 and refresh its page
	.venv/bin/python -m dyn_regclust.paper.table1 --out nbs/paper/table1.csv.gz
	.venv/bin/nbdev-test nbs/paper/08_table1.ipynb --save
	.venv/bin/nbdev-clean --fname nbs/paper/08_table1.ipynb

speed: .venv/ready  ## Time everything beside its peers and refresh the page; SECTIONS='small dask' picks parts
	.venv/bin/python -m dyn_regclust.evidence.speed $(SECTIONS) --out nbs/evidence/speed.json
	.venv/bin/nbdev-test nbs/evidence/speed.ipynb --save
	.venv/bin/nbdev-clean --fname nbs/evidence/speed.ipynb

accuracy: .venv/ready  ## Rerun the accuracy study and refresh its page; ARGS='--methods auto' reruns a part
	.venv/bin/pip install -q -e ".[peers]"
	.venv/bin/python -m dyn_regclust.evidence.accuracy --out nbs/evidence/accuracy.csv.gz $(ARGS)
	.venv/bin/nbdev-test nbs/evidence/accuracy.ipynb --save
	.venv/bin/nbdev-clean --fname nbs/evidence/accuracy.ipynb

docs: docs-tools $(QUARTO_ENV)/bin/quarto $(ASSETS) .venv/ready  ## The website, in _docs/; PAGES='core/0*' builds a part
	set -f; micromamba run -p "$(QUARTO_ENV)" .venv/bin/python nbs/_website/build.py $(PAGES)

docs-test: .venv/ready  ## Drive the built website in Chromium, offline
	$(call need,chromium,it with your package manager)
	.venv/bin/pytest -q -n 2 tests/website/check_site.py

docs-tools:
	$(call need,micromamba,it from https://mamba.readthedocs.io; it fetches Quarto)
	$(call need,npm,Node.js from https://nodejs.org; npm fetches KaTeX and the widget manager)

$(QUARTO_ENV)/bin/quarto: | docs-tools
	micromamba create -q -y -p "$(QUARTO_ENV)" -c conda-forge quarto=$(QUARTO_VERSION)

$(ASSETS): | docs-tools
	rm -rf .tools/npm .tools/assets*
	mkdir -p .tools/npm/katex .tools/npm/widgets .tools/assets/katex .tools/assets/widgets
	cd .tools/npm && npm pack --silent katex@$(KATEX_VERSION) @jupyter-widgets/html-manager@$(WIDGETS_VERSION)
	cd .tools/npm && tar xzf katex-*.tgz -C katex && tar xzf jupyter-widgets-*.tgz -C widgets
	cd .tools/npm/katex/package && cp -R LICENSE dist/katex.min.* dist/fonts ../../../assets/katex
	cd .tools/npm/widgets/package && cp dist/embed.js dist/embed.js.LICENSE.txt dist/*.woff2 ../../../assets/widgets
	rm -rf .tools/npm
	touch $@

.venv-demo/ready: settings.ini
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install -q -e .
	touch $@

.venv/ready: settings.ini
	$(PYTHON) -m venv .venv
	.venv/bin/pip install -q -e ".[dev,dask]"
	touch $@

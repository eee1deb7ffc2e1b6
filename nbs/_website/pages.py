"""How a notebook becomes a page: nbdev's processors, adjusted for a book."""

import ast
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from fastcore.nbio import NbCell, mk_cell, read_nb, write_nb
from ipywidgets import Widget
from nbdev import processors
from nbdev.doclinks import NbdevLookup
from nbdev.process import Processor

from dyn_regclust._modidx import d as index

DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
MODULE_PATH = re.compile(r"\b(?:[a-z_]\w*\.)+(?=[A-Z]|ndarray|dtype)")
PUBLIC_RECORD = re.compile(r"class [A-Z]\w*\(NamedTuple\)")
# These modules name their functions with everyday words, such as `profiles`, which seldom mean the function in prose.
UNLINKED = tuple(module for module in index["syms"] if ".plots." in module or module.endswith(".frames"))

warnings.filterwarnings("ignore", "Found cells containing imports")  # import cells also set the figure style


def symbols(cell: NbCell) -> Iterator[str]:
    """The functions, classes and methods that a cell defines."""
    for node in cell.parsed_() or []:
        if isinstance(node, DEFINITIONS):
            yield node.name
        if isinstance(node, ast.ClassDef):
            yield from (f"{node.name}.{method.name}" for method in node.body if isinstance(method, ast.FunctionDef))


def documented(cells: list[NbCell]) -> set[str]:
    """The symbols that get a heading and a signature."""
    sources = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    return set(re.findall(r"^show_doc\(([\w.]+)", sources, re.MULTILINE))


class AddSignatures(Processor):
    """Show the signature and docstring of each public symbol, but only where the code itself is out of sight."""

    def begin(self) -> None:
        written = [cell for cell in self.nb.cells if not cell.get("has_sd")]  # nbdev's own repeat visible code
        headed, cells = documented(written), []
        for cell in written:
            cells.append(cell)
            if cell.cell_type == "code" and "export" in cell.directives_ and "hide" not in cell.directives_:
                public = (name for name in symbols(cell) if not re.search(r"(^|\.)_", name) and name not in headed)
                cells += [mk_cell(f"show_doc({name})") for name in public]
        self.nb.cells = cells


class ShowDefinitions(Processor):
    """Give each exported symbol an anchor for nbdev's links, and fold `export` code under its signature."""

    def begin(self) -> None:
        headed = documented(self.nb.cells)
        cells: list[NbCell] = []
        folded: list[NbCell] = []
        for cell in self.nb.cells:
            if not re.search(r"^show_doc\(", cell.source, re.MULTILINE):
                cells, folded = cells + folded, []
            exported = cell.cell_type == "code" and cell.directives_.keys() & {"export", "exports"}
            names = list(symbols(cell)) if exported and "hide" not in cell.directives_ else []
            anchors = "".join(f"[]{{#{name.lower()}}}" for name in names if name not in headed and name[0] != "_")
            if anchors:
                cells.append(mk_cell(f"::: {{.anchors}}\n{anchors}\n:::", "markdown"))
            if names and "export" in exported:
                summary = ", ".join(name for name in names if "." not in name)
                fold = "show" if PUBLIC_RECORD.search(cell.source) else "true"  # a record's source is its description
                options = f'#| classes: exported\n#| code-fold: {fold}\n#| code-summary: "Source of `{summary}`"'
                folded = [mk_cell(f"{options}\n{cell.source}")]
            elif exported:
                cell.source = f"#| classes: exported\n{cell.source}"
            cells.append(cell)
        self.nb.cells = cells + folded


def tidy_signatures(cell: NbCell) -> None:
    """Take out the link to a code host, module paths before type names, and the empty signature of a record."""
    if "show_doc(" not in cell.source:
        return
    for output in cell.get("outputs", []):
        if "text/markdown" in (data := output.get("data", {})):
            text = re.sub(r"^\[source\]\(.*\n", "", "".join(data["text/markdown"]), flags=re.MULTILINE)
            text = re.sub(r"```python\s+def \w+\(\s*\*args, \*\*kwargs\s*\):\s*```", "", text)
            text = re.sub(r"(?s)```python.*?```", lambda code: MODULE_PATH.sub("", code[0]), text)
            data["text/markdown"] = re.sub(r"ndarray\[tuple\[[\w., ]*\], dtype\[[~+]\w+\]\]", "Array", text)


def link_symbols(cell: NbCell) -> None:
    """Link each symbol in backticks to its definition, unless it is already the text of a link."""
    if cell.cell_type == "markdown":
        linked = NbdevLookup(skip_mods=UNLINKED).linkify(cell.source)
        cell.source = re.sub(r"\[(\[`[^`]+`\])\([^)]*\)\]", r"\1", linked)


class Page(processors.FilterDefaults):
    """nbdev's list of processors, with ours in their places."""

    def base_procs(self) -> list:
        steps = [step for step in super().base_procs() if step not in (processors.add_fold, processors.mv_exports)]
        steps.insert(steps.index(processors.add_show_docs) + 1, AddSignatures)
        steps.insert(steps.index(processors.exec_show_docs) + 1, ShowDefinitions)
        steps[steps.index(processors.add_links)] = link_symbols
        return [*steps, tidy_signatures]


def write_page(source: Path, target: Path) -> None:
    """Run a notebook's exported and `exec_doc` cells, and write it out for Quarto."""
    Widget.close_all()  # or the widgets of one page would be saved into the next
    notebook = read_nb(source)
    # nbdev takes the title and description from the first cell, and would drop any prose below them.
    if heading := re.fullmatch(r"(# .*\n+> .*)\n\n((?s:.+))", notebook.cells[0].source):
        notebook.cells[:1] = [mk_cell(text, "markdown") for text in heading.groups()]
    Page()(notebook)
    # nbdev leaves out default values, but the browser has no default for a slider's position.
    notebook.metadata["widgets"] = {"application/vnd.jupyter.widget-state+json": Widget.get_manager_state()}
    target.parent.mkdir(parents=True, exist_ok=True)
    write_nb(notebook, target)

"""How a notebook becomes a page: nbdev's processors, adjusted for a book."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from fastcore.nbio import NbCell, mk_cell, read_nb, write_nb
from ipywidgets import Widget
from nbdev import processors
from nbdev.process import Processor

DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
MODULE_PATH = re.compile(r"\b(?:[a-z_]\w*\.)+(?=[A-Z]|ndarray|dtype)")


def symbols(cell: NbCell) -> Iterator[str]:
    """The functions, classes and methods that a cell defines."""
    for node in cell.parsed_() or []:
        if isinstance(node, DEFINITIONS):
            yield node.name
        if isinstance(node, ast.ClassDef):
            yield from (f"{node.name}.{method.name}" for method in node.body if isinstance(method, ast.FunctionDef))


class DropRepeatedSignatures(Processor):
    """Keep nbdev's automatic signature and docstring only where the code itself is out of sight."""

    def begin(self) -> None:
        kept: list[NbCell] = []
        for cell in self.nb.cells:
            if not cell.pop("has_sd", False):
                kept.append(cell)
                owner, place = cell, len(kept)
            elif "export" in owner.directives_:
                kept.insert(place, cell)  # nbdev lists them last first
        self.nb.cells = kept


class ShowDefinitions(Processor):
    """Give each exported symbol an anchor for nbdev's links, and fold `export` code under its signature."""

    def begin(self) -> None:
        sources = "\n".join(cell.source for cell in self.nb.cells if cell.cell_type == "code")
        headed = set(re.findall(r"^show_doc\(([\w.]+)", sources, re.MULTILINE))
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
                fold = "show" if "(NamedTuple):" in cell.source else "true"  # a record's source is its description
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
            data["text/markdown"] = re.sub(r"(?s)```python.*?```", lambda code: MODULE_PATH.sub("", code[0]), text)


class Page(processors.FilterDefaults):
    """nbdev's list of processors, with ours in their places."""

    def base_procs(self) -> list:
        steps = [step for step in super().base_procs() if step not in (processors.add_fold, processors.mv_exports)]
        steps.insert(steps.index(processors.add_show_docs) + 1, DropRepeatedSignatures)
        steps.insert(steps.index(processors.exec_show_docs) + 1, ShowDefinitions)
        return [*steps, tidy_signatures]


def write_page(source: Path, target: Path) -> None:
    """Run a notebook's exported and `exec_doc` cells, and write it out for Quarto."""
    Widget.close_all()  # or the widgets of one page would be saved into the next
    notebook = read_nb(source)
    Page()(notebook)
    # nbdev leaves out default values, but the browser has no default for a slider's position.
    notebook.metadata["widgets"] = {"application/vnd.jupyter.widget-state+json": Widget.get_manager_state()}
    target.parent.mkdir(parents=True, exist_ok=True)
    write_nb(notebook, target)

"""Every notebook runs, and the package is what the notebooks export."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from nbdev.test import test_nb as run_notebook

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(path for path in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)


def modules(root):
    return {str(path.relative_to(root)): path.read_text() for path in (root / "dyn_regclust").rglob("*.py")}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: str(path.relative_to(ROOT / "nbs")))
def test_notebook_runs(path):
    passed, _ = run_notebook(path, skip_flags=["notest"])
    assert passed


def test_exports_are_in_step(tmp_path):
    for folder in ("nbs", "dyn_regclust"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    subprocess.run([Path(sys.executable).with_name("nbdev-export")], cwd=tmp_path, check=True)
    subprocess.run([sys.executable, tmp_path / "nbs" / "_website" / "readme.py"], check=True)
    assert modules(tmp_path) == modules(ROOT), "run `make export`"
    assert (tmp_path / "README.md").read_text() == (ROOT / "README.md").read_text(), "run `make export`"

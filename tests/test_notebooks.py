"""Every notebook runs, and the package is what the notebooks export."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from nbdev.test import test_nb as run_notebook

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(path for path in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)
CASE_STUDY = ROOT / "nbs" / "guides" / "cambridge.ipynb"
ARCHIVE = Path("../shared/data/as_published/cambridge_archive.tar.xz")


def modules(root):
    return {str(path.relative_to(root)): path.read_text() for path in (root / "dyn_regclust").rglob("*.py")}


@pytest.fixture
def cambridge_archive(tmp_path, monkeypatch):
    if os.environ.get("CAMBRIDGE_ARCHIVE"):
        return
    if not (ROOT / ARCHIVE).exists():
        pytest.skip(f"The Cambridge data are absent: CAMBRIDGE_ARCHIVE is not set, and there is no {ARCHIVE}.")
    subprocess.run(["tar", "xf", ROOT / ARCHIVE, "-C", tmp_path], check=True)
    monkeypatch.setenv("CAMBRIDGE_ARCHIVE", str(tmp_path))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: str(path.relative_to(ROOT / "nbs")))
def test_notebook_runs(path, request):
    if path == CASE_STUDY:
        request.getfixturevalue("cambridge_archive")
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

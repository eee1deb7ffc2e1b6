"""The command line, the report and the result files."""

import ast
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from html.parser import HTMLParser
from importlib import import_module
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import dyn_regclust
from dyn_regclust import DynRegClust, load, read_panel, simulate
from dyn_regclust.front import findings, report
from dyn_regclust.front.cli import in_options, main
from dyn_regclust.front.output import write_table, write_together

ROOT = Path(__file__).parents[1]
NAMES = ["007", "7", "=1+1", "<b>x</b>", "{=A1}", "Café", "@home", "1e3", *(f"meter {i}" for i in range(12))]
FACTOR = "<i>$t^$</i>"


def run(*words):
    return main([str(word) for word in words])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def no_pictures(monkeypatch):
    """Build the figures, but skip the slow step of rendering them."""
    monkeypatch.setattr(report, "_embedded", lambda *args, **kwargs: "data:,")


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """A meter export with awkward names, a weather file that runs five days further, and their fit."""
    folder = tmp_path_factory.mktemp("work")
    truth = simulate(n_series=len(NAMES), n_times=65, n_clusters=2, missing=0.05, random_state=0)
    days = pd.date_range("2024-01-01", periods=65, name="day")
    pd.DataFrame(truth.X.T, days, NAMES)[:60].to_csv(folder / "meters.csv")
    pd.DataFrame(truth.factors, days, [FACTOR, "b", "c"]).to_csv(folder / "weather.csv")
    np.save(folder / "labels.npy", truth.labels)
    assert run("fit", folder / "meters.csv", "--factors", folder / "weather.csv", "--out", folder / "out") == 0
    return folder


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_demo(tmp_path, capsys, no_pictures):
    assert run("demo", "--out", tmp_path) == 0
    assert "151 series × 365 times" in capsys.readouterr().out
    assert set(contents(tmp_path)) == set(report.RESULTS)
    cluster = pd.read_csv(tmp_path / "memberships.csv", index_col="series")["cluster"]
    assert cluster["JFK-LAX"] == cluster["EWR-SFO"] != cluster["JFK-MIA"] == cluster["LGA-MCO"]


def test_fit_finds_the_clusters(work):
    table = pd.read_csv(work / "out/memberships.csv")
    assert list(table) == ["series", "cluster", "p0", "p1"]
    assert adjusted_rand_score(np.load(work / "labels.npy"), table["cluster"]) == 1


def test_names_stay_text_in_spreadsheets(work):
    names = pd.read_csv(work / "out/memberships.csv", dtype=str)["series"].tolist()
    assert names == [f"'{name}" if name[0] in "=@" else name for name in NAMES]
    cells = openpyxl.load_workbook(work / "out/memberships.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in NAMES]


def test_formulas_are_neutralised_in_headers_but_numbers_are_not(tmp_path):
    write_table(pd.DataFrame({"-x": [-1.5, np.nan]}, pd.Index([" =a", "\tb"], name="+n")), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines() == ['"\'+n","\'-x"', '"\' =a",-1.5', '"\'\tb",']


def test_the_report_is_self_contained_and_escapes_names(work):
    page = Page(work / "out/report.html")
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert not page.tags & {"script", "i"} and FACTOR in page.text
    assert (
        len(re.findall(r"What are the groups|How did each|What do the factors|Which series are|Can I trust", page.text))
        == 10
    )


def test_the_report_does_not_grow_with_the_panel(no_pictures):
    X = simulate(n_series=20_000, n_times=12, n_clusters=2, noise_var=30, random_state=0).X
    X[:500] = np.nan
    model = DynRegClust(2).fit(X)
    assert (model.series_table()["status"] != "ok").sum() > 1000
    assert len(report.report_html(model, X)) < 20_000


def test_the_words_date_a_shift():
    days = pd.date_range("2020-01-01", periods=200)
    X = np.random.default_rng(0).normal(size=(200, 20))
    X[days >= "2020-03-23", :12] -= 5
    words = findings.changes_in_words(DynRegClust(2, normalize=None).fit(pd.DataFrame(X, days)))
    assert re.search(r"cluster 0, which is (4\.9|5|5\.1) lower on average from 23 March 2020", words)


@pytest.mark.parametrize("shape", [(1, 30), (3, 2), (6, 30)])
def test_small_flat_and_empty_series_get_a_report(tmp_path, shape, no_pictures):
    X = np.random.default_rng(0).normal(size=shape)
    X[1:2], X[4:5] = 3.0, np.nan
    pd.DataFrame(X.T, pd.date_range("2024-01-01", periods=shape[1])).add_prefix("m").to_csv(tmp_path / "x.csv")
    assert run("fit", tmp_path / "x.csv", "--out", tmp_path) == 0
    assert len(pd.read_csv(tmp_path / "series.csv")) == shape[0]
    assert not re.search(r"\b(nan|inf)\b", Page(tmp_path / "report.html").text)


def test_options_reach_the_reader_and_the_model(work, tmp_path, no_pictures):
    long = pd.read_csv(work / "meters.csv", parse_dates=["day"]).melt("day", var_name="id", value_name="kWh")
    long.assign(other=np.arange(len(long))).to_csv(
        tmp_path / "x.csv", sep=";", decimal=",", na_rep="-9999", date_format="%d/%m/%Y", index=False
    )
    options = "--value kWh --series id --missing -9999 --dayfirst -k 2 --normalize none --seasonal 7 --effects b"
    assert run("fit", tmp_path / "x.csv", "--factors", work / "weather.csv", "-o", tmp_path, *options.split()) == 0
    clean = read_panel(work / "meters.csv", work / "weather.csv")
    expected = DynRegClust(2, normalize=None, seasonal=7, effects=["b"]).fit(clean)
    np.testing.assert_allclose(load(tmp_path / "model.npz").coef_, expected.coef_, rtol=1e-4)


def test_commands_on_a_saved_model_agree_with_the_library(work, tmp_path):
    model, panel = load(work / "out/model.npz"), read_panel(work / "meters.csv")
    assert run("predict", work / "out", work / "meters.csv", "--out", tmp_path) == 0
    np.testing.assert_allclose(pd.read_csv(tmp_path / "predictions.csv")[["p0", "p1"]], model.predict_proba(panel))
    assert run("impute", work / "out/model.npz", work / "meters.csv", "--out", tmp_path / "full.parquet") == 0
    np.testing.assert_allclose(pd.read_parquet(tmp_path / "full.parquet").T, model.impute(panel).values)
    weather = pd.read_csv(work / "weather.csv", index_col=0, parse_dates=True)
    for of in ("series", "clusters", "total"):
        assert (
            run("forecast", work / "out", "--steps", 5, "--factors", work / "weather.csv", "--of", of, "-o", tmp_path)
            == 0
        )
        table, expected = pd.read_csv(tmp_path / "forecast.csv"), model.forecast(5, weather, of=of)
        np.testing.assert_allclose(table["upper"], expected.upper.to_numpy().T.ravel())
        assert table["time"][:2].tolist() == ["2024-03-01", "2024-03-02"]


def test_a_code_for_missing_readings_leaves_future_factors_alone(work, tmp_path):
    weather = pd.read_csv(work / "weather.csv", index_col=0, parse_dates=True)
    weather.loc["2024-03-02", "b"] = 0
    weather.to_csv(tmp_path / "u.csv")
    assert (
        run("forecast", work / "out", "--steps", 3, "--factors", tmp_path / "u.csv", "--missing", 0, "-o", tmp_path)
        == 0
    )
    expected = load(work / "out/model.npz").forecast(3, weather).mean
    np.testing.assert_allclose(pd.read_csv(tmp_path / "forecast.csv")["mean"], expected.to_numpy().T.ravel())


def test_an_unknown_kind_of_output_is_refused(work, tmp_path, capsys):
    assert run("predict", work / "out", work / "meters.csv", "--out", tmp_path / "table.txt") == 1
    assert ".xlsx" in capsys.readouterr().err and not contents(tmp_path)


GOOD = "day,a,b\n2024-01-01,1,2\n2024-01-02,2,4\n2024-01-03,4,3\n"
BAD = {
    "K above n": (GOOD, "fit x.csv -k 3", "-k 3 is more than"),
    "infinity": (GOOD.replace("4,3", "inf,3"), "fit x.csv", "infinit"),
    "duplicates": (GOOD + "2024-01-03,5,3\n", "fit x.csv", "rows 4 and 5"),
    "factors elsewhere": (GOOD.replace("2024", "2021"), "fit x.csv --factors {work}/weather.csv", "2021"),
    "empty": ("", "fit x.csv", "empty"),
    "absent": ("", "fit y.csv", "no file y.csv"),
    "mistyped year": (
        "t,a\n2024-01-01 00:00:01,1\n2024-01-01 00:00:02,2\n2204-01-01 00:00:03,2\n",
        "fit x.csv",
        "row 4",
    ),
    "ambiguous dates": ("t,a\n01/02/2024,1\n01/03/2024,2\n02/02/2024,3\n", "fit x.csv", "--dayfirst or --monthfirst"),
    "unknown setting": (GOOD, "fit x.csv --normalize loud", "--normalize must be"),
    "unknown zone": (GOOD, "fit x.csv --timezone Mars", "Mars"),
    "not a model": (GOOD, "predict x.csv x.csv", "x.csv"),
    "no future factors": ("", "forecast {work}/out --steps 2", "--factors"),
    "another clock": (GOOD.replace("2024", "2021"), "impute {work}/out x.csv", "not on the fitted clock"),
}


@pytest.mark.parametrize(("text", "command", "cause"), BAD.values(), ids=BAD)
def test_bad_input_gets_one_line_and_writes_nothing(work, tmp_path, monkeypatch, capsys, text, command, cause):
    monkeypatch.chdir(tmp_path)
    Path("x.csv").write_text(text)
    assert run(*(word.format(work=work) for word in command.split()), "--out", "out") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("dyn-regclust: error: ") and cause in line
    assert not Path("out").exists()


def test_messages_leave_the_users_names_alone():
    assert in_options("Is it 'value= ' or a/time=1? Give value=.") == "Is it 'value= ' or a/time=1? Give --value."


def test_an_input_is_never_replaced(work, tmp_path, capsys):
    source = Path(shutil.copy(work / "meters.csv", tmp_path / "profiles.csv"))
    assert run("fit", source, "--out", tmp_path) == run("impute", work / "out", source, "--out", source) == 1
    assert capsys.readouterr().err.count("is an input") == 2
    assert contents(tmp_path) == {"profiles.csv": (work / "meters.csv").read_bytes()}


@pytest.mark.parametrize("failing_move", range(5))
def test_results_are_replaced_together_or_not_at_all(tmp_path, monkeypatch, failing_move):
    for name in ("a", "b", "notes"):
        (tmp_path / name).write_text(f"old {name}")
    before, moves, move = contents(tmp_path), iter(range(99)), Path.replace

    def flaky(source, target):
        if next(moves) == failing_move:
            raise PermissionError(13, "Open in another program")
        return move(source, target)

    monkeypatch.setattr(Path, "replace", flaky)
    writers = dict.fromkeys("abc", lambda path: path.write_text("new"))
    with pytest.raises(PermissionError):
        write_together(tmp_path, writers)
    assert contents(tmp_path) == before
    write_together(tmp_path, writers)
    assert contents(tmp_path) == {"a": b"new", "b": b"new", "c": b"new", "notes": b"old notes"}


def test_an_interrupted_fit_leaves_the_old_results(work, monkeypatch, no_pictures):
    def interrupt(*args):
        raise KeyboardInterrupt

    before = contents(work / "out")
    monkeypatch.setattr(DynRegClust, "save", interrupt)
    assert run("fit", work / "meters.csv", "-k", 1, "--out", work / "out") == 130
    assert contents(work / "out") == before


def test_help_loads_no_scientific_package():
    code = "import sys, dyn_regclust.front.cli as cli; cli.make_parser().format_help(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pandas", "matplotlib"} & set(loaded)


def test_the_wheel_built_from_the_sdist_holds_the_whole_package(tmp_path):
    def build(kind, folder):
        code = f"from setuptools import build_meta; build_meta.build_{kind}({str(tmp_path)!r})"
        subprocess.run([sys.executable, "-c", code], cwd=folder, check=True, capture_output=True)

    source = tmp_path / "source"
    shutil.copytree(ROOT / "dyn_regclust", source / "dyn_regclust", ignore=shutil.ignore_patterns("__pycache__"))
    for path in filter(Path.is_file, ROOT.iterdir()):
        shutil.copy(path, source)
    wanted = {path.relative_to(source).as_posix() for path in (source / "dyn_regclust").rglob("*") if path.is_file()}
    build("sdist", source)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist:
        sdist.extractall(tmp_path / "sdist", filter="data")
    build("wheel", next((tmp_path / "sdist").iterdir()))
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {"dyn_regclust/front/report.html", "dyn_regclust/book.mplstyle"} < wanted <= set(wheel.namelist())


def test_type_checkers_see_the_names_that_load_lazily():
    nodes = ast.walk(ast.parse(Path(dyn_regclust.__file__).read_text()))
    declared = {
        alias.asname: node.module
        for node in nodes
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if alias.asname
    }
    assert sorted(declared) == dir(dyn_regclust)
    for name, module in declared.items():
        assert getattr(dyn_regclust, name) is getattr(import_module(module), name)

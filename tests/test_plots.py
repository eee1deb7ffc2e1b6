"""The plots draw the model's numbers, on awkward panels too."""

from io import BytesIO

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from execnb.shell import CaptureShell
from sklearn.exceptions import NotFittedError

from dyn_regclust import DynRegClust, datasets, plots, select_k, simulate
from dyn_regclust.plots.figures import MAX_POINTS, colour, timeline

NAME = r"price $\frac{ in US$"


@pytest.fixture(scope="module")
def truth():
    drawn = simulate("daily", n_series=16, n_times=400, n_clusters=2, missing=0.05, random_state=0)
    factors = drawn.factors.set_axis([NAME], axis=1)
    return drawn._replace(X=drawn.X.T.iloc[:-16].rename(columns=lambda name: f"$^{name}_{{$"), factors=factors)


@pytest.fixture(scope="module")
def model(truth):
    return DynRegClust(2).fit(truth.X, factors=truth.factors)


def test_every_plot_draws_names_as_text_and_leaves_matplotlib_alone(model, truth):
    before = dict(matplotlib.rcParams), plt.get_fignums()
    figures = [
        plot(model) for plot in (plots.profiles, plots.cycles, plots.memberships, plots.effects, plots.convergence)
    ]
    figures += [plots.clusters(model, truth.X), plots.residuals(model, truth.X)]
    figures += [plots.forecast(model, truth.X, 16, truth.factors)]
    for figure in figures:
        figure.savefig(BytesIO(), format="raw", dpi=20)  # the names are not valid mathtext
        assert figure.axes[-1].get_xlabel() and figure.axes[0].get_yticklabels()
    assert figures[3].axes[0].get_yticklabels()[0].get_text().startswith(NAME)
    assert (dict(matplotlib.rcParams), plt.get_fignums()) == before


def test_a_figure_shows_once_in_a_notebook():
    shell = CaptureShell()
    shell.run("from dyn_regclust.plots.figures import panels")
    assert sum("image/png" in output.get("data", {}) for output in shell.run("panels(1)[0]")) == 1
    assert not shell.run("figure = panels(1)[0]")


def test_profiles_draw_the_profile_and_its_band(model):
    ax = plots.profiles(model, only=[1]).axes[0]
    np.testing.assert_allclose(ax.lines[-1].get_ydata(), model.profiles_[1])
    assert ax.lines[-1].get_color() == colour(1)
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == pytest.approx(model.profile_table().loc[1, "upper"].max())


def test_forecast_draws_the_named_series(model, truth):
    name = truth.X.columns[5]
    past, ahead = plots.forecast(model, truth.X, 16, truth.factors, series=name).axes[0].lines
    np.testing.assert_allclose(past.get_ydata(), truth.X[name][-32:])
    np.testing.assert_allclose(ahead.get_ydata(), model.forecast(16, truth.factors).mean[name])


def test_a_cycle_peaks_at_its_hour_on_the_wall_clock():
    hours = pd.date_range("2024-03-20 13:00", periods=24 * 20, freq="h", tz="Europe/Paris")
    X = np.cos((hours.hour.to_numpy() - 18) * np.pi / 12)[:, None] + np.random.default_rng(0).normal(0, 0.1, (480, 8))
    (line,) = plots.cycles(DynRegClust(1).fit(pd.DataFrame(X, hours)), 24).axes[0].lines
    assert line.get_xdata()[line.get_ydata().argmax()] == 18


@pytest.mark.parametrize("days", [30, 365, 2000, 9000])
def test_long_clocks_are_averaged_over_whole_cycles(days):
    line = timeline(pd.date_range("2000-01-01", periods=24 * days, freq="h"), (24, 168))
    assert len(line.x) <= MAX_POINTS and line.run % 24 == 0
    values = np.random.default_rng(0).normal(size=24 * days)
    values[: line.run + 3] = np.nan
    expected = pd.Series(values).groupby(np.arange(len(values)) // line.run).mean()
    np.testing.assert_allclose(line.average(values), expected)


def test_selection_marks_the_recommendation():
    result = select_k(simulate(n_series=24, n_times=40, n_clusters=2, random_state=0).X, max_clusters=3)
    ax = plots.selection(result).axes[0]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), result.table["bic"])
    assert ax.lines[-1].get_xdata()[0] == result.n_clusters


def test_the_map_shows_every_route_in_its_cluster():
    model = DynRegClust(4, normalize="zscore").fit(datasets.load_flights())
    dots = plots.flight_map(model).axes[0].lines[1:5]
    assert [len(line.get_xdata()) for line in dots] == np.bincount(model.labels_).tolist()


def test_mistakes_are_named(model, truth):
    plain = DynRegClust(1).fit(np.random.default_rng(0).normal(size=(5, 20)))
    for message, draw in {
        "no factors": lambda: plots.effects(plain),
        "no seasonal": lambda: plots.cycles(plain),
        "load_flights": lambda: plots.flight_map(plain),
        "from 0 to 1": lambda: plots.profiles(model, [2]),
        "same order": lambda: plots.clusters(model, truth.X.iloc[:, ::-1]),
        "nobody": lambda: plots.forecast(model, truth.X, 2, truth.factors, ["nobody"]),
    }.items():
        with pytest.raises(ValueError, match=message):
            draw()
    with pytest.raises(NotFittedError):
        plots.profiles(DynRegClust())

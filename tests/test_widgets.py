"""The widgets' Python side. tests/website drives them in a browser."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from dyn_regclust import DynRegClust, simulate
from dyn_regclust.widgets import explore, identifiability
from dyn_regclust.widgets.frames import Chart, caption, slider


def pixels(image):
    return np.asarray(Image.open(BytesIO(image.value)).convert("RGBA"))


def test_stacks_nest_in_the_order_of_their_sliders():
    outer = caption(lambda a, b: f"{a} {b}", slider("a", [-1, 0.5], 0.5), slider("b", [10, 20, 30], 30))
    assert [[text.value for text in inner.children] for inner in outer.children] == [
        ["-1 10", "-1 20", "-1 30"],
        ["0.5 10", "0.5 20", "0.5 30"],
    ]
    assert (outer.selected_index, outer.children[0].selected_index) == (1, 2)


def test_slider_shows_values_not_positions():
    assert [label for label, _ in slider("Φ", [-0.9, 0, 0.97], 0).options] == ["−0.9", "0", "0.97"]


def test_a_frame_holds_only_its_own_drawing_and_the_axes_hold_still():
    chart = Chart("", xlim=(0, 1), ylim=(0, 1))
    chart.add(lambda ax, y: ax.plot([0, 5], [y, y]), slider("y", [0.25, 0.75, 9], 9))
    low, high, outside = (np.flatnonzero(pixels(frame)[..., 3].any(axis=1)) for frame in chart.layers[1].children)
    assert high.max() < low.min()
    assert len(outside) == 0
    assert chart.ax.axis() == (0, 1, 0, 1)
    assert (pixels(chart.layers[0])[0, -1] == 255).all()


def test_unknown_view():
    with pytest.raises(ValueError, match="'intercept' or 'slope'"):
        identifiability("level")


@pytest.fixture(scope="module")
def fitted():
    sim = simulate(n_series=24, n_times=40, n_clusters=3, missing=0.05, random_state=0)
    names = [r"_$\cost$ <b>", *(f"meter {i}" for i in range(1, 24))]
    X = pd.DataFrame(sim.X.T, pd.date_range("2024-03-01", periods=40, tz="Europe/London"), names)
    return DynRegClust(3, normalize=None, seasonal=None).fit(X), X


def test_explorer_matches_series_by_name_and_keeps_names_as_text(fitted):
    model, X = fitted
    view = explore(model, X.iloc[:, ::-1])
    view.find.value = X.columns[0]
    view.window.value = (5, 14)
    figure = view.figure()
    *_, series, curve = figure.axes[0].lines
    np.testing.assert_allclose(series.get_ydata(), X.iloc[5:15, 0])
    np.testing.assert_allclose(curve.get_ydata(), model.means_[model.labels_[0], 5:15])
    assert X.columns[0] in [text.get_text() for text in figure.legends[0].texts]
    assert view.note.value.startswith("From 2024-03-06")


def test_each_control_of_the_explorer_redraws(fitted):
    view = explore(*fitted)
    pictures = {bytes(view.picture.value)}
    for control, name, value in [(view.series, "index", 1), (view.cluster, "value", 2), (view.window, "value", (3, 3))]:
        setattr(control, name, value)
        pictures.add(bytes(view.picture.value))
    assert len(pictures) == 4
    assert {row for _, row in view.series.options} == {None, *np.flatnonzero(fitted[0].labels_ == 2)}
    view.find.value = "absent"
    assert view.note.value == "No series has that name."


def test_explorer_refuses_other_series_and_an_unfitted_model(fitted):
    model, X = fitted
    with pytest.raises(ValueError, match="fitted to"):
        explore(model, X.iloc[:, 1:])
    with pytest.raises(ValueError, match="not fitted"):
        explore(DynRegClust(), X)

"""The widgets' Python side. tests/website drives them in a browser."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from dyn_regclust.widgets import identifiability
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

"""Arrays and DataFrames become the same panel, however they are laid out."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from dyn_regclust.data.clock import as_dates, future_times
from dyn_regclust.data.panel import as_panel, on_clock, times_from_json, times_to_json

CLOCKS = {
    "daily": pd.date_range("2024-02-10", periods=40),
    "weekly": pd.date_range("2024-01-01", periods=40, freq="W-MON"),
    "fortnightly": pd.date_range("2024-01-01", periods=40, freq="2W-MON"),
    "month starts": pd.date_range("2020-01-01", periods=40, freq="MS"),
    "month ends": pd.date_range("2020-01-31", periods=40, freq="ME"),
    "mid-month": pd.date_range("2020-01-15", periods=40, freq=pd.DateOffset(months=1)),
    "quarters": pd.date_range("2010-01-01", periods=40, freq="3MS"),
    "years": pd.date_range("1980-01-01", periods=40, freq="12MS"),
    "business days": pd.bdate_range("2024-01-03", periods=40),
    "half hours": pd.date_range("2024-01-01", periods=40, freq="30min", unit="s"),
    "spring hours": pd.date_range("2024-03-30 12:00", periods=40, freq="h", tz="Europe/London"),
    "autumn hours": pd.date_range("2024-10-26 12:00", periods=40, freq="h", tz="Europe/London"),
    "local days": pd.date_range("2024-03-10", periods=40, tz="Europe/Paris"),
    "UTC six hours": pd.date_range("2024-03-27", periods=40, freq="6h", tz="UTC").tz_convert("Europe/Paris"),
    "local six hours": pd.date_range("2024-03-27", periods=40, freq="6h").tz_localize("Europe/Paris"),
    "fixed offset": pd.date_range("2024-01-01 00:00+05:30", periods=40, freq="h"),
}
DAYS = CLOCKS["daily"]


def table(times):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(len(times), 3)), index=times, columns=["007", "b", "c"])


@pytest.mark.parametrize("clock", CLOCKS.values(), ids=CLOCKS)
def test_shuffled_and_absent_times_give_the_clock_back(clock):
    full = table(clock[:35])
    panel = as_panel(full.drop(clock[[3, 4, 20]]).sample(frac=1, random_state=0))
    full.iloc[[3, 4, 20]] = np.nan
    assert list(panel.times) == list(clock[:35])
    assert (panel.times.freq is None) == (clock.freq is None)
    assert_array_equal(panel.values, full.T)
    assert list(future_times(panel.times, 5)) == list(clock[35:])


LABELS = [pd.RangeIndex(5), pd.Index([1970, 1975], name="year"), pd.Index(["007", "7"]), pd.Index([1, "1", 2.5])]


@pytest.mark.parametrize("labels", [*CLOCKS.values(), *LABELS, pd.MultiIndex.from_product([["a"], [1, 2]])])
def test_labels_survive_json(labels):
    back = times_from_json(json.loads(json.dumps(times_to_json(labels))))
    pd.testing.assert_index_equal(back, labels, exact=True)
    assert getattr(back, "freq", None) == getattr(labels, "freq", None)


@pytest.mark.parametrize(
    "relabel",
    [
        lambda t: t.T,
        lambda t: t.T.reset_index(),
        lambda t: t.reset_index(),
        lambda t: t.set_axis(t.index.date),
        lambda t: t.to_period("D"),
        lambda t: t.astype("Float64"),
        lambda t: t.astype(object),
        lambda t: pd.concat([t, t.iloc[:2]]),
        *(
            lambda t, spelling=spelling: t.set_axis(t.index.strftime(spelling))
            for spelling in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%d-%b-%y")
        ),
    ],
)
def test_layouts_agree(relabel):
    panel = as_panel(relabel(table(DAYS)))
    assert list(panel.times) == list(DAYS) and list(panel.series) == ["007", "b", "c"]
    assert_array_equal(panel.values, table(DAYS).T)


def test_day_order_is_never_guessed():
    labels = pd.Index(["01/02/2024", "02/02/2024"])
    with pytest.raises(ValueError, match="dayfirst"):
        as_dates(labels)
    assert list(as_dates(labels, dayfirst=True).day) == [1, 2]
    assert list(as_dates(labels, dayfirst=False).month) == [1, 2]
    with pytest.raises(ValueError, match="01/14/2024"):
        as_dates(pd.Index(["13/01/2024", "01/14/2024", "15/01/2024"]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
def test_arrays_are_not_copied(dtype, tmp_path):
    for values in (np.ones((3, 4), dtype), np.memmap(tmp_path / "x", dtype, "w+", shape=(3, 4))):
        assert as_panel(values).values is values


def test_regular_frames_and_dask_arrays_are_not_copied():
    frame = table(DAYS)
    assert np.shares_memory(as_panel(frame).values, frame.to_numpy())
    values = pytest.importorskip("dask.array").ones((4, 5), chunks=2)
    assert as_panel(values).values is values


def test_masks_and_nulls_are_gaps():
    masked = np.ma.masked_equal([[1, 2], [3, 4]], 2)
    for X in (masked, [[1, None], [3, 4]], pd.DataFrame([[1, None], [3, 4]], dtype="Int64")):
        assert_array_equal(as_panel(X).values, [[1, np.nan], [3, 4]])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ones(3), "Reshape"),
        (np.ones((2, 2, 2)), "dim 3"),
        (np.ones((0, 3)), "0 sample"),
        (np.ones((3, 0)), "0 feature"),
        (np.ones((2, 2), complex), "Complex"),
        (sparse.eye_array(3), "parse"),
        ([["a", "b"]], "could not convert"),
        (table(DAYS).assign(b="text"), "column 'b'"),
        (pd.concat([table(DAYS), table(DAYS) + 1]), "conflicting duplicate"),
        (table(DAYS.append(pd.to_datetime(["2204-01-01"]))), "2204-01-01.*mistyped"),
        (table(CLOCKS["half hours"].append(pd.to_datetime(["2024-01-01 03:10"]))), "03:10.*off the clock"),
    ],
)
def test_bad_input_is_explained(X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        as_panel(X)


def test_array_factors_follow_the_rows_as_given():
    order = np.random.default_rng(0).permutation(len(DAYS))
    assert_array_equal(as_panel(table(DAYS).iloc[order], order * 2.0).factors["u1"], np.arange(len(DAYS)) * 2)


def test_a_plain_array_takes_a_factor_table_in_row_order():
    factors = pd.DataFrame({"t": [5.0, 6.0, 7.0]}, index=[2, 0, 1])
    assert list(as_panel(np.ones((2, 3)), factors).factors["t"]) == [5, 6, 7]
    with pytest.raises(ValueError, match="3 rows for 4 times"):
        as_panel(np.ones((2, 4)), factors)


def test_new_series_are_placed_by_label():
    placed = on_clock(as_panel(table(DAYS).iloc[5:]), DAYS).values
    assert np.isnan(placed[:, :5]).all()
    assert_array_equal(placed[:, 5:], table(DAYS).iloc[5:].T)
    with pytest.raises(ValueError, match="3 times, but the fitted clock has 40"):
        on_clock(as_panel(np.ones((2, 3))), DAYS)


def test_between_keeps_factors_in_step():
    march = as_panel(table(DAYS), np.arange(40)).between("2024-03", "2024-03")
    assert march.shape == (3, 20) and march.factors["u1"].iloc[0] == 20


@pytest.mark.parametrize("step", ["D", "MS"])
def test_a_two_digit_year_first_is_not_taken_for_the_day(step):
    times = pd.date_range("2024-01-01", periods=12, freq=step)
    with pytest.raises(ValueError, match="the day or the year first"):
        as_panel(pd.DataFrame(np.ones((12, 2)), times.strftime("%y-%m-%d")))
    days = pd.date_range("2024-01-01", periods=40)
    assert as_panel(pd.DataFrame(np.ones((40, 2)), days.strftime("%d-%m-%y"))).times.equals(days)

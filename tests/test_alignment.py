"""Factors reach the readings' clock by label, and what cannot be aligned is refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dyn_regclust.data.alignment import align_factors
from dyn_regclust.data.panel import as_panel

DAYS = pd.date_range("2024-03-01", periods=60)
HOURS = pd.date_range("2024-03-01", periods=60 * 24, freq="h")


def noise(times):
    return pd.DataFrame({"t": np.random.default_rng(0).normal(size=len(times))}, index=times)


@pytest.mark.parametrize("times", [DAYS, HOURS, pd.Index(range(1900, 2000, 5)), pd.Index(list("zyxwvuabc"))])
def test_rows_are_matched_by_label(times):
    aligned, notes = align_factors(noise(times).sample(frac=1, random_state=0), times[2:-2])
    assert_array_equal(aligned, noise(times)[2:-2])
    assert notes == ()


@pytest.mark.parametrize("step", ["6h", "D", "MS", "ME"])
@pytest.mark.parametrize("zone", [None, "Europe/London"])
def test_finer_factors_are_averaged_as_pandas_does(step, zone):
    weather = noise(pd.date_range("2024-03-01", "2024-10-31 23:00", freq="h", tz=zone))
    expected = weather.resample(step).mean()
    assert_allclose(align_factors(weather, expected.index)[0], expected)


def test_business_days_do_not_average_in_the_weekend():
    days = pd.bdate_range("2024-03-01", periods=20)
    assert_allclose(align_factors(noise(HOURS), days)[0], noise(HOURS).resample("D").mean().loc[days])


def test_coarser_numbers_are_interpolated_and_flags_carried():
    daily = pd.DataFrame(
        {"t": np.arange(60) * 24.0, "weekend": (DAYS.day_of_week > 4) * 1, "day": DAYS.day_name()}, DAYS
    )
    aligned, _ = align_factors(daily, HOURS)
    assert_allclose(aligned["t"][:-24], np.arange(59 * 24))
    assert_array_equal(aligned["weekend"], HOURS.day_of_week > 4)
    assert_array_equal(aligned["day=Sunday (vs Friday)"], HOURS.day_of_week == 6)


def test_short_gaps_are_counted_and_long_ones_refused():
    line = pd.DataFrame({"t": np.arange(60.0)}, DAYS)
    aligned, notes = align_factors(line.drop(DAYS[10:13]), DAYS)
    assert_allclose(aligned, line)
    assert "3 of 60" in notes[0]
    with pytest.raises(ValueError, match="'t' has no values from 2024-03-11.* to 2024-03-30"):
        align_factors(line.drop(DAYS[10:30]), DAYS)


def test_factors_may_lack_what_the_readings_lack():
    both = noise(DAYS).drop(DAYS[10:30])
    assert_array_equal(as_panel(both, both).factors.loc[both.index], both)


@pytest.mark.parametrize(
    ("factors", "times", "message"),
    [
        (noise(DAYS[:-1]), DAYS, "do not cover 1 of"),
        (noise(DAYS[1:]), HOURS, "do not cover 24 of"),
        (noise(DAYS[:-1]), HOURS, "do not cover 24 of"),
        (noise(HOURS[:-24]), DAYS, "do not cover 1 of"),
        (noise(DAYS).reset_index(drop=True), DAYS, "factors are not"),
        (noise(DAYS) * np.inf, DAYS, "infinite"),
        (np.full(60, np.inf), DAYS, "infinite"),
        (noise(DAYS) * np.nan, DAYS, "no values"),
        (pd.concat([noise(DAYS), noise(DAYS) + 1]), DAYS, "conflicting duplicate"),
        (noise(HOURS).tz_localize("UTC"), HOURS, "time zone"),
        (noise(DAYS).astype(object).assign(t=lambda f: f["t"].mask(DAYS.day == 3, "?")), DAYS, "but also '\\?'"),
    ],
)
def test_what_cannot_be_aligned_is_refused(factors, times, message):
    with pytest.raises(ValueError, match=message):
        align_factors(factors, times)


def test_fitted_columns_come_back_from_raw_or_encoded_factors():
    sky = pd.DataFrame({"sky": ["clear", "clear", "rain", "fog"] * 15, "open": [True, False] * 30}, DAYS)
    fitted, _ = align_factors(sky, DAYS)
    assert list(fitted) == ["sky=fog (vs clear)", "sky=rain (vs clear)", "open=True"]
    for times in (DAYS[:1], DAYS[2:3], DAYS[2:4]):
        for later in (sky.loc[times], align_factors(sky.loc[times], times)[0], fitted.loc[times].to_numpy()):
            pd.testing.assert_frame_equal(align_factors(later, times, list(fitted))[0], fitted.loc[times])
    with pytest.raises(ValueError, match="level 'breezy'"):
        align_factors(sky.assign(sky="breezy"), DAYS, list(fitted))
    with pytest.raises(ValueError, match="'sky' is missing"):
        align_factors(sky[["open"]], DAYS, list(fitted))

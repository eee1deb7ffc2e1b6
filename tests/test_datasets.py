"""The bundled panel, the Cambridge loader and the helpers that make factors."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dyn_regclust import calendar_factors, cooling_degrees, datasets, heating_degrees


def test_flights_take_longer_to_further_places():
    panel, places = datasets.load_flights(), datasets.flight_destinations()
    assert panel.shape == (151, 365) and panel.factors.notna().all().all()
    distance = np.hypot(places["lat"] - 40.7, 0.8 * (places["lon"] + 73.9))
    assert distance.corr(panel.to_frame().mean()) > 0.98


def test_cambridge_layout_zeros_short_days_and_shared_meters(tmp_path):
    hours = pd.date_range("2021-01-01", "2021-12-31 23:00", freq="h", name="datetime")
    load = np.where((hours.hour >= 8) & (hours.hour < 18), 5.0, 1.0)
    load[24 + 9 : 24 + 12] = load[48:60] = 0
    tables = {
        "building_data/processed_data/UCam_Building_b2/electricity": {"equipment load [kWh]": load},
        "building_data/processed_data/UCam_Building_b10/electricity": {"equipment load [kWh]": 0 * load},
        "building_data/processed_data/UCam_Building_b3/electricity": {"equipment load [kWh]": hours.day},
        "building_data/processed_data/UCam_Building_b4/electricity": {"equipment load [kWh]": 2 * hours.day},
        "aux_data/MetOffice Weather Data/processed_data/bedford": {"air_temperature [degC]": hours.hour},
    }
    for folder, columns in tables.items():
        (tmp_path / "archive" / folder).mkdir(parents=True)
        pd.DataFrame(columns, hours).to_csv(tmp_path / "archive" / folder / "2021.csv")
    daily = datasets.load_cambridge(tmp_path, years=[2021])
    assert list(daily.series) == ["b2", "b3+b4"] and "b10" in " ".join(daily.notes)
    assert_allclose(daily.values[1, :2], [72, 144])
    assert_allclose(daily.values[0, :4], [64, 64, np.nan, 64])
    assert_allclose(daily.factors["temperature_c"], 11.5)
    assert np.isnan(datasets.load_cambridge(tmp_path / "archive", "h", [2021]).values).sum() == 15
    with pytest.raises(FileNotFoundError, match="Cambridge archive"):
        datasets.load_cambridge(tmp_path / "archive" / "aux_data")


def test_degrees_keep_gaps():
    assert_array_equal(heating_degrees([10, 20, np.nan]), [5.5, 0, np.nan])
    assert_array_equal(cooling_degrees([10, 30, np.nan], base=25), [0, 5, np.nan])


def test_holidays_follow_the_local_day():
    hours = pd.date_range("2024-07-13", periods=72, freq="h", tz="Europe/Paris")
    assert_array_equal(calendar_factors(hours, "FR")["holiday"], hours.day == 14)
    with pytest.raises(ValueError, match="ISO codes"):
        calendar_factors(hours, "Gaul")


@pytest.mark.parametrize("step", ["MS", "ME"])
def test_months_get_shares_of_days(step):
    shares = calendar_factors(pd.date_range("2024-01-01", periods=3, freq=step), "GB", "ENG")
    assert_allclose(shares["holiday"], [1 / 31, 0, 1 / 31])
    assert_allclose(shares["sunday"], [4 / 31, 4 / 29, 5 / 31])

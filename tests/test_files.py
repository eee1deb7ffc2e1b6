"""Files as people save them give the clean file's panel, or a message that names the cause."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dyn_regclust import read_factors, read_panel

SHARED = Path(__file__).parents[2] / "shared" / "data"
DAYS = pd.date_range("2024-01-05", periods=20, name="date")
WIDE = pd.DataFrame((np.random.default_rng(0).random((20, 3)) * 3000).round(2), DAYS, ["007", "7", "Café, nord"])
WIDE.iloc[3, 1] = np.nan


def long(wide):
    return wide.reset_index().melt("date", var_name="meter", value_name="kWh")


LAYOUTS = {"wide": WIDE.reset_index(), "long": long(WIDE), "shuffled": long(WIDE).sample(frac=1, random_state=0)}


def assert_reads_as(panel, expected):
    assert list(panel.times) == list(expected.index) and sorted(panel.series) == sorted(expected.columns)
    assert_allclose(panel.to_frame()[expected.columns], expected)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="meters.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "csv.bz2", "csv.xz", "zip", "parquet", "xlsx"])
def test_formats(layout, suffix, tmp_path):
    table, path = LAYOUTS[layout], tmp_path / f"meters.{suffix}"
    {"parquet": table.to_parquet, "xlsx": table.to_excel}.get(suffix, table.to_csv)(path)
    assert_reads_as(read_panel(path), WIDE)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "spelling",
    [
        {"sep": ";", "decimal": ","},
        {"sep": "\t", "na_rep": "N/A"},
        {"sep": "|", "lineterminator": "\r\n"},
        {"float_format": "{:,.2f}".format},
        {"float_format": lambda x: f"{x:,.2f}".replace(",", "\u202f").replace(".", ",")},
        *({"date_format": f} for f in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%Y%m%d", "%a, %d %B %Y")),
    ],
)
def test_spellings_with_titles_blanks_and_footers(layout, spelling, saved):
    text = LAYOUTS[layout].to_csv(index=False, **spelling)
    assert_reads_as(read_panel(saved(f"\ufeffMeter export\nSite: north, south\n\n{text}\n\nEnd of report\n")), WIDE)


def test_one_row_for_each_series(saved):
    assert_reads_as(read_panel(saved(WIDE.T.to_csv())), WIDE)
    assert_reads_as(
        read_panel(saved("land,1970,1980,1975\nx,1,3,2\n")), pd.DataFrame({"x": [1, 2, 3]}, [1970, 1975, 1980])
    )


def test_units_totals_and_text_are_left_out_and_noted(saved):
    panel = read_panel(
        saved("day,a,b,who,Total\n,kWh,kWh,,kWh\n2024-01-01,1,2,x,3\n2024-01-02,3,4,y,7\nTotal,4,6,,10\n")
    )
    assert_array_equal(panel.values, [[1, 3], [2, 4]])
    assert all(word in " ".join(panel.notes) for word in ("2, 5", "'who'", "'Total'"))


def test_a_row_counter_is_no_series_but_a_meter_called_site_is(saved):
    wide = WIDE.set_axis(["site", "hall", "gym"], axis=1)
    assert_reads_as(read_panel(saved(wide.reset_index().to_csv(index_label="id"))), wide)


def test_spreadsheet_serial_dates(saved):
    assert list(read_panel(saved("date,a,b\n45296,1,2\n45297,3,4\n")).times) == list(DAYS[:2])


def test_numeric_names_and_factors_in_a_long_table(saved):
    table = long(WIDE.set_axis([11, 12, 13], axis=1))
    panel = read_panel(saved(table.assign(area=table["meter"] * 1.5, cold=table["date"].dt.day).to_csv(index=False)))
    assert_reads_as(panel, WIDE.set_axis(["11", "12", "13"], axis=1))
    assert panel.factors.to_dict("list") == {"cold": list(DAYS.day)}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("as_long", [False, True])
@pytest.mark.parametrize("start", ["2024-03-30 18:00", "2024-10-26 18:00"])
def test_clock_changes(start, as_long, order, saved):
    zoned = WIDE.set_axis(pd.date_range(start, periods=20, freq="h", tz="Europe/Paris", name="date"))
    for wide in (zoned, zoned.tz_localize(None)):
        path = saved((long(wide) if as_long else wide.reset_index())[::order].to_csv(index=False))
        assert_reads_as(read_panel(path, timezone="Europe/Paris"), zoned)
    if start.startswith("2024-10"):
        with pytest.raises(ValueError, match="timezone="):
            read_panel(path)


def test_freq_averages_stray_times(saved):
    path = saved(
        "date,time,a\n2024-01-13,00:00,1\n2024-01-13,00:07,3\n2024-01-13,01:00,5\n2024-01-13,02:00,7\n2024-01-13,03:00,9\n"
    )
    assert_array_equal(read_panel(path, freq="h").values, [[2, 5, 7, 9]])
    with pytest.raises(ValueError, match="row 3.*freq="):
        read_panel(path)


def test_a_code_of_zero_spares_the_factors(saved):
    factors = saved("day,flag,t,open\n2024-01-01,0,1,true\n2024-01-02,1,-9999,FALSE\n2024-01-03,0,3,true\n", "f.csv")
    panel = read_panel(saved("day,a\n2024-01-01,0.0\n2024-01-02,-9999\n2024-01-03,2\n"), factors, missing=["0", -9999])
    assert_array_equal(panel.values, [[np.nan, np.nan, 2]])
    assert panel.factors.to_dict("list") == {"flag": [0, 1, 0], "t": [1, 2, 3], "open=True": [1, 0, 1]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("day,a,b\n", "is empty"),
        ("2024-01-01,1,2\n2024-01-02,3,4\n", "no header"),
        ("a,b\n1,2\n3,4\n", "time="),
        ("day,a,b\n01/02/2024,1,2\n02/02/2024,1,2\n", "row 2.*dayfirst="),
        ("day;a;b\n2024-01-01;1.234;2\n", "decimal="),
        ("day,a,b\n2024-01-01,1,2\n\n2024-01-02,oops,2\n", "row 4: 'oops'.*missing="),
        ("day,a,b\n2024-01-01,1,2\n2024-01-02,inf,2\n", "row 3.*infinite"),
        ("day,a,b\n2024-01-01,1,2\n2024-01-02,-9999,2\n", "row 3.*missing="),
        ("day,a,b\n2024-01-01,1,2\n2024-02-30,1,2\n", "row 3.*not a date"),
        ("day,a,b\n2024-01-01,1,2\n,1,2\n2024-01-03,1,2\n", "row 3.*not a time"),
        ("day,a,b\n2024-01-01,1,2\n2024-01-02,1,5,2\n2024-01-03,1,2\n", "row 3 has 4 cells"),
        ("day,a,b\n2024-01-01,1,2 kWh\n2024-01-02,3,4 kWh\n", "row 2: '2 kWh'"),
        ("day,a,a\n2024-01-01,1,2\n", "two different columns"),
        ("day,a,b\n2024-01-01,1,2\n2204-01-02,1,2\n2024-01-03,1,2\n2024-01-04,1,2\n", "row 3.*mistyped"),
        ("day,meter,kWh\n2024-01-01,a,1\n2024-01-02,a,1\n2024-01-01,a,2\n", "rows 2 and 4: conflicting"),
        ("read,billed,a\n2024-01-01,2024-02-01,1\n", "time="),
        ("year,land,x,y\n1,a,1,2\n1,b,2,3\n2,a,3,4\n2,b,4,5\n", "value=.*vary by series"),
    ],
)
def test_errors_name_the_cause(text, message, saved):
    with pytest.raises(ValueError, match=message):
        read_panel(saved(text))


def test_other_encodings_must_be_named(saved):
    path = saved(WIDE.to_csv(), encoding="cp1252")
    assert_reads_as(read_panel(path, encoding="cp1252"), WIDE)
    with pytest.raises(ValueError, match="encoding="):
        read_panel(path)


@pytest.mark.parametrize("name", ["x.xlsx", "x.parquet", "x.csv.gz", "x.zip"])
def test_damaged_files(name, saved):
    with pytest.raises(ValueError, match="cannot be read"):
        read_panel(saved("not that format", name))


def test_several_sheets_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "x.xlsx") as book:
        (WIDE * 2).to_excel(book, sheet_name="gas")
        WIDE.to_excel(book, sheet_name="power", startrow=3, startcol=2)
    assert_reads_as(read_panel(tmp_path / "x.xlsx", sheet="power"), WIDE)
    with pytest.raises(ValueError, match="sheet="):
        read_panel(tmp_path / "x.xlsx")


@pytest.mark.skipif(not SHARED.exists(), reason="The published files are not beside the checkout.")
def test_published_files():
    assert read_panel(SHARED / "as_published/paris_counters_2020.csv").shape == (40, 366)
    weather = read_factors(SHARED / "as_published/bdg1_east_weather.csv", ["TemperatureC"], missing=-9999)
    panel = read_panel(SHARED / "bdg1_east/series.csv.gz", weather)
    prepared = pd.read_csv(SHARED / "bdg1_east/factors.csv")["temperature_c"].to_numpy()
    assert np.median(np.abs(panel.factors["TemperatureC"] - prepared)) < 0.3

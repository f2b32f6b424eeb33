"""Dates that come bare, as periods, or with offsets in place of a time zone."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import gplin
from gplin.cli import main
from gplin.data.columns import Time, described
from gplin.data.text import Misread

DAYS = pd.date_range("2024-01-01", periods=20)
Y = np.sin(np.arange(20) / 3)
FORMS = {
    "index": lambda t: t,
    "series": pd.Series,
    "named": lambda t: pd.Series(t, t, name="when"),
    "periods": lambda t: t.to_period("D"),
    "list": lambda t: list(t.date),
    "text": lambda t: pd.Series(t.astype(str)),
    "polars": lambda t: pl.Series(t.to_numpy()),
    "array": lambda t: t.to_numpy(),
}


def machine():
    return gplin.RiskRegressor("rbf", "squared", C=100.0)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_bare_dates_are_a_table_of_one_column(form):
    table = pd.DataFrame({"day": DAYS})
    expected = (framed := machine().fit(table[:15], Y[:15])).predict(table)
    bare = machine().fit(form(DAYS[:15]), Y[:15])
    for found in (bare.predict(form(DAYS)), bare.predict(DAYS), framed.predict(form(DAYS))):
        assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("times", [DAYS.tz_localize("Europe/Paris"), DAYS - DAYS[0]])
def test_a_default_gp_takes_an_index_of_zoned_dates_or_of_durations(times):
    bare, framed = (gplin.GPRegressor(tuner="maximum").fit(X, Y) for X in (times, times.to_frame()))
    assert bare.predict_interval(times)[0] == pytest.approx(
        framed.predict_interval(times.to_frame())[0]
    )


def test_a_kernel_on_strings_still_reads_the_letters_of_dates():
    text = list(DAYS.astype(str))
    model = gplin.RiskRegressor("spectrum", "squared", C=1.0)
    found = model.fit(text, Y).predict(text)
    coded = [own.replace("-", "x") for own in text]
    assert found == pytest.approx(model.fit(coded, Y).predict(coded))


@pytest.mark.parametrize(
    "cell",
    [
        "2002Q3",
        "2002-Q3",
        "2002 q3",
        "2002/Q3",
        "2002:Q3",
        "Q3 2002",
        "Q3-2002",
        "3Q2002",
        "2002H2",
        "2002-S2",
        "2002M07",
        "2002M7",
        "2002-W27",
    ],
)
def test_a_period_is_read_as_its_first_day(cell):
    column = described("t", cells := pd.Series([cell, "NA"]))
    days = (pd.Timestamp(2002, 7, 1) - pd.Timestamp(0)).days
    assert np.array_equal(column.encode(cells)[:, 0], [days, np.nan], equal_nan=True)


def test_a_fifth_quarter_is_named_and_codes_stay_labels():
    with pytest.raises(Misread, match=r"Row 2.*'2000Q5'"):
        described("t", pd.Series(["2000Q3", "2000Q4", "2000Q5"]))
    for codes in (["Q1", "Q2"], ["4711M01", "4711M02"]):
        assert described("t", pd.Series(codes * 3)).kind == "category"


def test_quarters_in_a_file_are_forecast(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    t, quarters = np.arange(28), pd.period_range("2000Q1", periods=28, freq="Q")
    f = t / 4 + 3.0 * (t % 4 == 3)
    y = f + 0.05 * np.random.default_rng(0).normal(size=28)
    gplin.save(
        gplin.GPRegressor(tuner="maximum").fit(
            pd.DataFrame({"q": quarters[:24].astype(str)}), y[:24]
        ),
        "model",
    )
    pd.DataFrame({"q": quarters[24:].strftime("%Y-Q%q")}).to_csv("new.csv", index=False)
    assert main(["predict", "model", "new.csv", "--output", "out.csv"]) == 0
    assert pd.read_csv("out.csv").prediction.to_numpy() == pytest.approx(f[24:], abs=0.3)


@pytest.mark.parametrize("zone", ["Europe/London", "America/St_Johns", "Australia/Sydney"])
def test_offsets_that_vary_give_a_zone_with_the_same_clocks(zone):
    times = pd.Series(pd.date_range("2023-01-01", periods=1000, freq="25h", tz=zone))
    text = times[:340].astype(str)
    for values in (text, text.map(pd.Timestamp), times[:340].astype(object)):
        column = described("t", values)
        assert column.encode(values) == pytest.approx(column.encode(times[:340]), abs=1e-9)
        assert times.dt.tz_convert(column.zone).dt.hour.equals(times.dt.hour)


def test_a_zone_whose_clocks_never_change_has_nothing_to_choose():
    for zone in ("UTC", "Asia/Tokyo", "+02:00"):
        assert Time.of("t", pd.Series(DAYS.tz_localize(zone))).zone is None

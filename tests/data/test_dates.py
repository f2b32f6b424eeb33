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


def read(cells):
    cells = pd.Series(cells)
    return pd.to_datetime(described("t", cells).encode(cells)[:, 0], unit="D")


@pytest.mark.parametrize(
    "spelling",
    [
        *["%b-%y", "%B %y", "%b '%y", "%y-%b", "%m/%Y", "%Y/%m", "%m-%Y", "%Y-%m", "%Y %b"],
        *["%Y-%B", "%b%Y", "%B, %Y", "%b/%Y", "%A, %B %d, %Y", "%a %d %b %y", "%a %d.%m.%Y"],
        *["%Y-%b-%d", "%d/%b/%Y", "%B %dst, %Y", "%b-%d-%y", "%d.%m.%y 00:00"],
    ],
)
@pytest.mark.parametrize("start", ["2011", "1965"])
def test_months_are_read_however_spelt_and_one_new_cell_as_the_fit_was(spelling, start):
    months = pd.date_range(start, periods=200, freq="MS")
    text, days = pd.Series(months.strftime(spelling)), (months - pd.Timestamp(0)).days
    column = described("t", text[:180])
    assert column.encode(text[:180])[:, 0].tolist() == days[:180].tolist()
    assert [column.encode(text[[at]]).item() for at in (11, 199)] == days[[11, 199]].tolist()


@pytest.mark.parametrize(
    ("start", "n", "step"), [("1948", 900, "MS"), ("2015", 9, "QS"), ("1995", 9, "YS")]
)
def test_two_digits_keep_their_order_over_a_century_and_in_any_order_of_rows(start, n, step):
    months = pd.date_range(start, periods=n, freq=step)[np.random.default_rng(0).permutation(n)]
    assert read(months.strftime("%b-%y")).tolist() == months.tolist()


@pytest.mark.parametrize("spelling", ["%b-%d", "%d-%b"])
@pytest.mark.parametrize(
    ("n", "step"), [(9, "D"), (90, "D"), (364, "D"), (365, "D"), (260, "B"), (52, "W"), (24, "SMS")]
)
def test_days_with_no_year_are_not_taken_for_months(spelling, n, step):
    with pytest.raises(Misread, match="may be a day or a year"):
        read(pd.date_range("2021", periods=n, freq=step).strftime(spelling))


def test_a_fit_to_days_does_not_settle_a_lone_month_and_a_slip_among_months_is_named():
    with pytest.raises(Misread, match="may be a day or a year"):
        described("t", pd.Series(DAYS)).encode(pd.Series(["Jan-24"]))
    for slip in ("13/2015", "soon"):
        with pytest.raises(Misread, match=f"Row 2.*{slip}"):
            read(["11/2015", "12/2015", slip])


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["2010-11", "2011-12", "2012-13"], "category"),
        (["2009/10", "2010/11", "2011/12"], "category"),
        ([f"{k}/2015" for k in range(1, 20)], "category"),
        (["Market 12", "Decile 10", "Junior-15"], "category"),
        (["Mon", "Tue", "May"], "category"),
        (["01.2015", "02.2015"], "number"),
    ],
)
def test_what_only_resembles_a_month_is_not_one(cells, kind):
    assert described("t", pd.Series(cells * 3)).kind == kind


def test_dates_only_in_the_index_are_named():
    model, empty = machine().fit(DAYS, Y), pd.DataFrame(index=DAYS)
    for call in (lambda: gplin.GPRegressor().fit(empty, Y), lambda: model.predict(empty)):
        with pytest.raises(ValueError, match=r"no columns.*reset_index\(\)"):
            call()

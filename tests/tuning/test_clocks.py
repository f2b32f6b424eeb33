"""Whether a series with a time zone is counted on the wall clock or in UTC."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import gplin
from gplin.data.rows import as_rows
from gplin.data.table import read_table
from gplin.tuning.timeline import on_its_clock


def on_the_wall(X, y):
    table = read_table(X, as_rows, uses=gplin.kernels.RBF().uses)
    return on_its_clock(table, y).schema.columns[0].wall_clock


def series(start, zone, clock, weekend=0.0):
    """Three weeks at two-hour steps, with a daily wave on one clock."""
    times = pd.date_range(start, periods=252, freq="2h", tz="UTC")
    shown = times.tz_convert(clock)
    f = 3 * np.sin(2 * np.pi * (shown.hour + shown.minute / 60).to_numpy() / 24)
    f += weekend * np.sin(2 * np.pi * (shown.day_of_week + shown.hour / 24).to_numpy() / 7)
    y = f + 0.1 * np.random.default_rng(0).normal(size=len(f))
    return pd.DataFrame({"time": times.tz_convert(zone)}), y, f


@pytest.mark.parametrize(
    ("start", "zone", "clock", "weekend"),
    [
        ("2024-03-15", "Europe/Berlin", "UTC", 1),
        ("2024-10-18", "dateutil/America/New_York", "America/New_York", 0),
        ("2024-03-12", "Europe/Berlin", "Europe/Berlin", 1),
        ("2024-03-12", "Europe/Berlin", "UTC", 0),
    ],
    ids=["utc", "autumn", "weekly_before_a_change", "sun_before_a_change"],
)
def test_a_daily_season_is_counted_on_its_own_clock(start, zone, clock, weekend):
    X, y, _ = series(start, zone, clock, weekend)
    assert on_the_wall(X[:216], y[:216]) == (clock != "UTC")


def test_a_lost_date_does_not_change_the_clock_and_a_target_that_follows_the_sun_does():
    X, y, _ = series("2024-03-15", "Europe/Berlin", "Europe/Berlin")
    assert on_the_wall(X.mask(X.index.to_series() == 5, axis=0), y)
    assert not on_the_wall(X, np.c_[y, series("2024-03-15", "UTC", "UTC")[1]])


def test_a_forecast_keeps_to_the_wall_clock_in_any_zone_and_in_a_file_and_a_figure(tmp_path):
    X, y, f = series("2024-03-15", "Europe/Berlin", "Europe/Berlin")
    model = gplin.GPRegressor(tuner="maximum").fit(X[:216].astype(str), y[:216])
    assert np.abs((found := model.predict(X)) - f).max() < 0.2  # an hour out is 0.78
    assert np.array_equal(model.predict(X.time.dt.tz_convert("Asia/Tokyo").to_frame()), found)
    gplin.save(model, tmp_path / "model")
    assert gplin.load(tmp_path / "model").predict(X) == pytest.approx(found)
    line = gplin.plot.forecast(model, 36).lines[1]
    plt.close("all")
    assert list(line.get_xdata()) == list(X.time[216:])
    assert line.get_ydata() == pytest.approx(found[216:])

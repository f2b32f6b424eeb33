"""One odd value must not decide a forecast, and a change of level is no growth."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

import gplin

T = np.arange(84.0)
MONTHS = pd.DataFrame({"month": pd.date_range("2015", periods=84, freq="MS")})
NOISE = np.random.default_rng(0).normal(size=84)
LINE = 100 + 5 * T + 30 * np.sin(np.pi * T / 6)
GROWTH = 100 * np.exp(0.03 * T + 0.2 * np.sin(np.pi * T / 6))
SALES = LINE + 10 * NOISE


def fit(y, X=MONTHS, likelihood="gaussian", **known):
    return gplin.GPRegressor(likelihood=likelihood, tuner="maximum").fit(X[:72], y[:72], **known)


def changed(y, rows, factor):
    return y * np.where(np.isin(T, rows), factor, 1)


def sifted(*args, **known):
    with pytest.warns(ConvergenceWarning, match="one-off.*noise=0"):
        return fit(*args, **known)


@pytest.mark.parametrize(
    ("rows", "factor"), [([71], 0), ([71], 0.5), ([0, 71], -1), ([40], 10), ([40], 1e9)]
)
@pytest.mark.parametrize(
    ("truth", "y"), [(LINE, SALES), (GROWTH, GROWTH * np.exp(0.05 * NOISE))], ids=["line", "growth"]
)
def test_the_forecast_follows_the_other_rows(truth, y, rows, factor):
    model = sifted(changed(y, rows, factor))
    assert model.one_offs_.tolist() == rows
    assert np.abs(model.predict(MONTHS[72:]) / truth[72:] - 1).max() < 0.08
    low, high = model.predict_interval(MONTHS[72:])
    assert np.mean((low < y[72:]) & (y[72:] < high)) > 0.8
    assert 71 in rows or np.all(high - low < 0.3 * truth[72:])


@pytest.mark.parametrize("jump", [-200, 150])
def test_the_intervals_hold_whether_or_not_an_odd_last_value_lasts(jump):
    low, high = sifted(SALES + jump * (T == 71)).predict_interval(MONTHS[72:])
    for future in (LINE[72:], LINE[72:] + jump):
        assert np.all((low < future) & (future < high))


def test_a_peak_in_the_same_week_of_each_year_stays():
    week, X = np.arange(208), pd.DataFrame({"week": pd.date_range("2020", periods=208, freq="W")})
    y = 100 + 50 * (week % 52 == 47) + 2 * np.random.default_rng(0).normal(size=208)
    assert not hasattr(gplin.GPRegressor(tuner="maximum").fit(X, y), "one_offs_")


@pytest.mark.parametrize("likelihood", ["poisson", "log_normal"])
def test_counts_and_amounts_are_sifted_too(likelihood):
    y = np.random.default_rng(0).poisson(GROWTH).astype(float)
    model = sifted(changed(y, 71, 0.05).round(), MONTHS, likelihood)
    assert np.abs(model.predict(MONTHS[72:]) / GROWTH[72:] - 1).max() < 0.1


def test_an_exposure_of_one_changes_nothing():
    y = changed(np.random.default_rng(0).poisson(GROWTH), 71, 0.05).round()
    assert sifted(y, MONTHS, "poisson", exposure=1.0).one_offs_.tolist() == [71]


def test_the_order_of_the_rows_does_not_matter():
    order = np.random.default_rng(0).permutation(72)
    model = sifted(changed(SALES, 71, 0)[order], MONTHS.iloc[order])
    assert order[model.one_offs_].tolist() == [71]


@pytest.mark.parametrize(
    "y",
    [
        SALES,
        GROWTH,
        changed(SALES, [70, 71], 0.3),
        changed(SALES, T[11::12], 5),
        changed(SALES, [3, 17, 22, 38, 45, 66], 4),
        np.random.default_rng(1).standard_t(3, 84).cumsum(),
    ],
    ids=["clean", "no_noise", "new_level", "decembers", "many_spikes", "heavy_tails"],
)
def test_real_surprises_stay(y):
    assert not hasattr(fit(y), "one_offs_")


def test_a_known_noise_keeps_every_row():
    model = fit(y := changed(SALES, 71, 0.1), noise=0)
    assert model.predict(MONTHS[71:72])[0] < (y[71] + LINE[71]) / 2


def test_an_event_that_a_column_marks_is_learned():
    X = MONTHS.assign(fair=np.isin(T, [30, 80]))
    model = fit(SALES + 400 * X.fair.to_numpy(), X)
    assert model.predict(X[80:81])[0] == pytest.approx(LINE[80] + 400, abs=40)


def test_the_model_saves_and_takes_more_rows(tmp_path):
    y = changed(SALES, 71, 0)
    gplin.save(sifted(y), tmp_path / "sales.gplin")
    model = gplin.load(tmp_path / "sales.gplin")
    with pytest.warns(ConvergenceWarning, match="one-off"):
        model.add_rows(MONTHS[72:78], y[72:78])
    assert model.one_offs_.tolist() == [71]
    assert np.abs(model.predict(MONTHS[78:]) - LINE[78:]).max() < 15


@pytest.mark.parametrize(
    ("truth", "count"),
    [
        (100 + 100.0 * (T >= 60), 1),
        (LINE - 200 * (T >= 70), 1),
        (LINE - 200 * (T >= 55) * (T < 62), 2),
        (GROWTH * (1 + (T >= 45)), 1),
    ],
    ids=["doubled", "last_two_rows", "closure", "growth"],
)
def test_a_new_level_is_kept(truth, count):
    model = fit(y := truth + 3 * NOISE)
    assert model.structure_.count("change of level") == count
    assert np.abs(model.predict(MONTHS[72:]) / truth[72:] - 1).max() < 0.08
    low, high = model.predict_interval(MONTHS[72:])
    assert np.mean((low < y[72:]) & (y[72:] < high)) > 0.8


def test_a_series_that_shifted_may_shift_again(tmp_path):
    gplin.save(fit(100 * (T >= 36) + NOISE), tmp_path / "model")
    std = gplin.load(tmp_path / "model").predict(MONTHS[72:], return_std=True)[1]
    np.testing.assert_allclose(std, 100 * np.sqrt((T[72:] - 71) / 71), rtol=0.05)


@pytest.mark.parametrize("y", [SALES, GROWTH, NOISE.cumsum(), np.tanh((T - 40) / 6) + NOISE / 50])
def test_gradual_change_is_no_shift(y):
    assert "change of level" not in getattr(fit(y), "structure_", "")

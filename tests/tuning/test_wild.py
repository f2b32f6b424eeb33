"""A default regressor leaves out a typing error, and keeps every target that may be true."""

import numpy as np
import pandas as pd
import pytest

import gplin
from gplin.likelihoods import Gaussian
from gplin.tuning.wild import beyond_the_tail, wild_rows

RNG = np.random.default_rng(0)
X = np.linspace(0, 6, 100)[:, None]
Y = np.sin(X[:, 0]) + 0.1 * RNG.normal(size=100)
TABLE = pd.DataFrame({"x": X[:, 0], "kind": RNG.choice([*"abc"], 100), "z": RNG.normal(size=100)})


def spoiled(rows, value=9999.0):
    return np.where(np.isin(np.arange(100), rows), value, Y)


def fit(X, y, **settings):
    return gplin.GPRegressor(tuner="maximum", **settings).fit(X, y)


@pytest.mark.parametrize(
    ("X", "rows", "value"), [(X, [0], -99.0), (X, [17, 60], 9999.0), (TABLE, [17], 1e30)]
)
def test_the_fit_is_the_one_without_the_wild_rows(X, rows, value):
    with pytest.warns(UserWarning, match=f"left out the target .* of row {rows[0]} "):
        model = fit(X, spoiled(rows, value))
    kept = ~np.isin(np.arange(100), rows)
    expected = fit(X[kept], Y[kept]).predict_interval(X)
    np.testing.assert_allclose(model.predict_interval(X), expected, atol=0.01)


@pytest.mark.filterwarnings("ignore:The target 9999")
@pytest.mark.parametrize(
    "settings",
    [
        {"likelihood": "gaussian"},
        {"likelihood": Gaussian()},
        {"likelihood__variance": 1.0},
        {"optimize": False},
    ],
)
def test_a_named_likelihood_or_given_hyperparameters_keep_every_row(settings):
    model = gplin.GPRegressor("rbf", tuner="maximum").set_params(**settings).fit(X, spoiled([17]))
    assert len(model.leave_one_out().mean) == 100


@pytest.mark.parametrize("tail", ["cauchy", "log_normal", "mostly_zero"])
def test_heavy_tails_lose_a_row_in_about_one_sample_in_a_thousand(tail):
    rng, shape = np.random.default_rng(1), (1000, 60)
    samples = {
        "cauchy": rng.standard_cauchy(shape),
        "log_normal": rng.lognormal(0, 3, shape),
        "mostly_zero": rng.pareto(1, shape) * (rng.random(shape) < 0.2),
    }
    assert sum(len(beyond_the_tail(y)) for y in samples[tail]) <= 4


def test_a_peak_and_a_remote_row_are_kept():
    peak = spoiled([40]) + 30 * (np.abs(np.arange(100) - 40) == 1)
    assert len(beyond_the_tail(peak)) == 1 and not wild_rows(X, peak)
    assert not wild_rows(X, spoiled([40, 41]))
    long = np.tile(Y, 2) + 9999 * (np.abs(np.arange(200) - 40) < 2)
    assert not wild_rows(np.arange(200.0)[:, None], long)
    assert not wild_rows(np.r_[X[:99], [[12.0]]], spoiled([99]))
    assert not wild_rows(np.c_[X, np.arange(100) == 17], spoiled([17]))

"""Targets that are valid, and far from the textbook's."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax

import gplin
from gplin.likelihoods import Poisson, Softmax
from gplin.likelihoods.predictive import Predictive

X = np.linspace(0, 6, 80)[:, None]
TRUTH = np.sin(X[:, 0])
NOISY = TRUTH + 0.1 * np.random.default_rng(0).normal(size=80)


def test_a_run_of_zero_counts_has_a_small_mean():
    y = np.random.default_rng(0).poisson(np.where(X[:, 0] > 3, 50, 0))
    assert gplin.GPRegressor(likelihood="poisson").fit(X, y).predict(X[:35]).max() < 0.5


@pytest.mark.parametrize("rate", [3.0, 1e4, 1e14])
def test_quantiles_of_a_known_rate_are_the_poissons(rate):
    known = Predictive((Poisson(),), np.ones(1), np.log([[rate]]), np.zeros((1, 1)))
    levels = np.array([0.05, 0.5, 0.95])
    right = stats.poisson(rate) if rate < 1e9 else stats.norm(rate, rate**0.5)
    assert known.quantiles(levels)[0] == pytest.approx(right.ppf(levels), abs=0.01 * rate**0.5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["student_t", "laplace", "heteroscedastic_student_t"])
def test_a_sentinel_among_the_targets_does_no_harm(name):
    model = gplin.GPRegressor(likelihood=name, optimize=name != "laplace")
    model.fit(X, np.where(np.arange(80) == 30, 999999, NOISY))
    assert np.sqrt(np.mean((model.predict(X) - TRUTH) ** 2)) < 0.1


def test_the_softmax_is_averaged_well_under_a_wide_belief():
    mean = np.array([20.0, -10.0, 0.0])
    draws = mean + 40 * np.random.default_rng(0).normal(size=(400_000, 3))
    found = Softmax().log_predictive(
        np.arange(3), np.tile(mean, (3, 1)), np.tile(1600 * np.eye(3), (3, 1, 1))
    )
    assert np.exp(found) == pytest.approx(softmax(draws, axis=1).mean(axis=0), abs=0.004)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model, y",
    [
        (gplin.GPRegressor(likelihood="heteroscedastic"), NOISY),
        (gplin.GPClassifier(), np.digitize(NOISY, [-0.5, 0.8])),
    ],
)
def test_a_joint_model_can_be_rebuilt_from_its_results(model, y):
    model.fit(X[::2], y[::2])
    twin = type(model)(model.kernel_, model.likelihood_, mean=model.mean_, optimize=False)
    assert twin.fit(X[::2], y[::2]).log_evidence_ == pytest.approx(model.log_evidence_)
    with pytest.raises(ValueError, match=r"or \d numbers"):
        twin.set_params(mean=[0.0] * 4).fit(X, y)


def test_one_target_column_is_one_model():
    model = gplin.GPRegressor().fit(X, pd.DataFrame({"y": NOISY}))
    assert np.array_equal(model.predict(X), gplin.GPRegressor().fit(X, NOISY).predict(X))


def test_target_columns_in_another_order_are_refused():
    y = pd.DataFrame({"a": NOISY, "b": -NOISY})
    model = gplin.GPRegressor().fit(X, y)
    for method in (model.score, model.log_predictive_density, model.add_rows):
        with pytest.raises(ValueError, match="in that order"):
            method(X, y[["b", "a"]])


def test_counts_are_scored_at_their_exposure():
    rng = np.random.default_rng(0)
    exposure = rng.uniform(10, 100, 80)
    y = rng.poisson(exposure * np.exp(TRUTH))
    model = gplin.GPRegressor(likelihood="poisson").fit(X, y, exposure=exposure)
    assert model.score(X, y, exposure=exposure) > 0.95 > 0 > model.score(X, y, exposure=1)


def test_a_poisson_risk_model_predicts_the_rate():
    X, y = np.linspace(0, 1, 40)[:, None], np.random.default_rng(0).poisson(50, 40)
    model = gplin.RiskRegressor(loss="poisson").fit(X, y)
    # The intercept is not penalised, so the fitted rates add up to the counts.
    assert model.predict(X).sum() == pytest.approx(y.sum(), rel=1e-4)

"""Inputs on which GP libraries tend to go quietly wrong."""

import pickle

import numpy as np
import pytest
from scipy.special import log_ndtr
from support import two_classes

import gplin
from gplin.kernels import RBF, Linear
from gplin.likelihoods import Gaussian


def exact(kernel, noise):
    return gplin.GPRegressor(kernel, Gaussian(variance=noise), mean=0.0, optimize=False)


def test_timestamps():
    t = np.arange(60)[:, None]
    model = exact(RBF(variance=1, lengthscale=3), 0.01).fit(t + 1_700_000_000, np.sin(t[:, 0] / 3))
    assert model.log_evidence_ == pytest.approx(24.79358, abs=1e-5)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-4, 1), (1e6, 1), (1, 1e-4), (1e4, 1e6)])
def test_units_do_not_matter(x_unit, y_unit):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, (50, 1))
    y = np.sin(6 * x[:, 0]) + 0.1 * rng.normal(size=50)
    plain = gplin.GPRegressor().fit(x, y).predict(x)
    scaled = gplin.GPRegressor().fit(x_unit * x, y_unit * y).predict(x_unit * x) / y_unit
    np.testing.assert_allclose(scaled, plain, atol=1e-7)
    assert np.sqrt(np.mean((plain - np.sin(6 * x[:, 0])) ** 2)) < 0.03


def test_a_refit_forgets_the_last_one():
    x = np.linspace(-3, 3, 40)[:, None]
    y = (x[:, 0] > 0) ^ np.isin(np.arange(40), [18, 21])
    model = gplin.GPClassifier(RBF(variance=1, lengthscale=1), mean=0.0, optimize=False)
    assert model.fit(x, y).predict_proba([[2]])[0, 1] == pytest.approx(0.947, abs=1e-3)
    assert model.fit(x, ~y).predict_proba([[2]])[0, 1] == pytest.approx(0.053, abs=1e-3)
    model.set_params(optimize=True, tuner="maximum").fit(x, y)
    assert model.log_evidence_ == pytest.approx(-9.016, abs=1e-3)
    assert (model.kernel_.variance, model.kernel_.lengthscale) == pytest.approx(
        (26.3, 2.87), rel=0.02
    )


def test_evidence_is_exact_beyond_800_rows():
    x = np.linspace(0, 10, 801)
    y = np.sin(x) + 0.01 * np.random.default_rng(0).normal(size=801)
    model = exact(RBF(variance=1, lengthscale=0.1), 2e-4).fit(x[:, None], y)
    assert model.log_evidence_ == pytest.approx(1903.058, abs=1e-3)


def test_a_prediction_depends_on_the_model_and_the_row_alone():
    X, y = two_classes(d=6)
    model, new = gplin.GPClassifier().fit(X, y), X + 0.1
    first = model.predict_proba(new)
    model.log_evidence_gradient()
    X[:] = 0
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(new), first)
    np.testing.assert_allclose(
        model.predict_proba(np.vstack([new[:1], 1e9 + new]))[0], first[0], rtol=1e-9
    )


def test_tails_keep_their_digits():
    x = np.linspace(-1, 1, 30)[:, None]
    model = gplin.GPClassifier(RBF(lengthscale=1, variance=1), mean=20.0, optimize=False).fit(
        x, x[:, 0] > 0
    )
    assert np.log(model.predict_proba([[50.0]])[0, 0]) == pytest.approx(log_ndtr(-20 / np.sqrt(2)))


def test_variances_are_never_negative():
    x = 1e4 * np.arange(1.0, 11)[:, None]
    model = exact(Linear(variance=1) + 1, 2e-6).fit(x, 2 * x[:, 0] + 1)
    mean, var = model.predict_latent(x + 100)
    np.testing.assert_allclose(mean, 2 * x[:, 0] + 201, rtol=1e-5)
    assert (var >= 0).all() and var.max() < 1e-3


def test_jitter_is_relative_and_reported():
    x = np.repeat(np.linspace(0, 5, 10), 3)[:, None]
    model = exact(RBF(variance=1e8, lengthscale=1), 1e-12).fit(x, 1e4 * np.sin(x[:, 0]))
    assert 0 < model.jitter_ < 1e-10 * 1e8
    np.testing.assert_allclose(model.predict(x), 1e4 * np.sin(x[:, 0]), atol=1e-2)

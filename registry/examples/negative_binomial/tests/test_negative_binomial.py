import numpy as np
import pytest
from gplin_negative_binomial import NegativeBinomial
from scipy import stats

import gplin


def test_it_keeps_its_contract():
    assert {"normalisation", "predictive_moments"} <= set(gplin.check("nbinom"))


@pytest.mark.parametrize("shape", [0.3, 4.0, 1e4])
def test_it_is_scipys_distribution(shape):
    y, f = np.array([0.0, 1, 7, 300]), np.array([2.0, -3, 1.5, 6])
    expected = stats.nbinom.logpmf(y, shape, shape / (shape + np.exp(f)))
    assert NegativeBinomial(shape=shape).log_prob(y, f) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("inference", ["laplace", "ep"])
def test_a_gp_learns_the_rate_and_the_shape(inference):
    x = np.linspace(0, 6, 150)[:, None]
    rate = np.exp(2.5 + np.sin(x[:, 0]))
    y = np.random.default_rng(0).negative_binomial(3, 3 / (3 + rate))
    model = gplin.GPRegressor("rbf", "nbinom", inference).fit(x, y)
    assert 2 < model.likelihood_.shape < 4.5
    assert model.score(x, rate) > 0.9

import numpy as np
import pytest
from gplin_power_ep import PowerEP
from scipy import optimize, special

import gplin

X = np.linspace(-2, 2, 12)[:, None]
LABELS = np.array([-1, -1, -1, 1, -1, -1, 1, 1, 1, -1, 1, 1])


def fit(estimator, y, inference, X=X):
    kernel = gplin.kernels.RBF(lengthscale=1.0, variance=4.0)
    return estimator(kernel, inference=inference, mean=0.3, optimize=False).fit(X, y)


def assert_same(first, second):
    assert first.log_evidence_ == pytest.approx(second.log_evidence_, abs=1e-6)
    assert np.allclose(first.predict_latent(X + 0.1), second.predict_latent(X + 0.1), atol=1e-3)


def test_it_keeps_its_contract():
    assert {"gradient", "fit with probit"} <= set(gplin.check("power_ep"))


def test_at_a_power_of_one_it_is_ep():
    ours, ep = (fit(gplin.GPClassifier, LABELS, method) for method in (PowerEP(power=1), "ep"))
    assert_same(ours, ep)


def test_it_is_exact_under_gaussian_noise():
    y = np.sin(X[:, 0])
    assert_same(fit(gplin.GPRegressor, y, "power_ep"), fit(gplin.GPRegressor, y, "exact"))


def test_a_small_power_gives_the_variational_bound():
    z, weights = special.roots_hermitenorm(100)

    def free_energy(q):
        """Minus the bound of one example, for f = N(q[0], exp(q[1])) and the label +1."""
        expected = np.average(special.log_ndtr(q[0] + np.exp(q[1] / 2) * z), weights=weights)
        return ((np.exp(q[1]) + (q[0] - 0.3) ** 2) / 4 - 1 - q[1] + np.log(4)) / 2 - expected

    def mirrored(q):
        return free_energy(q) + ((q[0] + 0.3) ** 2 - (q[0] - 0.3) ** 2) / 8

    bound = -sum(optimize.minimize(each, [0, 0]).fun for each in (free_energy, mirrored))
    model = fit(gplin.GPClassifier, [1, -1], PowerEP(power=0.01), X=[[0.0], [100.0]])
    assert model.log_evidence_ == pytest.approx(bound, abs=1e-3)

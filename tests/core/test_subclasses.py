"""A subclass that changes a built-in part's mathematics gets none of the old closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import gplin
from gplin import kernels, likelihoods, losses, spaces


class NoisyProbit(likelihoods.Probit):
    convex = False

    def log_prob(self, y, f):
        return np.log(0.1 + 0.8 * np.exp(super().log_prob(y, f)))


class Shifted:
    def log_prob(self, y, f):
        return super().log_prob(y - 1, f)


class ShiftedGaussian(Shifted, likelihoods.Gaussian):
    additive = False


class Cauchy(kernels.RBF):
    def profile(self, r2):
        return 1 / (1 + r2)


class Affine(kernels.Linear):
    def matrix(self, X, Z):
        return super().matrix(X, Z) + 3


class Quartic(losses.Squared):
    def value(self, y, f):
        return (y - f) ** 4


def test_a_new_density_is_the_one_averaged():
    y, mean, var = np.array([1.0, -1.0]), np.array([0.3, 2.0]), np.array([0.5, 2.0])
    exact = 0.1 + 0.8 * stats.norm.cdf(y * mean / np.sqrt(1 + var))
    assert_allclose(np.exp(NoisyProbit().tilted(y, mean, var)[0]), exact, rtol=1e-7)
    with pytest.raises(gplin.IncompatibleParts):
        gplin.GPClassifier(likelihood=NoisyProbit(), inference="vb").fit(mean[:, None], y)


def test_a_density_from_a_mixin_is_not_solved_as_its_parent():
    X = np.linspace(0, 3, 12)[:, None]
    y, settings = np.sin(X[:, 0]), {"kernel": kernels.RBF(lengthscale=1.0, variance=1.0)}
    settings |= {"mean": 0.0, "optimize": False}
    shifted = gplin.GPRegressor(likelihood=ShiftedGaussian(variance=0.1), **settings).fit(X, y + 1)
    plain = gplin.GPRegressor(likelihood=likelihoods.Gaussian(variance=0.1), **settings).fit(X, y)
    assert shifted.log_evidence_ == pytest.approx(plain.log_evidence_, abs=1e-4)


def test_a_new_profile_has_its_own_slope():
    r2 = np.array([0.5, 2.0])
    assert_allclose(Cauchy().slope(r2, 1 / (1 + r2)), -1 / (1 + r2) ** 2, rtol=1e-6)


def test_a_new_matrix_has_its_own_diagonal_and_gradient():
    X, kernel = np.array([[1.0], [2.0]]), Affine(variance=2.0)
    assert_allclose(kernel.diag(X), [5, 11])
    assert kernel.vjp(X, X, np.eye(2))["variance"] == pytest.approx(10)
    assert not kernel.has_features


def test_a_new_value_has_its_own_derivatives():
    assert_allclose(Quartic().derivatives(np.zeros(1), np.array([2.0])), [[32], [48]], rtol=1e-4)


def test_a_space_may_call_the_partition_function_that_it_replaces():
    class Logged(spaces.Chain):
        def partition(self, scores, weights):
            return super().partition(scores, weights)

    X = list(np.random.default_rng(0).normal(size=(8, 4, 2)))
    y = [list(x[:, 0] > 0) for x in X]
    ours, plain = (
        gplin.StructuredPredictor(space=space, loss="structured_logistic").fit(X, y).objective_
        for space in (Logged(), spaces.Chain())
    )
    assert ours == pytest.approx(plain, rel=1e-6)

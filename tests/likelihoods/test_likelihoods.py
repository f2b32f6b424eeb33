import numpy as np
import pytest
from scipy import integrate, special, stats

from gplin.likelihoods import Gaussian, Likelihood, Logistic, Probit

SD, Z = (a.ravel() for a in np.meshgrid(np.geomspace(1e-3, 3e3, 15), np.linspace(-30, 8, 20)))


@pytest.mark.parametrize("likelihood", [Probit(), Logistic(), Gaussian(variance=1e-4)], ids=repr)
def test_default_quadrature_matches_closed_forms(likelihood):
    y, mean = np.ones(SD.size), Z * np.hypot(1, SD) / (30 if likelihood.target == "real" else 1)
    log_z, centre, var = likelihood.tilted(y, mean, SD**2)
    default = Likelihood.tilted(likelihood, y, mean, SD**2)
    np.testing.assert_allclose(default[0], log_z, rtol=1e-9, atol=1e-8)
    np.testing.assert_allclose((default[1] - centre) / np.sqrt(var), 0, atol=1e-6)
    np.testing.assert_allclose(default[2], var, rtol=1e-5)


@pytest.mark.parametrize(("mean", "sd"), [(0.3, 0.5), (-4, 1), (-25, 3), (10, 55), (-100, 55)])
def test_logistic_against_scipy(mean, sd):
    def density(f):
        return special.expit(f) * stats.norm.pdf(f, mean, sd)

    ends = mean - 12 * sd, mean + 12 * sd
    mass = integrate.quad(density, *ends, points=[-10, 0, 10], epsabs=0, epsrel=1e-12, limit=500)[0]
    found = Logistic().tilted(np.ones(1), np.array([mean]), np.array([sd**2.0]))[0]
    assert found == pytest.approx(np.log(mass), abs=1e-8)


class Contaminated(Likelihood):
    """A needle on a haystack."""

    def log_prob(self, y, f):
        return np.logaddexp(stats.norm.logpdf(y, f, 1e-5), stats.norm.logpdf(y, f, 10)) - np.log(2)


def test_quadrature_finds_a_needle():
    y = np.array([0.0, 0.37, -2.9, 40.0])
    exact = np.log(
        (stats.norm.pdf(y, 0, np.hypot(1, 1e-5)) + stats.norm.pdf(y, 0, np.hypot(1, 10))) / 2
    )
    np.testing.assert_allclose(Contaminated().tilted(y, 0 * y, np.ones(4))[0], exact, atol=1e-8)


class DoubleExponential(Likelihood):
    def log_prob(self, y, f):
        return stats.laplace.logpdf(y, f)


def test_quadrature_handles_a_kink():
    y, sd = np.array([0.1, -3.0, 20.0]), np.array([0.5, 2.0, 50.0])
    sides = (sd**2 / 2 + s * y + special.log_ndtr(-sd - s * y / sd) for s in (1, -1))
    exact = np.logaddexp(*sides) - np.log(2)
    np.testing.assert_allclose(DoubleExponential().tilted(y, 0 * y, sd**2)[0], exact, atol=1e-8)


def test_zero_variance_is_the_likelihood_itself():
    y, f = np.array([1.0, -1.0]), np.array([0.3, 2.0])
    found = Likelihood.tilted(Probit(), y, f, np.zeros(2))
    np.testing.assert_allclose(found, [special.log_ndtr(y * f), f, [0, 0]], atol=1e-10)


def test_moments_of_positive_targets():
    class Gamma(Likelihood):
        target = "positive"

        def log_prob(self, y, f):
            return stats.gamma.logpdf(y, 0.5, scale=np.exp(f) / 0.5)

    m, v = np.array([-3.0, 5.0]), np.array([0.3, 0.1])
    mean = np.exp(m + v / 2)
    expected = [mean, mean**2 * (3 * np.exp(v) - 1)]
    np.testing.assert_allclose(Gamma().predictive_moments(m, v), expected, rtol=1e-6)

"""Counts that vary more than Poisson's law allows."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, expit, log_expit

import gplin

Array: TypeAlias = NDArray[np.float64]


class NegativeBinomial(gplin.likelihoods.Likelihood):
    """Counts with mean m = exp(f) and variance m + m^2 / shape.

    Parameters
    ----------
    shape : float
        The smaller, the more spread. A GP learns it. Poisson's law is the limit as it grows.
    """

    target = "count"

    shape: float = gplin.positive(5.0)

    def log_prob(self, y: Array, f: Array) -> Array:
        """Return ln p(y | f), by way of the log odds so that no exponential overflows."""
        odds = f - np.log(self.shape)
        ways = -betaln(y + 1, self.shape) - np.log(y + self.shape)
        return np.asarray(ways + y * log_expit(odds) + self.shape * log_expit(-odds))

    def derivatives(self, y: Array, f: Array, order: int = 2) -> tuple[Array, ...]:
        """Return the derivatives of -ln p by f."""
        odds = f - np.log(self.shape)
        p, q = expit(odds), expit(-odds)
        second = (y + self.shape) * p * q
        return (self.shape * p - y * q, second, second * (q - p))[:order]

    def predictive_moments(self, mean: Array, var: Array) -> tuple[Array, Array]:
        """Return the mean and the variance of a new count, whose rate is log-normal."""
        rate = np.exp(mean + var / 2)
        return rate, rate + rate**2 * (np.exp(var) / self.shape + np.expm1(var))

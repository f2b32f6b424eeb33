"""A likelihood for gplin."""

import numpy as np
from numpy.typing import NDArray

import gplin


class MyPart(gplin.likelihoods.Likelihood):
    """Two classes under hyperbolic secant noise, p(y | f) = (2 / pi) arctan(exp(y f))."""

    target = "binary"  # labels -1 and +1; or "real", "positive" or "count" for regression
    convex = True  # that is, log_prob is concave in f
    smooth = True

    def log_prob(self, y: NDArray[np.float64], f: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return ln p(y | f) for each example, in a form that is accurate far into the tails."""
        margin = y * f
        near = np.clip(margin, -30, 40)  # below -30, ln arctan(exp(x)) is x to the last digit
        return np.asarray(np.log(2 / np.pi * np.arctan(np.exp(near))) + np.minimum(margin + 30, 0))

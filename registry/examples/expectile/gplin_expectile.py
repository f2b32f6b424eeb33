"""Asymmetric least squares (Newey and Powell, Econometrica 1987)."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

import gplin

Array: TypeAlias = NDArray[np.float64]


class Expectile(gplin.losses.Loss):
    """The loss level * r^2 above the fit and (1 - level) * r^2 below it, with r = y - f.

    Parameters
    ----------
    level : float
        Between 0 and 1. One half gives the mean, and more gives an upper envelope of the data.
    """

    level: float = 0.5

    def validate(self) -> None:
        """Also check the level."""
        super().validate()
        if not 0 < self.level < 1:
            raise ValueError(f"level must lie strictly between 0 and 1, not {self.level!r}.")

    def value(self, y: Array, f: Array) -> Array:
        """Return the weighted squared residual of each example."""
        return self._weight(y, f) * (y - f) ** 2

    def prox(self, y: Array, v: Array, step: Array) -> Array:
        """Move part of the way to the target, which leaves the residual's sign as it was."""
        pull = 2 * step * self._weight(y, v)
        return v + (y - v) * pull / (1 + pull)

    def _weight(self, y: Array, f: Array) -> Array:
        return np.where(y > f, self.level, 1 - self.level)

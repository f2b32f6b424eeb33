"""A loss for gplin."""

import numpy as np
from numpy.typing import NDArray

import gplin


class MyPart(gplin.losses.Loss):
    """A hinge whose corner is rounded into a hyperbola."""

    target = "binary"  # labels -1 and +1; or "real", "positive" or "count" for regression
    convex = True
    smooth = True

    width: float = gplin.positive(0.5)

    def value(self, y: NDArray[np.float64], f: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the loss of each example."""
        shortfall = 1 - y * f
        return (shortfall + np.hypot(shortfall, self.width)) / 2

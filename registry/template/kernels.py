"""A kernel for gplin."""

import numpy as np
from numpy.typing import NDArray

import gplin


class MyPart(gplin.kernels.Radial):
    """A kernel with heavy tails, variance / (1 + r^2 / (2 shape))^shape.

    `Radial` supplies the lengthscale, the variance and their gradients. For a kernel that is not
    a function of distance, subclass `gplin.kernels.Kernel` and give `matrix(X, Z)` instead.
    """

    shape: float = gplin.positive(1.0)  # a GP learns it, on the log scale

    def profile(self, r2: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the kernel at these scaled squared distances."""
        return np.exp(-self.shape * np.log1p(r2 / (2 * self.shape)))

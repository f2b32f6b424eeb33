"""The spectral mixture kernel (Wilson and Adams, ICML 2013), with an analytic gradient."""

from collections.abc import Iterator, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

import gplin

Array: TypeAlias = NDArray[np.float64]


class SpectralMixture(gplin.kernels.Kernel):
    """A sum of damped waves, which can learn a repeating pattern and carry it on.

    With t = x - z, the kernel is sum_q weight_q exp(-|t|^2 / (2 lengthscale_q^2))
    cos(2 pi frequency_q . t). Its spectrum is a mixture of Gaussians.

    Parameters
    ----------
    components : int
        The number of waves.
    weight, lengthscale : sequence of float, or None
        One for each wave: its variance, and the distance over which it stays in phase.
    frequency : sequence of float, or None
        Cycles per unit of x, for each wave and, within a wave, for each feature. The evidence
        has many peaks in these, so start near the periods that you expect, or use `n_restarts`.
    """

    components: int = 3
    weight: Sequence[float] | Array | None = gplin.positive(None, array=True)
    lengthscale: Sequence[float] | Array | None = gplin.positive(None, array=True)
    frequency: Sequence[float] | Array | None = gplin.positive(None, array=True)

    def validate(self) -> None:
        """Also check the number of waves."""
        super().validate()
        if not (isinstance(self.components, int | np.integer) and self.components > 0):
            raise ValueError(f"components must be 1, 2, 3, ..., not {self.components!r}.")

    def resolve(
        self, X: Array, weights: Array | None = None, variance: float | None = None
    ) -> Self:
        """Start with equal weights, and with frequencies spread over the scales of the data."""
        centred = X - np.average(X, axis=0, weights=weights)
        spread = np.sqrt(np.average(centred**2, axis=0, weights=weights))
        reach = float(np.linalg.norm(spread)) or 1.0
        cycles = np.geomspace(0.02, 0.5, self.components)
        start = {
            "weight": np.full(self.components, (variance or 1.0) / self.components),
            "lengthscale": np.full(self.components, reach),
            "frequency": np.repeat(cycles / reach, X.shape[1]),
        }
        kernel = self.replace(
            **{name: start[name] for name in start if getattr(self, name) is None}
        )
        kernel.matrix(X[:1], X[:1])  # names a field of the wrong length
        return kernel

    def matrix(self, X: Array, Z: Array) -> Array:
        """Add up the waves."""
        K = np.zeros((len(X), len(Z)))
        for envelope, _, phase in self._waves(X, Z):
            K += envelope * np.cos(phase)
        return K

    def diag(self, X: Array) -> Array:
        """Return the total weight, once a row."""
        return np.full(len(X), self._field("weight", 1).sum())

    def vjp(self, X: Array, Z: Array, G: Array) -> dict[str, Any]:
        """Return the derivative of sum(G * K) by the ln of each field."""
        by_weight, by_lengthscale, by_frequency = [], [], []
        for envelope, r2, phase in self._waves(X, Z):
            even, odd = G * envelope * np.cos(phase), G * envelope * np.sin(phase)
            by_weight.append(even.sum())
            by_lengthscale.append((even * r2).sum())
            by_frequency.append(odd.sum(axis=0) @ (Z - Z[0]) - odd.sum(axis=1) @ (X - Z[0]))
        slopes = {
            "weight": np.array(by_weight),
            "lengthscale": np.array(by_lengthscale),
            "frequency": 2 * np.pi * self._field("frequency", X.shape[1]) * by_frequency,
        }
        return {name: slopes[name].reshape(np.shape(getattr(self, name))) for name in slopes}

    def _field(self, name: str, width: int) -> Array:
        """Return a field as a matrix with a row for each wave."""
        value = getattr(self, name)
        if value is None:
            raise ValueError(f"{self!r} is unresolved: give {name}, or use a model's kernel_.")
        if np.size(value) != self.components * width:
            raise ValueError(
                f"{name} must hold {self.components * width} numbers, {width} for each of "
                f"{self.components} components, and it holds {np.size(value)}."
            )
        return np.asarray(value, dtype=np.float64).reshape(self.components, width)

    def _waves(self, X: Array, Z: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Yield each wave's envelope, scaled squared distances and phases."""
        X, Z = X - Z[0], Z - Z[0]  # so that a timestamp's size costs the phase no digits
        distances = cdist(X, Z, "sqeuclidean")
        for weight, lengthscale, frequency in zip(
            self._field("weight", 1),
            self._field("lengthscale", 1),
            self._field("frequency", X.shape[1]),
            strict=True,
        ):
            r2 = distances / lengthscale**2
            phase = 2 * np.pi * np.subtract.outer(X @ frequency, Z @ frequency)
            yield weight * np.exp(-r2 / 2), r2, phase

"""The Nyström approximation on a uniform sample of rows (Williams and Seeger, 2001)."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

import gplin
from gplin.backends import Backend, Expansion, Factor, FeatureGram, take
from gplin.kernels import Kernel

Array: TypeAlias = NDArray[np.float64]


class Nystroem(Backend):
    """The kernel matrix projected on landmarks that are drawn at random from the rows.

    Parameters
    ----------
    n_landmarks : int
        How many rows to draw. With this many rows or fewer, the matrix is exact.
    seed : int
        The seed of the draw.
    landmarks : inputs or None
        The landmarks, as the kernel reads them. By default they are drawn in `fit`.
    """

    low_rank = True

    n_landmarks: int = 200
    seed: int = 0
    landmarks: Any = None

    def validate(self) -> None:
        """Also check the number of landmarks."""
        super().validate()
        if not isinstance(self.n_landmarks, int | np.integer) or self.n_landmarks < 1:
            raise ValueError(f"n_landmarks must be a positive integer, not {self.n_landmarks!r}.")

    def gram(self, kernel: Kernel, X: Any) -> "NystroemGram":
        """Return the matrix, which computes nothing until it is asked."""
        return NystroemGram(kernel, X, self.resolve(kernel, X).landmarks)

    def resolve(self, kernel: Kernel, X: Any, spare: bool = False) -> Self:
        """Draw the landmarks, unless they are already chosen."""
        if self.landmarks is not None:
            return self
        rows = np.random.default_rng(self.seed).permutation(len(X))[: self.n_landmarks]
        return self.replace(landmarks=take(X, np.sort(rows)))

    def map_inputs(self, change: Callable[[Any], Any]) -> Self:
        """Apply a change to the landmarks."""
        return self if self.landmarks is None else self.replace(landmarks=change(self.landmarks))


class NystroemGram(FeatureGram):
    """The matrix k(X, Z) k(Z, Z)^+ k(Z, X), for the landmarks Z."""

    def __init__(self, kernel: Kernel, X: Any, landmarks: Any) -> None:
        super().__init__(kernel, X)
        self.landmarks = landmarks

    @cached_property
    def _whitener(self) -> Array:
        """A square root of k(Z, Z)^+, without the directions that rounding has swamped."""
        values, vectors = np.linalg.eigh(self.kernel.matrix(self.landmarks, self.landmarks))
        kept = values > 1e-12 * values[-1]
        whitener: Array = vectors[:, kept] / np.sqrt(values[kept])
        return whitener

    @cached_property
    def _features(self) -> Array:
        return self.features_at(self.X)

    def features_at(self, X: Any) -> Array:
        """Return the features of any inputs."""
        return self.kernel.matrix(X, self.landmarks) @ self._whitener

    def features(self) -> Array:
        """Return the features of the training inputs."""
        return self._features

    def from_features(self, weights: Array) -> Expansion:
        """Return the function with these weights, as a sum over the landmarks."""
        return Expansion(self.kernel, self.landmarks, self._whitener @ weights)

    def factor(self, W: Array, rough: bool = False) -> "NystroemFactor":
        """Return the factor at the precisions W."""
        return NystroemFactor(self, W)

    def rebuilt(self, kernel: Kernel, X: Any) -> "NystroemGram":
        """Keep the landmarks for another kernel or other inputs."""
        return NystroemGram(kernel, X, self.landmarks)


class NystroemFactor(Factor):
    """The Cholesky factor L of I + Phi^T W Phi, the precision of the features' weights."""

    gram: NystroemGram

    def __init__(self, gram: NystroemGram, W: Array) -> None:
        self.gram, self.precisions = gram, W.copy()
        features = gram.features()
        try:
            root = np.linalg.cholesky(np.eye(features.shape[1]) + (features.T * W) @ features)
        except np.linalg.LinAlgError as error:
            raise gplin.NumericalError("K^-1 + W is not positive definite.") from error
        self.log_det = 2 * float(np.log(np.diag(root)).sum())
        self._inverse_root = np.linalg.inv(root)

    def weights(self, b: Array) -> Array:
        """Return (I + W K)^-1 b, by Woodbury's identity."""
        features, inverse = self.gram.features(), self._inverse_root
        latent = features @ (inverse.T @ (inverse @ (features.T @ b)))
        weights: Array = b - (self.precisions * latent.T).T
        return weights

    def variances(self) -> tuple[Array, Array]:
        """Return each posterior variance, with its own site and without."""
        variances = self._variance_of(self.gram.features())
        return variances, variances / (1 - self.precisions * variances)

    def predict_variance(self, X: Any) -> Array:
        """Add the prior variance that the features miss to the posterior variance of the rest."""
        features = self.gram.features_at(X)
        missed = np.maximum(self.gram.kernel.diag(X) - np.sum(features**2, axis=1), 0)
        variances: Array = missed + self._variance_of(features)
        return variances

    def _variance_of(self, features: Array) -> Array:
        variances: Array = np.sum((features @ self._inverse_root.T) ** 2, axis=1)
        return variances

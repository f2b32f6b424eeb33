"""Power expectation propagation (Minka, 2004)."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import gplin
from gplin.inference import GPProblem, Posterior

Array: TypeAlias = NDArray[np.float64]


class _Tempered(gplin.likelihoods.Likelihood):
    """A likelihood raised to a power, whose moments the inherited quadrature finds."""

    likelihood: gplin.likelihoods.Likelihood
    power: float

    @property
    def target(self) -> str:  # type: ignore[override]
        return self.likelihood.target

    def log_prob(self, y: Array, f: Array) -> Array:
        return self.power * self.likelihood.log_prob(y, f)


class PowerEP(gplin.inference.Inference):
    """Expectation propagation that swaps a fraction of each likelihood term at a time.

    Parameters
    ----------
    power : float
        The fraction. At 1 this is EP, and towards 0 it becomes the variational Gaussian.
    damping : float
        The share of each update that is taken. It is halved if the residual rises.
    tol, max_iter
        Stop when the moments match to this relative error, or after this many sweeps.
    """

    power: float = 0.5
    damping: float = 0.7
    tol: float = 1e-4
    max_iter: int = 500

    def validate(self) -> None:
        """Also check the two fractions."""
        super().validate()
        for name in ("power", "damping"):
            if not 0 < getattr(self, name) <= 1:
                raise ValueError(f"{name} must be in (0, 1], not {getattr(self, name)!r}.")

    def refuses(
        self, likelihood: gplin.likelihoods.Likelihood, backend: gplin.backends.Backend
    ) -> str | None:
        """Keep to likelihoods whose sites stay positive."""
        return None if likelihood.convex else "it needs a log-concave likelihood"

    def infer(self, problem: GPProblem) -> Posterior:
        """Update every site exp(nu g - W g^2 / 2) at once, where g is f less the prior mean."""
        tempered = _Tempered(likelihood=problem.likelihood, power=self.power)
        W, nu = np.zeros((2, len(problem.y)))
        n_iter, damping, previous = 0, self.damping, np.inf
        while True:
            n_iter += 1
            factor = problem.gram.factor(W)
            alpha = factor.weights(nu)
            latent = problem.mean + problem.gram.dot(alpha)
            m, v = self._cavities(factor, alpha, latent)
            log_z, mean, var = tempered.tilted(problem.y, m, v)
            matched = np.maximum(1 / var - 1 / v, 0) / self.power
            errors = abs(mean - latent) / np.sqrt(var) / self.power + abs(matched - W) * var
            residual = float(errors.max())
            if residual <= self.tol or n_iter >= self.max_iter:
                break
            damping = (
                max(damping / 2, 0.05) if residual > previous else min(1.2 * damping, self.damping)
            )
            previous = residual
            W = W + damping * (matched - W)
            nu = nu + damping * ((mean - m) / v / self.power + matched * (mean - problem.mean) - nu)
        terms = (log_z + np.log1p(self.power * W * v) / 2) / self.power
        log_evidence = float(terms.sum() - (alpha @ (m - problem.mean) + factor.log_det) / 2)
        report = n_iter, residual, residual <= self.tol
        return Posterior(problem, alpha, latent, factor, log_evidence, *report)

    def gradient(self, posterior: Posterior) -> dict[str, Any]:
        """Take EP's gradient, but for the likelihood's fields, which see other cavities."""
        problem, alpha = posterior.problem, posterior.alpha
        cavities = self._cavities(posterior.factor, alpha, posterior.latent)
        tempered = _Tempered(likelihood=problem.likelihood, power=self.power)
        slopes = tempered.tilted_gradient(problem.y, *cavities)  # keyed "likelihood__..."
        return super().gradient(posterior) | {name: slopes[name] / self.power for name in slopes}

    def _cavities(
        self, factor: gplin.backends.Factor, alpha: Array, latent: Array
    ) -> tuple[Array, Array]:
        """Return each marginal's mean and variance, with the fraction of its site taken out."""
        without = np.maximum(factor.variances()[1], 1e-100)
        v = without / (1 + (1 - self.power) * factor.precisions * without)
        return latent - self.power * v * alpha, v

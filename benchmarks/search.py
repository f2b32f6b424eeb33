"""How often a search with no starting values reaches the highest evidence, beside two peers.

Run it with `python benchmarks/search.py`. The brute-force search shares no code with gplin.

Classes have a prior mean of zero, as in both peers. With a free mean, Laplace's approximation has
a false peak, far above the true evidence, which no search should find.
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import GPy
import numpy as np
from harness import describe_machine, heading, row
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import expit, gammaln
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor, kernels

import gplin

KINDS = ("regression", "classes", "counts")


class Problem(NamedTuple):
    """Data from a GP with an RBF kernel. theta is ln l, ln variance, the mean, and any ln noise."""

    kind: str
    X: Any
    y: Any
    r2: Any


def problem(seed: int) -> Problem:
    """Draw 20 to 500 rows in 1 to 10 dimensions, with a lengthscale from three decades."""
    rng, kind = np.random.default_rng([2026, seed]), KINDS[seed % 3]
    n, d = round(20 * 25 ** rng.uniform()), round(10 ** rng.uniform())
    X = rng.uniform(size=(n, d))
    if rng.uniform() < 0.5:
        X = rng.uniform(size=(5, d))[rng.integers(5, size=n)] + 0.03 * rng.normal(size=(n, d))
    r2 = cdist(X, X, "sqeuclidean")
    K = np.exp(-r2 / (2 * d * 10 ** (2 * rng.uniform(-2.7, 0.3))))
    f = np.linalg.cholesky(K + 1e-8 * np.eye(n)) @ rng.normal(size=n)
    if kind == "regression":
        y = f + rng.choice([0.01, 0.1, 0.3, 1.0]) * rng.normal(size=n)
    elif kind == "counts":
        y = 1.0 * rng.poisson(np.exp(f + rng.choice([0.0, 1.0, 3.0])))
    else:
        noisy = rng.choice([1.0, 3.0, 10.0]) * f + rng.logistic(size=n)
        y = 1.0 * (noisy > np.quantile(noisy, rng.choice([0.5, 0.8])))
    return Problem(kind, X, y, r2)


def _laplace(p: Problem, K: Any, mean: float) -> float:
    """Return Laplace's approximation to ln Z, as in Rasmussen and Williams' algorithm 3.1."""

    def terms(f: Any) -> tuple[float, Any, Any]:
        if p.kind == "classes":
            return (p.y * f - np.logaddexp(0, f)).sum(), p.y - expit(f), expit(f) * expit(-f)
        return (p.y * f - np.exp(f) - gammaln(p.y + 1)).sum(), p.y - np.exp(f), np.exp(f)

    a = g = np.zeros(len(K))
    height, slope, W = terms(g + mean)
    for _ in range(100):
        s, b = np.sqrt(W), W * g + slope
        factor = cho_factor(np.eye(len(K)) + s[:, None] * K * s)
        step, before = b - s * cho_solve(factor, s * (K @ b)) - a, height
        moved = K @ step
        for t in 0.5 ** np.arange(30):
            log_p, *rest = terms(g + t * moved + mean)
            if (there := log_p - (a + t * step) @ (g + t * moved) / 2) >= height:
                a, g, height, (slope, W) = a + t * step, g + t * moved, there, rest
                break
        if height - before < 1e-7:
            break
    return float(height - np.log(factor[0].diagonal()).sum())


def evidence(p: Problem, theta: Any) -> float:
    """Return ln Z, or a very low number where it cannot be had."""
    K = np.exp(theta[1] - p.r2 / (2 * np.exp(2 * theta[0])))
    try:
        if p.kind != "regression":
            return _laplace(p, K, theta[2] * (p.kind == "counts")) if theta[1] < 18 else -1e9
        factor, r = cho_factor(K + np.exp(theta[3]) * np.eye(len(K))), p.y - theta[2]
    except (np.linalg.LinAlgError, ValueError):
        return -1e9
    constant = len(K) * np.log(2 * np.pi)
    return float(-(r @ cho_solve(factor, r) + constant) / 2 - np.log(factor[0].diagonal()).sum())


def polished(p: Problem, theta: Any, free: Any = slice(None)) -> float:
    """Return the highest evidence that a simplex search finds, moving only some coordinates."""
    theta = np.array(theta, dtype=float)

    def depth(x: Any) -> float:
        theta[free] = x
        return -evidence(p, theta)

    x = theta[free].copy()
    options = {"initial_simplex": np.vstack([x, x + 0.4 * np.eye(len(x))]), "maxfev": 150}
    return float(-minimize(depth, x, method="Nelder-Mead", tol=0.02, options=options).fun)


def _mean(p: Problem) -> float:
    return float(np.log(p.y.mean()) if p.kind == "counts" else p.y.mean())


def _column(p: Problem, ln_l: float) -> Iterator[tuple[float, list[float]]]:
    """Yield the evidence on a grid over everything but the lengthscale."""
    if p.kind != "regression":
        yield from ((evidence(p, t := [ln_l, v, _mean(p)]), t) for v in np.arange(-4.0, 7, 2))
        return
    values, vectors = np.linalg.eigh(np.exp(-p.r2 / (2 * np.exp(2 * ln_l))))
    squares = ((p.y - _mean(p)) @ vectors) ** 2
    for ratio in np.logspace(-8, 3, 45):
        s = np.mean(squares / (values + ratio))
        height = -(np.log(2 * np.pi * s * (values + ratio)).sum() + len(values)) / 2
        yield height, [ln_l, np.log(s), _mean(p), np.log(s * ratio)]


def brute_force(p: Problem) -> float:
    """Return the best of a grid, with its three highest peaks polished."""
    nearest = np.sqrt(np.quantile(np.sort(p.r2, axis=1)[:, 1], 0.1))
    grid = np.arange(np.log(nearest / 4), np.log(20 * np.sqrt(p.r2.max())), 0.4)
    best = [max(_column(p, ln_l)) for ln_l in grid]
    heights = np.r_[-np.inf, [height for height, _ in best], -np.inf]
    peaks = [peak for at, peak in enumerate(best) if peak[0] >= heights[at : at + 3].max()]
    return max(polished(p, theta) for _, theta in sorted(peaks, reverse=True)[:3])


def ours(p: Problem) -> float:
    """Return the evidence at gplin's hyperparameters, as they are."""
    likelihood = {"regression": "gaussian", "classes": "logistic", "counts": "poisson"}[p.kind]
    estimator = gplin.GPClassifier if p.kind == "classes" else gplin.GPRegressor
    method = "exact" if p.kind == "regression" else "laplace"
    m = estimator("rbf", likelihood, method, tuner="maximum")
    m.set_params(mean=0.0 if p.kind == "classes" else "constant").fit(p.X, p.y)
    noise = [np.log(m.likelihood_.variance)] if p.kind == "regression" else []
    return evidence(p, [*np.log([m.kernel_.lengthscale, m.kernel_.variance]), m.mean_, *noise])


def _credited(p: Problem, lengthscale: float, variance: float, *noise: float) -> float:
    """Return the best evidence at a peer's lengthscale, since its mean or its link differs."""
    theta = [np.log(lengthscale), np.log(variance), _mean(p), *np.log(noise)]
    return polished(p, theta, slice(1, None))


def scikit_learn(p: Problem) -> float:
    """Fit with its default starts. It has no model of counts."""
    kernel = kernels.ConstantKernel() * kernels.RBF()
    if p.kind == "counts":
        return np.nan
    if p.kind == "classes":
        found = GaussianProcessClassifier(kernel).fit(p.X, p.y).kernel_.theta
    else:
        found = GaussianProcessRegressor(kernel + kernels.WhiteKernel()).fit(p.X, p.y).kernel_.theta
    return _credited(p, *np.exp([found[1], found[0], *found[2:]]))


def gpy(p: Problem) -> float:
    """Fit with its default starts."""
    if p.kind == "regression":
        model = GPy.models.GPRegression(p.X, p.y[:, None])
    else:
        noise = GPy.likelihoods.Bernoulli() if p.kind == "classes" else GPy.likelihoods.Poisson()
        method = GPy.inference.latent_function_inference.Laplace()
        kernel = GPy.kern.RBF(p.X.shape[1])
        model = GPy.core.GP(p.X, p.y[:, None], kernel, noise, inference_method=method)
    try:
        model.optimize()
    except (np.linalg.LinAlgError, ValueError):
        return -np.inf
    variance, lengthscale, *rest = model.param_array
    return _credited(p, lengthscale, variance, *rest)


def main() -> None:
    """Print the share of problems on which each library ends within one nat of the best."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=200)
    problems = [problem(seed) for seed in range(parser.parse_args().problems)]
    describe_machine("scikit-learn", "GPy")
    with warnings.catch_warnings(action="ignore"):
        found = np.array([[f(p) for f in (brute_force, ours, scikit_learn, gpy)] for p in problems])
    heading("Within one nat of brute force", "targets", "problems", "gplin", "scikit-learn", "GPy")
    for kind in (*KINDS, "all"):
        own = found[[kind in (p.kind, "all") for p in problems]]
        tried, reached = (~np.isnan(own[:, 1:])).sum(0), (own[:, 1:] > own[:, :1] - 1).sum(0)
        shares = (f"{k / n:.1%}" if n else "-" for k, n in zip(reached, tried, strict=True))
        row(kind, len(own), *shares)


if __name__ == "__main__":
    main()

"""`gplin.check` passes every built-in part, and names the fault in a broken one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from assemblies import BACKENDS
from support import slow_if

import gplin
from gplin.backends.cholesky import Cholesky
from gplin.core.registry import KINDS, owners
from gplin.kernels import RBF, Kernel, Radial
from gplin.likelihoods import Gaussian, Likelihood, Probit
from gplin.losses import Huber, Loss

# Checking a kernel or an inference method fits it with every other part.
QUICK = ("rbf", "linear", "exact", "laplace")
BUILT_IN = [
    slow_if(kind in ("kernels", "inference") and name not in QUICK, f"{kind}:{name}")
    for kind in KINDS
    for name, by in owners(kind).items()
    if by == ["gplin"]
]


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.slow
def test_every_built_in_part_passes(name):
    passed = gplin.check(BACKENDS["distributed"].replace(rank=None) if "distr" in name else name)
    assert {"cloning", "saving"} <= set(passed)
    assert any(check.startswith("fit with") for check in passed)
    if name.split(":")[1] in ("rbf", "linear", "smo", "coordinate", "dense"):
        forms = ["weights", "no intercept", "many classes", "sparse rows"]
        assert {f"fit with {form}" for form in forms} <= set(passed)


class Indefinite(Kernel):
    def matrix(self, X, Z):
        return np.tanh(X @ Z.T)


class Triangle(Radial):
    """A kernel on the line only."""

    def profile(self, r2):
        return np.maximum(0, 1 - np.sqrt(r2))


class Lopsided(Kernel):
    def matrix(self, X, Z):
        return X @ Z.T + 0.1 * X[:, :1]


class Noisy(Kernel):
    def matrix(self, X, Z):
        return X @ Z.T + (0.1 * np.eye(len(X)) if X is Z else 0)


class WrongSlope(RBF):
    def slope(self, r2, profile):
        return -profile


class WrongInputGradient(RBF):
    def input_gradient(self, X, Z):
        return -super().input_gradient(X, Z)


class StopsEarly(gplin.backends.Iterative):
    def gram(self, kernel, X):
        return gplin.backends.Iterative(rank=self.rank, tol=0.5).gram(kernel, X)


class NotByTheLog(Kernel):
    """Its gradient is right at the default, and nowhere else."""

    scale: float = gplin.positive(1.0)

    def matrix(self, X, Z):
        return self.scale * X @ Z.T

    def vjp(self, X, Z, G):
        return {"scale": np.sum(G * (X @ Z.T))}


class WrongDiagonal(RBF):
    def diag(self, X):
        return np.full(len(X), 2.0)


class WrongFeatures(gplin.kernels.Linear):
    def features(self, X):
        return 2 * X


class HoldsCode(Radial):
    link: object = np.exp

    def profile(self, r2):
        return self.link(-r2)


class Ramp(Loss):
    target = "binary"

    def value(self, y, f):
        return np.clip(1 - y * f, 0, 2)


class FlatFarOut(Loss):
    def value(self, y, f):
        return np.minimum(np.abs(y - f), 20)


class Cornered(Loss):
    smooth = True

    def value(self, y, f):
        return np.abs(y - f)


class Summed(Loss):
    def value(self, y, f):
        return np.sum((y - f) ** 2)


class WrongProx(Huber):
    def prox(self, y, v, step):
        return (v + step * y) / (1 + step)


class WrongDerivative(Gaussian):
    def derivatives(self, y, f, order=2):
        first, *rest = super().derivatives(y, f, order)
        return (-first, *rest)


class WrongMoments(Probit):
    def tilted(self, y, mean, var):
        log_z, centre, _ = super().tilted(y, mean, var)
        return log_z, centre, var


class NoConstant(Likelihood):
    def log_prob(self, y, f):
        return -((y - f) ** 2) / 2


class NoFactorial(Likelihood):
    target = "count"

    def log_prob(self, y, f):
        return y * f - np.exp(f)


class Exponential(Likelihood):
    target = "binary"

    def log_prob(self, y, f):
        return -np.exp(-y * f)


class Raises(Loss):
    def value(self, y, f):
        return 1 / 0


class Rescales(Huber):
    def __post_init__(self):
        self.delta = (self.delta or 1.0) / 100


class NotStationary(gplin.inference.Laplace):
    gradient = gplin.inference.Inference.gradient


class NotExact(gplin.inference.Laplace):
    evidence_kind = "exact"


class Boastful(gplin.solvers.Solver):
    def solve(self, problem):
        zeros = np.zeros(len(problem.y))
        return gplin.solvers.Solution(zeros, 0.0, problem.losses(zeros).sum(), 0.0)


class WrongBox(Huber):
    def conjugate(self, y):
        return super().conjugate(y)._replace(high=2 * self.delta)


class HopefulBound(Probit):
    def expected_bound(self, y, mean, var):
        return super().expected_bound(y, mean, var)._replace(value=self.log_prob(y, mean))


class WrongBoundSlope(Probit):
    def expected_bound(self, y, mean, var):
        bound = super().expected_bound(y, mean, var)
        return bound._replace(dv=2 * bound.dv)


class DeafToWeights(gplin.solvers.SMO):
    def solve(self, problem):
        return super().solve(replace(problem, weights=np.ones_like(problem.weights)))


class AlwaysAnIntercept(gplin.solvers.SMO):
    def solve(self, problem):
        return super().solve(replace(problem, fit_intercept=True))


class DeafToNu(gplin.solvers.SMO):
    def solve(self, problem):
        return super().solve(replace(problem, base=0.0))


FAULTS = {
    WrongBox: "conjugate describes another loss",
    HopefulBound: "expected_bound: it is no lower bound",
    WrongBoundSlope: "gradient dv disagrees",
    DeafToWeights: "fit with weights: it solves another problem",
    AlwaysAnIntercept: "fit with no intercept: it solves another problem",
    DeafToNu: "fit with nu: it solves another problem",
    Indefinite: "not positive semidefinite",
    Triangle: "not positive semidefinite.*dimension 2",
    Lopsided: "not symmetric",
    Noisy: "depends on which other inputs",
    WrongSlope: "gradient by lengthscale.*disagrees with finite differences",
    WrongInputGradient: "input_gradient by column 0 disagrees",
    StopsEarly: "iteration: solve disagrees",
    NotByTheLog: "gradient by scale",
    WrongDiagonal: "diag disagrees",
    WrongFeatures: "features disagree",
    HoldsCode: "saving:.*bare callable",
    Ramp: "declared convex, but is not",
    FlatFarOut: "declared convex, but is not",
    Cornered: "declared smooth, but has a corner",
    Summed: "one number an example",
    WrongProx: "prox disagrees",
    WrongDerivative: "derivative 1.*disagrees with finite differences",
    WrongMoments: "tilted disagrees",
    NoConstant: r"does not integrate to one.*2\.5066",
    NoFactorial: "does not integrate to one over count",
    Exponential: "does not integrate to one over binary",
    Raises: r"ZeroDivisionError in value \(test_check\.py, line",
    Rescales: "constructor changes its arguments",
    NotStationary: "gradient by kernel__",
    NotExact: "evidence_kind is 'exact'",
    Boastful: "no certificate",
}


@pytest.mark.parametrize("cls", FAULTS, ids=lambda cls: cls.__name__)
def test_a_fault_is_named(cls):
    with pytest.raises(gplin.PluginError, match=FAULTS[cls]):
        gplin.check(cls())


def test_an_honest_declaration_passes_and_registers_nothing():
    class HonestRamp(Ramp):
        convex = False

    before = gplin.parts("losses")
    assert "convexity" not in gplin.check(HonestRamp())
    assert gplin.parts("losses") == before


def test_a_kernel_on_other_inputs_is_checked_on_the_given_ones():
    class SharedLetters(Kernel):
        def read(self, X):
            if not all(isinstance(word, str) for word in X):
                raise ValueError("it takes words")
            return np.array(list(X), dtype=object)

        def matrix(self, X, Z):
            return np.array([[len(set(x) & set(z)) for z in Z] for x in X], dtype=float)

    with pytest.raises(gplin.PluginError, match=r"gplin\.check\(kernel, X\)"):
        gplin.check(SharedLetters())
    words = ["pack", "my", "box", "with", "five", "dozen", "liquor", "jugs", "and", "then", "go"]
    assert "fit with exact" in gplin.check(SharedLetters(), words)


@pytest.mark.slow
def test_a_composite_kernel_with_named_columns_passes():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
    assert "gradient" in gplin.check(RBF().on("a") + 2 * gplin.kernels.Linear().on("b"), X)


@pytest.mark.parametrize(("given", "message"), [(RBF, "an instance"), ("rbff", "mean 'rbf'")])
def test_what_is_no_part_is_refused(given, message):
    with pytest.raises(ValueError, match=message):
        gplin.check(given)


def test_a_back_end_with_wrong_predicted_variances_is_caught(monkeypatch):
    monkeypatch.setattr(Cholesky, "predict_variance", lambda self, X: self.gram.kernel.diag(X))
    with pytest.raises(gplin.PluginError, match="predict_variance disagrees"):
        gplin.check("dense")

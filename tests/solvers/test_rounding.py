"""Iterations must end, and say truly how, where rounding has the last word."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

import gplin
from gplin.kernels import RBF

rng = np.random.default_rng(0)
X = rng.normal(size=(150, 2))
y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * rng.normal(size=150)
classes = np.digitize(y, [-0.5, 0.5])


class BareSoftmax(gplin.likelihoods.Likelihood):
    target = "class"

    def log_prob(self, y, f):
        return f[np.arange(len(y)), y.astype(int)] - np.logaddexp.reduce(f, axis=1)


@pytest.mark.parametrize("C", [1e4, 1e6])
def test_the_noise_of_a_numerical_hessian_is_not_taken_for_concavity(C):
    bare, known = (
        gplin.RiskClassifier(RBF(lengthscale=1.0), loss, C=C, solver="newton").fit(X, classes)
        for loss in (BareSoftmax(), "softmax")
    )
    assert bare.objective_ == pytest.approx(known.objective_, rel=1e-7)


def test_the_bundle_method_ends_at_rounding_error():
    solver = gplin.solvers.Bundle(tol=0, max_iter=1000)
    model = gplin.StructuredPredictor("multiclass", solver=solver).fit(X, classes)
    assert model.converged_ and model.duality_gap_ < 1e-11 * model.objective_


def test_laplace_ends_at_rounding_error():
    joint, binary = (
        gplin.GPClassifier(
            RBF(lengthscale=1.0, variance=v), name, "laplace", mean=0.0, optimize=False
        ).fit(X, y > 0)
        for name, v in [("softmax", 1e8), ("logistic", 2e8)]
    )
    assert joint.converged_ and binary.converged_
    assert joint.log_evidence_ == pytest.approx(binary.log_evidence_, abs=1e-2)


def test_newton_reports_a_slope_that_is_not_finite_at_the_minimum():
    class Holed(gplin.losses.Squared):
        def derivatives(self, y, f, order=2):
            return (np.where(abs(f) > 1, np.nan, f - y), np.ones_like(f))[:order]

    with pytest.warns(ConvergenceWarning):
        model = gplin.RiskRegressor(RBF(lengthscale=1.0), Holed(), solver="newton", C=1.0).fit(X, y)
    assert not model.converged_ and np.isfinite(model.predict(X)).all()


def test_an_infinite_objective_is_not_convergence():
    gram = gplin.backends.LowRank(rank=20).gram(RBF(lengthscale=1.0), X)
    problem = gplin.solvers.RiskProblem(gram, gplin.losses.Squared(), 1e160 * y, 1.0, np.ones(150))
    with np.errstate(all="ignore"):
        assert not gplin.solvers.PCG().solve(problem).converged


def test_a_preconditioner_that_rounding_makes_indefinite():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 5))
    y = np.sin(X[:, 0]) * X[:, 1] + 0.1 * rng.normal(size=len(X))
    kernel = RBF(lengthscale=np.array([3.0, 8.4, 511.0, 211.0, 412.0]))
    model = gplin.RiskRegressor(kernel, "squared", C=1e4, backend=gplin.backends.LowRank(rank=200))
    quick, direct = (model.set_params(solver=s).fit(X, y).objective_ for s in ("pcg", "newton"))
    assert quick == pytest.approx(direct, rel=1e-4)


@pytest.mark.parametrize(("C", "decades"), [(1.0, 4), (1e6, 0)])
@pytest.mark.parametrize("machine", [gplin.RiskClassifier, gplin.RiskRegressor])
def test_smo_closes_the_gap_where_an_error_costs_very_much(machine, C, decades):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(120, 10)), 10 ** rng.uniform(-decades, decades, 120)
    y = np.sin(2 * X[:, 0]) + X[:, 1]
    y = y > 0 if machine is gplin.RiskClassifier else y
    found, exact = (
        machine("rbf", C=C, **settings).fit(X, y, weights)
        for settings in ({"solver": "smo"}, {"solver": "admm", "tol": 1e-7})
    )
    assert found.converged_ and found.duality_gap_ <= 1e-3 * found.objective_
    assert found.objective_ == pytest.approx(exact.objective_, rel=1e-3)

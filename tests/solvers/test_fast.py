"""The fast solvers against the general one, a general convex solver and the KKT conditions."""

import _thread
import signal
import threading
import time

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC
from support import curve, peak_bytes, rbf, two_classes

import gplin
from gplin import losses
from gplin.kernels import Linear
from gplin.solvers import SMO, Coordinate, Newton

# Each loss with its formula as a maximum of smooth pieces, written apart from the library's.
LOSSES = [
    (losses.Hinge(), lambda y, f: [1 - y * f, 0 * f]),
    (losses.SquaredHinge(), lambda y, f: [(1 - y * f).clip(0) ** 2]),
    (
        losses.HuberizedHinge(delta=0.5),
        lambda y, f: [np.where(y * f > 0.5, (1 - y * f).clip(0) ** 2, 0.75 - y * f)],
    ),
    (losses.Squared(), lambda y, f: [(y - f) ** 2 / 2]),
    (losses.Absolute(), lambda y, f: [y - f, f - y]),
    (losses.Quantile(level=0.83), lambda y, f: [0.83 * (y - f), 0.17 * (f - y)]),
    (losses.EpsilonInsensitive(epsilon=0.2), lambda y, f: [y - f - 0.2, f - y - 0.2, 0 * f]),
    (
        losses.Huber(delta=0.2),
        lambda y, f: [np.where(abs(y - f) < 0.2, (y - f) ** 2 / 2, 0.2 * abs(y - f) - 0.02)],
    ),
    (gplin.likelihoods.Logistic(), lambda y, f: [np.logaddexp(0, -y * f)]),
]
FAST = [SMO(), Coordinate(), *(Newton(method=m) for m in ("direct", "woodbury", "cg"))]
PAIRS = [
    pytest.param(loss, kernel, solver, id=f"{loss!r}-{type(kernel).__name__}-{solver!r}")
    for loss, _ in LOSSES
    for kernel in (rbf(0.5), Linear(variance=2.0))
    for solver in FAST
    if solver.refuses(loss, kernel, gplin.backends.Dense()) is None
]


def task(loss, n):
    if loss.target == "binary":
        return gplin.RiskClassifier, *two_classes(n, 3)
    return gplin.RiskRegressor, *curve(n, 3)


def values(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def weights_of(model, n):
    alpha = np.zeros(n)
    alpha[model.support_] = model.dual_coef_[0]
    return alpha


@pytest.mark.parametrize(("loss", "pieces"), LOSSES, ids=[repr(loss) for loss, _ in LOSSES])
def test_against_a_general_convex_solver(loss, pieces):
    estimator, X, y = task(loss, 21)
    root = np.linalg.cholesky(rbf(2.0)(X))

    def latent(v):
        return root @ v[:21] + v[-1]

    peer = minimize(
        lambda v: v[:21] @ v[:21] / 2 + 2 * v[21:42].sum(),
        np.zeros(43),
        method="SLSQP",
        constraints={"type": "ineq", "fun": lambda v: (v[21:42] - pieces(y, latent(v))).ravel()},
        options={"ftol": 1e-13, "maxiter": 500},
    )
    model = estimator(rbf(2.0), loss, C=2, tol=1e-10).fit(X, y)
    assert model.objective_ == pytest.approx(peer.fun, rel=1e-7)
    np.testing.assert_allclose(values(model, X), latent(peer.x), atol=1e-3)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("loss", "kernel", "solver"), PAIRS)
def test_agreement_with_the_general_solver(loss, kernel, solver, fit_intercept):
    estimator, X, y = task(loss, 70)
    weights = np.random.default_rng(1).uniform(0.2, 3, 70)
    model = estimator(kernel, loss, C=3, fit_intercept=fit_intercept, solver="admm", tol=1e-11)
    expected, optimum = values(model.fit(X, y, weights), X), model.objective_
    model.set_params(solver=solver).fit(X, y, weights)
    np.testing.assert_allclose(values(model, X), expected, atol=1e-4)
    model.set_params(tol=0.05).fit(X, y, weights)
    assert model.objective_ - model.duality_gap_ - 1e-7 <= optimum <= model.objective_ + 1e-7


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("loss", [loss for loss, _ in LOSSES[:-1]], ids=repr)
def test_the_certificate_of_a_search_over_many_blocks(loss, fit_intercept):
    estimator, X, y = task(loss, 2300)
    model = estimator(
        rbf(1.0), loss, C=1.0, solver="smo", fit_intercept=fit_intercept, tol=1e-7
    ).fit(X, y)
    alpha, f = weights_of(model, 2300), values(model, X)
    left, here, right = (loss.value(y, f + step) for step in (-1e-3, 0, 1e-3))
    assert np.all(
        ((here - left) / 1e-3 - 1e-3 <= -alpha) & (-alpha <= (right - here) / 1e-3 + 1e-3)
    )
    assert not fit_intercept or abs(alpha.sum()) < 1e-9
    assert model.objective_ == pytest.approx(alpha @ (f - model.intercept_) / 2 + here.sum())


@pytest.mark.parametrize("tol", [1e-3, 1e-8])
def test_kkt_conditions_hold_in_double_precision(tol):
    X, y = two_classes(2000)
    model = gplin.RiskClassifier(rbf(2.0), C=100, tol=tol).fit(X, y)
    alpha, margin = y * weights_of(model, 2000), y * model.decision_function(X)
    assert np.all((alpha >= 0) & (alpha <= 100))
    assert np.all(margin[alpha < 100] >= 1 - tol) and np.all(margin[alpha > 0] <= 1 + tol)


@pytest.mark.slow
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("loss", [loss for loss, _ in LOSSES], ids=repr)
def test_wide_sparse_rows_are_never_made_dense(loss, fit_intercept):
    estimator, X, y = task(loss, 300)
    rng = np.random.default_rng(0)
    words = sparse.csr_array(
        (np.ones(3000), (np.arange(3000) // 10, rng.zipf(1.2, 3000) % 200_000)), (300, 200_000)
    )
    X = sparse.hstack([X, words], "csr")
    model = estimator("linear", loss, fit_intercept=fit_intercept, tol=1e-10).fit(X, y)
    assert peak_bytes(lambda: model.fit(X, y)) < 8 * 300 * 200_000 / 10
    K = (X @ X.T).toarray()
    general = estimator("precomputed", loss, solver="admm", fit_intercept=fit_intercept, tol=1e-10)
    np.testing.assert_allclose(values(model, X), values(general.fit(K, y), K), atol=1e-3)


@pytest.mark.parametrize(
    ("kernel", "loss", "solver"),
    [
        ("rbf", "hinge", SMO),
        ("rbf", "squared_hinge", SMO),
        ("linear", "hinge", Coordinate),
        ("rbf", "logistic", Newton),
    ],
)
def test_auto_follows_the_declarations(kernel, loss, solver):
    assert type(gplin.RiskClassifier(kernel, loss, C=1.0).fit(*two_classes()).solver_) is solver


def test_the_logistic_risk_finds_the_laplace_mode():
    X, y = two_classes()
    gp = gplin.GPClassifier(
        rbf(0.5).replace(variance=9.0), "logistic", "laplace", mean=0.0, optimize=False
    )
    risk = gplin.RiskClassifier(
        gp.fit(X, y).kernel_, "logistic", fit_intercept=False, tol=1e-13, C=1.0
    )
    np.testing.assert_allclose(
        risk.fit(X, y).decision_function(X + 1), gp.predict_latent(X + 1)[0], atol=1e-5
    )


@pytest.mark.parametrize("solver", ["smo", "coordinate", "admm"])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_hard_margin(solver, loss):
    X, y = two_classes(80, noise=0)
    model = gplin.RiskClassifier("linear", loss, C=np.inf, solver=solver, tol=1e-9).fit(X, y)
    expected = SVC(kernel="linear", C=1e8, tol=1e-9).fit(X, y).coef_
    np.testing.assert_allclose(model.coef_, expected, rtol=1e-3)
    assert model.objective_ == pytest.approx(np.sum(model.coef_**2) / 2, rel=1e-6)
    assert np.min(y * model.decision_function(X)) == pytest.approx(1, abs=1e-6)
    with pytest.raises(ValueError, match=r"not separable.*finite C"):
        model.fit(*two_classes(80))


def test_hard_margin_with_a_flexible_kernel():
    X, y = two_classes()
    model = gplin.RiskClassifier(rbf(2.0), C=np.inf).fit(X, y)
    assert np.min(y * model.decision_function(X)) > 0.999
    with pytest.raises(ValueError, match="not separable"):
        model.fit(np.vstack([X, X[:1]]), np.append(y, -y[0]))
    with pytest.raises(gplin.IncompatibleParts, match="finite C"):
        model.set_params(loss="logistic").fit(X, y)
    X, y = curve()
    assert np.abs(gplin.RiskRegressor("rbf", C=np.inf).fit(X, y).predict(X) - y).max() < 0.101


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("path", [1.3 ** np.arange(6), 1.3 ** -np.arange(6)], ids=["up", "down"])
def test_warm_starts_save_work_and_keep_the_answer(loss, classes, path):
    X, y = two_classes(400, 5)
    y = np.where((X[:, 1] > 0.5) & (classes == 3), 2, y)
    warm, saved = (
        gplin.RiskClassifier(
            "rbf", loss=loss, warm_start=True, decision_function_shape="ovo", C=1.0
        ),
        0,
    )
    for C in path:
        cold = gplin.RiskClassifier("rbf", loss=loss, C=C, decision_function_shape="ovo").fit(X, y)
        saved += cold.n_iter_ - warm.set_params(C=C).fit(X, y).n_iter_
        np.testing.assert_allclose(values(warm, X), values(cold, X), atol=1e-2)
    assert saved > 0
    np.testing.assert_allclose(values(warm.fit(X, -y), X), values(cold.fit(X, -y), X), atol=1e-2)


@pytest.mark.parametrize(
    ("kernel", "loss"), [("rbf", "hinge"), ("linear", "hinge"), ("rbf", "logistic")]
)
def test_stopping_short_warns_once(kernel, loss):
    with pytest.warns(ConvergenceWarning, match="duality gap") as caught:
        model = gplin.RiskClassifier(kernel, loss, C=100, max_iter=1).fit(*two_classes())
    assert len(caught) == 1 and not model.converged_


def test_ctrl_c_stops_a_long_fit_and_keeps_the_model():
    X, y = two_classes(60_000, 10, noise=3)
    model = gplin.RiskClassifier("rbf", C=1000).fit(X[:50], y[:50])
    before, pressed = model.decision_function(X[:5]), []

    def press():
        pressed.append(time.process_time())
        _thread.interrupt_main()

    gplin.RiskClassifier("rbf", C=1.0).fit(X[:2300], y[:2300])  # compiles the loops
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threading.Timer(1.0, press).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert time.process_time() - pressed[0] < 1
    assert np.array_equal(model.decision_function(X[:5]), before)

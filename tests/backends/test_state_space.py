"""The state-space back end against the dense one."""

import numpy as np
import pandas as pd
import pytest

import gplin
from gplin.backends import Dense, StateSpace
from gplin.kernels import (
    RBF,
    Brownian,
    Constant,
    Growth,
    Laplacian,
    Linear,
    Matern,
    Periodic,
    Seasonal,
)
from gplin.likelihoods import Gaussian

KERNELS = {
    "matern_1": Laplacian(lengthscale=1.0),
    "matern_3": Matern(lengthscale=1.0, nu=1.5),
    "matern_5": Matern(lengthscale=1.0, variance=2.0),
    "rbf": RBF(lengthscale=1.0),
    "periodic": Periodic(period=3.0, lengthscale=0.7),
    "seasonal": Seasonal(period=3.0, harmonics=3) * Laplacian(lengthscale=20.0),
    "brownian": Brownian() + Constant(),
    "linear": Linear() + Matern(lengthscale=1.0),
    "product": 2 * Matern(lengthscale=1.0) * Matern(lengthscale=3.0, nu=1.5),
    "growth": Matern(lengthscale=2.0) * Growth(times=(1.0, 4.0, 8.0), sizes=(0.5, 2.0, 1.0)),
    "waves": Seasonal(period=3.0, harmonics=2) * RBF(lengthscale=5.0) * Linear(),
}


def series(steps, n=200):
    rng = np.random.default_rng(0)
    gaps = {
        "even": np.full(n, 0.2),
        "tied": rng.choice([0, 0.1, 0.5], n),
        "tiny": np.full(n, 1e-6),
        "huge": np.full(n, 1e3),
        "mixed": 10 ** rng.uniform(-6, 3, n),
    }[steps]
    t = rng.permutation(np.cumsum(gaps))
    new = np.r_[t[:10], t[:40] + 0.3, rng.uniform(0, 1.2 * t.max(), 40), 0]
    return t[:, None], np.sin(t) + 0.3 * rng.normal(size=n), new[:, None]


def both(model, X, y, **known):
    return [
        model.__sklearn_clone__().set_params(backend=name).fit(X, y, **known)
        for name in ("state_space", "dense")
    ]


def assert_alike(ours, dense, new, tol):
    assert ours.log_evidence_ == pytest.approx(dense.log_evidence_, abs=tol)
    assert ours.log_evidence_gradient() == {
        name: pytest.approx(slope, rel=tol, abs=tol)
        for name, slope in dense.log_evidence_gradient().items()
    }
    np.testing.assert_allclose(ours.predict_latent(new), dense.predict_latent(new), 1e-9, tol)


@pytest.mark.parametrize("steps", ["even", "tied", "tiny", "huge", "mixed"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_regression_is_exact(kernel, steps):
    X, y, new = series(steps)
    # Over 70,000 cycles the dense slope by the period changes with the order of the rows, by 2e-6.
    own = KERNELS[kernel].replace(fixed=("period",) * ((kernel, steps) == ("periodic", "huge")))
    model = gplin.GPRegressor(own, Gaussian(variance=0.05), optimize=False)
    assert_alike(*both(model, X, y), new, 1e-6)


@pytest.mark.parametrize(
    ("likelihood", "method"),
    [
        *(("logistic", name) for name in ("laplace", "ep", "kl", "vb", "tap_naive", "fv")),
        ("probit", "label_regression"),
        *(("poisson", name) for name in ("laplace", "ep", "kl")),
        *(("student_t", name) for name in ("laplace", "kl")),
        ("heteroscedastic", "kl"),
        ("multinomial_probit", "ep"),
    ],
)
def test_every_method_gives_its_dense_answer(likelihood, method):
    X, y, new = series("even" if method == "fv" else "mixed", 80)
    y[:3] += 4 * (likelihood == "student_t")
    labels = {"logistic": y > 0, "probit": y > 0, "multinomial_probit": np.digitize(y, [-0.4, 0.4])}
    cls = gplin.GPClassifier if likelihood in labels else gplin.GPRegressor
    y = np.round(np.exp(y)) if likelihood == "poisson" else labels.get(likelihood, y)
    model = cls(KERNELS["matern_3"], likelihood, method, optimize=False)
    assert_alike(*both(model, X, y), new, 2e-3)


def test_known_noise_left_out_rows_covariances_and_more_rows(tmp_path):
    X, y, new = series("tied")
    noise = np.linspace(0.01, 0.3, len(y))
    model = gplin.GPRegressor(KERNELS["seasonal"] + KERNELS["matern_3"], optimize=False)
    ours, dense = both(model, X, y, noise=noise)
    for each in (ours, dense):
        each.add_rows(new[:20], y[:20], noise=noise[:20])
    gplin.save(ours, tmp_path / "model")
    ours = gplin.load(tmp_path / "model")
    assert_alike(ours, dense, new, 1e-6)
    np.testing.assert_allclose(ours.leave_one_out(), dense.leave_one_out(), 0, 1e-6)
    covariances = [each.predict_latent(new, return_cov=True)[1] for each in (ours, dense)]
    np.testing.assert_allclose(*covariances, 0, 1e-8)
    draws = ours.sample_posterior(new, 4000, random_state=0)
    np.testing.assert_allclose(draws.var(axis=1), covariances[1].diagonal(), 0.15)


def test_other_columns_are_regressors_whose_weights_may_drift():
    X, y, _ = series("tied")
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"t": X[:, 0], "x": rng.normal(size=200), "kind": [*"abcd"] * 50})
    drift = Laplacian(lengthscale=9.0).on("t") * Linear().on("x")
    kernel = KERNELS["matern_3"].on("t") + Linear().on("x", "kind") + drift
    ours, dense = both(gplin.GPRegressor(kernel, optimize=False), table[:150], y[:150])
    assert_alike(ours, dense, table[150:], 1e-6)


def test_the_bridge_is_pinned_at_its_end():
    X, y, new = series("even")
    model = gplin.GPRegressor(Brownian(bridge=True, end=50.0), optimize=False)
    assert_alike(*both(model, X, y), np.r_[new, [[50.0]]], 1e-6)


@pytest.mark.parametrize("kernel", ["matern_1", "matern_5", "rbf"])
def test_rows_without_noise_are_interpolated(kernel):
    X, _, new = series("tied")
    model = gplin.GPRegressor(KERNELS[kernel], Gaussian(variance=1e-16), optimize=False)
    ours, dense = both(model, X, np.sin(X[:, 0]))
    np.testing.assert_allclose(ours.predict(X), np.sin(X[:, 0]), 0, 1e-4)
    inside = new[(X.min() < new[:, 0]) & (new[:, 0] < X.max())]
    np.testing.assert_allclose(ours.predict(inside), dense.predict(inside), 0, 1e-3)


@pytest.mark.parametrize(("unit", "origin"), [(1e-60, 0), (1e60, 0), (1, 1.7e9)])
def test_units_and_origins_do_not_matter(unit, origin):
    X, y, new = series("even")
    X, new = (np.round(8 * M) for M in (X, new))
    fits = [
        gplin.GPRegressor(
            Matern(lengthscale=9 * a) * Seasonal(period=20 * a),
            backend="state_space",
            optimize=False,
        )
        .fit(a * X + b, y)
        .predict_latent(a * new + b)
        for a, b in [(1, 0), (unit, origin)]
    ]
    np.testing.assert_allclose(*fits, 0, 1e-8)


def test_negative_precisions_are_accepted_exactly_when_the_posterior_is_proper():
    rng, verdicts = np.random.default_rng(0), set()
    for _ in range(200):
        X, W = rng.uniform(0, 3, (8, 1)), rng.normal(3, 3, 8)
        K = KERNELS["matern_3"](X)
        verdicts.add(proper := np.linalg.eigvalsh(np.linalg.inv(K) + np.diag(W))[0] > 0)
        if not proper:
            with pytest.raises(gplin.NumericalError):
                StateSpace().gram(KERNELS["matern_3"], X).factor(W)
            continue
        ours, dense = (b.gram(KERNELS["matern_3"], X).factor(W) for b in (StateSpace(), Dense()))
        assert ours.log_det == pytest.approx(dense.log_det)
        np.testing.assert_allclose(ours.variances(), dense.variances(), 1e-6)
    assert verdicts == {True, False}


def test_a_risk_model_runs_on_it_too(tmp_path):
    X, y, new = series("tied")
    ours, dense = both(gplin.RiskRegressor(KERNELS["matern_3"], "squared", C=3.0), X, y)
    gplin.save(ours, tmp_path / "model")
    np.testing.assert_allclose(gplin.load(tmp_path / "model").predict(new), dense.predict(new))


def test_what_has_no_state_is_refused():
    X, y, _ = series("even")
    with pytest.raises(gplin.IncompatibleParts, match="no state-space form"):
        gplin.GPRegressor("rational_quadratic", backend="state_space").fit(X, y)
    with pytest.raises(gplin.IncompatibleParts, match="one ordered input"):
        gplin.GPRegressor("matern", backend="state_space").fit(np.c_[X, y], y)

    class Changed(Matern):
        def profile(self, r2):
            return 1 / (1 + r2)

    assert StateSpace().refuses(Changed() + Linear())

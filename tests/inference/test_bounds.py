"""The methods that give a lower bound, against slow, direct optimisations of their objectives."""

import warnings

import numpy as np
import pytest
from scipy import special, stats
from scipy.optimize import fsolve, minimize, minimize_scalar
from sklearn.exceptions import ConvergenceWarning
from support import (
    assert_gradient_matches_differences,
    curve,
    paper_gradient,
    paper_kernel,
    posterior_of,
    two_classes,
)

import gplin
from gplin.inference import EP, FV, KL, VB, LabelRegression, TAPNaive
from gplin.kernels import RBF, Linear, Matern, Polynomial
from gplin.likelihoods import Gaussian

BOUNDS = ["kl", "vb", "fv", "tap_naive", "label_regression"]
LOG_P = {"probit": special.log_ndtr, "logistic": special.log_expit}
both_links = pytest.mark.parametrize("likelihood", LOG_P)
Z = np.linspace(-9, 9, 901)
NORMAL = special.softmax(-(Z**2) / 2)


def fitted(method, likelihood, X, y, ln_l=0.0, ln_sf=1.0, mean=0.0):
    kernel = paper_kernel(ln_l, ln_sf)
    return gplin.GPClassifier(kernel, likelihood, method, mean=mean, optimize=False).fit(X, y)


def jensen(likelihood, K, y, m, V):
    """Jensen's bound for N(m, V), from its definition."""
    fit = LOG_P[likelihood](y[:, None] * (m[:, None] + np.sqrt(np.diag(V))[:, None] * Z)) @ NORMAL
    ratio = np.linalg.solve(K, V)
    kl = np.trace(ratio) + m @ np.linalg.solve(K, m) - len(y) - np.linalg.slogdet(ratio)[1]
    return fit.sum() - kl / 2


@both_links
def test_kl_is_the_best_of_all_gaussians(likelihood):
    X, y = two_classes(5)
    model = fitted(KL(tol=1e-8), likelihood, X, y)
    K, lower = model.kernel_(X), np.tril_indices(5)

    def gaussian(theta):
        C = np.zeros((5, 5))
        C[lower] = theta[5:]
        return theta[:5], C @ C.T

    start = np.r_[np.zeros(5), np.linalg.cholesky(K)[lower]]
    direct = minimize(lambda theta: -jensen(likelihood, K, y, *gaussian(theta)), start)
    m, V = gaussian(direct.x)
    assert model.log_evidence_ == pytest.approx(-direct.fun, abs=1e-7)
    np.testing.assert_allclose(model.predict_latent(X), [m, np.diag(V)], atol=1e-3)


def parabola(likelihood, xi):
    """The coefficients of z^2, z and 1 in the bound that touches ln p(z) at xi."""
    if likelihood == "logistic":
        W = np.tanh(xi / 2) / (2 * xi)
        return -W / 2, 0.5 + 0 * xi, special.log_expit(xi) - xi / 2 + W * xi**2 / 2
    rho = np.exp(stats.norm.logpdf(xi) - special.log_ndtr(xi))
    return -0.5 + 0 * xi, rho + xi, special.log_ndtr(xi) - rho * xi - xi**2 / 2


@both_links
@pytest.mark.parametrize("ln_sf", [0, 2])
def test_vb_is_the_best_integral_of_parabolas(likelihood, ln_sf):
    X, y = two_classes(10)
    model = fitted("vb", likelihood, X, y, ln_sf=ln_sf)
    K = model.kernel_(X)

    def integral(xi):
        a, b, c = parabola(likelihood, xi)
        A = np.eye(10) - 2 * K * a
        V = np.linalg.solve(A, K)
        return c.sum() + ((y * b) @ V @ (y * b) - np.linalg.slogdet(A)[1]) / 2, V @ (y * b), V

    direct = minimize(lambda xi: -integral(xi)[0], np.ones(10), jac="3-point", tol=1e-9)
    bound, m, V = integral(direct.x)
    assert model.log_evidence_ == pytest.approx(bound, abs=1e-7)
    np.testing.assert_allclose(model.predict_latent(X), [m, np.diag(V)], atol=1e-4)


@both_links
@pytest.mark.parametrize("ln_sf", [0, 2])
def test_fv_is_the_best_product_of_tables(likelihood, ln_sf):
    (X, y), new = two_classes(6), two_classes(4, seed=1)[0]
    model = fitted(FV(tol=1e-9), likelihood, X, y, -0.5, ln_sf)
    f = np.linspace(-9, 9, 4001) * np.exp(ln_sf)
    P, log_p = np.linalg.inv(model.kernel_(X)), LOG_P[likelihood](np.outer(y, f))
    q = np.full((6, len(f)), 1 / len(f))
    for i in np.tile(np.arange(6), 300):
        others = P[i] @ (q @ f) - P[i, i] * (q[i] @ f)
        q[i] = special.softmax(log_p[i] - P[i, i] * f**2 / 2 - others * f)
    mean, var = q @ f, q @ f**2 - (q @ f) ** 2
    prior = (np.linalg.slogdet(P / (2 * np.pi))[1] - mean @ P @ mean - np.diag(P) @ var) / 2
    bound = np.sum(q * log_p) + prior - np.sum(special.xlogy(q, q / (f[1] - f[0])))
    assert model.log_evidence_ == pytest.approx(bound, abs=1e-6)
    k = model.kernel_(new, X)
    spread = np.exp(2 * ln_sf) - np.sum(k @ P * k, axis=1) + (k @ P) ** 2 @ var
    np.testing.assert_allclose(model.predict_latent(new), [k @ P @ mean, spread], atol=1e-5)


@both_links
@pytest.mark.parametrize("ln_sf", [0, 2])
def test_label_regression_has_the_best_noise(likelihood, ln_sf):
    X, y = two_classes(12)
    model = fitted("label_regression", likelihood, X, y, -0.5, ln_sf)
    K = model.kernel_(X)

    def regression(log_noise):
        smoother = K @ np.linalg.inv(K + np.exp(log_noise) * np.eye(12))
        return smoother @ y, K - smoother @ K

    direct = minimize_scalar(lambda s: -jensen(likelihood, K, y, *regression(s)), (-1, 1))
    m, V = regression(direct.x)
    assert model.log_evidence_ == pytest.approx(-direct.fun, abs=1e-7)
    assert np.log(model.label_noise_) == pytest.approx(direct.x, abs=1e-4)
    np.testing.assert_allclose(model.predict_latent(X), [m, np.diag(V)], atol=1e-4)


def cavity_slopes(likelihood, y, m, v):
    """The first two derivatives of ln Z_i by the cavity's mean, on a grid."""
    sd = np.sqrt(v)
    weights = special.softmax(
        LOG_P[likelihood](y[:, None] * (m[:, None] + sd[:, None] * Z)) - Z**2 / 2, axis=1
    )
    return weights @ Z / sd, (weights @ Z**2 - (weights @ Z) ** 2 - 1) / v


@both_links
def test_the_fixed_point_of_ep_solves_the_adaptive_tap_equations(likelihood):
    X, y = two_classes(30)
    model = fitted(EP(tol=1e-10), likelihood, X, y)
    posterior = posterior_of(model, X, y)
    K, alpha, W = model.kernel_(X), posterior.alpha, posterior.factor.precisions
    v = 1 / np.diag(np.linalg.inv(K + np.diag(1 / W))) - 1 / W
    first, second = cavity_slopes(likelihood, y, K @ alpha - v * alpha, v)
    np.testing.assert_allclose(alpha, first, rtol=1e-6)
    np.testing.assert_allclose(1 / W, -1 / second - v, rtol=1e-6)


@both_links
def test_naive_tap_solves_its_equations(likelihood):
    X, y = two_classes(12)
    model = fitted("tap_naive", likelihood, X, y, -0.5)
    K = model.kernel_(X)
    v = np.diag(K)
    alpha = fsolve(lambda a: a - cavity_slopes(likelihood, y, K @ a - v * a, v)[0], np.zeros(12))
    noise = -1 / cavity_slopes(likelihood, y, K @ alpha - v * alpha, v)[1] - v
    V = K - K @ np.linalg.solve(K + np.diag(noise), K)
    np.testing.assert_allclose(model.predict_latent(X), [K @ alpha, np.diag(V)], atol=1e-5)
    assert model.log_evidence_ == pytest.approx(jensen(likelihood, K, y, K @ alpha, V), abs=1e-5)


@both_links
@pytest.mark.parametrize("method", ["laplace", "ep", "kl", "vb", "tap_naive", "label_regression"])
def test_jensens_bound_is_its_definition_and_kl_tops_it(method, likelihood):
    X, y = two_classes(12)
    model = fitted(method, likelihood, X, y, -0.5, 1.5)
    K, W = model.kernel_(X), posterior_of(model, X, y).factor.precisions
    V = np.linalg.solve(np.eye(12) + K * W, K)
    expected = jensen(likelihood, K, y, model.predict_latent(X)[0], V)
    assert model.jensen_bound() == pytest.approx(expected, abs=1e-7)
    assert expected <= fitted("kl", likelihood, X, y, -0.5, 1.5).log_evidence_ + 1e-7


@pytest.mark.parametrize("method", ["exact", "kl", "vb"])
def test_under_gaussian_noise_the_bound_is_the_evidence(method):
    (X, y), kernel = curve(20), paper_kernel(0, 0)
    model = gplin.GPRegressor(kernel, Gaussian(variance=0.1), method, mean=0.3, optimize=False)
    truth = stats.multivariate_normal(np.full(20, 0.3), kernel(X) + 0.1 * np.eye(20)).logpdf(y)
    assert [model.fit(X, y).log_evidence_, model.jensen_bound()] == pytest.approx([truth] * 2)


KERNELS = {
    "ard": RBF(ard=True, variance=5.0),
    "composed": Matern(nu=0.5).on(0) * Polynomial(degree=2) + 0.5,
    "singular": Linear(),
}
TIGHT = [
    KL(tol=1e-11),
    VB(tol=1e-11),
    FV(tol=1e-11, jitter=1e-4),
    TAPNaive(tol=1e-11),
    LabelRegression(tol=1e-10),
    LabelRegression(noise=0.3),
]


@pytest.mark.filterwarnings("ignore:The kernel matrix is singular")
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("method", "likelihood"),
    [(m, link) for m in TIGHT for link in LOG_P] + [(m, "gaussian") for m in TIGHT[:4]],
    ids=str,
)
def test_gradients(kernel, likelihood, method):
    regress = likelihood == "gaussian"
    X, y = curve(15) if regress else two_classes(15)
    if kernel == "singular":
        X[0], X[1] = 0, X[2]
    estimator = gplin.GPRegressor if regress else gplin.GPClassifier
    model = estimator(KERNELS[kernel], likelihood, method, optimize=False)
    assert_gradient_matches_differences(model.fit(X, y), X, y)


@both_links
@pytest.mark.parametrize("method", BOUNDS)
def test_the_evidence_is_maximised(method, likelihood):
    X, y = two_classes(40, 3)
    model = gplin.GPClassifier("rbf", likelihood, method, mean=0.0, tuner="maximum").fit(X, y)
    assert model.converged_ and model.evidence_kind_ == "lower_bound"
    best = np.log([model.kernel_.lengthscale, np.sqrt(model.kernel_.variance)])
    for step in (*0.1 * np.eye(2), *-0.1 * np.eye(2)):
        near = fitted(method, likelihood, X, y, *best + step)
        assert near.log_evidence_ < model.log_evidence_ + 1e-4


@pytest.mark.filterwarnings("ignore:The kernel matrix is singular")
@both_links
@pytest.mark.parametrize("method", BOUNDS)
def test_extreme_hyperparameters_converge(method, likelihood):
    X, y = two_classes(50, 3)
    X[:6] = X[10:16]
    for ln_l in (-4, 0, 2, 6):
        for ln_sf in (-9, 0, 4, 8):
            model = fitted(method, likelihood, X, y, ln_l, ln_sf)
            assert model.converged_ and model.log_evidence_ < 0
            assert np.isfinite(paper_gradient(model)).all()
            if ln_sf == -9 and method in ("kl", "vb", "tap_naive"):
                assert model.log_evidence_ == pytest.approx(-50 * np.log(2), abs=1e-4)


def test_fv_says_what_it_does_with_repeated_rows():
    X, y = two_classes(12, 4)
    assert fitted("fv", "probit", X, y).jitter_ == 0
    X, y = X[[0, *range(12)]], y[[0, *range(12)]]
    with pytest.warns(UserWarning, match="singular.*jitter"):
        coarse, fine = (fitted(FV(jitter=jitter), "probit", X, y) for jitter in (1e-6, 1e-8))
    assert fine.jitter_ == pytest.approx(1e-8 * np.exp(2))
    assert fine.log_evidence_ - coarse.log_evidence_ == pytest.approx(np.log(1e-2) / 2, abs=1e-3)


@pytest.mark.parametrize("method", [KL, VB, FV, TAPNaive, LabelRegression])
def test_stopping_short_warns(method):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = fitted(method(max_iter=1), "logistic", *two_classes(30, 4), ln_sf=3)
    assert not model.converged_


@both_links
@pytest.mark.parametrize("method", BOUNDS)
@pytest.mark.parametrize("repeat", [False, True])
def test_a_loaded_model_is_the_same(method, likelihood, repeat, tmp_path):
    (X, y), new = two_classes(20, 3), two_classes(5, 3, seed=1)[0]
    X[0] = X[1 if repeat else 0]
    with warnings.catch_warnings(action="ignore"):
        model = fitted(method, likelihood, X, y, mean=0.2)
    gplin.save(model, tmp_path / "model")
    again = gplin.load(tmp_path / "model")
    np.testing.assert_array_equal(again.predict_proba(new), model.predict_proba(new))
    assert again.jensen_bound() == pytest.approx(model.jensen_bound())
    assert again.log_evidence_gradient() == pytest.approx(model.log_evidence_gradient())


def test_refusals_name_what_would_work():
    X, y = curve(10)
    with pytest.raises(gplin.IncompatibleParts, match=r"two classes.*'exact'"):
        gplin.GPRegressor("rbf", inference="label_regression", tuner="maximum").fit(X, y)
    with pytest.raises(ValueError, match="noise"):
        fitted(LabelRegression(noise=-1), "probit", X, np.sign(y))

"""Each method against something independent, on seeded data."""

import numpy as np
import pytest
from scipy import stats
from sklearn import gaussian_process as peer
from sklearn.exceptions import ConvergenceWarning
from support import (
    assert_gradient_matches_differences,
    curve,
    paper_gradient,
    paper_kernel,
    two_classes,
)

import gplin
from gplin.inference import EP, Laplace
from gplin.kernels import RBF, Linear, Matern, Polynomial
from gplin.likelihoods import Gaussian

PEER_KERNEL = peer.kernels.ConstantKernel(np.exp(2)) * peer.kernels.RBF(1.0)


def test_exact_against_scikit_learn():
    (X, y), new = curve(), curve(seed=1)[0]
    ours = gplin.GPRegressor(
        paper_kernel(0, 1), Gaussian(variance=0.1), mean=0.0, optimize=False
    ).fit(X, y)
    theirs = peer.GaussianProcessRegressor(
        PEER_KERNEL + peer.kernels.WhiteKernel(0.1), alpha=0, optimizer=None
    ).fit(X, y)
    log_z, gradient = theirs.log_marginal_likelihood(theirs.kernel_.theta, True)
    assert ours.log_evidence_ == pytest.approx(log_z)
    np.testing.assert_allclose(paper_gradient(ours), gradient[[1, 0, 2]] * [1, 2, 2])
    mean, sd = theirs.predict(new, return_std=True)
    np.testing.assert_allclose(ours.predict(new, return_std=True), [mean, sd])
    np.testing.assert_allclose(ours.log_predictive_density(new, y), stats.norm.logpdf(y, mean, sd))


def test_laplace_against_scikit_learn():
    X, y = two_classes()
    ours = gplin.GPClassifier(
        paper_kernel(0, 1), "logistic", "laplace", mean=0.0, optimize=False
    ).fit(X, y)
    theirs = peer.GaussianProcessClassifier(PEER_KERNEL, optimizer=None).fit(X, y)
    log_z, gradient = theirs.log_marginal_likelihood(theirs.kernel_.theta, True)
    assert ours.log_evidence_ == pytest.approx(log_z, abs=1e-5)
    np.testing.assert_allclose(paper_gradient(ours), gradient[::-1] * [1, 2], atol=1e-5)


def sequential_ep(K, y):
    """One site at a time, with explicit inverses. Returns ln Z and the marginals."""
    tau, nu, log_z = np.full(len(y), 1e-9), np.zeros(len(y)), np.zeros(len(y))
    for i in np.tile(np.arange(len(y)), 40):
        Sigma = np.linalg.solve(np.eye(len(y)) + K * tau, K)
        v = 1 / (1 / Sigma[i, i] - tau[i])
        m = v * (Sigma[i] @ nu / Sigma[i, i] - nu[i])
        z = y[i] * m / np.sqrt(1 + v)
        ratio = stats.norm.pdf(z) / stats.norm.cdf(z)
        mean, var = m + y[i] * v * ratio / np.sqrt(1 + v), v - v**2 * ratio * (z + ratio) / (1 + v)
        tau[i], nu[i] = 1 / var - 1 / v, mean / var - m / v
        log_z[i] = stats.norm.logcdf(z) - stats.norm.logpdf(
            nu[i] / tau[i], m, np.sqrt(v + 1 / tau[i])
        )
    joint = stats.multivariate_normal(cov=K + np.diag(1 / tau)).logpdf(nu / tau)
    return joint + log_z.sum(), Sigma @ nu, np.diag(Sigma)


@pytest.mark.parametrize("ln_sf", [0, 3])
def test_ep_against_the_sequential_algorithm(ln_sf):
    X, y = two_classes(25)
    model = gplin.GPClassifier(
        paper_kernel(0, ln_sf), inference=EP(tol=1e-10), mean=0.0, optimize=False
    ).fit(X, y)
    log_z, mean, var = sequential_ep(model.kernel_(X), y)
    assert model.log_evidence_ == pytest.approx(log_z, abs=1e-7)
    np.testing.assert_allclose(model.predict_latent(X), [mean, var], rtol=1e-6)


KERNELS = [RBF(ard=True, variance=5.0), Matern(nu=0.5).on(0) * Polynomial(degree=2) + 0.5, Linear()]


@pytest.mark.parametrize("kernel", KERNELS, ids=["ard", "composed", "singular"])
@pytest.mark.parametrize("likelihood", ["probit", "logistic", "gaussian"])
@pytest.mark.parametrize("method", [Laplace(tol=1e-11), EP(tol=1e-11)], ids=repr)
def test_gradients(kernel, likelihood, method):
    regress = likelihood == "gaussian"
    X, y = curve(40) if regress else two_classes(40)
    X[0], X[1] = 0, X[2]
    model = (gplin.GPRegressor if regress else gplin.GPClassifier)(
        kernel, likelihood, method, optimize=False
    )
    assert_gradient_matches_differences(model.fit(X, y), X, y)


@pytest.mark.parametrize("method", ["laplace", "ep"])
@pytest.mark.parametrize("likelihood", ["probit", "logistic"])
def test_extreme_hyperparameters_converge(method, likelihood):
    X, y = two_classes(80, 3)
    X[:10] = X[10:20]
    for ln_l in (-4, 0, 2, 6):
        for ln_sf in (-9, 0, 4, 8):
            model = gplin.GPClassifier(
                paper_kernel(ln_l, ln_sf), likelihood, method, optimize=False
            ).fit(X, y)
            assert model.converged_ and model.log_evidence_ < 0
            assert np.isfinite(paper_gradient(model)).all()
            if ln_sf == -9:
                assert model.log_evidence_ == pytest.approx(-80 * np.log(2), abs=1e-4)


@pytest.mark.parametrize("method", [Laplace(max_iter=1), EP(max_iter=1)], ids=repr)
@pytest.mark.parametrize("optimize", [False, True])
def test_stopping_short_warns_once(method, optimize):
    model = gplin.GPClassifier(paper_kernel(0, 3), inference=method, optimize=optimize)
    with pytest.warns(ConvergenceWarning, match="max_iter") as caught:
        model.fit(*two_classes())
    assert len(caught) == 1 and caught[0].filename == __file__
    assert not model.converged_ and model.n_iter_ == 1

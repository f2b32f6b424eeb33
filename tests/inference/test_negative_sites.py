"""Student's t gives outliers negative site precisions, which must not break any method."""

import numpy as np
import pytest
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from support import assert_gradient_matches_differences, posterior_of

import gplin
from gplin.inference import EP, KL, VB, Laplace
from gplin.kernels import RBF
from gplin.likelihoods import StudentT


def contaminated(n=40, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 6, (n, 1))
    return x, np.sin(2 * x[:, 0]) + 0.1 * rng.normal(size=n) + (np.arange(n) < n // 8) * rng.normal(
        0, 3, n
    )


@pytest.mark.parametrize("method", ["laplace", "vb", "kl"])
@pytest.mark.parametrize("df", [1.0, 4.0])
def test_a_grid_of_hyperparameters_converges(method, df):
    x, y = contaminated()
    for lengthscale in (0.1, 0.5, 2.0):
        for scale in (0.02, 0.1, 1.0):
            kernel, noise = RBF(lengthscale=lengthscale, variance=1.0), StudentT(df=df, scale=scale)
            model = gplin.GPRegressor(kernel, noise, method, optimize=False).fit(x, y)
            assert model.converged_ and np.isfinite(model.log_evidence_)
            assert model.predict_latent(x)[1].min() >= 0


@pytest.mark.parametrize(
    "method", [Laplace(tol=1e-9), EP(tol=1e-8), KL(tol=1e-7), VB(tol=1e-9)], ids=repr
)
def test_gradients_by_the_scale_and_the_degrees_of_freedom(method):
    x, y = contaminated(24)
    model = gplin.GPRegressor(RBF(lengthscale=0.8), StudentT(scale=0.2), method, optimize=False)
    assert_gradient_matches_differences(model.fit(x, y), x, y, rtol=1e-4, step=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("lengthscale", [0.5, 2.0])
def test_ep_without_a_fixed_point_says_so_and_stays_near_the_bound(lengthscale):
    x, y = contaminated()
    parts = RBF(lengthscale=lengthscale, variance=1.0), StudentT(scale=0.02)
    with pytest.warns(ConvergenceWarning, match="no fixed point"):
        ep = gplin.GPRegressor(*parts, "ep", optimize=False).fit(x, y)
    kl = gplin.GPRegressor(*parts, "kl", optimize=False).fit(x, y)
    assert not ep.converged_
    assert ep.log_evidence_ == pytest.approx(kl.log_evidence_, rel=0.1)


def test_ep_is_near_the_evidence_by_brute_force():
    x, y = np.array([[0.0], [0.5], [1.0]]), np.array([0.1, 2.5, -0.1])
    kernel, noise = RBF(lengthscale=1.5, variance=0.5), StudentT(scale=0.3)
    f = np.random.default_rng(0).multivariate_normal(np.zeros(3), kernel(x), 10**6)
    truth = np.log(stats.t.pdf(y, 4, f, 0.3).prod(axis=1).mean())
    model = gplin.GPRegressor(kernel, noise, "ep", mean=0.0, optimize=False).fit(x, y)
    assert posterior_of(model, x, y).factor.precisions[1] < 0
    assert model.log_evidence_ == pytest.approx(truth, abs=0.05)


def test_tails_without_a_variance_are_named_and_still_give_intervals():
    x, y = contaminated(80)
    model = gplin.GPRegressor(likelihood="student_t").fit(x, y)
    with pytest.raises(ValueError, match=r"df=.*too heavy.*predict_interval"):
        model.predict(x, return_std=True)
    low, high = model.predict_interval(x, 0.8)
    assert 0.7 < np.mean((low < y) & (y < high)) < 0.95

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import kernels as peer
from sklearn.metrics.pairwise import polynomial_kernel
from sklearn.model_selection import cross_val_predict
from support import curve, two_classes

import gplin
from gplin.core.hyperparameters import hyperparameters
from gplin.kernels import RBF, Constant, Kernel, Laplacian, Linear, Matern, Polynomial, Precomputed


def pairs(d):
    scales = np.linspace(0.7, 3, d)
    rbf, two = peer.RBF(1.3), peer.ConstantKernel(2.0)
    return [
        (RBF(lengthscale=1.3, variance=2.0), two * rbf),
        (RBF(lengthscale=scales), peer.RBF(scales)),
        *(
            (Matern(nu=nu, lengthscale=scales), peer.Matern(scales, nu=nu))
            for nu in (0.5, 1.5, 2.5)
        ),
        (Laplacian(lengthscale=2.0), lambda X, Z: np.exp(-cdist(X, Z) / 2)),
        (Linear(variance=2.0), lambda X, Z: 2 * X @ Z.T),
        (Polynomial(offset=0.5, variance=8.0), lambda X, Z: polynomial_kernel(X, Z, 3, 2, 1)),
        (Polynomial(degree=2, offset=0), lambda X, Z: (X @ Z.T) ** 2),
        (Constant(variance=2.0), two),
        (np.float64(2) * RBF(lengthscale=1.3) + 2, two * rbf + two),
        (RBF(lengthscale=1.3) * (Linear() + 1), rbf * peer.DotProduct(1.0)),
        (
            sum(RBF(lengthscale=1.3).on(k) for k in (0, -1)),
            lambda X, Z: rbf(X[:, :1], Z[:, :1]) + rbf(X[:, -1:], Z[:, -1:]),
        ),
    ]


@pytest.mark.parametrize(("d", "kernel", "expected"), [(d, *p) for d in (2, 9) for p in pairs(d)])
def test_values_and_gradients(d, kernel, expected):
    rng = np.random.default_rng(0)
    X, G = rng.normal(size=(30, d)), rng.normal(size=(30, 20))
    Z = np.vstack([X[:5], rng.normal(size=(15, d))])
    np.testing.assert_allclose(kernel(X, Z), expected(X, Z), rtol=1e-10, atol=1e-12)
    np.testing.assert_allclose(kernel.diag(X), np.diag(kernel(X)), rtol=1e-12)
    assert np.linalg.eigvalsh(kernel(X)).min() > -1e-10 * kernel(X).max()

    kernel = kernel.resolve(X)
    analytic, numeric = kernel.vjp(X, Z, G), Kernel.vjp(kernel, X, Z, G)
    for name in hyperparameters(kernel):
        np.testing.assert_allclose(analytic[name], numeric[name], rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("d", [1, 8])
def test_close_points_far_from_the_centre(d):
    X = np.random.default_rng(0).normal(size=(80, d))
    X[:3] += 1e6
    np.testing.assert_allclose(Laplacian(lengthscale=1.0)(X), np.exp(-cdist(X, X)), atol=1e-9)


def test_the_default_lengthscale_is_scikit_learns_scale():
    X = curve(d=5)[0] * [1, 2, 3, 4, 5]
    X -= X.mean(axis=0)
    assert 0.5 / RBF().resolve(X).lengthscale ** 2 == pytest.approx(1 / (5 * X.var()))


def test_an_unresolved_kernel_says_so():
    with pytest.raises(ValueError, match="unresolved"):
        RBF()(np.ones((2, 2)))


def test_columns_by_name_pass_over_text():
    X, y = curve(d=3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"], index=np.arange(50)[::-1]).assign(note="text")
    named = gplin.GPRegressor(RBF().on("a") + Linear().on("c", "b")).fit(frame, y)
    numbered = gplin.GPRegressor(RBF().on(0) + Linear().on([2, 1])).fit(X, y)
    np.testing.assert_allclose(named.predict(frame), numbered.predict(X), atol=1e-6)
    np.testing.assert_allclose(named.kernel_(frame[["c", "a", "b"]]), named.kernel_(frame))


def test_a_named_column_beside_a_kernel_on_all():
    X, y = curve()
    frame = pd.DataFrame(X, columns=["a", "b"])
    named = gplin.RiskRegressor(Linear() + RBF().on("a") + Constant(), C=1.0).fit(frame, y)
    numbered = gplin.RiskRegressor(Linear() + RBF().on(0) + Constant(), C=1.0).fit(X, y)
    np.testing.assert_allclose(named.predict(frame), numbered.predict(X), atol=1e-6)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (gplin.GPClassifier("rbf", optimize=False), "predict_proba"),
        (gplin.RiskClassifier("rbf", tol=1e-10, C=1.0), "decision_function"),
    ],
)
def test_precomputed_in_cross_validation(model, method):
    X, y = two_classes()
    kernel = RBF(lengthscale=1.0, variance=2.0)
    direct = cross_val_predict(model.set_params(kernel=kernel), X, y, method=method)
    given = cross_val_predict(model.set_params(kernel="precomputed"), kernel(X), y, method=method)
    np.testing.assert_allclose(given, direct, atol=1e-5)


def test_a_gp_learns_the_scale_of_a_precomputed_kernel():
    X, y = curve()
    held = RBF(lengthscale=1.0, variance=1.0, fixed=("lengthscale",))
    given = gplin.GPRegressor(1.0 * Precomputed() + Constant()).fit(held(X), y)
    direct = gplin.GPRegressor(held + Constant()).fit(X, y)
    assert given.log_evidence_ == pytest.approx(direct.log_evidence_, abs=1e-4)


def test_precomputed_refusals():
    X, y = curve()
    K = Polynomial()(X)
    with pytest.raises(ValueError, match="square"):
        gplin.GPRegressor("precomputed").fit(X, y)
    with pytest.raises(ValueError, match="symmetric"):
        gplin.GPRegressor("precomputed").fit(np.triu(K), y)
    with pytest.raises(ValueError, match="not positive semidefinite"):
        gplin.GPRegressor("precomputed", optimize=False).fit(cdist(X, X), y)
    with pytest.raises(ValueError, match=r"need k\(x, x\)"):
        gplin.GPRegressor("precomputed").fit(K, y).predict(K, return_std=True)

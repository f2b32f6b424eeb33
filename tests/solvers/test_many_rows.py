"""SMO where it searches in single precision, sets rows aside, and rechecks only some of them."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support import rbf
from threadpoolctl import threadpool_limits

import gplin
from gplin.kernels import RBF, Laplacian, Matern
from gplin.kernels.tiles import Tiles


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5003, 4))
    X[:5] *= 8
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * rng.normal(size=len(X))


@pytest.mark.parametrize("C", [1, 300])
@pytest.mark.parametrize("kernel", [rbf(0.2), Matern(lengthscale=2.0)], ids=["single", "double"])
def test_the_certificate_is_that_of_the_plain_kernel(rows, kernel, C):
    X, y = rows[0], np.sign(rows[1])
    model = gplin.RiskClassifier(kernel, C=C).fit(X, y)
    alpha = np.zeros(len(y))
    alpha[model.support_] = model.dual_coef_[0]
    g = kernel.profile(cdist(X, X[model.support_], "sqeuclidean") / kernel.lengthscale**2)
    g = g @ model.dual_coef_[0]
    primal = alpha @ g / 2 + C * np.maximum(1 - y * (g + model.intercept_), 0).sum()
    assert model.objective_ == pytest.approx(primal, rel=1e-10)
    assert model.duality_gap_ == pytest.approx(primal - alpha @ (y - g / 2), abs=1e-9 * primal)
    may_rise, may_fall = alpha < C * (y > 0), alpha > -C * (y < 0)
    assert (y - g)[may_rise].max() - (y - g)[may_fall].min() <= 1e-3


def test_threads_change_nothing(rows):
    X, y = rows
    found = []
    for threads in (1, 3):
        with threadpool_limits(threads):
            model = gplin.RiskRegressor(rbf(0.2), "epsilon_insensitive", C=1.0).fit(X, y)
            found.append(np.r_[model.predict(X), Matern(lengthscale=1.0)(X[:500], X)[-1]])
    np.testing.assert_allclose(*found, rtol=0, atol=1e-12)


@pytest.mark.parametrize("single", [True, False])
@pytest.mark.parametrize("d", [1, 70])
@pytest.mark.parametrize("n", [1, 31, 64, 513])
def test_tiles_write_their_own_rows_alone(n, d, single):
    rng = np.random.default_rng(0)
    X, Z, w = rng.normal(size=(19, d)), rng.normal(size=(n, d)), rng.normal(size=19)
    X[0] = 1e200
    K = 2 * np.exp(-cdist(X, Z, "sqeuclidean") / (2 * d))
    tiles, tol = Tiles(RBF(lengthscale=d**0.5), Z, 2.0, single), 1e-5 if single else 1e-13
    tiles.fill(X, out := np.full((38, n), -1, tiles.dtype), 2 * np.arange(19))
    np.testing.assert_allclose(out[::2], K, rtol=0, atol=tol)
    assert np.all(out[1::2] == -1)
    tiles.add_rows(X, w, (sums := np.ones(n + 64))[:n])
    np.testing.assert_allclose(sums, np.r_[1 + w @ K, np.ones(64)], rtol=0, atol=10 * tol)


@pytest.mark.parametrize("kind", [RBF, Laplacian, Matern])
def test_a_matrix_is_the_same_at_every_size(kind):
    X = 1e6 + np.random.default_rng(0).normal(size=(1501, 6))
    X[7] = 1e140
    kernel = kind(lengthscale=[1.0, 2, 3, 4, 5, 6], variance=2.0)
    K = kernel(X)
    assert np.array_equal(K, K.T) and np.all(K.diagonal() == 2)
    for some in (slice(1), slice(40)):
        np.testing.assert_allclose(K[some], kernel(X[some], X), rtol=0, atol=1e-11)

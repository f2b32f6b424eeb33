import numpy as np
import pytest
from sklearn.datasets import load_digits

import gplin


def halves(seed, repeated):
    images = np.random.default_rng(seed).permutation(load_digits().images)[:300]
    left, right = (half.reshape(300, -1) for half in np.split(images, 2, axis=2))
    left[300 - repeated :] = left[:repeated]
    return left, right


def root_of_smoother(K, regularization):
    centring = np.eye(len(K)) - 1 / len(K)
    values, vectors = np.linalg.eigh(centring @ K @ centring)
    values = values.clip(0)
    return vectors * np.sqrt(values / (values + regularization * values.sum()))


@pytest.mark.parametrize("regularization", [1e-7, 1e-5, 1e-4])
@pytest.mark.parametrize(("seed", "repeated"), [(0, 0), (1, 0), (2, 1), (3, 150)])
def test_cca_agrees_with_a_dense_solver_under_a_small_ridge(seed, repeated, regularization):
    X, Y = halves(seed, repeated)
    model = gplin.KernelCCA(n_components=3, regularization=regularization).fit(X, Y)
    A, B = (root_of_smoother(K, regularization) for K in (model.kernel_(X), model.kernel_y_(Y)))
    vectors, values, _ = np.linalg.svd(A.T @ B)
    np.testing.assert_allclose(model.eigenvalues_, values[:3] ** 2, rtol=0, atol=1e-7)
    cosines = np.corrcoef(model.transform(X).T, (A @ vectors[:, :3]).T).diagonal(3)
    np.testing.assert_allclose(np.abs(cosines), 1, atol=1e-4)


@pytest.mark.parametrize("regularization", [0, 1e-11, 1e-9])
def test_cca_ends_when_the_ridge_is_lost_in_rounding(regularization):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    for views in [(X, np.sin(2 * X) + 0.3 * rng.normal(size=X.shape)), halves(1, 5)]:
        model = gplin.KernelCCA(n_components=3, regularization=regularization).fit(*views)
        assert np.all((model.eigenvalues_ > 0.5) & (model.eigenvalues_ < 1 + 1e-3))

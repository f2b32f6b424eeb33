"""L-BFGS's direction and its products with long vectors, against plain algebra."""

import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_limits

import gplin
from gplin.solvers.quasi_newton import _History
from gplin.solvers.weight_vector import Coordinates
from gplin.spaces.batch import Scores


def coordinates(features, n_functions):
    gram = gplin.backends.Dense().gram(gplin.kernels.Linear(), np.ones((features.shape[0], 1)))
    return Coordinates(gram, features, (n_functions, 0), False)


@pytest.mark.parametrize("n_pairs", [0, 1, 7, 43])
def test_the_direction_is_that_of_bfgs_on_the_last_thirty_pairs(n_pairs):
    rng, size = np.random.default_rng(0), 60
    curvature, guess, g = rng.uniform(1, 9, size), rng.uniform(1, 2, size), rng.normal(size=size)
    history = _History(coordinates(np.ones((1, size - 1)), 1), size)

    def start(v):
        return v * guess.astype(np.float32)

    steps = rng.normal(size=(n_pairs, size)).astype(np.float32)
    for s in steps:
        history.add(s, -s, start)  # shows no curvature, so it must not displace a pair
        history.add(s, curvature * s, start)
    inverse = history.scale * np.diag(guess)
    for s in steps[-30:]:
        y = curvature * s
        V = np.eye(size) - np.outer(s, y) / (s @ y)
        inverse = V @ inverse @ V.T + np.outer(s, s) / (s @ y)
    assert np.allclose(history.direction(g, start), inverse @ g, atol=1e-5)


def test_products_with_long_vectors_are_right_and_the_same_on_any_threads():
    rng = np.random.default_rng(0)
    X = sparse.random_array((300, 40_000), density=0.005, format="csr", random_state=rng)
    X = sparse.vstack([X, sparse.csr_array((5, 40_000))], format="csr")
    space, table = coordinates(X, 7), rng.normal(size=(305, 7))
    rows, found = rng.normal(size=(9, len(space.zero()))), []
    for threads in (1, 2):
        with threadpool_limits(threads), space.cores():
            w = space.adjoint(Scores(table, np.zeros(0)))
            space.add_rows(rows, np.arange(9.0), moved := w.copy())
            found.append([w, space.scores(w).table, space.inners(rows, w), moved])
    expected = np.r_[(X.T @ table).ravel(), np.zeros(7)]
    expected = expected, X @ (X.T @ table), rows @ expected, expected + np.arange(9) @ rows
    for one, two, plain in zip(*found, expected, strict=True):
        assert np.array_equal(one, two) and np.allclose(one, plain)

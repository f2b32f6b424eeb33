import numpy as np
import pytest
from support import curve, peak_bytes

import gplin
from gplin.backends import Dense
from gplin.backends.joint import Precisions
from gplin.backends.joint_gram import JointGram
from gplin.kernels import RBF, Linear


@pytest.mark.parametrize(
    "kernel", [RBF(lengthscale=1.0, variance=2.0), Linear(variance=1.0)], ids=repr
)
@pytest.mark.parametrize("negative", [False, True])
def test_the_factor_against_textbook_formulas(kernel, negative):
    rng = np.random.default_rng(0)
    X, new, (a, b) = rng.normal(size=(90, 2)), rng.normal(size=(7, 2)), rng.normal(size=(2, 90))
    X[1], X[2] = X[0], 0
    W = rng.uniform(0, 3, 90) * rng.choice([0, 1e-12, 1, 1, 100], 90)
    if negative:
        W[[5, 40, 77]] = -0.2
    factor = Dense().gram(kernel, X).factor(W)

    def log_det(kernel):
        return np.linalg.slogdet(np.eye(90) + W[:, None] * kernel(X))[1]

    K, cross = kernel(X), kernel(new, X)
    inverse = np.linalg.inv(np.eye(90) + W[:, None] * K)
    marginal = np.diag(K @ inverse)
    assert factor.log_det == pytest.approx(log_det(kernel))
    np.testing.assert_allclose(factor.weights(b), inverse @ b, atol=1e-9)
    np.testing.assert_allclose(factor.solve(b), inverse @ (W * b), atol=1e-9)
    np.testing.assert_allclose(
        factor.variances(), [marginal, marginal / (1 - W * marginal)], atol=1e-9
    )
    explained = np.einsum("ij,jk,ik->i", cross, inverse * W, cross)
    np.testing.assert_allclose(
        factor.predict_variance(new), kernel.diag(new) - explained, atol=1e-9
    )
    for name, slope in factor.gradient(a, b).items():
        up, down = (
            kernel.replace(**{name: getattr(kernel, name) * np.exp(h)}) for h in (1e-5, -1e-5)
        )
        expected = (a @ (up(X) - down(X)) @ b - log_det(up) + log_det(down)) / 4e-5
        assert slope == pytest.approx(expected, rel=1e-6)


def test_precisions_too_negative_are_refused():
    with pytest.raises(gplin.NumericalError, match="negative curvature"):
        Dense().gram(RBF(lengthscale=1.0), np.zeros((1, 1))).factor(np.array([-2.0]))


def test_a_gradient_by_fifty_lengthscales_takes_three_arrays():
    X, y = curve(1000, 50)
    model = gplin.GPRegressor(RBF(ard=True), optimize=False)
    assert peak_bytes(lambda: model.fit(X, y).log_evidence_gradient()) < 3 * 8e6


def test_prediction_memory_does_not_grow_with_the_rows():
    model, new = gplin.GPRegressor("rbf", optimize=False).fit(*curve(300)), curve(100_000)[0]
    model.predict(new)  # the first large prediction loads the compiler
    assert peak_bytes(lambda: model.predict(new, return_std=True)) < 30e6


def test_work_that_cannot_fit_is_refused_before_it_starts():
    X, y = curve(300_000)
    for model in (
        gplin.GPRegressor("rbf", backend="dense"),
        gplin.GPClassifier("rbf", backend="dense"),
    ):
        with pytest.raises(ValueError, match=r"needs 2160 GB.*at most"):
            model.fit(X, y > 0)


def test_a_released_factor_gives_the_same_answers():
    rng, kernel = np.random.default_rng(0), RBF(lengthscale=1.0, variance=2.0)
    X, W, a = rng.normal(size=(230, 2)), rng.uniform(0.1, 3, 230), rng.normal(size=220)
    fresh, released = (Dense().gram(kernel, X[:220]).factor(W[:220]) for _ in range(2))
    released.variances()
    released.release()
    whole = Dense().gram(kernel, X)
    for answer in (
        lambda factor: factor.inverse(),
        lambda factor: list(factor.gradient(a, a, a).values()),
        lambda factor: factor.weights(a),
        lambda factor: factor.solve(X[:220]),
        lambda factor: factor.predict_variance(X[220:]),
    ):
        np.testing.assert_allclose(answer(released), answer(fresh), rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(released.extended(whole, W).variances(), whole.factor(W).variances())


@pytest.mark.parametrize("variance", [1e-12, 1.0, 3e3, 1e8])
def test_a_rough_factor_of_many_classes_has_three_digits(variance):
    rng = np.random.default_rng(0)
    own = Dense().gram(RBF(lengthscale=3.0, variance=variance), rng.normal(size=(150, 8)))
    d, b = rng.uniform(size=(150, 4)) ** 15, rng.normal(size=(150, 4))
    d[range(150), rng.integers(4, size=150)] = 1
    gram, W = JointGram(4 * (own,)), Precisions("coupled", d)
    rough, exact = gram.factor(W, rough=True), gram.factor(Precisions("blocks", W.blocks()))
    for answer in (lambda factor: factor.variances()[0], lambda factor: factor.solve(b)):
        error = np.abs(answer(rough) - answer(exact)).max()
        assert error < 1e-3 * np.abs(answer(exact)).max()

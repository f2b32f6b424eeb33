"""PCA, CCA and structured features, against dense linear algebra."""

import numpy as np
import pytest
from scipy import linalg
from sklearn import decomposition
from support import curve, rbf

import gplin
from gplin.kernels import RBF, Polynomial


def centred(K):
    return K - K.mean(0) - K.mean(1)[:, None] + K.mean()


@pytest.mark.parametrize(
    ("n", "d", "count"), [(12, 2, 5), (300, 2, 10), (300, 30, 10), (200, 3, 60)]
)
@pytest.mark.parametrize("gamma", [0.01, 0.3])
def test_pca_against_scikit_learn(n, d, count, gamma):
    X, new = curve(n, d)[0], curve(20, d, seed=1)[0]
    ours = gplin.KernelPCA(rbf(gamma), count)
    theirs = decomposition.KernelPCA(count, kernel="rbf", gamma=gamma, eigen_solver="dense").fit(X)
    np.testing.assert_allclose(ours.fit_transform(X), ours.transform(X), atol=1e-7)
    np.testing.assert_allclose(ours.eigenvalues_, theirs.eigenvalues_, rtol=1e-6, atol=1e-10)
    np.testing.assert_allclose(
        np.abs(ours.transform(new)), np.abs(theirs.transform(new)), atol=1e-5
    )


def test_signs_and_values_depend_on_neither_row_order_nor_units():
    X = curve(150, 3)[0]
    first = gplin.KernelPCA(n_components=5).fit(X).transform(X)
    moved = 1e-4 * X + 7
    np.testing.assert_allclose(
        gplin.KernelPCA(n_components=5).fit(moved[::-1]).transform(moved), first, atol=1e-6
    )


@pytest.mark.parametrize("n", [10, 200])
def test_components_beyond_the_rank_are_zero(n):
    X = curve(n, 2)[0] * [1, 1e-3] + 10
    model = gplin.KernelPCA("linear", 4).fit(X)
    expected = decomposition.PCA().fit_transform(X)
    np.testing.assert_allclose(
        np.abs(model.transform(X)), np.abs(np.c_[expected, 0 * expected]), atol=1e-6
    )
    assert not gplin.KernelPCA().fit_transform(np.ones((n, 2))).any()


def test_cca_against_the_generalised_eigenproblem():
    (X, y), ridge = curve(80, 2), 0.02
    model = gplin.KernelCCA(n_components=3, kernel_y=Polynomial(), regularization=ridge).fit(X, y)
    K, L = centred(model.kernel_(X)), centred(model.kernel_y_(y[:, None]))
    G, S = (M @ np.linalg.inv(M + ridge * M.trace() * np.eye(80)) for M in (K, L))
    np.testing.assert_allclose(model.eigenvalues_, np.sort(linalg.eigvals(G @ S).real)[:-4:-1])
    np.testing.assert_allclose(np.std(model.transform(X, y), axis=1), 1)


@pytest.mark.parametrize("ridge", [0.0, 1e-9])
def test_linear_cca_against_the_closed_form(ridge):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 5))
    Y = X[:, :3] * [3, 1, 0.3] + rng.normal(size=(200, 3)) + 5
    C = np.cov(X.T, Y.T)
    values, vectors = linalg.eigh(C[:5, 5:] @ np.linalg.solve(C[5:, 5:], C[5:, :5]), C[:5, :5])
    model = gplin.KernelCCA("linear", 4, regularization=ridge).fit(X, Y)
    np.testing.assert_allclose(model.correlations_, [*np.sqrt(values[:-4:-1]), 0], atol=1e-4)
    assert abs(np.corrcoef(model.transform(X)[:, 0], X @ vectors[:, -1])[0, 1]) == pytest.approx(
        1, abs=1e-5
    )


def test_supervised_pca_against_barshans_form_and_a_users_matrix():
    X, y = curve(120, 4)
    L, Xc = RBF(lengthscale=0.5)(y[:, None]), X - X.mean(0)
    expected = Xc @ np.linalg.eigh(Xc.T @ L @ Xc)[1][:, :-3:-1]
    for settings in (
        {"significance": "dependence", "kernel_y": RBF(lengthscale=0.5)},
        {"significance": lambda y: L},
    ):
        found = gplin.KernelFeatures("linear", **settings).fit_transform(X, y)
        np.testing.assert_allclose(np.abs(found), np.abs(expected), atol=1e-7)


def test_nadaraya_watson_says_where_the_kernel_does_not_reach():
    X, y = curve()
    model = gplin.NadarayaWatson().fit(X, y)
    with pytest.warns(UserWarning, match="1 of these rows"):
        assert model.predict([[1e3, 0.0]]) == pytest.approx(y.mean())
    with pytest.raises(gplin.IncompatibleParts, match="negative"):
        gplin.NadarayaWatson("linear").fit(X, y)


def test_the_mean_classifier_without_intercept_is_the_witness():
    X, y = curve()
    model = gplin.MeanClassifier(rbf(0.5), fit_intercept=False).fit(X, y > 0)
    np.testing.assert_allclose(
        model.decision_function(X), gplin.mmd_test(X[y > 0], X[y <= 0], rbf(0.5)).witness(X)
    )


@pytest.mark.parametrize(
    "model",
    [
        gplin.KernelPCA("linear"),
        gplin.KernelPCA("linear", backend=gplin.backends.LowRank(rank=100)),
        gplin.KernelFeatures("linear", significance="separation"),
        gplin.KernelCCA("linear"),
        gplin.MeanClassifier("linear"),
    ],
    ids=repr,
)
def test_a_linear_kernel_ignores_the_origin(model):
    X, y = curve(60, 3)
    answer = getattr(model, "transform", None) or model.decision_function
    model.fit(X, y > 0)
    near = answer(X)
    model.fit(X + 1.7e9, y > 0)
    np.testing.assert_allclose(answer(X + 1.7e9), near, atol=1e-4)


@pytest.mark.parametrize("regularization", [1e-3, 1e-6])
def test_cca_finds_no_more_pairs_than_y_has_directions(regularization):
    X, model = curve(60, 3)[0], gplin.KernelCCA(n_components=3, regularization=regularization)
    assert not model.fit(X, np.ones(60)).correlations_.any()
    assert list(model.fit(X, X[:, 0] > 0).correlations_ > 0) == [True, False, False]

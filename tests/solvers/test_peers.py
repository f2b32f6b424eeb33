"""The support vector family against LIBSVM and LIBLINEAR, on real data."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_wine
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import scale
from support import needs_data, rbf, split

import gplin
from gplin.kernels import Linear, Polynomial

KERNELS = [
    (rbf(0.05), {"gamma": 0.05}),
    (Linear(), {"kernel": "linear"}),
    (
        Polynomial(degree=2, offset=10.0, variance=0.01),
        {"kernel": "poly", "degree": 2, "gamma": 0.1, "coef0": 1},
    ),
]
each_kernel = pytest.mark.parametrize(("kernel", "peer"), KERNELS, ids=["rbf", "linear", "poly"])


def standardised(load):
    X, y = load(return_X_y=True)
    return scale(X), scale(y) if load is load_diabetes else y


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-3 * np.ptp(theirs))


@each_kernel
@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize(
    "form", [{"C": 0.1}, {"C": 30, "class_weight": {0: 3}}, {"nu": 0.1}, {"nu": 0.6}], ids=str
)
def test_classifiers(kernel, peer, load, form):
    X, y = standardised(load)
    ours = gplin.RiskClassifier(kernel, tol=1e-9, **form).fit(X[::2], y[::2])
    theirs = (svm.NuSVC if "nu" in form else svm.SVC)(tol=1e-8, **form, **peer).fit(X[::2], y[::2])
    assert np.array_equal(ours.predict(X), theirs.predict(X))
    assert np.array_equal(ours.support_, theirs.support_)
    assert np.array_equal(ours.n_support_, theirs.n_support_)
    assert np.array_equal(ours.support_vectors_, theirs.support_vectors_)
    assert_close(ours.dual_coef_, theirs.dual_coef_)
    for shape in ("ovr", "ovo"):
        assert_close(
            *(
                m.set_params(decision_function_shape=shape).decision_function(X)
                for m in (ours, theirs)
            )
        )
    assert hasattr(ours, "coef_") == hasattr(theirs, "coef_")
    if hasattr(theirs, "coef_"):
        assert_close(ours.coef_, theirs.coef_)


@each_kernel
@pytest.mark.parametrize("form", [{"C": 0.1}, {"C": 5}, {"nu": 0.2}, {"nu": 0.9, "C": 3}], ids=str)
def test_regressors(kernel, peer, form):
    X, y = standardised(load_diabetes)
    ours = gplin.RiskRegressor(kernel, tol=1e-9, **form).fit(X[::2], y[::2])
    theirs = (svm.NuSVR if "nu" in form else svm.SVR)(tol=1e-7, **form, **peer).fit(X[::2], y[::2])
    assert_close(ours.predict(X), theirs.predict(X))


@each_kernel
@pytest.mark.parametrize("nu", [0.02, 0.5])
def test_one_class(kernel, peer, nu):
    X = standardised(load_breast_cancer)[0] + 1
    ours = gplin.NoveltyDetector(kernel, nu=nu, tol=1e-9).fit(X[::2])
    theirs = svm.OneClassSVM(nu=nu, tol=1e-8, **peer).fit(X[::2])
    assert_close(ours.decision_function(X), theirs.decision_function(X))
    assert_close(ours.score_samples(X), theirs.score_samples(X))


@pytest.mark.parametrize("break_ties", [False, True])
def test_tied_votes(break_ties):
    X, y = load_digits(return_X_y=True)
    noise = X[300:].reshape(-1, 3, 64).mean(axis=1)  # three digits written over one another
    ours = gplin.RiskClassifier(rbf(1e-3), tol=1e-8, break_ties=break_ties, C=1.0).fit(
        X[:300], y[:300]
    )
    theirs = svm.SVC(gamma=1e-3, tol=1e-8, break_ties=break_ties).fit(X[:300], y[:300])
    top = np.sort(theirs.decision_function(noise).round())
    assert np.any(top[:, -1] == top[:, -2])
    assert np.array_equal(ours.predict(noise), theirs.predict(noise))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("cache_mb", [0.5, 200])
def test_single_precision_search_reaches_a_tight_tolerance(store, cache_mb):
    X, y = load_digits(return_X_y=True)
    backend = gplin.backends.Dense(cache_mb=cache_mb)
    ours = gplin.RiskClassifier(rbf(3e-4), C=3, tol=1e-10, backend=backend).fit(store(X), y % 2)
    assert ours.duality_gap_ < 1e-9 * ours.objective_
    theirs = svm.SVC(gamma=3e-4, C=3, tol=1e-7).fit(X, y % 2)
    assert_close(ours.decision_function(store(X)), theirs.decision_function(X))


@pytest.mark.slow
@needs_data
@pytest.mark.parametrize("form", [{"C": 100}, {"nu": 0.35}], ids=str)
def test_thousands_of_rows(form):
    X, y, test, _ = split("magic.csv.gz")
    ours = gplin.RiskClassifier(rbf(0.1), tol=1e-6, **form).fit(X[::4], y[::4])
    theirs = (svm.NuSVC if "nu" in form else svm.SVC)(gamma=0.1, tol=1e-6, **form).fit(
        X[::4], y[::4]
    )
    assert_close(ours.decision_function(test), theirs.decision_function(test))


LIBLINEAR = {
    "hinge": svm.LinearSVC(loss="hinge", max_iter=10**6),
    "squared_hinge": svm.LinearSVC(),
    "logistic": LogisticRegression(solver="liblinear"),
    "absolute": svm.LinearSVR(max_iter=10**7),
    "squared": Ridge(solver="lsqr"),
}


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("loss", LIBLINEAR)
def test_linear_models(loss, wide):
    regression = loss in ("absolute", "squared")
    X, y = standardised(load_diabetes if regression else load_breast_cancer)
    if wide:
        X = sparse.hstack([0.1 * X, sparse.random(len(X), 5000, 0.002, random_state=0)], "csr")
    theirs = LIBLINEAR[loss].set_params(fit_intercept=False, tol=1e-8, random_state=0).fit(X, y)
    estimator = gplin.RiskRegressor if regression else gplin.RiskClassifier
    ours = estimator("linear", loss, C=1.0, fit_intercept=False, tol=1e-11).fit(X, y)
    assert_close(ours.coef_.ravel(), theirs.coef_.ravel())

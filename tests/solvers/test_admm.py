import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, SVR
from support import curve, rbf, two_classes

import gplin
from gplin.losses import Huber


@pytest.mark.parametrize("C", [0.01, 1, 1000])
def test_hinge_against_libsvm(C):
    X, y = two_classes(150)
    ours = gplin.RiskClassifier(rbf(0.5), C=C, solver="admm", tol=1e-10).fit(X, y)
    theirs = SVC(gamma=0.5, C=C, tol=1e-9).fit(X, y)
    expected = theirs.decision_function(X)
    np.testing.assert_allclose(ours.decision_function(X), expected, atol=1e-3 * np.ptp(expected))
    assert set(ours.support_) == set(theirs.support_)


@pytest.mark.parametrize("C", [0.1, 100])
def test_the_tube_against_libsvm(C):
    X, y = curve(120)
    ours = gplin.RiskRegressor("rbf", C=C, solver="admm").fit(X, y)
    theirs = SVR(gamma=1 / X.var(axis=0).sum(), C=C, tol=1e-9).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-3)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("loss", [Huber(delta=0.1), gplin.likelihoods.Logistic()], ids=repr)
@pytest.mark.parametrize("tol", [0.1, 1e-9])
def test_the_gap_brackets_the_optimum(loss, fit_intercept, tol):
    binary = loss.target == "binary"
    X, y = two_classes(30) if binary else curve(30)
    root = np.linalg.cholesky(rbf(2.0)(X))

    def objective(w):
        return w[1:] @ w[1:] / 2 + 5 * loss.value(y, root @ w[1:] + fit_intercept * w[0]).sum()

    optimum = minimize(objective, np.zeros(31), jac="3-point", tol=1e-10).fun
    estimator = gplin.RiskClassifier if binary else gplin.RiskRegressor
    model = estimator(rbf(2.0), loss, C=5, solver="admm", fit_intercept=fit_intercept, tol=tol).fit(
        X, y
    )
    assert model.objective_ - model.duality_gap_ - 1e-8 <= optimum <= model.objective_ + 1e-8
    assert 0 <= model.duality_gap_ <= tol * model.objective_
    alpha = np.zeros(30)
    alpha[model.support_] = model.dual_coef_[0]
    assert model.objective_ == pytest.approx(objective(np.r_[model.intercept_, root.T @ alpha]))


def test_targets_that_all_fit_in_the_tube():
    X, y = curve()
    model = gplin.RiskRegressor("rbf", solver="admm", C=1.0).fit(X, 5 + 0.01 * y)
    assert model.converged_ and not model.support_.size
    np.testing.assert_allclose(model.predict(X), 5 + 0.005 * (y.min() + y.max()))


def test_stopping_short_reports_the_gap():
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        model = gplin.RiskClassifier("rbf", C=1e5, solver="admm", max_iter=1).fit(*two_classes())
    assert not model.converged_ and model.duality_gap_ > 1e-3 * model.objective_


def test_a_loss_that_is_not_convex_is_refused():
    class Ramp(gplin.losses.Loss):
        def value(self, y, f):
            return np.minimum(np.abs(y - f), 1)

    class Declared(Ramp):
        convex = False

    for loss in (Ramp(), Declared()):
        with pytest.raises(gplin.IncompatibleParts, match="not convex"):
            gplin.RiskRegressor("rbf", loss=loss, C=1.0).fit(*curve())

import numpy as np
import pandas as pd
import pytest
from support import two_classes

import gplin

X, Y = two_classes(30)
ESTIMATORS = [gplin.GPClassifier, gplin.GPRegressor, gplin.RiskClassifier, gplin.RiskRegressor]


def spoiled(array, at, value):
    array = array.copy()
    array[at] = value
    return array


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    ("inputs", "targets", "message"),
    [
        (spoiled(X, (7, 1), np.nan), Y, "NaN at row 7, column 1"),
        (
            pd.DataFrame(spoiled(X, (7, 1), np.inf), columns=["a", "b"]),
            Y,
            "infinity at row 7, column 'b'",
        ),
        (X, spoiled(Y, 3, np.nan), "NaN at row 3"),
        (X[:0], Y[:0], "0 sample"),
        (X[:, :1], Y[1:], "30 rows and y has 29"),
        (X[:, 0], Y, "Reshape"),
        (pd.DataFrame({"day": pd.date_range("2020-01-01", periods=30)}), Y, "Column 'day'"),
    ],
)
def test_a_refused_fit_leaves_the_old_model(estimator, inputs, targets, message):
    model = estimator().fit(X, Y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.fit(inputs, targets)
    np.testing.assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_an_interrupted_fit_leaves_the_old_model(estimator):
    class Interrupted(gplin.kernels.RBF):
        def matrix(self, X, Z):
            raise KeyboardInterrupt

    model = estimator().fit(X, Y).set_params(kernel=Interrupted())
    before = dict(vars(model))
    with pytest.raises(KeyboardInterrupt):
        model.fit(np.hstack([X, X]), -Y)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_other_columns_at_prediction(estimator):
    frame = pd.DataFrame(X, columns=["a", "b"])
    with pytest.raises(ValueError, match="feature names should match"):
        estimator().fit(frame, Y).predict(frame[["b", "a"]])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            gplin.GPClassifier(likelihood="gaussian"),
            "would work: 'logistic', 'multinomial_probit', 'probit'",
        ),
        (gplin.GPClassifier(likelihood="hinge"), "not among the registered likelihoods"),
        (gplin.GPRegressor(likelihood="probit"), "would work: 'gaussian'"),
        (gplin.GPClassifier(inference="exact"), "would work: 'ep'"),
        (gplin.RiskRegressor(loss="hinge"), "'huber'"),
        (gplin.GPRegressor(mean="zero"), "mean must be"),
        (gplin.GPRegressor(n_restarts=-1), "n_restarts must be"),
        (gplin.GPClassifier(inference=gplin.inference.EP(max_iter=0)), "max_iter must be"),
        (gplin.RiskClassifier(C=0), "C must be"),
        (gplin.RiskClassifier(tol=-1), "tol must be"),
    ],
    ids=repr,
)
def test_bad_settings_name_the_way_out(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)


@pytest.mark.parametrize("estimator", [gplin.GPClassifier, gplin.RiskClassifier])
def test_one_class_and_missing_labels(estimator):
    with pytest.raises(ValueError, match="only one class, 'a'"):
        estimator().fit(X, ["a"] * 30)
    with pytest.raises(ValueError, match="row 29"):
        estimator().fit(X, ["a"] * 29 + [np.nan])

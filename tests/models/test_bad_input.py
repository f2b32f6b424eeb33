import numpy as np
import pandas as pd
import pytest
from support import two_classes

import gplin

X, Y = two_classes(30)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            gplin.GPClassifier(likelihood="gaussian"),
            "would work: 'logistic', 'multinomial_probit', 'ordinal', 'probit'",
        ),
        (gplin.GPClassifier(likelihood="hinge"), "not among the registered likelihoods"),
        (gplin.GPRegressor(likelihood="probit"), "would work: 'binomial', 'gamma', 'gaussian'"),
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


@pytest.mark.parametrize("estimator", [gplin.GPClassifier, gplin.RiskClassifier])
@pytest.mark.parametrize(
    "labels", [lambda x: (x > 5).astype(object), lambda x: pd.cut(x, [-1, 5, 15, 30])]
)
def test_boxed_truth_values_and_intervals_are_labels(estimator, labels, tmp_path):
    x = pd.Series([0, 1, 2, 3, 9, 10, 11, 12, 20, 21, 22, 23.0])
    gplin.save(estimator("rbf").fit(X := x.to_frame("x"), y := labels(x)), tmp_path / "model")
    model = gplin.load(tmp_path / "model")
    assert model.predict(X).tolist() == y.tolist() and model.score(X, y) == 1

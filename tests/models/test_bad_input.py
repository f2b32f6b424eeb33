import numpy as np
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

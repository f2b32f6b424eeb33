"""The estimators as scikit-learn sees them."""

from contextlib import suppress
from unittest import SkipTest

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine, make_friedman1
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator
from support import curve, two_classes

import gplin

ESTIMATORS = [
    gplin.GPClassifier(),
    gplin.GPRegressor(),
    gplin.RiskClassifier(tol=1e-10),
    gplin.RiskRegressor(tol=1e-10),
]
VARIANTS = [
    gplin.RiskClassifier("rbf", C=1.0, tol=1e-10),
    gplin.RiskRegressor("rbf", C=1.0, tol=1e-10),
    gplin.RiskClassifier("linear", "logistic", C=1.0, tol=1e-14),
    gplin.RiskClassifier("linear", C=1.0, tol=1e-12),
    gplin.RiskRegressor(nu=0.5, tol=1e-10),
    gplin.RiskClassifier("rbf", "softmax", C=1.0, tol=1e-18),
    gplin.StructuredPredictor("multiclass", "rbf", tol=1e-14, C=0.1),
    gplin.StructuredPredictor("multiclass", loss="structured_logistic", tol=1e-18),
    gplin.KernelPCA(),
    gplin.KernelCCA(),
    gplin.KernelFeatures(significance="separation"),
    gplin.KernelFeatures(significance="dependence"),
    gplin.MeanClassifier(),
    gplin.NadarayaWatson(),
    gplin.NoveltyDetector(tol=1e-10),
    gplin.NoveltyDetector(method="parzen"),
]


@pytest.mark.slow
@pytest.mark.parametrize("model", ESTIMATORS + VARIANTS, ids=repr)
def test_check_estimator(model):
    usual = clone(model).set_params(**dict.fromkeys({"tol"} & set(model.get_params())))
    quick = clone(usual).set_params(**dict.fromkeys({"optimize"} & set(usual.get_params()), False))
    # Only weights against repetition need the tight tolerance. Two checks go through twenty sparse
    # formats, which all become CSR before a search, and check_estimator_sparse_tag searches that.
    special = {"weight_equivalence": model, "estimator_sparse_array": quick, "sparse_matrix": quick}
    for _, check in estimator_checks_generator(usual):
        with suppress(SkipTest):
            check(clone(next((special[name] for name in special if name in repr(check)), usual)))


@pytest.mark.parametrize("model", ESTIMATORS, ids=repr)
def test_grid_search_over_a_named_kernel_in_a_pipeline(model):
    X, y = two_classes() if "Classifier" in repr(model) else curve()
    pipeline = make_pipeline(StandardScaler(), model)
    step = pipeline.steps[1][0]
    grid = {
        f"{step}__kernel__lengthscale": [0.01, 1.0],
        f"{step}__kernel__fixed": [("lengthscale",)],
    }
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(X, y)
    assert search.best_estimator_[-1].kernel_.lengthscale == 1.0
    assert model.kernel == "auto"


@pytest.mark.parametrize("estimator", [gplin.GPClassifier, gplin.RiskClassifier])
@pytest.mark.parametrize("dtype", ["str", "category", object])
def test_data_frames_and_string_labels(estimator, dtype):
    X, y = two_classes()
    frame = pd.DataFrame(X, columns=["a", "b"], index=np.arange(60)[::-1])
    labels = pd.Series(np.where(y > 0, "yes", "no"), dtype=dtype)
    predicted = estimator().fit(frame, labels).predict(frame)
    assert list(predicted) == list(np.where(estimator().fit(X, y).predict(X) > 0, "yes", "no"))


@pytest.mark.slow
@pytest.mark.parametrize("ard", [False, True])
@pytest.mark.parametrize(
    ("load", "least"), [(load_breast_cancer, -0.085), (load_wine, -0.09), (load_diabetes, 0.48)]
)
def test_default_gps_are_as_good_as_linear_models(load, least, ard):
    gp, folds, scoring = (
        (gplin.GPRegressor, KFold, "r2")
        if least > 0
        else (gplin.GPClassifier, StratifiedKFold, "neg_log_loss")
    )
    model = make_pipeline(StandardScaler(), gp(gplin.kernels.RBF(ard=ard)))
    folds = folds(3, shuffle=True, random_state=0)
    assert cross_val_score(model, *load(return_X_y=True), cv=folds, scoring=scoring).mean() > least


def test_tied_lengthscales_still_find_the_features_that_matter():
    X, y = make_friedman1(100, 20, noise=1, random_state=0)
    lengthscales = gplin.GPRegressor(gplin.kernels.RBF(ard=True)).fit(X, y).kernel_.lengthscale
    assert set(lengthscales.argsort()[:5]) == set(range(5))

"""Every "auto" is settled in the plan, and an estimator is a face on one fit."""

import dataclasses

import numpy as np
import pytest
from sklearn import config_context
from sklearn.exceptions import NotFittedError
from support import curve, two_classes

import gplin
from gplin.core.registry import name_of
from gplin.storage.models import estimators
from tools.fixtures import examples


def test_the_plan_gives_a_reason_for_each_auto_and_for_nothing_else():
    plan = gplin.GPClassifier(likelihood="logistic", tuner="maximum").fit(*two_classes()).plan_
    assert (name_of(plan.inference), name_of(plan.backend)) == ("ep", "dense")
    assert {"inference", "backend"} <= plan.reasons.keys()
    assert not {"likelihood", "tuner"} & plan.reasons.keys()
    with pytest.raises(dataclasses.FrozenInstanceError):
        plan.backend = None


def test_the_size_is_refused_before_any_kernel_value():
    class Untouchable(gplin.kernels.Kernel):
        def matrix(self, X, Z):
            raise AssertionError

    model = gplin.GPRegressor(Untouchable(), backend=gplin.backends.Dense(memory_gb=1e-6))
    with pytest.raises(ValueError, match="low_rank"):
        model.set_params(search_rows=2).fit(*curve())


@pytest.mark.parametrize("name", estimators())
def test_an_estimator_holds_its_settings_and_one_fit(name):
    model, X = examples()[name]()
    assert vars(model).keys() - model.get_params().keys() == {"_fit"}
    assert {"kernel_", "plan_"} <= set(dir(model))
    blank = type(model)()
    with pytest.raises(NotFittedError):
        (blank.transform if hasattr(blank, "transform") else blank.predict)(X)


def test_a_changed_result_changes_the_predictions_until_the_next_fit():
    X, y = curve()
    model = gplin.RiskRegressor(C=1.0).fit(X, y)
    before = model.predict(X)
    model.intercept_ = model.intercept_ + 1
    np.testing.assert_allclose(model.predict(X), before + 1)
    np.testing.assert_allclose(model.fit(X, y).predict(X), before)


def test_a_text_display_gets_no_html():
    with config_context(display="text"):
        assert not hasattr(gplin.GPRegressor(), "_repr_html_")
        assert list(gplin.GPRegressor()._repr_mimebundle_()) == ["text/plain"]

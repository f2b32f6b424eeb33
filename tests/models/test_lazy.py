"""Dask collections in every place that takes rows, on Dask's own scheduler."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from support import curve

import gplin

X, Y = curve(60)
TABLE = pd.DataFrame(X, columns=["a", "b"])


def test_a_lazy_prediction_belongs_to_the_fit_that_made_it():
    model, lazy, eager = gplin.RiskRegressor(loss="squared"), [], []
    for C in (0.01, 100):
        lazy.append(model.set_params(C=C).fit(X, Y).predict(da.from_array(X, 25)))
        eager.append(model.predict(X))
    np.testing.assert_allclose(dask.compute(*lazy), eager)


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (gplin.RiskClassifier(), TABLE.astype("Float64")),
        (gplin.GPRegressor(optimize=False), TABLE),
        (gplin.RiskRegressor(), TABLE),
        (gplin.MeanClassifier("spectrum"), pd.Series([f"{y:+.2f}" for y in Y])),
    ],
)
def test_a_dask_table_is_scored_as_its_value_is(model, rows):
    model.fit(rows, y := np.sign(Y))
    found = model.score(dd.from_pandas(rows, 3), da.from_array(y, 25))
    assert found == pytest.approx(model.score(rows, y))


def test_the_methods_that_are_not_lazy_check_the_names_too():
    model = gplin.GPRegressor(optimize=False).fit(TABLE, Y)
    with pytest.raises(ValueError, match="feature names should match"):
        model.log_predictive_density(dd.from_pandas(TABLE.rename(columns={"b": "c"}), 3), Y)


def test_a_lazy_vector_is_numbers():
    lazy, table = da.from_array(Y, 25), dd.from_pandas(TABLE, 3)
    for test in (gplin.mmd_test, gplin.hsic_test):
        assert list(test(table.a, lazy, random_state=0)) == list(test(X[:, 0], Y, random_state=0))
    found, expected = (gplin.KernelCCA().fit(X, y).correlations_ for y in (lazy, Y))
    np.testing.assert_allclose(found, expected)

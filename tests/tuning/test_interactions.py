"""kernel="auto" finds two columns that matter only together."""

import numpy as np
import pytest

import gplin


@pytest.mark.parametrize(
    ("model", "slope"),
    [(gplin.GPRegressor, 1), pytest.param(gplin.RiskRegressor, 0, marks=pytest.mark.slow)],
)
def test_a_product_of_waves_among_ten_columns(model, slope):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (500, 10))
    f = np.sin(3 * X[:, 2]) * np.sin(3 * X[:, 7]) + slope * X[:, 0]
    fitted = model().fit(X[:300], f[:300] + 0.1 * rng.normal(size=300))
    assert np.std(fitted.predict(X[300:]) - f[300:]) < 0.15  # without the waves it is 0.5

import numpy as np
import pytest
from gplin_expectile import Expectile
from scipy import stats

import gplin


def test_it_keeps_its_contract():
    assert "prox" in gplin.check(Expectile(level=0.8))


@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
def test_a_constant_fit_is_the_sample_expectile(level):
    y = np.random.default_rng(0).exponential(size=50)
    model = gplin.RiskRegressor("constant", "expectile").set_params(loss__level=level)
    fitted = model.fit(np.zeros((50, 1)), y).predict([[0.0]])
    assert fitted == pytest.approx(stats.expectile(y, level), rel=1e-4)


def test_a_level_out_of_range_is_refused():
    with pytest.raises(ValueError, match="between 0 and 1"):
        gplin.RiskRegressor(loss=Expectile(level=90)).fit(np.eye(2), [0, 1])

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from support import curve, two_classes

import gplin
from gplin.kernels import RBF
from gplin.likelihoods import Gaussian

GRID = {"ln_l": [0, 1], "ln_sf": [0, 1, 2]}


def test_a_regression_map_is_the_gaussian_density_at_the_best_mean():
    X, y = curve(40)
    noise, test = Gaussian(variance=0.1, fixed=("variance",)), np.arange(40) >= 30
    table = gplin.evidence_map(X, y, likelihood=noise, test=test, standardize=False, **GRID)
    assert len(table) == 6 and table.converged.all()
    for row in table.itertuples():
        K = RBF(lengthscale=np.exp(row.ln_l), variance=np.exp(2 * row.ln_sf))(X[:30])
        K += 0.1 * np.eye(30)
        weights = np.linalg.solve(K, np.ones(30))
        truth = multivariate_normal(np.full(30, weights @ y[:30] / weights.sum()), K).logpdf(y[:30])
        assert [row.log_evidence, row.jensen_bound] == pytest.approx([truth] * 2, abs=1e-3)


@pytest.mark.slow
def test_workers_give_the_same_table():
    X, y = two_classes(30)
    one, two = (
        gplin.evidence_map(X, y, inference=["ep", "vb"], folds=2, n_jobs=n, **GRID) for n in (1, 2)
    )
    pd.testing.assert_frame_equal(one, two)
    assert list(one.method) == ["ep"] * 6 + ["vb"] * 6


def test_a_failed_point_is_marked_and_the_rest_are_drawn():
    class Brittle(gplin.inference.Laplace):
        def infer(self, problem):
            if problem.gram.kernel.variance > 50:
                raise gplin.NumericalError("too strong")
            return super().infer(problem)

    table = gplin.evidence_map(*two_classes(30), inference=Brittle(), folds=2, **GRID)
    assert list(table.converged) == list(table.bits.notna()) == [True, True, False] * 2
    crosses = gplin.plot.evidence_map(table, "errors").lines[1]
    assert crosses.get_xydata().tolist() == [[0, 2], [1, 2]]


def test_a_sampler_has_no_bound():
    X, y = two_classes(12)
    options = {"ln_l": 0, "ln_sf": 0, "test": np.arange(12) >= 8}
    table = gplin.evidence_map(X, y, inference=["mcmc", "ep"], **options)
    assert list(table.jensen_bound.isna()) == [True, False] and np.ptp(table.log_evidence) < 0.05
    with pytest.raises(ValueError, match="method="):
        gplin.plot.evidence_map(table)
    with pytest.raises(ValueError, match="at least two"):
        gplin.plot.evidence_map(table, method="ep")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "linear"}, "lengthscale and variance"),
        ({"ln_l": []}, "list of numbers"),
        ({"ln_sf": [1, np.nan]}, "logarithms"),
        ({"inference": "exact"}, "exact"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        gplin.evidence_map(*two_classes(20), **options)


def test_several_lengthscales_keep_their_ratio():
    (X, y), test = two_classes(30), np.arange(30) >= 20
    options = {"ln_l": 0, "ln_sf": 0, "test": test, "standardize": False}
    table = gplin.evidence_map(X, y, kernel=RBF(lengthscale=[1.0, 100.0]), **options)
    model = gplin.GPClassifier(RBF(lengthscale=[0.1, 10], variance=1.0), mean=0.0, optimize=False)
    assert table.log_evidence[0] == pytest.approx(model.fit(X[:20], y[:20]).log_evidence_)


def test_a_point_that_would_warn_is_marked():
    table = gplin.evidence_map(*two_classes(30), inference="fv", ln_l=[-3, 4], ln_sf=1, folds=2)
    assert list(table.converged) == [True, False]

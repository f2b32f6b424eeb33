"""Units, origin, storage, weights, batches and earlier fits, for every part and estimator."""

import inspect

import numpy as np
import pytest
from assemblies import CASES, KERNELS, Case, answers, assert_same, each, has_plain_rows
from scipy import sparse
from sklearn.base import clone
from support import two_classes

import gplin
from gplin.core.part import assembled
from gplin.data.rows import take
from gplin.models.base import as_one

pytestmark = pytest.mark.filterwarnings("ignore:.*below its floor")
STATIONARY = tuple(
    type(KERNELS[name])
    for name in ("rbf", "matern", "laplacian", "rational_quadratic", "periodic", "b_spline")
)
# The other forms of the risk models, which no part selects.
FORMS = {
    repr(model): Case(model, *two_classes())
    for model in [
        gplin.RiskClassifier(nu=0.4),
        gplin.RiskClassifier(class_weight="balanced"),
        gplin.RiskClassifier("matern", "logistic"),
        gplin.RiskClassifier("laplacian", C=np.inf),
        gplin.RiskRegressor(nu=0.3),
        gplin.NoveltyDetector("matern", method="ball"),
        gplin.NoveltyDetector(method="parzen"),
        gplin.NoveltyDetector(nu=None, C=0.1),
    ]
}
RISK = (gplin.RiskClassifier, gplin.RiskRegressor, gplin.NoveltyDetector)


def tight(case):
    return case.using(tol=1e-11, max_iter=100_000)


def is_stationary(case):
    return isinstance(as_one(case.model.kernel), STATIONARY)


def samples(case):
    """A sampler's path is chaotic, so it repeats only on the very same numbers."""
    return getattr(getattr(case.model, "inference", None), "evidence_kind", "") == "estimate"


def changed(X, change):
    return change(X) if isinstance(X, np.ndarray) else type(X)(changed(own, change) for own in X)


@each(lambda case: is_stationary(case) and not samples(case), CASES | FORMS)
def test_the_units_and_origin_of_x_do_not_matter(case):
    expected = answers(tight(case).fit(), case.X)
    for change in (lambda X: 1e-6 * X, lambda X: 1e6 * X, lambda X: X + 1e7):
        X = changed(case.X, change)
        assert_same(answers(tight(case).fit(X), X), expected, 1e-4)


@each(
    lambda case: isinstance(case.model, RISK),
    {name: CASES[name] for name in CASES if "-" not in name} | FORMS,
)
def test_sparse_rows_far_from_the_origin_give_the_same_machine(case):
    if case.model.kernel == "auto":  # which gives only dense columns a scale each
        case = case.using(kernel="rbf")
    X = sparse.csr_array(case.X + 1e4)
    assert_same(answers(tight(case).fit(X), X), answers(tight(case).fit(), case.X), 1e-5)


@pytest.mark.slow
@each(has_plain_rows, CASES | FORMS)
def test_other_number_types_lose_only_what_their_storage_lost(case):
    stored = [case.X.astype(np.float32)]
    stored += [np.round(20 * case.X).astype(np.int8)] * is_stationary(case)
    for X in stored:
        assert_same(answers(case.fit(X), X), answers(case.fit(X.astype(float)), X.astype(float)))


@pytest.mark.filterwarnings("ignore:The search ended on its bound")
@pytest.mark.parametrize("optimize", [False, pytest.param(True, marks=pytest.mark.slow)])
@each(
    lambda case: (
        isinstance(case.model, gplin.GPRegressor)
        and assembled("likelihoods", case.model.likelihood).target == "real"
        and not as_one(case.model.kernel).pairwise  # a given matrix has its units
    )
)
def test_the_units_of_y_do_not_matter_to_a_gp(case, optimize):
    case = case.using(optimize=optimize)
    mean, std = case.fit().predict(case.X, return_std=True)
    for unit in (1e-4, 1e6):
        found = case.fit(y=unit * (case.y + 100)).predict(case.X, return_std=True)
        np.testing.assert_allclose(found[0] / unit - 100, mean, atol=2e-3)
        np.testing.assert_allclose(found[1] / unit, std, rtol=1e-2)


def takes_weights(case):
    whole = getattr(getattr(case.model, "space", None), "layout", "") == "sample"
    return "sample_weight" in inspect.signature(case.model.fit).parameters and not whole


def rows_of(case, rows):
    X = take(case.X, rows)
    pairwise = as_one(case.model.kernel).pairwise
    return case._replace(X=X[:, rows] if pairwise else X, y=take(case.y, rows))


# EP gives a weighted row one site, and low rank one residual variance, where each copy of a
# repeated row has its own. These cases are held to a setting that makes no such approximation.
ONE_SITE = {
    "likelihood-laplace": {"inference": "kl"},
    "low_rank-GPRegressor": {"backend": "dense"},
    "distributed-GPRegressor": {"backend": "dense"},
}


@pytest.mark.parametrize("name", ONE_SITE)
def test_a_weight_is_nearer_to_repetition_than_the_approximation_is_to_another(name):
    case, counts = CASES[name], np.resize([1, 0, 2, 1, 3], len(CASES[name].y))
    if "backend" in ONE_SITE[name]:
        case = case.using(backend=case.model.backend.replace(inducing=case.X[:10]))
    repeated = rows_of(case, np.repeat(np.arange(len(counts)), counts))
    fits = case.fit(sample_weight=counts), repeated.fit(), repeated.using(**ONE_SITE[name]).fit()
    weighted, copies, other = (model.predict(case.X) for model in fits)
    assert np.abs(weighted - copies).max() < np.abs(other - copies).max()
    exact = case.using(**ONE_SITE[name]).fit(sample_weight=counts)
    np.testing.assert_allclose(exact.predict(case.X), other, 0, 1e-4)


@pytest.mark.filterwarnings("ignore:.*has no factorial approximation")  # as repeated rows have none
@each(takes_weights, {name: case for name, case in (CASES | FORMS).items() if name not in ONE_SITE})
def test_weights_mean_repetition(case):
    case = tight(case)
    if getattr(getattr(case.model, "backend", None), "low_rank", False):  # pivots are drawn by row
        case = case.using(backend=case.model.backend.replace(inducing=case.X[:10]))
    counts = np.resize([1, 0, 2, 1, 3], len(case.y))
    rows = np.repeat(np.arange(len(counts)), counts)
    weighted, repeated = case.fit(sample_weight=counts), rows_of(case, rows)
    new = case.X[:, rows] if as_one(case.model.kernel).pairwise else case.X
    tol = 1e-5 if isinstance(case.model, RISK) else 1e-4
    assert_same(answers(weighted, case.X), answers(repeated.fit(), new), tol)
    assert counts[getattr(weighted, "support_", [0])].all()


@each(
    lambda case: not takes_weights(case),
    {name: CASES[name] for name in CASES if "-" not in name or "space" in name},
)
def test_a_weight_that_cannot_be_honoured_is_refused(case):
    with pytest.raises((TypeError, ValueError), match="sample_weight"):
        case.fit(sample_weight=np.arange(len(case.y)))


@each()
def test_a_prediction_depends_on_the_model_and_the_row_alone(case):
    model, n = case.fit(), len(case.y)
    whole = answers(model, case.X)
    pieces = [answers(model, take(case.X, rows)) for rows in (slice(1), slice(1, n))]
    assert_same({name: np.concatenate([p[name] for p in pieces]) for name in whole}, whole, 1e-9)
    assert_same(answers(model, case.X), whole, 1e-12)

    other = rows_of(case, np.arange(n)[:0:-1])
    used = clone(case.model).fit(other.X, other.y).fit(case.X, case.y)
    assert_same(answers(used, case.X), whole, 1e-12)
    assert getattr(used, "log_evidence_", None) == getattr(model, "log_evidence_", None)

"""Properties that hold for any inputs and hyperparameters, on examples that Hypothesis draws."""

import warnings

import numpy as np
import pandas as pd
import pytest
from assemblies import (
    CASES,
    INFERENCE,
    KERNELS,
    LIKELIHOODS,
    LOSSES,
    SOLVERS,
    answers,
    assert_same,
    gp,
    has_plain_rows,
    inputs_for,
    machine,
)
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.base import is_classifier
from support import assert_gradient_matches_differences

import gplin
from gplin.backends import Dense
from gplin.checks.fits import reloaded
from gplin.core.hyperparameters import hyperparameters
from gplin.core.methods import refusal
from gplin.data.rows import take
from gplin.kernels import RBF

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*below its floor")]


def examples(count):
    quiet = {"database": None, "deadline": None, "suppress_health_check": list(HealthCheck)}
    return settings(max_examples=count, derandomize=True, phases=[Phase.generate], **quiet)


def scales(low, high):
    return st.floats(np.log(low), np.log(high)).map(np.exp)


def tables(rows=(6, 14), columns=(1, 4), low=-3.0):
    """Small tables on a grid, so that ties, repeated rows and constant columns are common."""
    shapes = st.tuples(st.integers(*rows), st.integers(*columns))
    return arrays(float, shapes, elements=st.integers(int(8 * low), 24).map(lambda k: k / 8))


def cases(condition):
    return st.sampled_from([name for name, case in CASES.items() if condition(case)])


@pytest.mark.parametrize("name", [name for name in KERNELS if not KERNELS[name].pairwise])
@examples(15)
@given(st.data())
def test_kernels_are_positive_semidefinite(name, data):
    kernel, X = KERNELS[name], inputs_for(KERNELS[name])
    if isinstance(X, np.ndarray) and X.dtype.kind == "f" and not hasattr(kernel, "example_inputs"):
        X = data.draw(tables(columns=(1, 12), low=-3.0 * (X.min() < 0)))
    else:
        X = take(X, data.draw(st.lists(st.integers(0, len(X) - 1), min_size=2, max_size=12)))
    kernel = kernel.resolve(kernel.read(X))
    for field, found in hyperparameters(kernel).items():
        if found.log:
            kernel = kernel.replace(**{field: found.value * data.draw(scales(0.01, 100))})
    K = kernel(X)
    np.testing.assert_allclose(K, K.T, atol=1e-12 * K.max())
    np.testing.assert_allclose(kernel.diag(kernel.read(X)), K.diagonal(), atol=1e-9 * K.max())
    assert np.linalg.eigvalsh(K)[0] >= -1e-9 * K.max()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", [name for name, loss in LOSSES.items() if loss.convex])
@examples(10)
@given(tables(), scales(1e-3, 1e3), st.sampled_from(["rbf", "linear"]), st.booleans(), st.data())
def test_a_gap_is_a_certificate_wherever_a_solver_stops(name, X, C, kernel, intercept, data):
    context = LOSSES[name], KERNELS[kernel], Dense()
    solver = data.draw(st.sampled_from([s for s in SOLVERS if not refusal(SOLVERS[s], *context)]))
    assume(intercept or not getattr(LOSSES[name], "constrained", False))
    case = machine(LOSSES[name], X, kernel=kernel, C=C, fit_intercept=intercept)
    early, best = (
        case.using(solver=solver, max_iter=data.draw(st.integers(1, 30))).fit(),
        case.fit(),
    )
    rounding = 1e-9 * (1 + abs(best.objective_))
    assert min(early.duality_gap_, best.duality_gap_) >= -rounding
    assert early.objective_ - early.duality_gap_ <= best.objective_ + rounding


@pytest.mark.parametrize("likelihood", ["probit", "logistic", "laplace"])
@examples(12)
@given(tables(), scales(0.1, 10), scales(0.1, 100))
def test_the_bounds_are_in_order(likelihood, X, lengthscale, variance):
    """No Gaussian has a higher Jensen bound than KL's, and VB's and FV's own bounds are lower."""
    kernel = RBF(lengthscale=lengthscale, variance=variance)
    fits = {
        name: gp(LIKELIHOODS[likelihood], X, kernel=kernel, inference=name, mean=0.0).fit()
        for name in ("kl", "ep", "vb")
    }
    best = fits["kl"].log_evidence_
    assert fits["vb"].log_evidence_ <= fits["vb"].jensen_bound() + 1e-6
    assert max(model.jensen_bound() for model in fits.values()) <= best + 1e-4
    assert best <= fits["ep"].log_evidence_ + 1e-3


SMOOTH = [
    (likelihood, method)
    for likelihood in ("probit", "logistic", "poisson", "gaussian")
    for method in INFERENCE
    if method != "mcmc" and not refusal(INFERENCE[method], LIKELIHOODS[likelihood], Dense())
]


@examples(30)
@given(st.sampled_from(SMOOTH), st.integers(0, 99), scales(0.3, 2), scales(0.3, 10), st.booleans())
def test_gradients_match_differences(pair, seed, lengthscale, variance, ard):
    method, X = INFERENCE[pair[1]], np.random.default_rng(seed).normal(size=(8, 2))
    method = method.replace(tol=1e-10, max_iter=2000) if hasattr(method, "max_iter") else method
    kernel = gplin.kernels.Matern(lengthscale=lengthscale, variance=variance, ard=ard)
    case = gp(LIKELIHOODS[pair[0]], X, kernel=kernel, inference=method)
    assert_gradient_matches_differences(case.fit(), X, case.y, rtol=1e-3)


def is_exact(case):
    """Pivots and samples are drawn by position, so those models change with the order of rows."""
    sampled = getattr(getattr(case.model, "inference", None), "evidence_kind", "") == "estimate"
    return not (sampled or getattr(getattr(case.model, "backend", None), "low_rank", False))


@examples(80)
@given(cases(lambda case: has_plain_rows(case) and is_exact(case)), st.data())
def test_the_order_of_the_rows_is_irrelevant(name, data):
    case = CASES[name].using(tol=1e-11, max_iter=100_000)
    order = data.draw(st.permutations(range(len(case.y))))
    shuffled = case.fit(case.X[order], take(case.y, order))
    assert_same(answers(shuffled, case.X), answers(case.fit(), case.X), 1e-3)


@examples(60)
@given(
    cases(
        lambda case: (
            is_classifier(case.model)
            and is_exact(case)
            and getattr(getattr(case.model, "space", None), "layout", "rows") == "rows"
        )
    ),
    st.lists(
        st.text(st.characters(min_codepoint=32), max_size=4), min_size=4, max_size=4, unique=True
    ),
)
def test_the_names_of_the_labels_are_irrelevant(name, names):
    case = CASES[name].using(tol=1e-11, max_iter=100_000)
    plain, (classes, codes) = case.fit(), np.unique(case.y, return_inverse=True)
    labels, names = np.array(names, object)[codes], names[: len(classes)]
    graded = hasattr(plain, "grades_")  # text gives grades no order, so it must be declared
    renamed = case.fit(y=pd.Categorical(labels, names, ordered=True) if graded else labels)
    if hasattr(plain, "predict_proba"):
        columns = [list(renamed.classes_).index(own) for own in names]
        expected = plain.predict_proba(case.X)
        np.testing.assert_allclose(renamed.predict_proba(case.X)[:, columns], expected, atol=5e-3)
    elif "constant" not in name:  # where every class ties
        X = case.X + 0.05 if has_plain_rows(case) else case.X  # scores tie at training rows
        expected = [names[at] for at in np.searchsorted(classes, plain.predict(X))]
        assert list(renamed.predict(X)) == expected


@examples(80)
@given(cases(has_plain_rows), st.integers(0, 99), scales(1e-3, 1))
def test_saving_and_loading_is_exact(name, seed, unit):
    case = CASES[name]
    X = unit * case.X * np.random.default_rng(seed).uniform(0.5, 1, case.X.shape)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        model = case.fit(X)
    assert_same(answers(reloaded(model), X), answers(model, X), 1e-12)

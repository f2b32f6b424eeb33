"""Every fit ends and says how it went, its outputs are valid, and a failure loses nothing."""

import copy
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from assemblies import (
    BACKENDS,
    CASES,
    KERNELS,
    LOSSES,
    SOLVERS,
    answers,
    assert_same,
    assert_valid,
    built_in,
    each,
    has_plain_rows,
    inputs_for,
)
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning

import gplin
from gplin.core.hyperparameters import hyperparameters
from gplin.core.methods import refusal
from gplin.core.part import assembled
from gplin.core.registry import KINDS
from gplin.solvers.nu import AdaptiveHinge

pytestmark = pytest.mark.filterwarnings("ignore:.*below its floor")
ESTIMATORS = {name: case for name, case in CASES.items() if name.split("-")[-1][0].isupper()}


@pytest.mark.filterwarnings("ignore:The kernel gives")
@pytest.mark.filterwarnings("ignore:.*has no factorial approximation")
@each(
    lambda case: has_plain_rows(case) and not re.search("Brownian|Spherical", repr(case.model))
)  # which are bounded
def test_outputs_are_valid_at_the_data_beside_it_and_far_away(case):
    X, y = np.tile(case.X, (2, 1)), np.concatenate([case.y, case.y])
    assert_valid(case.fit(X, y), np.vstack([X, X + 1e-9, 30 * X, X + 1e8]))


def is_iterative(case):
    method = getattr(case.model, "inference", None)
    return hasattr(method, "max_iter") or hasattr(case.model, "max_iter")


@each(is_iterative, {name: case for name, case in CASES.items() if not name.startswith("svm")})
def test_a_fit_that_stops_short_warns_once_and_still_predicts(case):
    if hasattr(case.model, "inference"):
        case = case.using(inference=case.model.inference.replace(max_iter=1, tol=1e-12))
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        model = case.using(max_iter=1, tol=1e-12).fit()
    assert [w.category for w in heard] == [ConvergenceWarning] * (not model.converged_)
    if model.converged_:  # one step may be enough, but then it must have arrived
        assert_same(answers(model, case.X), answers(case.using(tol=1e-12).fit(), case.X), 1e-4)
    else:
        assert "max_iter" in str(heard[0].message) and heard[0].filename.endswith("assemblies.py")
    assert model.n_iter_ >= 1
    assert_valid(model, case.X)


@each(lambda case: hasattr(case.model, "backend"))
def test_a_fit_reports_what_it_approximated(case):
    model = case.fit()
    assert (model.residual_trace_ > 0) == model.backend_.low_rank
    if hasattr(model, "inference_"):
        assert model.evidence_kind_ in ("exact", "approximation", "lower_bound", "estimate")
        assert np.isfinite(model.log_evidence_) and model.jitter_ >= 0


def nu_machines():
    for solver, part in SOLVERS.items():
        for backend in ("dense", "iterative", "low_rank", "distributed"):
            if refusal(part, AdaptiveHinge(), KERNELS["rbf"], BACKENDS[backend]) is None:
                yield "rbf", solver, backend
    yield from ((kernel, "auto", "dense") for kernel in KERNELS)


@pytest.mark.parametrize(("kernel", "solver", "backend"), list(nu_machines()))
def test_nu_keeps_its_promise(kernel, solver, backend):
    X = inputs_for(KERNELS[kernel])
    model = gplin.NoveltyDetector(kernel, solver=solver, backend=BACKENDS[backend])
    for method in ("hyperplane", "ball"):
        for nu in (1e-5, 0.2, 1):
            assert np.mean(model.set_params(nu=nu, method=method).fit(X).predict(X) < 0) <= nu


def spoiled(array, at, value):
    array = np.array(array, dtype=float)
    array[at] = value
    return array


def bad_inputs(case):
    X, y, tags = case.X, case.y, case.model.__sklearn_tags__()
    yield "empty, NaN", X * np.nan, y, {}
    yield (
        "infinity at row 7, column 'b'",
        pd.DataFrame(spoiled(X, (7, 1), np.inf), columns=["a", "b"]),
        y,
        {},
    )
    yield "0 sample|no rows|no examples", X[:0], y[:0], {}
    yield "Reshape", X[:, 0], y, {}
    yield "'age' holds 'about 30'", pd.DataFrame({"age": [*range(1, len(y)), "about 30"]}), y, {}
    if tags.target_tags.required:
        yield "NaN at row 3", X, spoiled(y, 3, np.nan), {}
        yield "24.*23|23.*24", X, y[1:], {}
    if is_classifier(case.model):
        yield "one class", X, 0 * y, {}
    if "sample_weight" in case.model.fit.__code__.co_varnames:
        yield "row 5", X, y, {"sample_weight": spoiled(np.ones(len(y)), 5, -1)}
        yield "zero", X, y, {"sample_weight": np.zeros(len(y))}


@each(among=ESTIMATORS)
def test_bad_input_is_named_and_nothing_is_lost(case):
    model = case.fit()
    before = answers(model, case.X)
    for message, X, y, more in bad_inputs(case):
        with pytest.raises(ValueError, match=message):
            model.fit(X, y, **more)
    with pytest.raises(ValueError, match="infinity at row 2"):
        answers(model, spoiled(case.X, (2, 0), np.inf))
    with pytest.raises(ValueError, match="3 features"):
        answers(model, np.ones((4, 3)))
    assert_same(answers(model, case.X), before)

    frame = pd.DataFrame(case.X, columns=["a", "b"])
    model = case.fit(frame)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert_same(answers(model, frame[["b", "a"]].assign(more=1)), answers(model, frame))
    for other in (frame[["a"]], frame.rename(columns={"b": "c"})):
        with pytest.raises(ValueError, match="yet now missing:\n- b"):
            answers(model, other)


@each(among=ESTIMATORS)
def test_an_interrupted_fit_leaves_the_old_model(case):
    class Interrupted(gplin.kernels.RBF):
        def matrix(self, X, Z):
            raise KeyboardInterrupt

    model = case.fit().set_params(kernel=Interrupted())
    before = dict(vars(model))
    with pytest.raises(KeyboardInterrupt):
        model.fit(np.hstack([case.X, case.X]), case.y)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


@each(has_plain_rows)
def test_a_model_neither_changes_nor_shares_the_callers_arrays(case):
    X, y = case.X.copy(), copy.deepcopy(case.y)
    model = case.fit(X, y)
    before = answers(model, X)
    assert np.array_equal(X, case.X) and np.array_equal(y, case.y)
    X[:], y[:] = 0, y[::-1]
    assert_same(answers(model, case.X), before, 1e-12)


@pytest.mark.parametrize("name", [name for name, loss in LOSSES.items() if loss.target == "count"])
def test_a_target_outside_the_range_is_named(name):
    for key in (f"likelihood-{name}", f"loss-{name}"):
        for value in (-1, 0.5):
            with pytest.raises(ValueError, match="row 4"):
                CASES[key].fit(y=spoiled(CASES[key].y, 4, value))


def numeric_fields():
    for kind in KINDS:
        for name, part in built_in(kind).items():
            for field, value in part.get_params().items():
                if type(value) in (int, float) or field in hyperparameters(part):
                    yield pytest.param(kind, part, field, id=f"{name}-{field}")


@pytest.mark.parametrize(("kind", "part", "field"), list(numeric_fields()))
def test_a_field_outside_its_range_is_named(kind, part, field):
    signed = field in hyperparameters(part) and not hyperparameters(part)[field].log
    for value in (np.nan, "1", *[-1] * (not signed)):
        with pytest.raises(ValueError, match=field.split("__")[-1]):
            assembled(kind, part.replace(**{field: value}))

"""Every estimator, and every built-in part in a model that suits it, with a small problem."""

import pickle
from typing import Any, NamedTuple

import dask
import numpy as np
import pytest
from sklearn.base import clone, is_classifier

import gplin
from gplin.checks.kernels import sample_inputs
from gplin.checks.losses import sample_targets
from gplin.core.methods import refusal
from gplin.core.part import assembled
from gplin.core.registry import owners
from gplin.data.rows import take
from gplin.losses.base import takes_labels
from gplin.models.base import as_one
from gplin.storage.models import estimators

ROWS = np.random.default_rng(0).normal(size=(24, 2))


class InlineClient:
    """Stands in for a Dask cluster of two workers: it runs each task at once."""

    status = "running"

    def submit(self, function, *arguments, pure):
        return pickle.loads(pickle.dumps(function))(*arguments)

    def compute(self, value):
        return dask.compute(value)[0]

    def gather(self, results):
        return results

    def nthreads(self):
        return {"first": 1, "second": 1}


def built_in(kind):
    """The parts of a kind at their defaults, but small and seeded where they sample."""
    names = [name for name, by in owners(kind).items() if by == ["gplin"]]
    parts = {name: assembled(kind, name) for name in names}
    for name, part in parts.items():
        if getattr(part, "random_state", 0) is None:
            parts[name] = part.replace(random_state=0)
    if kind == "backends":
        parts["low_rank"] = parts["low_rank"].replace(rank=10)
        parts["distributed"] = parts["distributed"].replace(rank=10, client=InlineClient())
    return parts


def split_structured(parts):
    structured = {name: p for name, p in parts.items() if getattr(p, "structured", False)}
    return {name: p for name, p in parts.items() if name not in structured}, structured


KERNELS, LIKELIHOODS, INFERENCE, SPACES, BACKENDS = map(
    built_in, ("kernels", "likelihoods", "inference", "spaces", "backends")
)
LOSSES, STRUCTURED_LOSSES = split_structured(built_in("losses") | LIKELIHOODS)
SOLVERS, STRUCTURED_SOLVERS = split_structured(built_in("solvers"))
QUICK_SAMPLER = INFERENCE["mcmc"].replace(n_chains=8, n_samples=64, tol=1.0)


class Case(NamedTuple):
    model: Any
    X: Any
    y: Any

    def fit(self, X=None, y=None, **more):
        return clone(self.model).fit(self.X if X is None else X, self.y if y is None else y, **more)

    def using(self, **settings):
        """The same case, with those of these settings that its estimator has."""
        own = {k: v for k, v in settings.items() if k in self.model.get_params(deep=False)}
        return self._replace(model=clone(self.model).set_params(**own))


def targets(kind, X):
    numbers = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind == "f"
    return sample_targets(kind, np.sin(X[:, 0] if numbers else np.arange(len(X))))


def inputs_for(kernel):
    X = take(sample_inputs(kernel)[0], slice(24))
    return X[:, :24] if kernel.pairwise else X


def gp(likelihood, X=ROWS, **settings):
    cls = gplin.GPClassifier if takes_labels(likelihood) else gplin.GPRegressor
    model = cls(
        likelihood=likelihood, optimize=False, random_state=0, **{"kernel": "rbf"} | settings
    )
    return Case(model, X, targets(likelihood.target, X))


def machine(loss, X=ROWS, **settings):
    labels = takes_labels(loss) and loss.target != "ordinal"  # a machine regresses on grades
    cls = gplin.RiskClassifier if labels else gplin.RiskRegressor
    return Case(
        cls(loss=loss, **({"kernel": "rbf", "C": 1.0} | settings)), X, targets(loss.target, X)
    )


def structured(space, **settings):
    model = gplin.StructuredPredictor(space, **({"kernel": "rbf"} | settings))
    return Case(model, *space.example_data(np.random.default_rng(0)))


def estimator(name, kernel="rbf", X=ROWS):
    model = estimators()[name](kernel=kernel)
    model = model.set_params(space="multiclass") if hasattr(model, "space") else model
    return Case(model, X, targets("class" if is_classifier(model) else "real", X)).using(
        optimize=False, C=1.0
    )


def _of_solver(solver):
    for kernel, backend in (("rbf", "dense"), ("linear", "dense"), ("rbf", "low_rank")):
        for loss in (LOSSES["hinge"], LOSSES["squared"]):
            if refusal(solver, loss, KERNELS[kernel], BACKENDS[backend]) is None:
                return machine(loss, kernel=kernel, solver=solver, backend=BACKENDS[backend])
    raise AssertionError(solver)


def _cases():
    for name in estimators():
        yield name, estimator(name)
    for name, kernel in KERNELS.items():
        yield f"kernel-{name}", gp(LIKELIHOODS["gaussian"], inputs_for(kernel), kernel=kernel)
        yield f"svm-{name}", machine(LOSSES["hinge"], inputs_for(kernel), kernel=kernel)
    for name, likelihood in LIKELIHOODS.items():
        yield f"likelihood-{name}", gp(likelihood)
    for name, method in (INFERENCE | {"mcmc": QUICK_SAMPLER}).items():
        likelihood = LIKELIHOODS["gaussian" if name == "exact" else "probit"]
        yield f"inference-{name}", gp(likelihood, inference=method)
    for name, loss in LOSSES.items():
        if loss.convex:
            yield f"loss-{name}", machine(loss)
    for name, solver in SOLVERS.items():
        yield f"solver-{name}", _of_solver(solver)
    for name, space in SPACES.items():
        yield f"space-{name}", structured(space)
    for name, loss in STRUCTURED_LOSSES.items():
        yield f"loss-{name}", structured(SPACES["multiclass"], loss=loss)
    for name, solver in STRUCTURED_SOLVERS.items():
        loss = "structured_logistic" if name == "lbfgs" else "margin_rescaled"
        yield f"solver-{name}", structured(SPACES["multiclass"], loss=loss, solver=solver)
    for name in ("low_rank", "distributed"):
        for kind in estimators():
            case, local = estimator(kind), kind == "StructuredPredictor"
            if hasattr(case.model, "backend") and not (local and BACKENDS[name].remote):
                yield f"{name}-{kind}", case.using(backend=BACKENDS[name])


CASES = dict(_cases())


def each(condition=lambda case: True, among=CASES):
    """Run a test on every case that meets a condition."""
    chosen = {name: case for name, case in among.items() if condition(case)}
    assert chosen
    return pytest.mark.parametrize("case", chosen.values(), ids=list(chosen))


def has_plain_rows(case):
    """Whether X is a table of numbers with a target for each row."""
    plain = isinstance(case.X, np.ndarray) and case.X.ndim == 2 and case.X.dtype.kind == "f"
    return plain and not as_one(case.model.kernel).pairwise


def answers(model, X):
    """The numbers that a model gives for X, a row an input. Labels, which may tie, are left out."""
    names = ["predict_proba", "decision_function", "score_samples", "transform"]
    found = {name: getattr(model, name)(X) for name in names if hasattr(model, name)}
    if hasattr(model, "predict_latent"):
        found["mean"], found["variance"] = model.predict_latent(X)
    if "mean" in found and not is_classifier(model):
        found["predict"], found["std"] = model.predict(X, return_std=True)
    return {
        name: np.concatenate([np.ravel(own) for own in value]) if isinstance(value, list) else value
        for name, value in (found or {"predict": model.predict(X)}).items()
    }


def assert_same(found, expected, tol=0.0):
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        atol = tol * max(np.abs(values).max(), 1e-300)
        np.testing.assert_allclose(found[name], values, rtol=0, atol=atol, err_msg=name)


def assert_valid(model, X):
    found = answers(model, X)
    assert all(np.isfinite(values).all() for values in found.values())
    assert all(found[name].min() >= 0 for name in found.keys() & {"variance", "std"})
    if (p := found.get("predict_proba")) is not None:
        assert p.min() >= 0 and p.max() <= 1
        if is_classifier(model):
            np.testing.assert_allclose(p.sum(axis=1), 1)
            picked = p[np.arange(len(p)), np.searchsorted(model.classes_, model.predict(X))]
            np.testing.assert_allclose(picked, p.max(axis=1), atol=1e-12)

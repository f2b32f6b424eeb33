"""Data for the tests: seeded, or read from the folder that GPLIN_DATA names."""

import functools
import json
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gplin.backends import Dense
from gplin.inference import GPProblem
from gplin.kernels import RBF

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ["GPLIN_DATA"]) if os.environ.get("GPLIN_DATA") else None
needs_data = pytest.mark.skipif(DATA is None, reason="GPLIN_DATA is not set")


def slow_if(condition, *values, **more):
    """One case of a parametrised test, which is left to `pytest -m slow` on a condition."""
    return pytest.param(*values, marks=[pytest.mark.slow] if condition else [], **more)


def peak_bytes(work):
    """Return the most memory that Python and NumPy held at once during the work."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def two_classes(n=60, d=2, noise=0.5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, np.where(X[:, 0] + noise * rng.normal(size=n) > 0, 1.0, -1.0)


def curve(n=50, d=2, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, np.sin(2 * X[:, 0]) + noise * rng.normal(size=n)


def rbf(gamma):
    return RBF(lengthscale=(2 * gamma) ** -0.5)


@functools.cache
def table(name):
    return pd.read_csv(DATA / "data" / name)


def cases(file, **allowed):
    """Parameters for the reference cases whose fields have the allowed values."""
    if DATA is None:
        return [pytest.param(None, marks=needs_data)]
    found = json.loads((DATA / "reference" / file).read_text("utf-8"))
    kept = (case for case in found if all(case[key] in allowed[key] for key in allowed))
    return [pytest.param(case, id=case["id"]) for case in kept]


def split(data, train_mod=None, train_residues=None, preprocess="standardize", **_):
    """Training and test inputs and targets, as a reference case describes them."""
    frame = table(data)
    X = frame.drop(columns=["y", "split"], errors="ignore").to_numpy(float)
    y = frame["y"].to_numpy(float)
    if train_mod is None:
        train = (frame["split"] == "train").to_numpy()
    else:
        train = np.isin(np.arange(len(y)) % train_mod, train_residues)
    if preprocess == "standardize":
        spread = X[train].std(axis=0)
        X = (X - X[train].mean(axis=0)) / np.where(spread > 0, spread, 1)
    return X[train], y[train], X[~train], y[~train]


def paper_kernel(ln_l, ln_sf, **_):
    return RBF(lengthscale=np.exp(ln_l), variance=np.exp(2 * ln_sf))


def posterior_of(model, X, y):
    """What a fitted GP's method infers from its parts. Two classes are -1 and 1."""
    gram = Dense().gram(model.kernel_, X)
    return model.inference_.infer(GPProblem(gram, model.likelihood_, y, model.mean_))


def paper_gradient(model):
    """The gradient by ln l, ln sf and, if there is one, ln sn."""
    gradient = model.log_evidence_gradient()
    variances = [2 * value for name, value in gradient.items() if name.endswith("variance")]
    scales = [value for name, value in gradient.items() if name == "likelihood__scale"]
    return np.array([gradient["kernel__lengthscale"], *variances, *scales])


def assert_gradient_matches_differences(model, X, y, rtol=1e-5, step=1e-4):
    """Compare a fitted GP's gradient with central differences of its evidence."""
    fitted = type(model)(**model.get_params(deep=False)).set_params(
        kernel=model.kernel_, likelihood=model.likelihood_, mean=model.mean_, optimize=False
    )
    gradient = model.log_evidence_gradient()
    assert gradient
    for name, slope in gradient.items():
        value = np.asarray(fitted.get_params()[name], dtype=float)
        for index, shift in enumerate(step * np.eye(value.size)):
            ends = []
            for delta in (shift.reshape(value.shape), -shift.reshape(value.shape)):
                moved = value + delta if name == "mean" else value * np.exp(delta)
                ends.append(fitted.set_params(**{name: moved[()]}).fit(X, y).log_evidence_)
            expected = (ends[0] - ends[1]) / (2 * step)
            assert np.ravel(slope)[index] == pytest.approx(expected, rel=rtol, abs=rtol), name
        fitted.set_params(**{name: value[()]})

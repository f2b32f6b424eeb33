"""Write a saved model, and its predictions, for each estimator and built-in part that has none.

Every later release must open these files, so one of a released format is never written again.
"""

import json
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier

import gplin
from gplin.checks.fits import models_with, sample_problem
from gplin.checks.kernels import sample_inputs
from gplin.checks.structured import structured_models
from gplin.core.part import assembled
from gplin.core.registry import KINDS, owners
from gplin.kernels import RBF, Linear
from gplin.storage.archive import FORMAT
from gplin.storage.models import ModelWriter, estimators

FOLDER = Path(__file__).parents[1] / "tests" / "storage" / f"format_{FORMAT}"
METHODS = (
    "predict",
    "predict_proba",
    "predict_latent",
    "decision_function",
    "score_samples",
    "transform",
)

# Settings under which an estimator keeps other things than it does by default.
VARIANTS: dict[str, dict[str, Any]] = {
    "NoveltyDetector-ball": {"method": "ball"},
    "NoveltyDetector-parzen": {"method": "parzen"},
    "RiskClassifier-nu": {"nu": 0.4},
    "RiskClassifier-hard": {"C": np.inf},
    "RiskClassifier-linear": {"kernel": "linear", "loss": "logistic", "n_classes": 3},
    "RiskClassifier-softmax": {"loss": "softmax", "n_classes": 3},
    "RiskRegressor-nu": {"nu": 0.4},
}


def outputs(model: Any, X: Any) -> dict[str, Any]:
    """Return everything that a model can say about X, by the name of the method."""
    found = {name: getattr(model, name)(X) for name in METHODS if hasattr(model, name)}
    return {name: _end_to_end(value) for name, value in found.items()}


def _end_to_end(value: Any) -> Any:
    """Join a list of sequences into one array."""
    if not isinstance(value, list):
        return value
    return np.concatenate([np.ravel(list(item)) for item in value])


def _of_estimator(cls: Any, n_classes: int = 2, **settings: Any) -> tuple[Any, Any]:
    model, rng = cls(**settings), np.random.default_rng(0)
    X = rng.normal(size=(24, 2))
    y: Any = np.sin(X[:, 0]) + 0.3 * rng.normal(size=24)
    if is_classifier(model):
        y = y.argsort().argsort() * n_classes // len(y)
    return model.fit(X, y), X[:5] + 0.1


def _of_part(kind: str, name: str) -> tuple[Any, Any]:
    part = assembled(kind, name)
    if kind == "spaces" or getattr(part, "structured", False):
        model = next(structured_models(part))[1]
        X, y = model.space.example_data(np.random.default_rng(0))
        return model.fit(X, y), X[:5]
    if kind == "tuners":
        return _of_estimator(gplin.GPRegressor, tuner=part)
    if hasattr(part, "n_samples"):  # the file holds every sample
        part = part.replace(n_chains=4, n_samples=20)
    trials = [model for _, model in models_with(part)]
    # A part goes where it leaves most behind: in a GP if it can, and under its default method.
    model = max(trials, key=lambda m: getattr(getattr(m, "inference", None), "priority", -1))
    X, y = sample_problem(model, sample_inputs(part)[0] if kind == "kernels" else None)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(X, y), X[:5]


def _of_table() -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(24, 2)), columns=["a", "b"]).assign(note="text")
    model = gplin.GPClassifier(RBF().on("a") + Linear().on("b"), optimize=False)
    return model.fit(X, pd.Series(np.where(X.a > X.b, "ja", "nö"), dtype="category")), X[:5]


def _of_dictionaries() -> tuple[Any, Any]:
    sentences = ["the cat sat", "a dog ran far", "cats ran"]
    X = [[{"word": word, "length": len(word)} for word in text.split()] for text in sentences]
    return gplin.StructuredPredictor(loss="structured_logistic").fit(X, ["dnv", "dnva", "nv"]), X


def _of_sparse() -> tuple[Any, Any]:
    X = np.random.default_rng(0).normal(size=(24, 4)).clip(0)
    return gplin.RiskRegressor().fit(sparse.csr_array(X), X.sum(axis=1)), X[:5]


def _of_known_rows(likelihood: str, name: str) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    X, y, known = rng.normal(size=(24, 2)), rng.poisson(3, (24, 2)), rng.uniform(0.5, 2, 24)
    model = gplin.GPRegressor(likelihood=likelihood, optimize=False)
    return model.fit(X, y, **{name: known}), X[:5]


def _of_outcomes(likelihood: str, **settings: Any) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(24, 2)), 1.0 + rng.poisson(3, 24), rng.uniform(0.5, 2, 24)
    model = gplin.GPRegressor(likelihood=likelihood, optimize=False)
    return model.fit(X, y, weights, **settings), X[:5]


def _of_linked() -> tuple[Any, Any]:
    X = np.random.default_rng(0).normal(size=(24, 2))
    Y = np.c_[np.sin(X[:, 0]), np.where(X[:, 1] > 0, 5 - X[:, 0], np.nan)]
    return gplin.GPRegressor(outputs="correlated", optimize=False).fit(X, Y), X[:5]


def _of_series(shops: int) -> tuple[Any, Any]:
    """Fit months in text. One series has a one-off and a shift, and several differ in size."""
    t, noise = np.arange(48)[:, None], np.random.default_rng(0).normal(size=(48, shops))
    X = pd.DataFrame({"month": pd.date_range("2020", periods=48, freq="MS").strftime("%Y-%m")})
    y = (100 + t + 10 * np.sin(np.pi * t / 6) + noise) * 5.0 ** np.arange(shops)
    if shops == 1:
        y += 50 * (t >= 30) - 90 * (t == 12)
    else:
        X = X.merge(pd.DataFrame({"shop": [*"abc"][:shops]}), how="cross")
    with warnings.catch_warnings(action="ignore"):
        return gplin.GPRegressor(tuner="maximum").fit(X[:-6], y.ravel()[:-6]), X[-6:]


def _of_raw_table() -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(size=24), "town": rng.choice(["Ulm", "Pau"], 24)})
    y = X["size"] + (X.town == "Ulm") + 0.1 * rng.normal(size=24)
    X.loc[[7, 11, 19], "size"] = np.nan
    return gplin.GPRegressor().fit(X, y), X[:5]


def examples() -> dict[str, Callable[[], tuple[Any, Any]]]:
    """Return, by file name, a function that gives a small fitted model and inputs to try it on."""
    found: dict[str, Callable[[], tuple[Any, Any]]] = {"table": _of_table, "sparse": _of_sparse}
    found["columns-noise"] = partial(_of_known_rows, "gaussian", "noise")
    found["columns-exposure"] = partial(_of_known_rows, "poisson", "exposure")
    found["rows-weights"] = partial(_of_outcomes, "gaussian")
    found["rows-trials"] = partial(_of_outcomes, "binomial", trials=np.arange(12, 36))
    found["rows-censored"] = partial(_of_outcomes, "weibull", censored=np.arange(24) % 3 == 0)
    found["columns-correlated"] = _of_linked
    found["table-raw"] = _of_raw_table
    found["table-series"], found["table-panel"] = partial(_of_series, 1), partial(_of_series, 2)
    for name, cls in estimators().items():
        found[name] = partial(_of_estimator, cls)
        if getattr(cls().__sklearn_tags__().classifier_tags, "multi_class", False):
            found[f"{name}-multiclass"] = partial(_of_estimator, cls, n_classes=3)
    found["StructuredPredictor"] = _of_dictionaries
    for name, settings in VARIANTS.items():
        found[name] = partial(_of_estimator, estimators()[name.partition("-")[0]], **settings)
    for kind in KINDS:
        for name, claims in owners(kind).items():
            if claims == ["gplin"]:
                found[f"{kind}-{name}"] = partial(_of_part, kind, name)
    return found


def _described(X: Any) -> dict[str, Any]:
    """Return inputs as JSON: rows of numbers plainly, and other things as a model's file would."""
    if isinstance(X, list) or X.ndim == 1:
        objects = (writer := ModelWriter()).write(list(X), "X")
        arrays = {name: [a.tolist(), a.dtype.str] for name, a in writer.arrays.items()}
        return {"objects": objects, "arrays": arrays}
    columns = {"columns": list(X.columns)} if hasattr(X, "columns") else {}
    return {"X": np.asarray(X).tolist()} | columns


def main() -> None:
    """Write the missing files."""
    FOLDER.mkdir(exist_ok=True)
    for name, make in examples().items():
        if not (path := FOLDER / f"{name}.gplin").exists():
            model, X = make()
            expected = {key: np.asarray(value).tolist() for key, value in outputs(model, X).items()}
            text = json.dumps(_described(X) | expected)
            path.with_suffix(".json").write_text(text + "\n", "utf-8")
            gplin.save(model, path)
            print("wrote", path.name)


if __name__ == "__main__":
    main()

"""A support vector machine that tunes itself, beside a grid search over scikit-learn's."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd
from harness import against, data_file, describe_machine, heading, race, row
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from svm import a9a, letters
from threadpoolctl import threadpool_limits

import gplin


def data_sets() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return three tables in a seeded order, of which the first 2,000 rows are for training."""
    magic = pd.read_csv(data_file("magic.csv.gz")).drop(columns="split")
    labels = magic.pop("y").to_numpy()
    found = {
        "MAGIC": (StandardScaler().fit_transform(magic), labels),
        "a9a": a9a()[:2],
        "OCR letters": letters()[:2],
    }
    for name, (X, y) in found.items():
        rows = np.random.default_rng(0).permutation(len(y))[:18_000]
        found[name] = X[rows], y[rows]
    return found


def main() -> None:
    """Print the time of each search, and its accuracy on the other rows."""
    describe_machine("scikit-learn")
    columns = "data", "gplin", "grid search", "ratio", "accuracy", "the grid's accuracy"
    heading("2,000 rows, against a 5-fold, 8 x 8 grid", *columns)
    for name, (X, y) in data_sets().items():
        usual = 1 / (X.shape[1] * X[:2000].var())
        grid = {"C": 4.0 ** np.arange(-2, 6), "gamma": usual * 4.0 ** np.arange(-5, 3)}
        models = (gplin.RiskClassifier(), 3), (GridSearchCV(SVC(), grid, cv=5), 1)
        fits = [race({"": partial(m.fit, X[:2000], y[:2000])}, rounds)[""] for m, rounds in models]
        row(name, *against(*fits), *(f"{m.score(X[2000:], y[2000:]):.2%}" for m, _ in models))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

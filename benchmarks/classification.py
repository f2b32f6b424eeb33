"""Every GP classification method on six data sets, and what each costs beside EP."""

from __future__ import annotations

import argparse
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from harness import data_file, describe_machine, heading, race, row
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

import gplin

METHODS = ["laplace", "ep", "kl", "vb", "fv", "tap_naive", "label_regression", "mcmc"]

# Kuss and Rasmussen, "Assessing Approximations for Gaussian Process Classification" (2005),
# table 1: percent of errors and bits, over ten folds of their own.
PUBLISHED = {
    "ionosphere.csv": {"laplace": "8.84, 0.591", "ep": "7.99, 0.661"},
    "breast.csv": {"laplace": "3.21, 0.804", "ep": "3.21, 0.805"},
    "pima.csv": {"laplace": "22.77, 0.252", "ep": "22.63, 0.253"},
    "crabs.csv": {"laplace": "2.0, 0.682", "ep": "2.0, 0.908"},
    "sonar.csv": {"laplace": "15.36, 0.439", "ep": "13.85, 0.537"},
    "usps_3v5.csv.gz": {"laplace": "2.27, 0.849", "ep": "2.21, 0.902"},
}
# The documentation of the GPML code (2006), on the same USPS split: ln Z, errors and bits.
GPML = {
    ("laplace", 3, 0): "-222, 35, 0.71",
    ("laplace", 2.75, 2.27): "-99, 22, 0.83",
    ("ep", 3, 0): "-222, 35, 0.72",
    ("ep", 2.55, 3.96): "-90, 19, 0.89",
}


def load(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a table's inputs, its labels, and which rows are for testing."""
    table = pd.read_csv(data_file(name))
    test, y = table.pop("split").to_numpy() == "test", table.pop("y").to_numpy()
    return table.to_numpy(float), y, test


def scores() -> None:
    """Let each method learn its own hyperparameters, and score it on the test rows."""
    heading(
        "Each method at its own maximum, probit",
        *("data", "method", "ln Z", "errors", "%", "bits", "seconds", "published %, bits"),
    )
    for name, published in PUBLISHED.items():
        X, y, test = load(name)
        options = {"losses": [], "standardize": "usps" not in name}
        for method in METHODS:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", ConvergenceWarning)
                found = gplin.compare(X, y, inference=method, test=test, **options).iloc[0]
            row(
                f"{name.split('.')[0]}, {np.sum(~test)} / {test.sum()}" * (method == METHODS[0]),
                method + " (warned)" * bool(caught),
                f"{found.log_evidence:.1f}",
                found.errors,
                f"{100 * found.errors / test.sum():.1f}",
                f"{found.bits:.3f}",
                f"{found.seconds:.1f}",
                published.get(method, ""),
            )


def usps() -> None:
    """Repeat the published USPS rows."""
    heading(
        "USPS at the published hyperparameters, probit",
        *("method", "ln l", "ln sf", "ln Z", "errors", "bits", "published"),
    )
    X, y, test = load("usps_3v5.csv.gz")
    for (method, ln_l, ln_sf), figures in GPML.items():
        options = {"inference": method, "ln_l": ln_l, "ln_sf": ln_sf, "standardize": False}
        found = gplin.evidence_map(X, y, test=test, **options).iloc[0]
        cells = f"{found.log_evidence:.2f}", found.errors, f"{found.bits:.3f}"
        row(method, ln_l, ln_sf, *cells, figures)


def fitted(data: Any, likelihood: str, method: str, ln_l: float, ln_sf: float) -> Any:
    """Compute the evidence from nothing, and its gradient if there is one."""
    X, y, test = data
    kernel = gplin.kernels.RBF(lengthscale=np.exp(ln_l), variance=np.exp(2 * ln_sf))
    model = gplin.GPClassifier(kernel, likelihood, method, mean=0.0, optimize=False, random_state=0)
    model.fit(X[~test], y[~test])
    if method != "mcmc":
        model.log_evidence_gradient()
    return model


def cost() -> None:
    """Time one evidence and gradient of each bound against EP's, and then the gold standard."""
    data, bounds = load("usps_3v5.csv.gz"), ("kl", "vb", "fv")
    heading("USPS, ln l = 2: time as a multiple of EP's", "likelihood", "ln sf", "EP, s", *bounds)
    for name in ("probit", "logistic"):
        for ln_sf in (1, 4):
            work = {m: partial(fitted, data, name, m, 2, ln_sf) for m in ("ep", *bounds)}
            ep, *others = (timed.seconds for timed in race(work, 5).values())
            row(name, ln_sf, f"{ep:.3f}", *(f"{seconds / ep:.1f}" for seconds in others))
    heading(
        "The gold standard on USPS at (2.55, 3.96), probit",
        *("ln Z", "standard error", "R-hat", "effective sample size", "seconds"),
    )
    seconds, model = race({"": partial(fitted, data, "probit", "mcmc", 2.55, 3.96)}, 1)[""]
    row(
        f"{model.log_evidence_:.2f}",
        f"{model.log_evidence_error_:.3f}",
        f"{model.r_hat_:.3f}",
        f"{model.effective_sample_size_:.0f}",
        f"{seconds:.0f}",
    )


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (scores, usps, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=tasks, default=list(tasks))
    args = parser.parse_args()
    if data_file("") is None:
        parser.error("set GPLIN_DATA to the folder that holds data/sonar.csv and the others")
    describe_machine()
    with threadpool_limits(1):
        for name in args.only:
            tasks[name]()

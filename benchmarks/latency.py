"""Small jobs, where overheads count: a small SVM, one row's prediction, and the very first fit."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
from harness import Timed, against, data_file, describe_machine, heading, race, row
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.svm import SVC
from svm import Data, dual_objective, standardised
from threadpoolctl import threadpool_limits

import gplin

FIRST_FIT = """
import time, gplin, numpy as np
X = np.random.default_rng(0).normal(size=({rows}, 10))
start = time.perf_counter()
gplin.RiskClassifier("rbf", C=1.0).fit(X, X[:, 0] * X[:, 1] > 0)
print(time.perf_counter() - start)
"""


def small_fits() -> None:
    """Fit random rows of MAGIC, beside SVC."""
    heading("Small SVMs", "Rows", "gplin, ms", "SVC, ms", "Ratio", "Dual objective", "SVC's")
    whole = standardised("magic.csv.gz")
    for n in (100, 400, 1200):
        rows = np.random.default_rng(0).permutation(len(whole.y))[:n]
        data = Data(whole.X[rows], whole.y[rows], None)
        models = gplin.RiskClassifier(data.kernel(), C=1.0), SVC(gamma=data.gamma)
        times = race({repr(own): partial(own.fit, data.X, data.y) for own in models}, 100).values()
        objectives = (f"{dual_objective(own, data):.3f}" for own in models)
        row(n, *against(*(Timed(1e3 * own.seconds, None) for own in times)), *objectives)


def one_row() -> None:
    """Predict one row with its spread, beside scikit-learn's GP with the same hyperparameters."""
    heading("One row", "Training rows", "gplin, ms", "scikit-learn, ms", "Ratio", "Difference")
    rng = np.random.default_rng(0)
    for n in (100, 300, 1000):
        X = rng.normal(size=(n + 1, 5))
        X, new, y = X[1:], X[:1], np.sin(X[1:, 0]) + 0.1 * rng.normal(size=n)
        parts = (
            gplin.kernels.RBF(lengthscale=2.0, variance=1.0),
            gplin.likelihoods.Gaussian(variance=0.01),
        )
        ours = gplin.GPRegressor(*parts, mean=0.0, optimize=False).fit(X, y)
        same = kernels.ConstantKernel(1.0) * kernels.RBF(2.0) + kernels.WhiteKernel(0.1**2)
        models = ours, GaussianProcessRegressor(same, optimizer=None).fit(X, y)
        work = {repr(own): partial(own.predict, new, return_std=True) for own in models}
        first, second = race(work, 1000).values()
        apart = np.abs(np.subtract(first.result, second.result)).max()
        row(
            n,
            *against(*(Timed(1e3 * own.seconds, None) for own in (first, second))),
            f"{apart:.0e}",
        )


def first_fit() -> None:
    """Time an SVM's fit in a new process, with no compiled code on disk and then with it."""
    heading("The first fit", "Rows", "After installing, s", "In a later process, s")
    for rows in (400, 4000):
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-c", FIRST_FIT.format(rows=rows)]
            run = partial(
                subprocess.check_output, command, env=os.environ | {"NUMBA_CACHE_DIR": folder}
            )
            row(rows, *(f"{float(run()):.1f}" for _ in range(2)))


if __name__ == "__main__":
    describe_machine("scikit-learn", "numba")
    with threadpool_limits(1):
        if data_file(""):
            small_fits()
        one_row()
        first_fit()

"""The low-rank back end: a million rows, and beside scikit-learn's Nystroem and GPyTorch."""

from __future__ import annotations

import argparse
import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from harness import against, data_file, describe_machine, heading, peak_bytes, race, row
from sklearn.datasets import load_svmlight_file
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import gplin
from gplin.backends import LowRank
from gplin.kernels import RBF


def surface(n: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return rows of 20 features, and a noisy smooth function of four of them."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 20))
    return X, np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + np.tanh(X[:, 3]) + 0.3 * rng.normal(size=n)


def split(name: str) -> tuple[Any, ...]:
    """Return a data set's own training rows and targets, and its test ones."""
    if name == "a9a":
        files = (str(data_file(f"a9a_{part}.svm.gz")) for part in ("train", "test"))
        (X, y), (new, truth) = (load_svmlight_file(file, n_features=123) for file in files)
        return X.toarray(), y, new.toarray(), truth
    table = pd.read_csv(data_file(f"{name}.csv.gz"))
    train, y = table.pop("split").to_numpy() == "train", table.pop("y").to_numpy(float)
    X = StandardScaler().fit(table[train]).transform(table)
    return X[train], y[train], X[~train], y[~train]


def fit_alone(model: Any, n: int) -> tuple[float, float, float]:
    """Return a fit's seconds, the whole process's peak memory in GB, and a test score."""
    (X, y), (new, truth) = surface(n), surface(10_000, seed=1)
    y, truth = (y > 0, truth > 0) if hasattr(model, "predict_proba") else (y, truth)
    with threadpool_limits(1):
        seconds = race({"": partial(model.fit, X, y)}, 1)[""].seconds
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return seconds, peak, model.score(new, truth)


def million() -> None:
    """Fit a tenth of a million rows and then all of them, each in a fresh process."""
    heading("A million rows", "Model", "Rank", "Rows", "Seconds", "Growth", "Peak GB", "Score")
    kernel, noise = RBF(lengthscale=6.0, variance=20.0), gplin.likelihoods.Gaussian(variance=0.1)
    regressor = partial(gplin.GPRegressor, kernel, noise, backend=LowRank(rank=1000))
    classifier = partial(gplin.GPClassifier, kernel, backend=LowRank(rank=256))
    for name, model in {
        "regression": regressor(optimize=False),
        "regression, learning": regressor(),
        "EP": classifier(optimize=False),
        "EP, learning": classifier(),
    }.items():
        times = []
        for n in (100_000, 1_000_000):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                seconds, peak, score = process.submit(fit_alone, model, n).result()
            times.append(seconds)
            figures = f"{seconds:.3g}", f"{seconds / times[0]:.1f}", f"{peak:.2f}", f"{score:.3f}"
            row(name, model.backend.rank, f"{n:,}", *figures)


def ridge() -> None:
    """Race Nystroem and Ridge on the same thousand centres."""
    heading("Ridge", "gplin", "scikit-learn", "Ratio", "MB", "Its MB", "RMSE", "Its RMSE")
    (X, y), (new, truth) = surface(100_000), surface(10_000, seed=1)
    peer = make_pipeline(Nystroem(gamma=1 / 20, n_components=1000, random_state=0), Ridge())
    backend = LowRank(inducing=peer.fit(X, y)[0].components_)
    ours = gplin.RiskRegressor(RBF(lengthscale=10**0.5), "squared", backend=backend, C=1.0).fit(
        X, y
    )
    fits = {"ours": partial(ours.fit, X, y), "peer": partial(peer.fit, X, y)}
    errors = (f"{root_mean_squared_error(truth, model.predict(new)):.5f}" for model in (ours, peer))
    sizes = (f"{peak_bytes(fit) / 1e6:.0f}" for fit in fits.values())
    row(*against(*race(fits).values()), *sizes, *errors)


def classifiers() -> None:
    """Give GPyTorch ten times our time to reach our test log loss, at two learning rates."""
    columns = "Data", "Log loss", "Seconds", "Adam's rate", "Its best", "At seconds", "Ratio"
    heading("Sparse classifiers of rank 256", *columns)
    for name in ("magic", "a9a"):
        X, y, new, truth = split(name)
        model = gplin.GPClassifier("rbf", backend=LowRank(rank=256))
        ours = race({"": partial(model.fit, X, y)}, 2)[""]
        loss = log_loss(truth, model.predict_proba(new))
        for rate in (0.01, 0.05):
            best = (np.inf, 0.0)
            for seconds, p in import_module("svgp").epochs(X, y, new, 256, rate):
                best = min(best, (log_loss(truth, p), seconds))
                if best[0] <= loss or seconds > 10 * ours.seconds:
                    break
            ratio = f"{'over ' * (best[0] > loss)}**{seconds / ours.seconds:.1f}**"
            peer = f"{best[0]:.4f}", f"{best[1]:.3g}"
            row(name, f"{loss:.4f}", f"{ours.seconds:.3g}", rate, *peer, ratio)


def ranks() -> None:
    """Fit kin40k exactly, at each rank with the same hyperparameters, and with its own."""
    heading("kin40k", "Rank", "Learning", "Trace left", "RMSE", "Log density", "Seconds")
    X, y, new, truth = split("kin40k")

    def report(rank: object, model: Any) -> Any:
        seconds = race({"": partial(model.fit, X, y)}, 1)[""].seconds
        error = root_mean_squared_error(truth, model.predict(new))
        density = model.log_predictive_density(new, truth).mean()
        figures = f"{model.residual_trace_:.2g}", f"{error:.3f}", f"{density:.3f}"
        row(rank, "yes" if model.optimize else "no", *figures, f"{seconds:.3g}")
        return model

    exact = report("exact", gplin.GPRegressor(RBF(ard=True), backend="dense", search_rows=3000))
    same = partial(gplin.GPRegressor, exact.kernel_, exact.likelihood_, mean=exact.mean_)
    for rank in (100, 300, 1000, 3000):
        report(rank, same(backend=LowRank(rank=rank), optimize=False))
    for rank in (100, 300, 1000):
        report(rank, gplin.GPRegressor(RBF(ard=True), backend=LowRank(rank=rank)))


def lecture() -> None:
    """Time the convex model of changing noise, and fit a power of the number of rows."""
    sizes = np.array([100, 200, 500, 1000, 2000, 5000, 10_000, 20_000])
    heading("heteroscedastic_natural", "Rows", *map(str, sizes), "Exponent", "From 2,000")
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 6, (sizes[-1], 1))
    y = np.sin(2 * X[:, 0]) + (0.2 + 0.1 * X[:, 0]) * rng.normal(size=len(X))
    for name, backend in {"Hessian-vector": "dense", "Reduced rank": LowRank(rank=50)}.items():
        model = gplin.RiskRegressor(RBF(lengthscale=0.5), "heteroscedastic_natural", C=1.0)
        model.set_params(backend=backend, solver=gplin.solvers.Newton(method="cg"))
        fits = (partial(model.fit, X[:n], y[:n]) for n in sizes)
        times = [race({"": fit}, 1 + 2 * (len(fit.args[1]) < 5000))[""].seconds for fit in fits]
        powers = (np.polyfit(np.log(sizes[at:]), np.log(times[at:]), 1)[0] for at in (0, 4))
        row(name, *(f"{t:.2g}" for t in times), *(f"**{power:.2f}**" for power in powers))


if __name__ == "__main__":
    studies = {study.__name__: study for study in (million, ridge, lecture, classifiers, ranks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=studies, default=list(studies))
    wanted = parser.parse_args().only
    if data_file("") is None and {"classifiers", "ranks"} & set(wanted):
        parser.error("set GPLIN_DATA to the folder that holds data/, or choose studies with --only")
    describe_machine("scikit-learn")
    with threadpool_limits(1):
        for name, study in studies.items():  # `million` first: a child inherits our peak memory
            if name in wanted:
                study()

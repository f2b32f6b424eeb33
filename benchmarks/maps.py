"""Large maps against GPBoost, and a large table, with no back end named.

Run as `python benchmarks/maps.py [field] [peer] [million] [outcomes] [doubling] [kin40k]`.
GPBoost runs only if `peer` is among the words, since it takes long.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from harness import data_file, describe_machine, heading, peak_resident, row
from scipy import special, stats

import gplin
from gplin.kernels import RBF, Matern

PEER = "peer" in sys.argv


def field_at(n: int) -> tuple[Any, Any, Any, Any]:
    """Return n places, a Matern-3/2 field of lengthscale 0.02 there, and 5,000 more of each.

    The field is a sum of 20,000 random waves, and so owes nothing to any back end.
    """
    rng = np.random.default_rng(0)
    waves = stats.multivariate_t(shape=np.eye(2) / 0.02**2, df=3).rvs(20_000, rng).T
    phases, X = rng.uniform(0, 2 * np.pi, 20_000), rng.uniform(size=(n + 5000, 2))
    pieces = np.array_split(X, len(X) // 200)
    f = np.concatenate([np.cos(np.float32(own @ waves + phases)).sum(axis=1) for own in pieces])
    return X[5000:], f[5000:] / 100.0, X[:5000], f[:5000] / 100.0


def noisy(f: Any) -> Any:
    """Add noise of 0.1."""
    return f + 0.1 * np.random.default_rng(len(f)).normal(size=len(f))


def timed(work: Callable[[], Any]) -> tuple[str, Any]:
    """Return the seconds that some work takes, as a cell, and its result."""
    start = time.perf_counter()
    found = work()
    return f"{time.perf_counter() - start:.1f}", found


def scores(mean: Any, sd: Any, y: Any) -> tuple[str, str]:
    """Return the RMSE, and the share inside 95% intervals."""
    return f"{np.sqrt(np.mean((mean - y) ** 2)):.4f}", f"{np.mean(abs(mean - y) < 1.96 * sd):.3f}"


def report(label: str, model: Any, X: Any, y: Any, new: Any, target: Any) -> None:
    """Fit a regressor, and print a row."""
    seconds, _ = timed(lambda: model.fit(X, y))
    more, found = timed(lambda: model.predict(new, return_std=True))
    row(label, f"`{model.backend_!r}`", seconds, more, *scores(*found, target))


COLUMNS = "", "Back end", "Fit, s", "Prediction, s", "RMSE", "Covered"


def gpboost(X: Any, likelihood: str) -> Any:
    """Return GPBoost's Vecchia approximation, at its defaults."""
    import gpboost as gpb

    settings = {"cov_function": "matern", "cov_fct_shape": 1.5, "gp_approx": "vecchia"}
    return gpb.GPModel(gp_coords=X, likelihood=likelihood, **settings)


def its_prediction(model: Any, new: Any, **given: Any) -> Any:
    """Return GPBoost's latent mean and variance."""
    found = model.predict(gp_coords_pred=new, predict_var=True, predict_response=False, **given)
    return found["mu"], found["var"]


def field() -> None:
    """50,000 rows."""
    X, f, new, new_f = field_at(50_000)
    y, target = noisy(f), noisy(new_f)
    gplin.GPRegressor(Matern(nu=1.5), backend="vecchia").fit(X[:300], y[:300]).predict(
        new[:9], True
    )
    heading("A field of 50,000 rows", *COLUMNS)
    report("`Matern(nu=1.5)`", gplin.GPRegressor(Matern(nu=1.5)), X, y, new, target)
    report("No settings", gplin.GPRegressor(), X, y, new, target)
    if PEER:
        seconds, peer = timed(lambda: gpboost(X, "gaussian").fit(y=y, X=np.ones((len(y), 1))))
        more, (mean, var) = timed(lambda: its_prediction(peer, new, X_pred=np.ones((len(new), 1))))
        noise = np.ravel(peer.get_cov_pars())[0]
        row("GPBoost", "", seconds, more, *scores(mean, np.sqrt(var + noise), target))


def million() -> None:
    """Fit a million rows. Run it alone, for its memory."""
    X, f, new, new_f = field_at(10**6)
    heading("A field of a million rows", *COLUMNS)
    report("No settings", gplin.GPRegressor(), X, noisy(f), new, noisy(new_f))
    print(f"\n{peak_resident() / 1e9:.2f} GB in all")


def outcomes() -> None:
    """100,000 counts and labels."""
    X, f, new, new_f = field_at(100_000)
    rng, (nodes, weights) = np.random.default_rng(1), special.roots_hermitenorm(40)
    heading("100,000 counts and labels", "", "", "Fit, s", "Log loss")
    for name, model, draw, density in [
        (
            "poisson",
            gplin.GPRegressor(Matern(nu=1.5), "poisson"),
            lambda f: rng.poisson(np.exp(f)),
            lambda y, f: stats.poisson.pmf(y, np.exp(f)),
        ),
        (
            "bernoulli_probit",
            gplin.GPClassifier(Matern(nu=1.5)),
            lambda f: 1 * (f + rng.normal(size=len(f)) > 0),
            lambda y, f: special.ndtr((2 * y - 1) * f),
        ),
    ]:
        y, target = draw(f), draw(new_f)
        seconds, _ = timed(lambda: model.fit(X, y))  # noqa: B023
        found = {"gplin": (seconds, model.predict_latent(new))}
        if PEER:
            peer, truth = gpboost(X, name), np.array([1.0, 0.02])  # its search takes very long
            peer.set_prediction_data(nsim_var_pred=100)
            found["GPBoost, told"] = "", its_prediction(peer, new, y=y, cov_pars=truth)
        for who, (seconds, (mean, var)) in found.items():
            p = weights @ density(target, mean + np.outer(nodes, np.sqrt(var))) / weights.sum()
            row(name, who, seconds, f"{-np.log(p).mean():.4f}")


def _kin40k() -> tuple[Any, Any, Any, Any] | None:
    if (path := data_file("kin40k.csv.gz")) is None:
        return None
    data = pd.read_csv(path)
    X, y = data.filter(regex=r"^x\d").to_numpy(), data.y.to_numpy()
    return X[:25_600], y[:25_600], X[-5000:], y[-5000:]


def kin40k() -> None:
    """25,600 rows of eight columns."""
    if data := _kin40k():
        heading("kin40k, 25,600 rows", *COLUMNS)
        report("`RBF(ard=True)`", gplin.GPRegressor(RBF(ard=True)), *data)
        report("No settings", gplin.GPRegressor(), *data)
        print(f"\n{peak_resident() / 1e9:.2f} GB in all")


def doubling() -> None:
    """Find the error at each doubling of the rows, with no settings."""
    X, f, new, new_f = field_at(32_000)
    for name, data in [("The field", (X, noisy(f), new, noisy(new_f))), ("kin40k", _kin40k())]:
        heading(f"{name}, as the rows double", *COLUMNS)
        for n in (n for n in 2000 * 2 ** np.arange(5) if data and n <= len(data[1])):
            report(f"{n:,}", gplin.GPRegressor(), data[0][:n], data[1][:n], *data[2:])


if __name__ == "__main__":
    describe_machine("numba", *["gpboost"] * PEER)
    for job in (field, million, outcomes, kin40k, doubling):
        if job.__name__ in sys.argv[1:] or (len(sys.argv) == 1 and job is not million):
            job()

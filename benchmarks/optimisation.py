"""Bayesian optimisation, beside Optuna's GP sampler and scikit-optimize: regret, and time a step.

Each run is kept in the folder `--runs`, so an optimiser may run in an environment of its own.
"""

from __future__ import annotations

import argparse
import json
import time
import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import describe_machine, heading, row
from threadpoolctl import threadpool_limits

Step = Callable[[np.ndarray, np.ndarray], np.ndarray]


def branin(x: np.ndarray) -> float:
    """Return Branin's function, which has three equal minima."""
    valley = x[1] - 5.1 / (4 * np.pi**2) * x[0] ** 2 + 5 / np.pi * x[0] - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x[0]) + 10


def hartmann(x: np.ndarray) -> float:
    """Return Hartmann's function of six inputs. Its second-best minimum has a regret of 0.119."""
    widths = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = [
        [0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886],
        [0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991],
        [0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650],
        [0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381],
    ]
    return -np.exp(-np.sum(widths * (x - centres) ** 2, axis=1)) @ [1, 1.2, 3, 3.2]


class Problem(NamedTuple):
    """A function, its box, its least value, and the number of evaluations allowed."""

    function: Callable[[np.ndarray], float]
    bounds: list[tuple[float, float]]
    least: float
    budget: int


PROBLEMS = {
    "Branin": Problem(branin, [(-5.0, 10.0), (0.0, 15.0)], 5 / (4 * np.pi), 40),
    "Hartmann-6": Problem(hartmann, [(0.0, 1.0)] * 6, -3.322368011, 100),
}


def with_gplin(bounds: list[tuple[float, float]], seed: int) -> Step:
    """Fit the default regressor afresh at each step."""
    import gplin

    rng = np.random.default_rng(seed)
    return lambda X, y: gplin.suggest(gplin.GPRegressor().fit(X, y), bounds, random_state=rng)[0]


def with_optuna(bounds: list[tuple[float, float]], seed: int) -> Step:
    """Ask Optuna's GP sampler, with its default settings."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=seed, n_startup_trials=5))
    ranges = {f"x{j}": optuna.distributions.FloatDistribution(*b) for j, b in enumerate(bounds)}
    asked = []

    def step(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        if asked:
            study.tell(asked.pop(), y[-1])
        for x, value in list(zip(X, y, strict=True))[len(study.trials) :]:
            params = dict(zip(ranges, x, strict=True))
            study.add_trial(optuna.create_trial(params=params, distributions=ranges, value=value))
        asked.append(study.ask(ranges))
        return np.array([asked[0].params[name] for name in ranges])

    return step


def with_skopt(bounds: list[tuple[float, float]], seed: int) -> Step:
    """Ask scikit-optimize's GP optimiser, with its default settings."""
    import skopt

    optimiser = skopt.Optimizer(bounds, "GP", n_initial_points=5, random_state=seed)

    def step(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        known = len(optimiser.yi)
        optimiser.tell(X[known:].tolist(), y[known:].tolist())
        return np.array(optimiser.ask())

    return step


OPTIMISERS = {"gplin": with_gplin, "optuna": with_optuna, "scikit-optimize": with_skopt}


def run(optimiser: str, problem: Problem, seed: int) -> dict[str, object]:
    """Start from five random points, which are the same for every optimiser."""
    low, high = np.transpose(problem.bounds)
    X = np.random.default_rng(seed).uniform(low, high, (5, len(low)))
    y, seconds = np.array([problem.function(x) for x in X]), []
    step = OPTIMISERS[optimiser](problem.bounds, seed)
    with threadpool_limits(1), warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        while len(y) < problem.budget:
            start = time.process_time()
            x = step(X, y)
            seconds.append(time.process_time() - start)
            X, y = np.vstack([X, x]), np.append(y, problem.function(x))
    return {
        "version": version(optimiser),
        "inputs": X.tolist(),
        "regret": y.min() - problem.least,
        "seconds": seconds,
        "warnings": [str(each.message) for each in heard],
    }


def main() -> None:
    """Make the runs that are missing, and print a table for each problem."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--optimisers", nargs="+", choices=OPTIMISERS, default=list(OPTIMISERS))
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--runs", type=Path, required=True)
    given = parser.parse_args()
    given.runs.mkdir(parents=True, exist_ok=True)
    describe_machine()
    for name in given.problems:
        columns = "median regret", "best", "worst", "s a step", "s, last ten", "warnings"
        heading(f"{name}, {PROBLEMS[name].budget} evaluations", "optimiser", *columns)
        for optimiser in given.optimisers:
            files = [given.runs / f"{optimiser}_{name}_{seed}.json" for seed in range(given.seeds)]
            for seed, file in enumerate(files):
                if not file.exists():
                    file.write_text(json.dumps(run(optimiser, PROBLEMS[name], seed)))
            runs = [json.loads(file.read_text()) for file in files]
            regrets, seconds = (np.array([r[key] for r in runs]) for key in ("regret", "seconds"))
            row(
                f"{optimiser} {runs[0]['version']}",
                *(f"{value:.3g}" for value in np.quantile(regrets, [0.5, 0, 1])),
                *(f"{np.median(some):.2f}" for some in (seconds, seconds[:, -10:])),
                sum(len(r["warnings"]) for r in runs),
            )


if __name__ == "__main__":
    main()

"""Support vector machines beside scikit-learn and scikit-learn-intelex, on the same problems."""

from __future__ import annotations

import argparse
import signal
import threading
import time
from collections.abc import Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from harness import against, data_file, describe_machine, heading, peak_bytes, race, row
from scipy import sparse, stats
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC, SVR, LinearSVC
from threadpoolctl import threadpool_limits

import gplin


class Data(NamedTuple):
    """Training rows, their targets, and rows to predict."""

    X: Any
    y: np.ndarray
    X_test: Any

    @property
    def gamma(self) -> float:
        """Return scikit-learn's default width."""
        return float(1 / (self.X.shape[1] * self.X.var()))

    def kernel(self) -> gplin.kernels.RBF:
        """Return the same kernel for gplin."""
        return gplin.kernels.RBF(lengthscale=(2 * self.gamma) ** -0.5, variance=1.0)


def standardised(name: str) -> Data:
    """Return a table's own split, scaled by its training rows."""
    table = pd.read_csv(data_file(name))
    train, y = table.pop("split").to_numpy() == "train", table.pop("y").to_numpy(float)
    X = StandardScaler().fit(table[train]).transform(table)
    return Data(X[train], y[train], X[~train])


@cache
def a9a() -> Data:
    """Return the census data, with its published split, as dense rows."""
    (X, y), (X_test, _) = (
        load_svmlight_file(str(data_file(f"a9a_{part}.svm.gz")), n_features=123)
        for part in ("train", "test")
    )
    return Data(X.toarray(), y, X_test.toarray())


def letters() -> Data:
    """Return handwritten letters of 16 x 8 pixels, a to m against n to z."""
    table = pd.read_csv(data_file("ocr_letters.csv.gz"), dtype=str).sample(20_000, random_state=0)
    packed = np.frombuffer(bytes.fromhex("".join(table["pixels_hex"])), np.uint8)
    X = np.unpackbits(packed).reshape(len(table), -1).astype(float)
    y = np.where(table["y"] < "n", 1.0, -1.0)
    return Data(X[:10_000], y[:10_000], X[10_000:])


def problems() -> Iterator[tuple[str, Data, float]]:
    """Give each classification problem's name, data and C."""
    yield "a9a", a9a(), 1
    for C in (1, 100):
        yield "MAGIC", standardised("magic.csv.gz"), C
    yield "OCR letters", letters(), 10


def shape(X: Any) -> str:
    """Describe the size of a table."""
    return "{:,} x {:,}".format(*X.shape)


def dual_objective(model: Any, data: Data, epsilon: float = 0.0) -> float:
    """Score any fitted machine by the same arithmetic, which is scikit-learn's kernel."""
    alpha, S = np.asarray(model.dual_coef_[0], float), data.X[model.support_]
    pieces = np.array_split(S, len(S) // 1000 + 1)
    g = np.concatenate([rbf_kernel(piece, S, gamma=data.gamma) @ alpha for piece in pieces])
    return float(alpha @ (data.y[model.support_] - g / 2) - epsilon * np.abs(alpha).sum())


def against_libsvm(
    name: str, data: Data, ours: Any, peer: Any, epsilon: float = 0.0
) -> list[float]:
    """Print a row of fit and prediction times, and return the two ratios."""
    fit, predict = [], []
    for model, rounds in ((ours, 3), (peer, 1)):
        fit += race({"": partial(model.fit, data.X, data.y)}, rounds).values()
        predict += race({"": partial(model.predict, data.X_test)}, rounds).values()
    objectives = (f"{dual_objective(model, data, epsilon):.3f}" for model in (ours, peer))
    row(name, shape(data.X), ours.C, *against(*fit), *against(*predict), *objectives)
    return [slow.seconds / fast.seconds for fast, slow in (fit, predict)]


def libsvm() -> None:
    """Time fits and predictions against SVC and SVR."""
    heading(
        "Against LIBSVM",
        *("data", "size", "C", "fit, s", "peer, s", "ratio", "predict, s", "peer, s", "ratio"),
        *("dual objective", "peer's"),
    )
    ratios = [
        against_libsvm(
            name, data, gplin.RiskClassifier(data.kernel(), C=C), SVC(C=C, gamma=data.gamma)
        )
        for name, data, C in problems()
    ]
    data = standardised("kin40k.csv.gz")
    ours = gplin.RiskRegressor(data.kernel(), gplin.losses.EpsilonInsensitive(epsilon=0.1), C=10)
    against_libsvm("kin40k (SVR)", data, ours, SVR(C=10, gamma=data.gamma, epsilon=0.1), 0.1)
    fit, predict = stats.gmean(ratios)
    print(f"\nGeometric mean for classification: fit {fit:.1f}, predict {predict:.1f}.")


def intelex() -> None:
    """Time fits against scikit-learn-intelex, in whichever precision suits it."""
    from sklearnex.svm import SVC as IntelSVC

    heading(
        "Against scikit-learn-intelex",
        *("data", "C", "fit, s", "peer, s", "ratio", "peer's input", "dual objective", "peer's"),
    )
    for name, data, C in problems():
        work = {"": partial(gplin.RiskClassifier(data.kernel(), C=C).fit, data.X, data.y)}
        for dtype in ("float32", "float64"):
            model = IntelSVC(C=C, gamma=data.gamma, n_jobs=1)
            work[dtype] = partial(model.fit, data.X.astype(dtype), data.y.astype(dtype))
        times = race(work)
        ours, (dtype, peer) = times.pop(""), min(times.items(), key=lambda item: item[1].seconds)
        objectives = (f"{dual_objective(timed.result, data):.3f}" for timed in (ours, peer))
        row(name, C, *against(ours, peer), dtype, *objectives)


def documents(n: int = 50_000, words: int = 200_000) -> tuple[Any, np.ndarray]:
    """Return seeded bags of 80 words with Zipf's frequencies, and noisy linear labels."""
    rng = np.random.default_rng(0)
    columns = (words ** rng.uniform(size=80 * n)).astype(np.int32) - 1
    X = sparse.csr_matrix((np.ones(80 * n), (np.repeat(np.arange(n), 80), columns)), (n, words))
    X = normalize(X.log1p())
    score = X @ rng.normal(size=words)
    return X, np.sign(score - np.median(score) + 0.2 * rng.normal(size=n))


def linear() -> None:
    """Time linear models against the quickest of scikit-learn's solvers at equal accuracy."""
    heading(
        "Linear models, no intercept, to a relative 1e-4 of the optimum",
        *("data", "size", "loss", "fit, s", "peer, s", "ratio", "quickest peer"),
    )
    svc = partial(LinearSVC, fit_intercept=False, max_iter=100_000, random_state=0)
    logistic = partial(LogisticRegression, fit_intercept=False, max_iter=100_000)
    peers: dict[str, dict[str, Any]] = {
        "hinge": {"LIBLINEAR dual": partial(svc, loss="hinge")},
        "squared_hinge": {
            "LIBLINEAR dual": partial(svc, dual=True),
            "LIBLINEAR primal": partial(svc, dual=False),
        },
        "logistic": {
            "LIBLINEAR dual": partial(logistic, solver="liblinear", dual=True),
            **{
                name: partial(logistic, solver=name) for name in ("liblinear", "lbfgs", "newton-cg")
            },
        },
    }
    narrow = {"newton-cholesky": partial(logistic, solver="newton-cholesky")}
    census = sparse.csr_matrix(a9a().X), a9a().y
    for name, (X, y) in {"a9a": census, "seeded text": documents()}.items():
        for loss, makers in peers.items():
            ours = partial(gplin.RiskClassifier, "linear", loss, C=1.0, fit_intercept=False)
            best = ours(tol=1e-7).fit(X, y)
            makers = {"": ours, **makers, **(narrow if (name, loss) == ("a9a", "logistic") else {})}
            models = {key: loosest(make, X, y, best) for key, make in makers.items()}
            times = race({key: partial(model.fit, X, y) for key, model in models.items()}, 5)
            own, (key, peer) = times.pop(""), min(times.items(), key=lambda item: item[1].seconds)
            row(name, shape(X), loss, *against(own, peer), key)


def loosest(make: Any, X: Any, y: np.ndarray, best: gplin.RiskClassifier) -> Any:
    """Return the model with the largest tol that comes within 1e-4 of the certified optimum."""
    for tol in np.geomspace(1, 1e-8, 17):
        model = make(tol=tol).fit(X, y)
        w = model.coef_.ravel()
        objective = w @ w / 2 + best.loss_.value(y, X @ w).sum()
        if objective < (best.objective_ - best.duality_gap_) * (1 + 1e-4):
            return model
    raise RuntimeError(f"{model} does not reach the optimum.")


def interruption(model: gplin.RiskClassifier, data: Data, after: float) -> float:
    """Press Ctrl-C during a fit, and return how long the fit takes to stop."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    timer = threading.Timer(after, signal.raise_signal, [signal.SIGINT])
    pressed = time.perf_counter() + after
    timer.start()
    try:
        while True:
            model.fit(data.X, data.y)
    except KeyboardInterrupt:
        return time.perf_counter() - pressed


def resources() -> None:
    """Measure memory, and the delay after Ctrl-C."""
    columns = "data", "C", "data, MB", "peak, MB", "longest of five waits after Ctrl-C, s"
    heading("Memory and Ctrl-C", *columns)
    for name, data, C in problems():
        model = gplin.RiskClassifier(data.kernel(), C=C)
        fit = partial(model.fit, data.X, data.y)
        sizes = (f"{size / 2**20:.0f}" for size in (data.X.nbytes, peak_bytes(fit)))
        wait = max(interruption(model, data, after) for after in (0.1, 0.2, 0.4, 0.8, 1.6))
        row(name, C, *sizes, f"{wait:.2f}")


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (libsvm, intelex, linear, resources)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=tasks, default=list(tasks))
    args = parser.parse_args()
    if data_file("") is None:
        parser.error("set GPLIN_DATA to the folder that holds data/magic.csv.gz and the others")
    describe_machine("scikit-learn", "numba")
    with threadpool_limits(1):
        for name in args.only:
            tasks[name]()

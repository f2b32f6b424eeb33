"""What a second core adds to each kind of work, beside what it adds to a matrix product."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from harness import data_file, describe_machine, heading, race, row
from sequences import sentences, words
from svm import problems
from threadpoolctl import ThreadpoolController

import gplin

Work = Callable[[], Any]


def jobs() -> Iterator[tuple[str, Work]]:
    """Give each piece of work. It returns numbers that the threads must not change."""
    X = np.random.default_rng(0).normal(size=(4000, 10))
    for kernel in (gplin.kernels.RBF(lengthscale=3.0), gplin.kernels.Matern(lengthscale=3.0)):
        yield f"{type(kernel).__name__} matrix, 4,000 rows", partial(kernel, X)
    for name, data, C in problems():
        model = gplin.RiskClassifier(data.kernel(), C=C)
        yield f"SVM fit, {name}, C = {C}", lambda m=model, d=data: m.fit(d.X, d.y).objective_
        yield "Its prediction", partial(model.decision_function, data.X_test)
    crf = gplin.StructuredPredictor(loss="structured_logistic", tol=1e-3)
    letters = [part[:2000] for part in words(data_file("ocr_letters.csv.gz"))[2:]]
    yield "CRF fit, 2,000 OCR words", lambda: crf.fit(*letters).objective_
    chunks = [part[:500] for part in sentences(data_file("conll2000_train.txt.gz"))]
    yield "CRF fit, 500 CoNLL sentences", lambda: crf.fit(*chunks).objective_


def gain(work: Work, rounds: int) -> tuple[float, float, float]:
    """Return the seconds on one thread, the gain of two, and the relative change in the result."""
    limits = ThreadpoolController()

    def run(threads: int) -> Any:
        with limits.limit(limits=threads):
            return work()

    one, two = race({str(k): partial(run, k) for k in (1, 2)}, rounds).values()
    change = np.abs(one.result - two.result).max() / np.abs(one.result).max()
    return one.seconds, one.seconds / two.seconds, change


if __name__ == "__main__":
    if data_file("") is None:
        raise SystemExit("Set GPLIN_DATA to the folder that holds data/.")
    describe_machine("numba")
    heading("A second core", "Work", "One thread, s", "Gain", "Of the product's", "Change")
    A = np.random.default_rng(0).normal(size=(2500, 2500))
    seconds, best, _ = gain(partial(np.matmul, A, A), 5)
    row("A matrix product", f"{seconds:.3g}", f"{best:.2f}", "", "")
    for name, work in jobs():
        seconds, own, change = gain(work, 4 if "CRF" in name else 12)
        row(name, f"{seconds:.3g}", f"**{own:.2f}**", f"{own / best:.0%}", f"{change:.0e}")

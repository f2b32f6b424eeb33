"""Time the linear CRF against CRFsuite, and score structured models on real data."""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pycrfsuite
from harness import against, data_file, describe_machine, heading, race, row
from sequences import chunk_f1, queries, sentences, words
from sklearn.linear_model import RidgeCV
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import gplin
from gplin import StructuredPredictor

CRF = partial(StructuredPredictor, loss="structured_logistic")
OCR, CONLL = data_file("ocr_letters.csv.gz"), data_file("conll2000_train.txt.gz")


def crfsuite(X: list[Any], y: list[Any]) -> list[dict[str, Any]]:
    """Train CRFsuite at C = 1 with every weight on, and return the log of its iterations."""
    trainer = pycrfsuite.Trainer(verbose=False)
    trainer.set_params({"c2": 0.5, "feature.possible_states": 1, "feature.possible_transitions": 1})
    for rows, labels in zip(X, y, strict=True):
        trainer.append(rows, list(labels))
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(str(Path(folder, "model")))
    return list(trainer.logparser.iterations)


def fit_alone() -> float:
    """Fit CoNLL-2000, and return this process's peak memory in GB, the dictionaries included."""
    CRF().fit(*sentences(CONLL))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def speed() -> None:
    """Race to one objective. CRFsuite's clock counts only the iterations that it needs for that."""
    heading("Linear CRF", "Data", "gplin", "CRFsuite", "Ratio", "Objective", "CRFsuite's last")
    X, y = words(OCR)[:2]
    lit = [[[*map(str, np.flatnonzero(letter)), "offset"] for letter in word] for word in X]
    CRF().fit(X[:9], y[:9])  # compiles
    for name, rounds in {"OCR": 3, "CoNLL-2000": 1}.items():
        if name != "OCR":
            X, y = sentences(CONLL)
            lit = [[token | {"offset": 1} for token in sentence] for sentence in X]
        ours = race({"": partial(CRF(tol=1e-3).fit, X, y)}, rounds)[""]
        peer = race({"": partial(crfsuite, lit, y)}, rounds)[""]
        losses, times = np.array([[step["loss"], step["time"]] for step in peer.result]).T
        needed = peer._replace(seconds=times[: 1 + np.sum(losses > ours.result.objective_)].sum())
        row(name, *against(ours, needed), f"{ours.result.objective_:.3f}", f"{losses[-1]:.3f}")
    test, tags = sentences(CONLL.with_name("conll2000_test.txt.gz"))
    print(f"\nChunk F1 {chunk_f1(tags, ours.result.predict(test)):.2f}")


def letters() -> None:
    """Train on one fold of OCR words, and test on the other nine."""
    heading("OCR words", "Kernel", "Loss", "C", "Letters right", "Seconds")
    (X, y, *test), rbf = words(OCR), gplin.kernels.RBF(lengthscale=0.092**-0.5, variance=10)
    for kernel, loss, C in [
        ("linear", "structured_logistic", 1),
        ("linear", "margin_rescaled", 0.1),
        (rbf, "structured_logistic", 1),
        (rbf, "margin_rescaled", 1),
    ]:
        start, model = time.perf_counter(), StructuredPredictor("chain", kernel, loss, C=C)
        model.fit(X, y)
        seconds = time.perf_counter() - start
        row(kernel, loss, C, f"{model.score(*test):.1%}", f"{seconds:.2g}")


def wrong_labels() -> None:
    """Replace a fifth of the training letters by others, and choose C by cross-validation."""
    heading("A fifth of the labels wrong", "Data", "Loss", "C", "Right")
    X, y, new, truth = words(OCR)
    rng, alphabet = np.random.default_rng(0), np.unique(np.concatenate(y))
    codes = np.searchsorted(alphabet, np.concatenate(y))
    noisy = alphabet[
        (codes + (rng.random(len(codes)) < 0.2) * rng.integers(1, 26, len(codes))) % 26
    ]
    cuts = np.cumsum(list(map(len, y)))[:-1]
    for name, space, train, test in [
        ("letters", "multiclass", (np.vstack(X), noisy), (np.vstack(new), np.concatenate(truth))),
        ("words", "chain", (X, np.split(noisy, cuts)), (new, truth)),
    ]:
        for loss in ("margin_rescaled", "structured_ramp"):
            model = StructuredPredictor(space, loss=loss, tol=0.01)
            search = GridSearchCV(model, {"C": [0.03, 0.1, 0.3]}, cv=3).fit(*train)
            row(name, loss, search.best_params_["C"], f"{search.score(*test):.1%}")


def ranking() -> None:
    """Rank MQ2008's test queries, with each model's penalty chosen on the training ones."""
    heading("MQ2008", "Model", "NDCG@10")
    train, (new, grades) = (
        queries(data_file("mq2008_subset.csv.gz"), s) for s in ("train", "test")
    )
    page = gplin.spaces.Ranking(k=10)
    for space in (gplin.spaces.Ranking(), page):
        search = GridSearchCV(StructuredPredictor(space), {"C": np.logspace(-2, 1, 4)}).fit(*train)
        name = f"{space!r}, C = {search.best_params_['C']:g}"
        row(name, f"{page.score(grades, search.predict(new)):.4f}")
    ridge = RidgeCV(np.logspace(-2, 3, 6)).fit(np.vstack(train[0]), np.concatenate(train[1]))
    row("ridge", f"{page.score(grades, list(map(ridge.predict, new))):.4f}")


def unbalanced() -> None:
    """Find MAGIC's hadrons, thinned to one row in twenty."""
    heading("One positive in twenty", "Trained for", "F1", "ROC area")
    table = pd.read_csv(data_file("magic.csv.gz"))
    table = table[(table.y > 0) | (np.random.default_rng(0).random(len(table)) < 0.1)]
    X, y = scale(table.drop(columns=["y", "split"])), (table.y < 0).to_numpy()
    train = (table.split == "train").to_numpy()
    models = {name: StructuredPredictor(name) for name in ("f_beta", "roc_area")}
    for name, model in ({"hinge": gplin.RiskClassifier("linear", C=1.0)} | models).items():
        f = model.fit(X[train], y[train]).decision_function(X[~train])
        f1 = "" if name == "roc_area" else f"{f1_score(y[~train], f > 0):.3f}"
        row(name, f1, f"{roc_auc_score(y[~train], f):.3f}")


if __name__ == "__main__":
    if OCR is None:
        raise SystemExit("Set GPLIN_DATA to the folder that holds data/.")
    describe_machine("python-crfsuite")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        print(f"Peak memory on CoNLL-2000: {process.submit(fit_alone).result():.2f} GB")
    with threadpool_limits(1):
        for study in (speed, letters, wrong_labels, ranking, unbalanced):
            study()

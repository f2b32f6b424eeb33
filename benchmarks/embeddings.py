"""Time the tests, the graph kernel and kernel PCA against their peers, and score real data."""

import warnings
from functools import partial
from typing import Any

import grakel
import networkx as nx
import numpy as np
import pandas as pd
from harness import against, data_file, describe_machine, heading, race, row
from hyppo.independence import Hsic
from hyppo.ksample import MMD
from sklearn import decomposition
from sklearn.model_selection import PredefinedSplit, cross_val_score
from threadpoolctl import threadpool_limits

import gplin
from gplin.kernels import RBF, WeightedDegree, WeisfeilerLehman


def tests() -> None:
    """Race both tests, with 1,000 permutations of 1,000 rows a sample."""
    heading("Permutation tests", "Test", "Features", "gplin", "hyppo", "Ratio", "p", "hyppo's p")
    rng = np.random.default_rng(0)
    one, ten = (rng.normal(size=(2, 1000, d)) for d in (1, 10))
    for name, ours, peer, reps, x, y in [
        ("MMD", gplin.mmd_test, MMD(), 100, ten[0], ten[1] + 0.1 / 10**0.5),  # 1,000 take minutes
        *(("HSIC", gplin.hsic_test, Hsic(), 1000, x, z + 0.05 * x) for x, z in (one, ten)),
    ]:
        peer.test(x[:30], y[:30], reps=10, auto=False)  # compiles
        mine = race({"": partial(ours, x, y, n_permutations=1000, random_state=0)})[""]
        theirs = partial(peer.test, x, y, reps=reps, auto=False, random_state=0)
        other = race({"": theirs}, 1)[""]
        pvalues = f"{mine.result.pvalue:.3f}", f"{other.result[1]:.3f}"
        row(name, x.shape[1], *against(mine, other), *pvalues)


def molecules() -> tuple[list[Any], Any] | None:
    """Return MUTAG's graphs and its table, if the data are at hand."""
    if (path := data_file("mutag.csv")) is None:
        return None
    table, graphs = pd.read_csv(path), []
    for atoms, bonds in zip(table.atoms, table.bonds, strict=True):
        graphs.append(graph := nx.Graph(tuple(map(int, b.split(":")[:2])) for b in bonds.split()))
        nx.set_node_attributes(graph, dict(enumerate(atoms.split())), "label")
    return graphs, table


def subtrees() -> None:
    """Race the kernel matrix of five rounds, each library starting from its own format."""
    heading("Weisfeiler-Lehman", "Graphs", "gplin", "GraKeL", "Ratio", "Largest difference")
    rng = np.random.default_rng(0)
    random = [nx.connected_watts_strogatz_graph(30, 4, 0.2, seed=seed) for seed in range(2000)]
    for graph in random:
        nx.set_node_attributes(graph, dict(enumerate(rng.integers(4, size=30).tolist())), "label")
    mutag = molecules()
    for name, graphs in ({"2,000 random": random} | ({"MUTAG": mutag[0]} if mutag else {})).items():
        theirs = list(grakel.graph_from_networkx(graphs, node_labels_tag="label"))
        ours, peer = race(
            {
                "ours": partial(WeisfeilerLehman(n_iter=5), graphs),
                "peer": partial(grakel.WeisfeilerLehman(n_iter=5).fit_transform, theirs),
            }
        ).values()
        row(name, *against(ours, peer), f"{np.abs(ours.result - peer.result).max():g}")


def components() -> None:
    """Race ten components of 5,000 rows against both partial solvers."""
    heading("Kernel PCA", "Features", "Solver", "gplin", "scikit-learn", "Ratio", "Difference")
    for d in (2, 10, 100):
        X = np.random.default_rng(0).normal(size=(5000, d))
        work = {
            "ours": partial(gplin.KernelPCA(RBF(lengthscale=(d / 2) ** 0.5), 10).fit_transform, X)
        }
        for solver in ("arpack", "randomized"):
            peer = decomposition.KernelPCA(10, kernel="rbf", eigen_solver=solver, random_state=0)
            work[solver] = partial(peer.fit_transform, X)
        ours, *peers = race(work).items()
        for solver, timed in peers:
            difference = np.abs(np.abs(ours[1].result) - np.abs(timed.result)).max()
            row(d, solver, *against(ours[1], timed), f"{difference:.0e}")


def accuracy() -> None:
    """Score an SVM and a GP that share one kernel object."""
    if (path := data_file("splice.csv.gz")) is None or (mutag := molecules()) is None:
        return
    heading("Accuracy", "Data", "SVM", "GP")
    table, strings = pd.read_csv(path), WeightedDegree()
    train, test = table[table.split == "train"], table[table.split == "test"]
    models = [gplin.RiskClassifier(strings, C=1.0), gplin.GPClassifier(strings)]
    scores = [m.fit(train.sequence, train.y).score(test.sequence, test.y) for m in models]
    row("Splice junctions", *(f"{score:.1%}" for score in scores))
    (graphs, table), kernel = mutag, WeisfeilerLehman().normalized()
    models = [gplin.RiskClassifier(kernel, C=10), gplin.GPClassifier(kernel)]
    scores = [
        cross_val_score(m, graphs, table.y, cv=PredefinedSplit(table.fold)).mean() for m in models
    ]
    row("MUTAG", *(f"{score:.1%}" for score in scores))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="hyppo")
    describe_machine("hyppo", "grakel", "scikit-learn")
    with threadpool_limits(1):
        for study in (components, subtrees, accuracy, tests):
            study()

"""Kernels on strings, sets and graphs, alone and in every estimator."""

import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, cross_val_score
from support import assert_gradient_matches_differences, needs_data, posterior_of, table

import gplin
from gplin import kernels
from gplin.kernels import RBF, ShortestPath, Spectrum, Subsequence, WeightedDegree, WeisfeilerLehman
from gplin.kernels.precomputed import training_rows

N = 30
LABELS = np.arange(N) % 2


def strings(seed=0):
    rng = np.random.default_rng(seed)
    return [
        "".join(rng.choice(list("abc"), rng.integers(8, 14), p=np.roll([0.6, 0.3, 0.1], y)))
        for y in LABELS
    ]


def graphs(seed=0):
    rng, found = np.random.default_rng(seed), []
    for y in LABELS:
        found.append(graph := nx.gnm_random_graph(7, 7 + 3 * y, seed=int(rng.integers(10**6))))
        nx.set_node_attributes(
            graph, {u: "CN"[int(rng.random() < 0.2 + 0.6 * y)] for u in graph}, "label"
        )
    return found


def sets(seed=0):
    rng = np.random.default_rng(seed)
    return [set(rng.integers(4 * y, 4 * y + 7, rng.integers(2, 6)).tolist()) for y in LABELS]


def mixed(seed=0):
    numbers = LABELS + np.random.default_rng(seed).normal(size=N)
    return pd.DataFrame(
        {"text": strings(seed), "x": numbers, "graph": pd.Series(graphs(seed), dtype=object)}
    )


class Overlap(kernels.Kernel):
    def matrix(self, X, Z):
        return np.array(
            [
                [len(set(x) & set(z)) + (x[0] == z[0]) + x.count("a") * z.count("a") / 9 for z in Z]
                for x in X
            ]
        )


CASES = {
    "spectrum": (Spectrum(length=2), strings),
    "tokens": (
        Spectrum(length=2).normalized() + 1,
        lambda seed=0: [[c * 2 for c in s] for s in strings(seed)],
    ),
    "subsequence": (Subsequence(length=2).normalized(), strings),
    "weighted_degree": (2 * WeightedDegree(degree=3), lambda seed=0: pd.Series(strings(seed))),
    "sets": (kernels.SetIntersection(), sets),
    "subtrees": (WeisfeilerLehman().normalized(), graphs),
    "paths": (ShortestPath(), graphs),
    "table": (
        Spectrum().on("text") + RBF().on("x") * WeisfeilerLehman().normalized().on("graph"),
        mixed,
    ),
    "plugin": (Overlap(), strings),
}
ESTIMATORS = [
    gplin.GPClassifier,
    gplin.GPRegressor,
    gplin.RiskClassifier,
    gplin.RiskRegressor,
    gplin.NoveltyDetector,
    gplin.MeanClassifier,
    gplin.NadarayaWatson,
    gplin.KernelPCA,
    gplin.KernelFeatures,
]


def answer(model, X):
    return next(
        getattr(model, m)
        for m in ("transform", "decision_function", "predict_proba", "predict")
        if hasattr(model, m)
    )(X)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_every_estimator_equals_its_fit_to_the_precomputed_matrix(case, tmp_path):
    (kernel, make), noisy = CASES[case], LABELS + np.sin(np.arange(N)) / 3
    X, new = make(), make(1)
    for estimator in ESTIMATORS:
        y = noisy if "Regressor" in estimator.__name__ else LABELS
        tight = {"tol": 1e-9} if "tol" in estimator().get_params() else {}
        one_setting = {"tuner": "maximum", "C": 1.0}.items()
        tight |= {name: value for name, value in one_setting if name in estimator().get_params()}
        model = estimator(kernel, **tight).fit(X, y)
        twin, k = clone(model).set_params(kernel="precomputed"), model.kernel_
        if estimator is gplin.GPClassifier:  # a precomputed matrix holds no new variances
            twin.set_params(optimize=False, mean=model.mean_).fit(k(X), y)
            assert twin.log_evidence_ == pytest.approx(model.log_evidence_, abs=1e-3)
            found, expected = (
                model.predict_latent(X)[0],
                posterior_of(twin, training_rows(k(X)), 2.0 * y - 1).latent,
            )
        else:
            if estimator is gplin.GPRegressor:
                twin.set_params(optimize=False, mean=model.mean_, likelihood=model.likelihood_)
            found, expected = answer(model, new), answer(twin.fit(k(X), y), k(new, X))
        np.testing.assert_allclose(
            found, expected, atol=1e-3 * np.abs(expected).max(), err_msg=estimator.__name__
        )
        if case != "plugin":
            gplin.save(model, tmp_path / "model")
            np.testing.assert_array_equal(
                answer(gplin.load(tmp_path / "model"), new), answer(model, new)
            )


@pytest.mark.parametrize("case", CASES)
def test_cross_validation_and_the_two_sample_methods(case):
    kernel, X = CASES[case][0], CASES[case][1]()
    assert (
        cross_val_score(
            gplin.RiskClassifier(kernel, C=1.0), X, LABELS, cv=3, error_score="raise"
        ).mean()
        > 0.6
    )
    assert gplin.mmd_test(X[::2], X[1::2], kernel, random_state=0).pvalue < 0.05
    assert gplin.hsic_test(X, LABELS, kernel, "rbf", random_state=0).pvalue < 0.05
    assert gplin.KernelCCA(kernel, 1, kernel_y="linear").fit(X, LABELS).correlations_[0] > 0.6


def test_the_evidence_gradient_through_a_table():
    kernel = Subsequence(length=2).normalized().on("text") + RBF().on("x")
    model = gplin.GPRegressor(kernel, optimize=False).fit(mixed(), LABELS)
    assert_gradient_matches_differences(model, mixed(), LABELS)


def test_rows_can_be_added_and_chosen_among_strings():
    X, model = (
        strings(),
        gplin.GPRegressor(
            Spectrum(variance=0.1),
            gplin.likelihoods.Gaussian(variance=0.1),
            mean=0.0,
            optimize=False,
        ),
    )
    grown = clone(model).fit(X[:20], LABELS[:20]).add_rows(X[20:], LABELS[20:])
    np.testing.assert_allclose(grown.predict(strings(1)), model.fit(X, LABELS).predict(strings(1)))
    assert model.choose_inputs([X[0], "xyzxyz", X[1]])[0] == 1


@pytest.mark.parametrize("normalize", [False, True])
def test_graph_kernels_against_grakel(normalize):
    with warnings.catch_warnings(action="ignore"):
        import grakel

        X, new = graphs(), graphs(1)
        peers = {
            WeisfeilerLehman(n_iter=4): grakel.WeisfeilerLehman(n_iter=4, normalize=normalize),
            ShortestPath(): grakel.ShortestPath(normalize=normalize),
        }
        theirs = [
            [[nx.to_numpy_array(g), dict(g.nodes(data="label"))] for g in some] for some in (X, new)
        ]
        for ours, peer in peers.items():
            ours = ours.normalized() if normalize else ours
            np.testing.assert_allclose(ours(X), peer.fit_transform(theirs[0]))
            np.testing.assert_allclose(ours(new, X), peer.transform(theirs[1]))


def test_a_fit_is_not_changed_by_later_changes_to_the_graphs():
    X = graphs()
    model = gplin.GPClassifier("weisfeiler_lehman").fit(X, LABELS)
    before = model.predict_proba(graphs(1))
    X[0].clear()
    np.testing.assert_array_equal(model.predict_proba(graphs(1)), before)


@pytest.mark.parametrize(
    ("kernel", "X", "message"),
    [
        (Spectrum(), ["ab", None], "row 1.*None"),
        (Spectrum(), pd.Series(["ab", np.nan]), "row 1.*nan"),
        (Spectrum(), "abcabc", "not one str"),
        (Spectrum(), np.zeros((3, 2)), r"kernel\.on"),
        (kernels.SetIntersection(), ["ab", "cd"], "takes sets"),
        (WeisfeilerLehman(label="atom"), graphs(), r"\['label'\]"),
        (ShortestPath(), ["a"], "networkx graphs"),
        (kernels.Brownian(), [[1.0], [-1.0]], "row 1"),
        (kernels.Brownian(bridge=True), [[2.0]], "from 0 to 1"),
        (kernels.BSpline(degree=2), [[2.0]], "1, 3, 5"),
    ],
)
def test_bad_input_is_located(kernel, X, message):
    with pytest.raises(ValueError, match=message):
        kernel(X)


@pytest.mark.slow
@needs_data
def test_splice_junctions():
    data, kernel = table("splice.csv.gz"), WeightedDegree()
    train, test = data[data.split == "train"], data[data.split == "test"]
    for model in (gplin.RiskClassifier(kernel, C=1.0), gplin.GPClassifier(kernel, search_rows=400)):
        assert model.fit(train.sequence, train.y).score(test.sequence, test.y) >= 0.96


@pytest.mark.slow
@needs_data
def test_mutag():
    data, kernel, X = table("mutag.csv"), WeisfeilerLehman().normalized(), []
    for atoms, bonds in zip(data.atoms, data.bonds, strict=True):
        X.append(graph := nx.Graph(tuple(map(int, bond.split(":")[:2])) for bond in bonds.split()))
        nx.set_node_attributes(graph, dict(enumerate(atoms.split())), "label")
    for model in (gplin.RiskClassifier(kernel, C=10), gplin.GPClassifier(kernel)):
        assert cross_val_score(model, X, data.y, cv=PredefinedSplit(data.fold)).mean() >= 0.82


def test_each_side_of_a_sum_reads_the_original_examples():
    X = [["a", "b", "a"], ["b", "a"], ["c", "a", "b"]]
    left, right = gplin.kernels.SetIntersection(), gplin.kernels.Spectrum(length=2)
    np.testing.assert_allclose((left + right)(X), left(X) + right(X))


def test_an_array_may_mix_text_and_numbers_like_a_frame(tmp_path):
    X = np.array([["abab", 0.5], ["bbba", 1.5], ["abba", 0.1], ["bbbb", 2.0]], dtype=object)
    text, number = gplin.kernels.Spectrum(length=2), gplin.kernels.RBF(lengthscale=1.0)
    kernel = text.on(0) + number.on(1)
    np.testing.assert_allclose(kernel(X), text(X[:, 0]) + number(X[:, 1:].astype(float)))
    model = gplin.GPRegressor(kernel, optimize=False).fit(X, [0.0, 1.0, 0.2, 1.4])
    gplin.save(model, tmp_path / "model")
    np.testing.assert_array_equal(gplin.load(tmp_path / "model").predict(X), model.predict(X))

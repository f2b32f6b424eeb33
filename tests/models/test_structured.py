"""Structured models against other libraries, on every form of input, and on bad input."""

import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pycrfsuite
import pytest
from scipy import optimize, sparse
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.svm import LinearSVC
from support import DATA, needs_data

import gplin
from benchmarks.sequences import words
from gplin import StructuredPredictor
from gplin.kernels import RBF, Polynomial, Spectrum

LOSSES = ["margin_rescaled", "slack_rescaled", "structured_ramp", "structured_logistic"]


def chains(n=12, seed=0, longest=6):
    rng = np.random.default_rng(seed)
    codes = [(rng.random(size) < 0.4).cumsum() % 3 for size in rng.integers(1, longest + 1, n)]
    X = [np.eye(3)[c] + 0.6 * rng.normal(size=(len(c), 3)) for c in codes]
    return X, [np.array(["b", "i", "o"])[c] for c in codes]


@pytest.mark.parametrize("solver", ["frank_wolfe", "bundle"])
@pytest.mark.parametrize("loss", ["margin_rescaled", "slack_rescaled"])
@pytest.mark.parametrize("kernel", ["linear", Polynomial(degree=1, offset=0.0)], ids=str)
def test_the_objective_is_that_of_the_quadratic_programme(kernel, loss, solver):
    X, y = chains(5, seed=3, longest=3)

    def features(x, labels):
        Y = np.array(labels)[:, None] == np.array(["b", "i", "o"])
        return np.r_[(x.T @ Y).ravel(), Y.sum(axis=0), (1.0 * Y[:-1].T @ Y[1:]).ravel()]

    A, costs = [], []
    for i in range(5):
        for z in product("bio", repeat=len(y[i])):
            costs.append(np.sum(y[i] != z))
            scale = costs[-1] if loss == "slack_rescaled" else 1
            A.append([*scale * (features(X[i], y[i]) - features(X[i], z)), *np.eye(5)[i]])
    programme = optimize.minimize(
        lambda u: u[:21] @ u[:21] / 2 + 0.7 * u[21:].sum(),
        np.zeros(26),
        constraints=optimize.LinearConstraint(A, costs),
        tol=1e-12,
    )
    space = gplin.spaces.Chain(classes="bio")
    model = StructuredPredictor(space, kernel, loss, C=0.7, solver=solver, tol=1e-9).fit(X, y)
    assert model.objective_ == pytest.approx(programme.fun, rel=1e-6)


@pytest.mark.parametrize("intercept", [False, True])
def test_multiclass_is_crammer_singer(intercept):
    X, y = load_iris(return_X_y=True)
    settings = {"C": 0.5, "fit_intercept": intercept, "tol": 1e-9}
    peer = LinearSVC(multi_class="crammer_singer", max_iter=10**7, **settings).fit(X, y)
    model = StructuredPredictor("multiclass", **settings).fit(X, y)
    np.testing.assert_allclose(model.decision_function(X), peer.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("kernel", ["linear", Polynomial(degree=1, offset=0.0)], ids=str)
def test_the_random_field_is_crfsuites(kernel):
    X, y = chains(40)
    X = [[{f"x{k}": abs(value) for k, value in enumerate(row)} for row in x] for x in X]
    trainer, tagger = pycrfsuite.Trainer(verbose=False), pycrfsuite.Tagger()
    trainer.set_params({"c2": 0.25, "feature.possible_states": 1, "epsilon": 1e-9, "delta": 1e-12})
    trainer.set("feature.possible_transitions", 1)
    for rows, labels in zip(X, y, strict=True):
        trainer.append(rows, list(labels))
    model = StructuredPredictor("chain", kernel, LOSSES[3], C=2, fit_intercept=False, tol=1e-12)
    model.fit(X, y)
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(path := str(Path(folder, "model")))
        with tagger.open(path):
            assert list(model.predict(X)[0]) == tagger.tag(X[0])
            marginals = [[tagger.marginal(label, t) for label in "bio"] for t in range(len(X[0]))]
            whole = tagger.probability(list(y[0]))
    assert model.objective_ == pytest.approx(2 * trainer.logparser.last_iteration["loss"], rel=1e-6)
    np.testing.assert_allclose(model.predict_proba(X)[0], marginals, atol=1e-4)
    assert np.exp(model.log_predictive_density(X, y)[0]) == pytest.approx(whole, abs=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
def test_every_form_of_rows_gives_one_model(loss):
    X, y = chains()
    forms = [
        X,
        [x.tolist() for x in X],
        list(map(sparse.csr_matrix, X)),
        [pd.DataFrame(x, columns=list("abc")) for x in X],
        [[dict(zip("abc", row, strict=True)) for row in x] for x in X],
    ]
    models = [StructuredPredictor(loss=loss, tol=1e-10).fit(form, y) for form in forms]
    for model, form in zip(models, forms, strict=True):
        np.testing.assert_allclose(model.coef_, models[0].coef_, atol=1e-3)
        assert model.score(form, y) == models[0].score(X, y)


def test_predictions_take_the_form_of_y():
    X, y = chains()
    for form in (np.array, list, "".join):
        found = StructuredPredictor().fit(X, list(map(form, y))).predict(X)
        assert type(found[0]) is type(form(y[0]))


def test_a_string_kernel_tags_words():
    X = [s.split() for s in ["dogs barked", "cats jumped", "walked birds", "rats talked"]]
    y = [["n", "v"], ["n", "v"], ["v", "n"], ["n", "v"]]
    model = StructuredPredictor(kernel=Spectrum(length=2), C=10).fit(X, y)
    assert model.predict([["hopped", "bats"]]) == [["v", "n"]]


@pytest.mark.parametrize("loss", ["margin_rescaled", "structured_logistic"])
def test_weights_mean_repetition(loss):
    (X, y), weights = chains(), np.arange(12) % 3
    y[0] = np.full(len(y[0]), "z")  # a label that only a dropped example has
    rows = np.repeat(range(12), weights)
    model = StructuredPredictor("chain", "rbf", loss, tol=1e-12)
    weighted = np.vstack(model.fit(X, y, weights).decision_function(X))
    repeated = model.fit([X[i] for i in rows], [y[i] for i in rows]).decision_function(X)
    np.testing.assert_allclose(weighted, np.vstack(repeated), atol=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("loss", ["margin_rescaled", "structured_logistic"])
def test_invariances_are_solved_alike_by_both_solvers(kernel, loss):
    (X, y), moves = chains(8), [lambda X: [x + 0.3 for x in X], lambda X: [0.5 * x for x in X]]
    model = StructuredPredictor("chain", kernel, loss, C=0.3, tol=1e-5)
    first, second = (
        model.set_params(solver=solver).fit(X, y, invariances=moves).objective_
        for solver in ("auto", "bundle")
    )
    assert first == pytest.approx(second, rel=2e-5)
    assert first > 1.01 * model.fit(X, y).objective_


def test_a_grid_search_reaches_the_space_and_an_unseen_label_counts_as_wrong():
    X, y = chains(20)
    y[0] = np.full(len(y[0]), "rare")
    grid = {"space__max_length": [6, 7], "C": [0.1, 1]}
    search = GridSearchCV(StructuredPredictor("segmentation"), grid, cv=2, error_score="raise")
    assert 0.5 < search.fit(X, y).best_score_ < 1


def test_a_fit_that_stops_short_warns():
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        assert not StructuredPredictor(max_iter=1).fit(*chains()).converged_


ONE = [np.eye(2)]


@pytest.mark.parametrize(
    ("space", "X", "y", "message"),
    [
        ("chain", np.eye(2), [0, 1], "X is one table"),
        ("chain", ONE, [[0, 1, 1]], "Example 0 of y .* covers 3 parts"),
        ("chain", ONE * 2, [[0, 1]], "2 examples and y has 1"),
        ("chain", [np.eye(2), np.eye(3)], [[0, 1], [0, 1, 0]], "Example 1 of X .* shape"),
        ("chain", [np.eye(2), np.eye(2)[:0]], [[0, 1], []], "Example 1 of X .* empty"),
        ("chain", [np.full((2, 2), np.nan)], [[0, 1]], "NaN"),
        ("chain", ONE, [["a", None]], "missing"),
        ("chain", ONE, [["a", 1]], "all text or all numbers"),
        ("chain", [], [], "no rows"),
        ("segmentation", ONE, [[(1, 2, "a")]], "should start at 0"),
        ("ranking", ONE, [[-1, 1]], "from 0"),
        ("matching", [(np.eye(2), np.eye(2))], [[1, 1]], "distinct"),
        ("multilabel", np.eye(2), [[0, 2], [1, 0]], "zeros and ones"),
        ("f_beta", np.eye(3), [0, 1, 2], "two classes"),
        (gplin.spaces.Multiclass(cost_matrix=np.ones((2, 2))), np.eye(2), [0, 1], "zero diagonal"),
    ],
)
def test_bad_input_is_named(space, X, y, message):
    model = StructuredPredictor(space)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    assert not hasattr(model, "space_")


def test_parts_of_the_wrong_sort_are_refused():
    for model in (
        StructuredPredictor("multiclass", loss="hinge"),
        StructuredPredictor("multiclass", solver="smo"),
        StructuredPredictor("multiclass", solver="lbfgs"),
        gplin.RiskClassifier(loss="margin_rescaled"),
        gplin.RiskRegressor(loss="structured_logistic"),
        gplin.RiskClassifier(solver="frank_wolfe"),
    ):
        with pytest.raises(gplin.IncompatibleParts, match="would work"):
            model.fit(np.eye(2), [0, 1])


@pytest.mark.slow
@needs_data
@pytest.mark.parametrize(
    ("kernel", "loss", "C", "least"),
    [
        ("linear", "structured_logistic", 1, 0.795),
        ("linear", "margin_rescaled", 0.1, 0.795),
        (RBF(lengthscale=0.092**-0.5, variance=10), "structured_logistic", 1, 0.87),
    ],
    ids=str,
)
def test_handwritten_words(kernel, loss, C, least):
    X, y, *test = words(DATA / "data" / "ocr_letters.csv.gz")
    assert StructuredPredictor("chain", kernel, loss, C=C).fit(X, y).score(*test) >= least


@pytest.mark.parametrize(
    "space",
    [
        gplin.spaces.ROCArea(pos_label="fraud"),
        gplin.spaces.FBeta(pos_label="fraud"),
        gplin.spaces.Multiclass(classes=("ok", "fraud"), cost_matrix=[[0, 1], [3, 0]]),
    ],
    ids=repr,
)
def test_scikit_learns_scorers_read_any_order_of_classes(space):
    X = np.random.default_rng(0).normal(size=(60, 2))
    y = np.where(X[:, 0] > 0.5, "fraud", "ok")
    model = StructuredPredictor(space).fit(X, y)
    assert list(model.classes_) == ["fraud", "ok"] and get_scorer("roc_auc")(model, X, y) > 0.95
    scores = X @ model.coef_.T + model.intercept_
    scores = scores[:, -1] - scores[:, :-1].sum(axis=1)
    np.testing.assert_allclose(model.decision_function(X), scores, atol=1e-12)
    if (costs := getattr(model.space_, "cost_matrix", None)) is not None:
        assert costs.tolist() == [[0, 3], [1, 0]]


def test_columns_of_labels_keep_their_names():
    X = np.random.default_rng(0).normal(size=(30, 3))
    Y = pd.DataFrame(X > 0, columns=list("abc"))
    with pytest.raises(ValueError, match="in that order"):
        StructuredPredictor("multilabel").fit(X, Y).score(X, Y[list("cab")])


def test_a_pair_of_graphs_may_be_a_list():
    X, y = gplin.spaces.Matching().example_data(np.random.default_rng(0))
    model = StructuredPredictor("matching").fit(X, y)
    np.testing.assert_array_equal(model.predict(list(map(list, X))), model.predict(X))


def test_an_invariance_may_work_in_place():
    X, y = load_iris(return_X_y=True)
    model = StructuredPredictor("multiclass", loss="margin_rescaled", tol=0.1)
    expected = model.fit(X, y, invariances=[lambda X: X + 0.2]).coef_
    model.fit(X, y, invariances=[lambda X: np.add(X, 0.2, out=X)])
    assert np.array_equal(model.coef_, expected) and np.array_equal(X, load_iris().data)


def test_dictionaries_take_numpys_truth_values_and_name_a_missing_one():
    rows = [{"up": x > 0} for x in np.arange(-3, 3)]
    model = StructuredPredictor("multiclass").fit(rows, list("aaaabb"))
    assert "".join(model.predict(rows)) == "aaaabb"
    with pytest.raises(ValueError, match="'up' is None"):
        model.predict([{"up": None}])

"""Slopes, components, effects and suggestions for weights, censoring, grades and linked outputs."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import gplin
from gplin import GPClassifier, GPRegressor
from gplin.checks.fits import reloaded
from gplin.kernels import RBF, Group

rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.uniform(0, 3, 40), "b": rng.uniform(0, 30, 40)})
f = (np.sin(2 * X["a"]) + X["b"] / 30).to_numpy()
y = f + 0.1 * rng.normal(size=40)
KERNEL, BOUNDS = RBF().on("a") + RBF().on("b"), {"a": (0, 3), "b": (0, 30)}


def check_explanations(model):
    both = pd.concat([X[:3].assign(a=X["a"] + h) for h in (1e-3, -1e-3)])
    (mean, C), D = model.predict_latent(both, return_cov=True), np.c_[np.eye(3), -np.eye(3)] / 2e-3
    found = [own["a"] for own in model.predict_gradient(X[:3], return_std=True)]
    np.testing.assert_allclose(found, [D @ mean, np.sqrt(np.diag(D @ C @ D.T))], rtol=1e-3)
    terms = model.predict_components(X)
    np.testing.assert_allclose(terms.sum(axis=1) + model.mean_, model.predict_latent(X)[0])
    assert np.corrcoef(terms["rbf(a)"], np.sin(2 * X["a"]))[0, 1] > 0.95
    assert model.relevance()["a"] == pytest.approx(0.82, abs=0.15)
    best = gplin.suggest(model, BOUNDS, random_state=0)
    assert best["a"][0] == pytest.approx(3 * np.pi / 4, abs=0.3)


def test_weighted_and_censored_rows():
    model = GPRegressor(KERNEL, "log_normal", tuner="maximum")
    check_explanations(model.fit(X, np.exp(y.clip(None, 1)), 1 + np.arange(40) % 2, censored=y > 1))


def test_a_correlated_output():
    Y = pd.DataFrame({"u": y, "v": 100 + 10 * f + np.cos(np.arange(40))})
    Y.loc[Y.index % 3 > 0, "v"] = np.nan
    model = reloaded(GPRegressor(KERNEL, outputs="correlated", tuner="maximum").fit(X, Y))
    check_explanations(scarce := model.estimators_[1])
    pd.testing.assert_frame_equal(model.predict_gradient(X)["v"], scarce.predict_gradient(X))
    assert list(model.relevance()) == ["u", "v"]


def test_grades_whose_names_are_not_in_their_order():
    grades = ["low", "mid", "high"]
    codes = np.digitize(y + 0.4 * np.cos(np.arange(40)), [0, 1])
    labels = pd.Categorical.from_codes(codes, grades, ordered=True)
    model = GPClassifier(KERNEL, "ordinal", tuner="maximum").fit(X, labels)
    check_explanations(model)
    numbered = GPClassifier(KERNEL, "ordinal", tuner="maximum").fit(X, codes)
    ours, theirs = (
        gplin.plot.effect(m, "a", hold=True, ax=Figure().subplots()) for m in (model, numbered)
    )
    assert [line.get_label() for line in ours.lines] == grades
    for bands in zip(ours.collections, theirs.collections, strict=True):
        np.testing.assert_allclose(*(band.get_paths()[0].vertices for band in bands), atol=1e-3)


def test_a_pair_of_numbers_spans_the_numbered_labels_between_them():
    table = X[["a"]].assign(month=np.arange(40) % 8 + 1)
    model = GPRegressor(RBF().on("a") + Group().on("month"), tuner="maximum")
    model.fit(table, np.sin(table["a"]) - 3 * (table["month"] == 5) + y - f)
    assert gplin.suggest(model, {"a": 1, "month": (1, 8)})["month"][0] == 5
    assert gplin.suggest(model, {"a": 1, "month": [1, 8]})["month"][0] in (1, 8)


def test_numbered_subjects_are_levels_and_days_stay_whole():
    table = pd.DataFrame({"day": np.arange(40) % 4, "id": 10 * (np.arange(40) // 4)})
    levels = np.array([0, 3, -1, 2, -4, 1, -2, 4, -3, 2]).repeat(4)
    model = GPRegressor(tuner="maximum").fit(table, levels + (table["day"] - 1.3) ** 2 + y - f)
    model = reloaded(model)
    assert list(model.predict_gradient(table)) == ["day"]
    (points,) = gplin.plot.effect(model, "id", deviations=0, ax=Figure().subplots()).lines
    np.testing.assert_allclose(np.diff(points.get_ydata()), np.diff(levels[::4]), atol=0.3)
    found = gplin.suggest(model, {"day": (0, 3), "id": (0, 90)}, n=3, random_state=0)
    assert found["day"].dtype.kind == "i" and set(found["id"]) <= set(table["id"])

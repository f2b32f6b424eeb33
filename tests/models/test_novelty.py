"""A default novelty detector flags about nu of new normal rows, and finds the real novelties."""

import numpy as np
import pandas as pd
import pytest

from gplin import NoveltyDetector


def flagged(model, X):
    return np.mean(model.predict(X) < 0)


def far_rows(rng, n, d):
    directions = rng.normal(size=(n, d))
    return (np.sqrt(d) + 5) * directions / np.linalg.norm(directions, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("n", "d", "method"),
    [(20, 1, "ball"), (20, 30, "parzen"), (50, 5, "hyperplane"), (150, 20, "hyperplane")],
)
def test_about_nu_of_new_rows_are_flagged(n, d, method):
    rng, rates = np.random.default_rng(0), []
    for X in rng.normal(size=(300 // n, n, d)):
        model = NoveltyDetector(method=method).fit(X)
        rates.append(flagged(model, rng.normal(size=(500, d))))
        assert flagged(model, X) <= 0.1
        assert flagged(model, far_rows(rng, 50, d)) == 1
    assert np.mean(rates) == pytest.approx(0.1, abs=0.05)  # three standard errors


@pytest.mark.parametrize(("n", "planted"), [(50, 2), (50, 5), (300, 30)])
def test_outliers_among_the_training_rows_are_found(n, planted):
    rng = np.random.default_rng(0)
    X = np.vstack([far_rows(rng, planted, 5), rng.normal(size=(n - planted, 5))])
    model = NoveltyDetector()
    assert np.all(model.fit_predict(X)[:planted] < 0)
    assert model.dual_coef_.sum() == pytest.approx(0.1 * n)


def test_copies_and_weights_do_not_prop_a_row_up():
    X, new = np.split(np.random.default_rng(0).normal(size=(540, 5)), [40])
    model = NoveltyDetector(tol=1e-9)
    expected = model.fit(X).predict(new)
    assert np.array_equal(model.fit(np.tile(X, (3, 1))).predict(new), expected)
    for weight in (1e-3, 50):
        assert np.array_equal(model.fit(X, None, np.full(40, weight)).predict(new), expected)


def test_rows_that_do_recur_are_normal_and_others_are_not():
    rng = np.random.default_rng(0)
    X = np.vstack([np.full((300, 2), 30.0), rng.normal(size=(200, 2))])
    assert NoveltyDetector().fit(X).predict([[30, 30], [0, 0], [15, 15]]).tolist() == [1, 1, -1]
    levels = pd.DataFrame({"kind": np.repeat(list("abcd"), [60, 50, 40, 4])})
    assert np.array_equal(NoveltyDetector().fit_predict(levels) < 0, levels.kind == "d")


@pytest.mark.parametrize("method", ["hyperplane", "ball", "parzen"])
@pytest.mark.parametrize(("n", "strays", "nu"), [(3, 0, 0.1), (8, 1, 0.1), (100, 2, 0.01)])
def test_isolated_training_rows_do_not_make_everything_normal(n, strays, nu, method):
    X = np.random.default_rng(0).normal(size=(n, 3))
    X[:strays] *= 100
    model = NoveltyDetector(nu=nu, method=method).fit(X)
    assert model.predict([[1e6, 1e6, 1e6], [-100, 0, 0]]).tolist() == [-1, -1]
    assert np.mean(model.predict(X) < 0) <= nu


@pytest.mark.parametrize(("n", "strays"), [(20, 1), (60, 3)])
def test_a_few_strays_do_not_loosen_the_threshold(n, strays):
    rng, alarms = np.random.default_rng(0), []
    for X in rng.normal(size=(8, n, 3)):
        X[:strays] *= 100
        model = NoveltyDetector().fit(X)
        assert flagged(model, 1.5 * far_rows(rng, 100, 3)) > 0.95
        alarms.append(flagged(model, rng.normal(size=(300, 3))))
    assert 0.03 < np.mean(alarms) < 0.17


def test_a_change_in_a_column_that_never_varied_is_novel():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(800, 2)), columns=["a", "b"])
    X = X.assign(errors=0, volts=230.1, status="ok", dust=0.1 + 0.2 - 0.3)
    model, new = NoveltyDetector().fit(X[:400]), X[400:]
    assert flagged(model, new.assign(dust=0.0)) == pytest.approx(0.1, abs=0.05)
    for change in ({"errors": 1}, {"volts": 231.0}, {"status": "failed"}):
        assert flagged(model, new.assign(**change)) == 1


def test_columns_that_are_seldom_set_do_not_add_false_alarms():
    rng = np.random.default_rng(0)
    samples = np.dstack([rng.normal(size=(9, 60, 3)), rng.random((9, 60, 8)) < 0.01])
    alarms = [flagged(NoveltyDetector().fit(X), np.vstack(samples[:3])) for X in samples[3:]]
    assert np.mean(alarms) < 0.17

"""Awkward scales, class weights and nu, for the risk models."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_wine, make_moons
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale
from support import curve, rbf, two_classes

import gplin
from gplin import NoveltyDetector, RiskClassifier, RiskRegressor


def outputs(model, X, y, at, weights=None):
    model = clone(model).set_params(tol=1e-11).fit(X, y, sample_weight=weights)
    return getattr(model, "decision_function", model.predict)(at)


def test_timestamps():
    t = np.arange(60.0)[:, None]
    X, y = t + 1.7e9, np.sin(t[:, 0] / 3)
    assert RiskRegressor(rbf(0.05), C=1.0).fit(X, y).score(X, y) == pytest.approx(0.986, abs=1e-3)


@pytest.mark.parametrize("solver", ["auto", "smo"])
def test_a_linear_machine_far_from_the_origin(solver):
    X, y = two_classes(100)
    model = RiskClassifier("linear", solver=solver, C=1.0).fit(X + 1e4, y)
    assert model.score(X + 1e4, y) == 0.9
    np.testing.assert_allclose(model.coef_, [[2.630, 0.299]], atol=2e-3)


@pytest.mark.parametrize("solver", ["auto", "smo"])
def test_a_linear_machine_on_unscaled_features(solver):
    X, y = two_classes(100, noise=1)
    model = RiskClassifier("linear", solver=solver, C=1.0).fit(1000 * X, y)
    np.testing.assert_allclose(
        [*1000 * model.coef_[0], *model.intercept_], [1.094, 0.415, -0.478], atol=2e-3
    )
    assert model.converged_ and model.objective_ == pytest.approx(60.94, abs=0.01)


@pytest.mark.parametrize("nu", [None, 0.4])
def test_tiny_targets_are_fitted_as_well_as_large_ones(nu):
    X, y = curve()
    expected = RiskRegressor("rbf", C=1.0, nu=nu, tol=1e-9).fit(X, y).predict(X)
    tiny = RiskRegressor("rbf", C=1e-6, nu=nu).set_params(loss__epsilon=1e-7).fit(X, 1e-6 * y)
    np.testing.assert_allclose(1e6 * tiny.predict(X), expected, atol=5e-3)


@pytest.mark.parametrize("precomputed", [False, True])
def test_support_indices_are_the_callers(precomputed):
    X, y = two_classes()
    kernel, X = ("precomputed", rbf(0.5)(X)) if precomputed else (rbf(0.5), X)
    model = RiskClassifier(kernel, C=1.0).fit(X, y, sample_weight=np.arange(60) >= 20)
    assert model.support_.min() >= 20 and model.score(X[20:], y[20:]) == 0.925


def test_class_weights_count_under_nu():
    X, y = two_classes()
    plain = RiskClassifier(rbf(0.5), nu=0.015)
    weighted = clone(plain).set_params(class_weight={-1: 1, 1: 100})
    expected = outputs(plain, X, y, X, np.where(y > 0, 100, 1))
    np.testing.assert_allclose(outputs(weighted, X, y, X), expected, atol=1e-6)
    assert np.abs(expected - outputs(plain, X, y, X)).max() > 0.5


def test_a_class_with_no_weight_is_dropped():
    X, y = load_wine(return_X_y=True)
    model = RiskClassifier("rbf", class_weight={1: 0}, C=1.0).fit(X, y)
    assert model.classes_.tolist() == [0, 2]
    np.testing.assert_allclose(
        model.decision_function(X),
        RiskClassifier("rbf", C=1.0).fit(X[y != 1], y[y != 1]).decision_function(X),
    )


@pytest.mark.parametrize("tol", [None, 0.1])
@pytest.mark.parametrize("method", ["hyperplane", "ball", "parzen"])
@pytest.mark.parametrize("nu", [1e-5, 0.01, 0.2, 1])
@pytest.mark.parametrize("kernel", [rbf(0.5), rbf(50), "linear"], ids=repr)
def test_at_most_a_fraction_nu_is_flagged(kernel, nu, method, tol):
    X, _ = two_classes(200)
    model = NoveltyDetector(kernel, nu=nu, method=method, tol=tol).fit(X)
    assert np.mean(model.predict(X) < 0) <= nu <= len(model.support_) / 200
    assert np.array_equal(model.predict(X), [model.predict(x[None])[0] for x in X])
    assert np.all(model.fit_predict(np.full((20, 2), 0.3)) == 1)


@pytest.mark.parametrize("solver", ["smo", "admm"])
@pytest.mark.parametrize("nu", [0.25, 0.7])
def test_the_nu_property(nu, solver):
    X, y = two_classes(200)
    model = RiskClassifier("rbf", nu=nu, solver=solver, tol=1e-9).fit(X, y)
    assert np.mean(y * model.decision_function(X) < 1 - 1e-5) <= nu <= len(model.support_) / 200
    same = RiskClassifier("rbf", C=np.abs(model.dual_coef_).max(), tol=1e-9).fit(X, y)
    assert model.objective_ == pytest.approx(same.objective_, rel=1e-5)

    X, y = curve(200)
    model = RiskRegressor("rbf", nu=nu, solver=solver, tol=1e-9).fit(X, y)
    assert (
        np.mean(abs(y - model.predict(X)) > model.loss_.epsilon + 1e-5)
        <= nu
        <= len(model.support_) / 200
    )
    same = RiskRegressor("rbf", loss=model.loss_, tol=1e-9, C=1.0).fit(X, y)
    np.testing.assert_allclose(model.predict(X), same.predict(X), atol=1e-4)


def test_the_ball_is_the_hyperplane_on_a_sphere_and_nu_one_is_parzen():
    X, _ = two_classes(200)
    hyperplane, ball = (
        outputs(NoveltyDetector(rbf(0.5), method=m), X, None, 2 * X) for m in ("hyperplane", "ball")
    )
    np.testing.assert_allclose(hyperplane, ball, atol=1e-7)
    density = np.exp(-0.5 * ((X[:, None] - X) ** 2).sum(axis=2)).mean(axis=1)
    np.testing.assert_allclose(
        NoveltyDetector(rbf(0.5), nu=1).fit(X).score_samples(X), 200 * density
    )
    np.testing.assert_allclose(
        NoveltyDetector(rbf(0.5), method="parzen").fit(X).score_samples(X), density
    )


def test_the_smallest_circle_round_a_right_triangle():
    X = np.array([[0, 0], [6, 0], [0, 8], [1, 1], [3, 3]]) + 2.0
    model = NoveltyDetector("linear", nu=0.01, method="ball", tol=1e-9).fit(X)
    assert model.radius_ == pytest.approx(5)
    assert model.predict([[5, 10.99], [5, 11.01]]).tolist() == [1, -1]


def test_the_fixed_threshold_is_the_nu_machine_rescaled():
    X, _ = two_classes(100)
    adaptive = NoveltyDetector("rbf", nu=0.3, tol=1e-10).fit(X)
    fixed = NoveltyDetector("rbf", nu=None, C=1 / adaptive.offset_, tol=1e-10).fit(X)
    assert fixed.offset_ == pytest.approx(1)
    np.testing.assert_allclose(
        fixed.score_samples(X), adaptive.score_samples(X) / adaptive.offset_, atol=1e-6
    )


def test_an_infeasible_nu_is_refused_before_any_kernel_work():
    class Untouched(gplin.kernels.Kernel):
        def matrix(self, X, Z):
            raise AssertionError

    with pytest.raises(ValueError, match=r"at most 0\.2,"):
        RiskClassifier(Untouched(), nu=0.5).fit(two_classes()[0], np.arange(60) < 6)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (RiskClassifier("linear", nu=0.05), "no margin.*Raise nu"),
        (RiskClassifier("rbf", nu=0), "nu"),
        (RiskClassifier("rbf", loss="squared_hinge", nu=0.5), "loss='hinge'"),
        (RiskRegressor("rbf", loss="absolute", nu=0.5), "epsilon_insensitive"),
        (RiskClassifier("rbf", nu=0.5, fit_intercept=False), "fit_intercept"),
        (RiskClassifier("linear", nu=0.5, solver="coordinate"), "would work.*smo"),
        (RiskClassifier("rbf", solver="newton", C=1.0), "smooth.*would work"),
        (RiskClassifier("rbf", class_weight={"a": 2}, C=1.0), "not in y"),
        (RiskClassifier("rbf", class_weight={1: -2}, C=1.0), "from 0 up"),
        (NoveltyDetector("rbf", method="sphere"), '"hyperplane", "ball" or "parzen"'),
        (NoveltyDetector("rbf", nu=None, method="ball"), "give nu"),
    ],
    ids=repr,
)
def test_settings_that_cannot_work_say_why(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*two_classes(100, noise=1))


def test_probabilities_for_many_classes():
    X, y = load_wine(return_X_y=True)
    X = scale(X)
    assert not hasattr(RiskClassifier("rbf", C=1.0), "predict_proba")
    for model in (
        RiskClassifier("rbf", loss="logistic", C=30),
        CalibratedClassifierCV(RiskClassifier("rbf", C=1.0)),
    ):
        p = model.fit(X[::2], y[::2]).predict_proba(X[1::2])
        np.testing.assert_allclose(p.sum(axis=1), 1)
        assert np.array_equal(p.argmax(axis=1), model.predict(X[1::2]))
        assert log_loss(y[1::2], p) < 0.3


@pytest.mark.parametrize("shift", [1e4, 1.7e9])
@pytest.mark.parametrize(
    "model",
    [
        RiskClassifier("linear", solver="smo", tol=1e-8, C=1.0),
        RiskClassifier("linear", nu=0.5, tol=1e-8),
        RiskRegressor("linear", nu=0.5, tol=1e-8),
        NoveltyDetector("linear", method="ball", nu=0.2, tol=1e-8),
    ],
    ids=repr,
)
def test_linear_duals_do_not_mind_the_origin(model, shift, tmp_path):
    X, y = two_classes(100)
    near, far = clone(model).fit(X, y), clone(model).fit(X + shift, y)
    gplin.save(far, tmp_path / "model")
    ask = "decision_function" if hasattr(model, "decision_function") else "predict"
    for same in (far, gplin.load(tmp_path / "model")):
        np.testing.assert_allclose(getattr(same, ask)(X + shift), getattr(near, ask)(X), atol=1e-3)
    np.testing.assert_array_equal(far.support_vectors_, (X + shift)[far.support_])
    assert far.n_support_.sum() == len(far.support_)


@pytest.mark.slow
def test_a_margin_too_thin_for_double_precision_is_refused():
    with pytest.raises(ValueError, match=r"not separable.*Choose a finite C"):
        RiskClassifier("rbf", C=np.inf).fit(*make_moons(200, noise=0.3, random_state=0))

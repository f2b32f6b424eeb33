"""Parts that give only their one required method work as the built-in ones do."""

import numpy as np
import pytest
from scipy import special, stats
from scipy.spatial.distance import cdist
from support import (
    assert_gradient_matches_differences,
    cases,
    curve,
    paper_kernel,
    split,
    two_classes,
)

import gplin
from gplin.kernels import RBF
from gplin.likelihoods import Gaussian, Likelihood


class Bell(gplin.kernels.Kernel):
    width: float = gplin.positive(1.0)
    height: float = gplin.positive(1.0)

    def matrix(self, X, Z):
        return self.height * np.exp(-cdist(X, Z, "sqeuclidean") / (2 * self.width**2))


class Sigmoid(Likelihood):
    target = "binary"

    def log_prob(self, y, f):
        return -np.logaddexp(0, -y * f)


class Noise(Likelihood):
    scale: float = gplin.positive(1.0)

    def log_prob(self, y, f):
        return -0.5 * ((y - f) / self.scale) ** 2 - np.log(self.scale * np.sqrt(2 * np.pi))


class StudentT(Noise):
    def log_prob(self, y, f):
        return np.log(3 / 8 / self.scale) - 2.5 * np.log1p(((y - f) / self.scale) ** 2 / 4)


class DoubleExponential(Noise):
    smooth = False

    def log_prob(self, y, f):
        return -np.abs(y - f) / self.scale - np.log(2 * self.scale)


class Poisson(Likelihood):
    target = "count"

    def log_prob(self, y, f):
        return y * f - np.exp(f) - special.gammaln(y + 1)


class Margin(gplin.losses.Loss):
    target = "binary"

    def value(self, y, f):
        return np.maximum(0, 1 - y * f)


class Squared(gplin.losses.Loss):
    def value(self, y, f):
        return (y - f) ** 2 / 2


@pytest.mark.parametrize(
    ("estimator", "data"), [(gplin.GPRegressor, curve()), (gplin.GPClassifier, two_classes())]
)
def test_a_kernel_learns_what_the_built_in_one_does(estimator, data):
    ours, built_in = (estimator(k, tuner="maximum").fit(*data) for k in (Bell(), "rbf"))
    assert ours.log_evidence_ == pytest.approx(built_in.log_evidence_, abs=1e-3)
    assert ours.kernel_.width == pytest.approx(built_in.kernel_.lengthscale, rel=0.02)


@pytest.mark.parametrize("method", ["ep", "laplace"])
def test_a_binary_likelihood(method):
    X, y = two_classes()
    ours, built_in = (
        gplin.GPClassifier("rbf", part, method, tuner="maximum").fit(X, y)
        for part in (Sigmoid(), "logistic")
    )
    assert ours.log_evidence_ == pytest.approx(built_in.log_evidence_, abs=1e-4)
    np.testing.assert_allclose(ours.predict_proba(X), built_in.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("method", ["auto", "laplace"])
@pytest.mark.parametrize("unit", [1e-4, 1.0, 1e5])
def test_a_likelihood_learns_its_own_field(method, unit):
    X, y = curve()
    ours = gplin.GPRegressor(
        "rbf", likelihood=Noise(scale=unit), inference=method, tuner="maximum"
    ).fit(X, unit * y)
    exact = gplin.GPRegressor("rbf", likelihood=Gaussian(), tuner="maximum").fit(X, unit * y)
    assert ours.likelihood_.scale**2 == pytest.approx(exact.likelihood_.variance, rel=0.01)
    np.testing.assert_allclose(
        ours.predict(X, return_std=True), exact.predict(X, return_std=True), atol=2e-3 * unit
    )


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "laplace"])
def test_heavy_tails_ignore_outliers(method):
    X, y = curve(80, 1)
    y[:4] += 6
    model = gplin.GPRegressor("rbf", likelihood=StudentT(), inference=method, tuner="maximum").fit(
        X, y
    )
    assert np.sqrt(np.mean((model.predict(X) - np.sin(2 * X[:, 0])) ** 2)) < 0.08


@pytest.mark.parametrize(
    ("likelihood", "method"),
    [
        (StudentT(scale=0.3), gplin.inference.Laplace(tol=1e-9)),
        (DoubleExponential(scale=0.3), gplin.inference.EP(tol=1e-8)),
    ],
)
def test_gradients_from_log_prob_alone(likelihood, method):
    X, y = curve(30, 1)
    y[0] += 3
    model = gplin.GPRegressor(RBF(), likelihood, method, optimize=False).fit(X, y)
    assert_gradient_matches_differences(model, X, y, rtol=1e-4, step=1e-3)


def test_large_counts():
    x, y = np.linspace(0, 1, 40)[:, None], np.random.default_rng(0).poisson(1e4, 40)
    model = gplin.GPRegressor(
        RBF(variance=25, lengthscale=1), Poisson(), "laplace", mean=0.0, optimize=False
    ).fit(x, y)
    assert model.log_evidence_ == pytest.approx(-270.53, abs=0.005)
    assert model.predict(x[20:21])[0] == pytest.approx(9981, abs=1)
    with pytest.raises(ValueError, match=r"whole numbers.*row 0"):
        model.fit(x, y + 0.5)


@pytest.mark.parametrize("case", cases("gp_regression.json", method=["laplace", "ep"]))
def test_other_reference_likelihoods_from_log_prob_alone(case):
    scale = np.exp(case["ln_sn"] or 0)
    likelihood = {
        "poisson": Poisson(),
        "student_t": type(
            "T", (Noise,), {"log_prob": lambda _, y, f: stats.t.logpdf(y, case["nu"], f, scale)}
        )(),
        "laplace": DoubleExponential(scale=scale / np.sqrt(2)),
    }[case["likelihood"]]
    model = gplin.GPRegressor(
        paper_kernel(**case), likelihood, case["method"], mean=0.0, optimize=False
    )
    assert model.fit(*split(**case)[:2]).log_evidence_ == pytest.approx(case["ln_z"], abs=2e-3)


def test_a_kink_is_refused_by_laplace_with_the_way_out():
    with pytest.raises(gplin.IncompatibleParts, match=r"second derivative.*would work: 'ep'"):
        gplin.GPRegressor(
            "rbf", likelihood=DoubleExponential(), inference="laplace", tuner="maximum"
        ).fit(*curve())


@pytest.mark.parametrize("C", [0.1, 100])
def test_a_loss_with_a_kink(C):
    X, y = two_classes()
    ours, built_in = (
        gplin.RiskClassifier(Bell(), loss, C=C, tol=1e-8).fit(X, y) for loss in (Margin(), "hinge")
    )
    np.testing.assert_allclose(ours.decision_function(X), built_in.decision_function(X), atol=1e-3)
    assert set(ours.support_) == set(built_in.support_)


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e6])
def test_a_smooth_loss_is_kernel_ridge_regression(unit):
    X, y = curve()
    model = gplin.RiskRegressor(Bell(), Squared(), C=10, fit_intercept=False).fit(X, unit * y)
    K = Bell()(X)
    np.testing.assert_allclose(
        model.predict(X) / unit, K @ np.linalg.solve(K + np.eye(50) / 10, y), atol=1e-3
    )

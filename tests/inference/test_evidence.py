import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.exceptions import ConvergenceWarning
from support import curve, two_classes

import gplin
from gplin.kernels import RBF
from gplin.likelihoods import Gaussian


def test_the_mean_is_the_generalised_least_squares_estimate():
    X, y = curve()
    model = gplin.GPRegressor("rbf", tuner="maximum").fit(X, y + 100)
    weights = np.linalg.solve(
        model.kernel_(X) + model.likelihood_.variance * np.eye(50), np.ones(50)
    )
    assert model.mean_ == pytest.approx(weights @ (y + 100) / weights.sum(), abs=2e-3)
    assert max(map(abs, model.log_evidence_gradient().values())) < 0.02


def test_fixed_fields_stay_and_given_parts_are_untouched():
    kernel, noise = (
        RBF(lengthscale=0.7, variance=3.0, fixed=("lengthscale",)),
        Gaussian(variance=0.2, fixed="variance"),
    )
    model = gplin.GPRegressor(kernel, noise, mean=0.5, tuner="maximum").fit(*curve())
    assert (model.kernel_.lengthscale, model.likelihood_.variance, model.mean_) == (0.7, 0.2, 0.5)
    assert kernel.variance == 3.0 != model.kernel_.variance
    assert list(model.log_evidence_gradient()) == ["kernel__variance"]


def test_with_nothing_free_the_values_are_used_as_they_are():
    kernel = RBF(lengthscale=1.0, variance=2.0, fixed=("lengthscale", "variance"))
    held, plain = (
        gplin.GPClassifier(kernel, mean=0.0, optimize=flag).fit(*two_classes())
        for flag in (True, False)
    )
    assert held.log_evidence_ == plain.log_evidence_


def test_one_lengthscale_a_feature_finds_the_relevant_one():
    scales = (
        gplin.GPRegressor(RBF(ard=True), tuner="maximum").fit(*curve(80, 4)).kernel_.lengthscale
    )
    assert scales[1:].min() > 10 * scales[0]


def test_restarts_are_reproducible_and_find_nothing_that_the_survey_missed():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, (80, 1))
    y = np.sin(40 * x[:, 0]) + 3 * x[:, 0] + 0.1 * rng.normal(size=80)
    once = gplin.GPRegressor("rbf", tuner="maximum").fit(x, y)
    several = [
        gplin.GPRegressor("rbf", n_restarts=8, random_state=0, tuner="maximum").fit(x, y)
        for _ in range(2)
    ]
    assert several[0].log_evidence_ == several[1].log_evidence_ > 14
    assert once.log_evidence_ == pytest.approx(several[0].log_evidence_, abs=1e-3)


def test_a_start_in_the_wrong_units_is_no_trap():
    X, y = curve()
    model = gplin.GPRegressor(
        RBF(lengthscale=1.0, variance=1.0), Gaussian(variance=1.0), tuner="maximum"
    ).fit(1e5 * X, 1e6 * y)
    assert model.log_evidence_ + 50 * np.log(1e6) == pytest.approx(
        gplin.GPRegressor("rbf", tuner="maximum").fit(X, y).log_evidence_, abs=1e-3
    )


def test_noise_free_data_are_interpolated_without_a_warning():
    x = np.linspace(0, 6, 30)[:, None]
    model = gplin.GPRegressor("rbf", tuner="maximum").fit(x, np.sin(x[:, 0]))
    np.testing.assert_allclose(model.predict(x[:-1] + 0.1), np.sin(x[:-1, 0] + 0.1), atol=1e-4)


def test_a_wrong_gradient_is_not_reported_as_convergence():
    class Wrong(RBF):
        def vjp(self, X, Z, G):
            return {name: -slope for name, slope in super().vjp(X, Z, G).items()}

    with pytest.warns(ConvergenceWarning, match="still rose"):
        assert not gplin.GPRegressor(Wrong(), tuner="maximum").fit(*curve()).converged_


def test_a_signal_far_below_the_noise_leaves_the_noise():
    X, faint = np.arange(5.0)[:, None], gplin.kernels.RBF(lengthscale=1.0, variance=1e-22)
    noise, fixed = gplin.likelihoods.Gaussian(variance=1.0), {"mean": 0.0, "optimize": False}
    model = gplin.GPRegressor(faint, noise, **fixed).fit(X, X[:, 0])
    assert model.log_evidence_ == pytest.approx(-15 - 2.5 * np.log(2 * np.pi))
    model = gplin.GPClassifier(faint, inference="label_regression", **fixed).fit(X, X[:, 0] > 1)
    assert model.log_evidence_ == pytest.approx(-5 * np.log(2))


def test_laplace_warns_of_its_false_peak_for_a_rare_class():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = X[:, 0] + rng.normal(size=200) > 2.4
    near_it = RBF(lengthscale=0.01, variance=1e4)
    with pytest.warns(ConvergenceWarning, match="too high by about") as caught:
        model = gplin.GPClassifier(near_it, inference="laplace", tuner="maximum").fit(X, y)
    p = model.predict_proba(X[:1] + 100)[0]  # the rows are independent, each with this prior
    excess = model.log_evidence_ - np.log(p[y.astype(int)]).sum()
    assert f"about {excess:.0f} " in str(caught[0].message)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("likelihood", ["probit", "logistic"])
def test_laplace_does_not_warn_where_its_evidence_is_near_eps(likelihood):
    X, y = make_moons(200, noise=0.1, random_state=0)
    model = gplin.GPClassifier(
        "rbf", likelihood=likelihood, inference="laplace", tuner="maximum"
    ).fit(X, y)
    ep = gplin.GPClassifier(model.kernel_, likelihood, mean=model.mean_, optimize=False).fit(X, y)
    assert abs(model.log_evidence_ - ep.log_evidence_) < 2

"""Priors, the average over hyperparameters, and the held-out tuners, against brute force."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn.base import clone
from support import curve

import gplin
from gplin.kernels import RBF
from gplin.likelihoods import Gaussian, StudentT
from gplin.tuning import Average, CrossValidation
from gplin.tuning.average import thinned


def sine(n, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 1, (n, 1))
    return x, np.sin(6 * x[:, 0]) + 0.2 * rng.normal(size=n)


def by_hand(x, y, new, lengthscale, noise):
    """ln Z, and the mean and the variance of new targets, at unit variance and zero mean."""
    K, k = (np.exp(-((a - x.T) ** 2) / (2 * lengthscale**2)) for a in (x, new))
    K += noise * np.eye(len(y))
    weights = np.linalg.solve(K, k.T)
    log_z = stats.multivariate_normal.logpdf(y, cov=K)
    return log_z, y @ weights, 1 + noise - np.sum(k.T * weights, axis=0)


LENGTH, NOISE = stats.lognorm(1.0, scale=0.3), stats.lognorm(1.5, scale=0.05)


def with_priors(tuner):
    kernel = RBF(variance=1.0, fixed=("variance",), priors={"lengthscale": LENGTH})
    return gplin.GPRegressor(kernel, Gaussian(priors={"variance": NOISE}), mean=0.0, tuner=tuner)


def grid_posterior(x, y, new):
    a, b = np.meshgrid(np.geomspace(0.01, 10, 70), np.geomspace(1e-4, 10, 70))
    a, b = a.ravel(), b.ravel()
    log_z, means, variances = map(
        np.array, zip(*(by_hand(x, y, new, *p) for p in zip(a, b, strict=True)), strict=True)
    )
    return a, b, log_z + LENGTH.logpdf(a) + NOISE.logpdf(b), means, variances


@pytest.mark.parametrize("n", [5, 12])
def test_the_average_is_the_integral_over_a_grid(n):
    (x, y), new = sine(n), np.linspace(-0.2, 1.2, 15)[:, None]
    a, b, heights, means, variances = grid_posterior(x, y, new)
    weights = softmax(heights + np.log(a * b))
    mean = weights @ means
    sd = np.sqrt(weights @ (variances + means**2) - mean**2)
    model = with_priors("average").fit(x, y)
    found = model.predict(new, return_std=True)
    assert np.abs((found[0] - mean) / sd).max() < 0.06
    np.testing.assert_allclose(found[1], sd, rtol=0.06)
    ends = np.quantile(a, [0.025, 0.975], weights=weights, method="inverted_cdf")
    row = model.hyperparameters_.loc["rbf lengthscale"]
    np.testing.assert_allclose(np.log([row.low, row.high]), np.log(ends), atol=0.35)


def test_the_maximum_adds_the_given_priors_and_no_others():
    x, y = sine(8)
    model = with_priors("maximum").fit(x, y)
    a, b = model.kernel_.lengthscale, model.likelihood_.variance
    assert model.log_evidence_ == pytest.approx(by_hand(x, y, x, a, b)[0])
    height = model.log_evidence_ + LENGTH.logpdf(a) + NOISE.logpdf(b)
    assert 0 <= height - grid_posterior(x, y, x[:1])[2].max() < 0.05
    pure = gplin.GPRegressor(RBF(ard=True), tuner="maximum").fit(*curve(25))
    assert np.abs(np.hstack(list(pure.log_evidence_gradient().values()))).max() < 0.02


@pytest.mark.parametrize("tuner", ["auto", "maximum", "leave_one_out"])
def test_a_priors_support_is_a_bound(tuner):
    kernel = RBF(priors={"lengthscale": stats.uniform(2, 1)})
    model = gplin.GPRegressor(kernel, tuner=tuner).fit(*sine(20))
    assert model.converged_
    assert all(2 <= own.kernel.lengthscale <= 3 for own in model._fit.mixture.models)


def test_priors_are_shown_cloned_checked_and_saved(tmp_path):
    noise = StudentT(priors={"df": stats.gamma(2, loc=2, scale=5)})
    model = gplin.GPRegressor(RBF(priors={"variance": stats.expon()}), noise, "laplace")
    assert "gamma(2, loc=2, scale=5)" in repr(noise)
    x, y = sine(15)
    gplin.save(clone(model).fit(x, y), tmp_path / "model")
    again = gplin.load(tmp_path / "model")
    np.testing.assert_allclose(again.predict(x), again.fit(x, y).predict(x))
    assert gplin.check(model.kernel)


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"length": stats.expon()}, "names among"),
        ({"lengthscale": 3.0}, "distributions"),
        ({"lengthscale": stats.poisson(3)}, "distributions"),
        ({"lengthscale": stats.uniform(-3, 1)}, "allows no value"),
    ],
)
def test_a_bad_prior_is_named(priors, message):
    with pytest.raises(ValueError, match=message):
        gplin.GPRegressor(RBF(priors=priors)).fit(*sine(10))


def test_auto_averages_until_that_would_change_little():
    few, many = (gplin.GPRegressor("rbf").fit(*sine(n)) for n in (119, 120))
    assert (few.plan_.tuner.n_settings, many.plan_.tuner.n_settings) == (24, 1)
    new, averaged = sine(200, seed=1)[0], gplin.GPRegressor("rbf", tuner=Average()).fit(*sine(120))
    np.testing.assert_allclose(
        many.predict(new, True)[1], averaged.predict(new, True)[1], rtol=0.03
    )
    np.testing.assert_allclose(
        np.log(many.hyperparameters_.iloc[2]), np.log(averaged.hyperparameters_.iloc[2]), atol=0.1
    )


def test_a_default_fit_is_repeatable_in_any_order():
    x, y = sine(20)
    first, again, turned = (gplin.GPRegressor("rbf").fit(x[::s], y[::s]) for s in (1, 1, -1))
    np.testing.assert_equal(first.predict(x, True), again.predict(x, True))
    np.testing.assert_allclose(first.predict(x, True), turned.predict(x, True), atol=1e-5)


def test_hyperparameters_are_named_by_part_column_and_target():
    X, y = curve(20)
    X = pd.DataFrame(X, columns=["dose", "age"])
    model = gplin.GPRegressor(RBF(ard=True) + RBF().on("age"), optimize=False)
    table = model.fit(X, pd.DataFrame({"up": y, "down": -y})).hyperparameters_
    assert table.loc["up"].index.tolist()[:2] == [
        "rbf 1 lengthscale [dose]",
        "rbf 1 lengthscale [age]",
    ]
    assert table.loc[("down", "mean"), "value"] == pytest.approx(-y.mean())
    assert table.low.isna().all()


@pytest.mark.parametrize("tuner", ["leave_one_out", CrossValidation(folds=12)], ids=str)
def test_held_out_tuners_reach_the_best_of_a_grid(tuner):
    x, y = sine(12)

    def held_out(lengthscale, noise):
        each = (
            by_hand(np.delete(x, i, 0), np.delete(y, i), x[[i]], lengthscale, noise)
            for i in range(12)
        )
        return sum(stats.norm.logpdf(y[i], m[0], v[0] ** 0.5) for i, (_, m, v) in enumerate(each))

    kernel = RBF(variance=1.0, fixed=("variance",))
    model = gplin.GPRegressor(kernel, mean=0.0, tuner=tuner).fit(x, y)
    best = max(
        held_out(a, b) for a in np.geomspace(0.1, 1, 12) for b in np.geomspace(3e-3, 0.3, 12)
    )
    assert held_out(model.kernel_.lengthscale, model.likelihood_.variance) > best


def test_a_central_mode_does_not_stand_for_a_whole_posterior():
    points = np.random.default_rng(0).normal(size=(200, 8))
    points[0] = 0
    kept, shares = thinned(points, np.full(200, 1 / 200), 24)
    assert shares @ np.mean(points[kept] ** 2, axis=1) > 0.5

"""The sampler against exact values: orthant probabilities, quadrature and the paper's limits."""

import logging

import numpy as np
import pytest
from scipy import special, stats
from sklearn.exceptions import ConvergenceWarning
from support import cases, curve, needs_data, paper_kernel, split, two_classes

import gplin
from gplin.inference import MCMC
from gplin.kernels import RBF, Linear
from gplin.likelihoods import Gaussian, Likelihood

BOUNDS = ["kl", "vb", "fv", "tap_naive", "label_regression"]
LOG_P = {"probit": special.log_ndtr, "logistic": special.log_expit}
both_links = pytest.mark.parametrize("likelihood", LOG_P)


def fitted(method, X, y, ln_l=0.0, ln_sf=1.0, likelihood="probit", seed=0):
    settings = {"mean": 0.0, "optimize": False, "random_state": seed}
    return gplin.GPClassifier(paper_kernel(ln_l, ln_sf), likelihood, method, **settings).fit(X, y)


def assert_estimates(model, truth, slack=0.0):
    assert model.converged_ and model.evidence_kind_ == "estimate"
    assert abs(model.log_evidence_ - truth) <= min(0.05, 3 * model.log_evidence_error_ + slack)


@pytest.mark.parametrize("case", cases("probit_exact.json"))
def test_the_exact_probit_cases(case):
    problem = case["x"], case["y"], case["ln_l"], case["ln_sf"]
    model = fitted("mcmc", *problem)
    assert_estimates(model, case["ln_z"])
    if case["p_star"]:
        assert model.predict_proba([case["x_star"]])[0, 1] == pytest.approx(
            case["p_star"], abs=0.015
        )
    for method in ["laplace", "ep", *BOUNDS]:
        model = fitted(method, *problem)
        assert model.jensen_bound() < case["ln_z"]
        assert method not in BOUNDS or model.log_evidence_ < case["ln_z"]


def on_a_grid(log_p, K, y, k, prior, reach):
    """ln Z of two points, the weights of a grid over them, and the moments of f* at each node."""
    axis = np.linspace(-reach, reach, 700)
    f = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    with np.errstate(divide="ignore"):
        joint = stats.multivariate_normal(cov=K).logpdf(f) + log_p(y, f).sum(axis=1)
    log_z = special.logsumexp(joint) + 2 * np.log(axis[1] - axis[0])
    influence = np.linalg.solve(K, k)
    return log_z, special.softmax(joint), f @ influence, prior - k @ influence


@both_links
@pytest.mark.parametrize("anneal_from", ["approximation", "prior"])
def test_two_skewed_points_against_quadrature(likelihood, anneal_from):
    X, y, new = np.array([[0.0], [1.0]]), np.array([1, -1]), np.array([[0.3]])
    model = fitted(MCMC(anneal_from=anneal_from), X, y, 0.0, 2.0, likelihood)
    K, k = model.kernel_(X), model.kernel_(new, X)[0]
    log_z, w, means, var = on_a_grid(lambda y, f: LOG_P[likelihood](y * f), K, y, k, K[0, 0], 45)
    assert_estimates(model, log_z)
    mean = w @ means
    z, weights = special.roots_hermitenorm(20)
    p = w @ np.exp(LOG_P[likelihood](means[:, None] + np.sqrt(var) * z)) @ weights / weights.sum()
    spread = var + w @ (means - mean) ** 2
    assert model.predict_latent(new)[0][0] == pytest.approx(mean, abs=0.04 * np.sqrt(spread))
    assert model.predict_latent(new)[1][0] == pytest.approx(spread, rel=0.06)
    assert model.predict_proba(new)[0, 1] == pytest.approx(p, abs=0.01)
    assert all(fitted(m, X, y, 0.0, 2.0, likelihood).log_evidence_ < log_z for m in BOUNDS)


class Kinked(Likelihood):
    smooth = False

    def log_prob(self, y, f):
        return -np.abs(y - f) / 0.5


class Cauchy(Likelihood):
    convex = False

    def log_prob(self, y, f):
        return -np.log(np.pi * 0.3) - np.log1p(((y - f) / 0.3) ** 2)


class Triangular(Likelihood):
    smooth = False

    def log_prob(self, y, f):
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(1 - np.abs(y - f), 0))


class Poisson(Likelihood):
    target = "count"

    def log_prob(self, y, f):
        return y * f - np.exp(f) - special.gammaln(y + 1)


@pytest.mark.parametrize("likelihood", [Kinked(), Cauchy(), Triangular(), Poisson()], ids=repr)
def test_any_likelihood_against_quadrature(likelihood):
    X, y, new = np.array([[0.0], [0.6]]), np.array([0.0, 3.0]), np.array([[0.2]])
    kernel = RBF(lengthscale=1.0, variance=2.0)
    model = gplin.GPRegressor(kernel, likelihood, "mcmc", mean=0.0, optimize=False, random_state=0)
    log_z, w, means, var = on_a_grid(likelihood.log_prob, kernel(X), y, kernel(new, X)[0], 2.0, 8)
    assert_estimates(model.fit(X, y), log_z)
    spread = var + w @ (means - w @ means) ** 2
    assert model.predict_latent(new)[0][0] == pytest.approx(w @ means, abs=0.06 * np.sqrt(spread))
    assert model.predict_latent(new)[1][0] == pytest.approx(spread, rel=0.1)


@pytest.mark.parametrize("scale", [1e-12, 1.0, 1e12])
@pytest.mark.parametrize("kernel", [RBF(lengthscale=2.0), Linear()], ids=repr)
def test_gaussian_noise_and_a_singular_kernel_in_any_units(kernel, scale):
    (X, y), new = curve(20), curve(6, seed=1)[0]
    X[0], X[1] = 0, X[2]
    parts = kernel.replace(variance=scale**2), Gaussian(variance=0.05 * scale**2)
    exact, model = (
        gplin.GPRegressor(*parts, method, optimize=False, random_state=0).fit(X, scale * y)
        for method in ("exact", "mcmc")
    )
    assert_estimates(model, exact.log_evidence_, 1e-6)
    mean, var = exact.predict_latent(new)
    np.testing.assert_allclose((model.predict_latent(new)[0] - mean) / np.sqrt(var), 0, atol=0.04)
    np.testing.assert_allclose(model.predict_latent(new)[1], var, rtol=0.05)
    np.testing.assert_allclose(model.predict(new, True)[1], exact.predict(new, True)[1], rtol=0.03)
    targets = mean + 0.2 * scale
    np.testing.assert_allclose(
        *(fit.log_predictive_density(new, targets) for fit in (model, exact)), atol=0.04
    )


@both_links
@pytest.mark.parametrize("method", ["mcmc", "ep", "laplace", "kl"])
def test_the_limit_of_no_signal(method, likelihood):
    model = fitted(method, *two_classes(30), 0.0, -8.0, likelihood)
    assert model.log_evidence_ == pytest.approx(-30 * np.log(2), abs=1e-4)


@pytest.mark.slow
@both_links
@pytest.mark.parametrize("ln_sf", [0.0, 4.0])
def test_the_limit_of_short_lengthscales(ln_sf, likelihood):
    problem = *two_classes(20), -8.0, ln_sf, likelihood
    assert fitted("ep", *problem).log_evidence_ == pytest.approx(-20 * np.log(2), abs=1e-6)
    assert_estimates(fitted("mcmc", *problem), -20 * np.log(2))


@both_links
@pytest.mark.parametrize("ln_sf", [0.0, 4.0])
def test_the_limit_of_long_lengthscales(ln_sf, likelihood):
    (X, y), f = two_classes(20), np.linspace(-8, 8, 4001)
    joint = LOG_P[likelihood](np.outer(f, y)).sum(axis=1) + stats.norm.logpdf(f, 0, np.exp(ln_sf))
    truth = special.logsumexp(joint) + np.log(f[1] - f[0])
    assert_estimates(fitted("mcmc", X, y, 14.0, ln_sf, likelihood), truth, 1e-5)


@pytest.mark.slow
def test_the_standard_error_is_the_real_spread():
    problem = *two_classes(8), -8.0, 2.0
    with pytest.warns(ConvergenceWarning):  # the samples are cut short, and the annealing is not
        fits = [
            fitted(MCMC(n_samples=4, n_chains=2, tol=0.03), *problem, seed=s) for s in range(40)
        ]
    z = [(fit.log_evidence_ + 8 * np.log(2)) / fit.log_evidence_error_ for fit in fits]
    assert abs(np.mean(z)) < 0.5 and 0.7 < np.std(z) < 1.35


@pytest.mark.slow
@pytest.mark.parametrize("ln_sf", [4.0, 9.0])
def test_it_mixes_between_hard_walls(ln_sf):
    X, y = two_classes(40, 3, noise=0)
    model = fitted(MCMC(tol=0.05), X, y, 1.0, ln_sf)
    assert model.r_hat_ < 1.03 and model.effective_sample_size_ > 1000
    assert model.latent_samples_.shape == (64, 250, 40)
    assert (y * model.latent_samples_).min() > -5
    assert model.log_evidence_ == pytest.approx(
        fitted("ep", X, y, 1.0, ln_sf).log_evidence_, abs=0.5
    )


@pytest.mark.slow
@needs_data
def test_usps():
    X, y, new, truth = split("usps_3v5.csv.gz", preprocess="none")
    model = fitted(MCMC(tol=0.1), X, y, 2.55, 3.96)
    assert abs(model.log_evidence_ + 89.8) < 3 * model.log_evidence_error_ < 0.3
    # EP makes 19 errors, but five of its rows lie within 0.012 of even odds, where the sampler's
    # own noise decides the label. So the probabilities are compared, and not the counts.
    ep = fitted("ep", X, y, 2.55, 3.96)
    apart = np.abs(model.predict_proba(new) - ep.predict_proba(new))
    assert model.converged_ and np.sum(ep.predict(new) != truth) == 19
    assert apart.max() < 0.04 and apart.mean() < 0.003


def test_hyperparameters_come_from_the_default_approximation(caplog):
    X, y = two_classes(20)
    with caplog.at_level(logging.INFO, "gplin"):
        model = gplin.GPClassifier("rbf", inference="mcmc", random_state=0, tuner="maximum").fit(
            X, y
        )
    ep = gplin.GPClassifier("rbf", tuner="maximum").fit(X, y)
    assert model.kernel_.get_params() == ep.kernel_.get_params() and model.mean_ == ep.mean_
    assert model.hyperparameters_from_ == "ep" and "hyperparameters from ep" in caplog.text


def test_a_seed_repeats_and_a_prediction_depends_on_its_row_alone(tmp_path):
    (X, y), new = two_classes(12), two_classes(300, seed=1)[0]
    first, again, other = (fitted("mcmc", X, y, seed=seed) for seed in (1, 1, 2))
    assert first.log_evidence_ == again.log_evidence_ != other.log_evidence_
    np.testing.assert_allclose(first.predict_proba(new[-1:]), first.predict_proba(new)[-1:])
    gplin.save(first, tmp_path / "model")
    loaded = gplin.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(new), first.predict_proba(new))
    assert (loaded.r_hat_, loaded.log_evidence_error_) == (first.r_hat_, first.log_evidence_error_)


def test_merging_the_samples_changes_no_probability():
    (X, y), new = two_classes(10), two_classes(20, seed=1)[0]
    model = fitted("mcmc", X, y, 0.0, 3.0)
    k = model.kernel_(new, X)
    influence = np.linalg.solve(model.kernel_(X), k.T)
    sd = np.sqrt(1 + np.exp(6) - np.sum(k.T * influence, axis=0))
    p = special.ndtr(model.latent_samples_ @ influence / sd).mean(axis=(0, 1))
    np.testing.assert_allclose(model.predict_proba(new)[:, 1], p, atol=1e-4)


@pytest.mark.parametrize(
    ("method", "complaint"),
    [(MCMC(n_chains=2, n_samples=10), "R-hat.*n_samples"), (MCMC(max_iter=2), "Raise max_iter")],
)
def test_a_poor_run_warns(method, complaint):
    with pytest.warns(ConvergenceWarning, match=complaint):
        assert not fitted(method, *two_classes(20), 0.0, 3.0).converged_


def test_what_samples_cannot_give_is_refused():
    model = fitted("mcmc", *two_classes(6))
    with pytest.raises(ValueError, match="inference='kl'"):
        model.jensen_bound()
    with pytest.raises(ValueError, match="inference='ep'"):
        model.log_evidence_gradient()


@pytest.mark.parametrize(
    "setting",
    [{"n_chains": 1}, {"n_samples": 2.5}, {"anneal_from": "ep"}, {"tol": -1}, {"max_iter": 0}],
    ids=str,
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        fitted(MCMC(**setting), *two_classes(6))

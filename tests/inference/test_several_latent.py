"""Many classes and changing noise, through the one mechanism for several latent functions."""

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from support import curve, two_classes

import gplin
from gplin.core.hyperparameters import completed
from gplin.inference import EP, KL, MCMC, Laplace
from gplin.inference.model import Evidence, GPModel
from gplin.kernels import RBF, Matern
from gplin.likelihoods import HeteroscedasticStudentT, Likelihood


def three_classes(n=24):
    X, y = curve(n, noise=0.4)
    return X, np.digitize(y, np.quantile(y, [0.3, 0.7]))


class BareStudentT(Likelihood):
    n_latent = 2

    def log_prob(self, y, f):
        return (
            np.log(3 / 8) - f[:, 1] - 2.5 * np.log1p((y - f[:, 0]) ** 2 / np.exp(2 * f[:, 1]) / 4)
        )


class BareSoftmax(Likelihood):
    target = "class"

    def log_prob(self, y, f):
        return f[np.arange(len(y)), y.astype(int)] - np.logaddexp.reduce(f, axis=1)


@pytest.mark.parametrize(
    ("likelihood", "method"),
    [
        ("softmax", Laplace(tol=1e-10)),
        ("multinomial_probit", Laplace(tol=1e-8)),
        ("multinomial_probit", EP(tol=1e-9)),
        ("heteroscedastic_natural", Laplace(tol=1e-10)),
        ("heteroscedastic", KL(tol=1e-8)),
        (HeteroscedasticStudentT(fixed=()), KL(tol=1e-7)),
    ],
    ids=str,
)
def test_gradients_against_differences(likelihood, method):
    classes = likelihood in ("softmax", "multinomial_probit")
    X, y = three_classes() if classes else curve(24)
    estimator = gplin.GPClassifier if classes else gplin.GPRegressor
    model = estimator(RBF(ard=True), likelihood, method, optimize=False).fit(X, y)
    evidence = Evidence(X, 1.0 * y, method, model.backend_)
    if classes:
        own = {"kernel": model.kernel_, "mean": model.mean_, "fixed": ("mean",)}
    else:
        first, others = model.mean_[0], model.mean_[1:]
        own = {"kernel": tuple(model.kernel_), "mean": first, "other_means": others}
    fitted = GPModel(likelihood=model.likelihood_, **own)
    expected = completed({}, fitted, lambda m: evidence.posterior(m).log_evidence, 1e-3)
    found = model.log_evidence_gradient()
    assert found.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-4, atol=1e-4, err_msg=name)


@pytest.mark.parametrize("variance", [1.0, 1e4])
def test_softmax_of_two_classes_is_the_logistic_model(variance):
    X, y = two_classes()
    joint, binary = (
        gplin.GPClassifier(
            RBF(lengthscale=1.0, variance=v), name, "laplace", mean=0.0, optimize=False
        ).fit(X, y)
        for name, v in [("softmax", variance), ("logistic", 2 * variance)]
    )
    assert joint.log_evidence_ == pytest.approx(binary.log_evidence_, abs=1e-6)
    np.testing.assert_allclose(
        joint.predict_proba(X + 0.1), binary.predict_proba(X + 0.1), atol=1e-6
    )


@pytest.mark.slow
def test_the_default_is_near_the_sampler_on_three_classes():
    X, y = load_wine(return_X_y=True)
    X, kernel = scale(X), RBF(lengthscale=np.exp(2), variance=np.exp(5))
    default, sampled = (
        gplin.GPClassifier(kernel, inference=how, optimize=False, random_state=0).fit(
            X[::6], y[::6]
        )
        for how in ("auto", MCMC(n_chains=16, tol=0.1))
    )
    assert np.abs(default.predict_proba(X[1::3]) - sampled.predict_proba(X[1::3])).max() < 0.05
    assert default.log_evidence_ == pytest.approx(sampled.log_evidence_, abs=0.4)


@pytest.mark.parametrize("likelihood", ["softmax", "multinomial_probit"])
@pytest.mark.slow
def test_the_sampler_against_importance_sampling_from_the_prior(likelihood):
    X, y = np.linspace(0, 2, 5)[:, None], np.array([0, 0, 1, 2, 1])
    kernel, rng = RBF(lengthscale=1.0, variance=3.0), np.random.default_rng(0)
    f = rng.multivariate_normal(np.zeros(6), kernel(np.r_[X, [[1.2]]]), (10**6, 3))
    winners = (f + (rng.gumbel if likelihood == "softmax" else rng.normal)(size=f.shape)).argmax(1)
    seen = (winners[:, :5] == y).all(axis=1)
    model = gplin.GPClassifier(
        kernel, likelihood, MCMC(tol=0.02), mean=0.0, optimize=False, random_state=0
    )
    assert model.fit(X, y).log_evidence_ == pytest.approx(np.log(seen.mean()), abs=0.1)
    truth = np.bincount(winners[seen, 5]) / seen.sum()
    np.testing.assert_allclose(model.predict_proba([[1.2]])[0], truth, atol=0.03)


@pytest.mark.parametrize("method", ["ep", "laplace"])
@pytest.mark.parametrize(("ln_l", "ln_sf"), [(-2, 0), (0, -2), (1, 4), (0, 7), (5, 7)])
def test_many_classes_converge_at_extreme_hyperparameters(method, ln_l, ln_sf):
    X, y = three_classes(40)
    kernel = RBF(lengthscale=np.exp(ln_l), variance=np.exp(2 * ln_sf))
    model = gplin.GPClassifier(kernel, inference=method, optimize=False).fit(
        np.r_[X, X[:3]], np.r_[y, 0, 1, 2]
    )
    assert model.converged_
    assert model.predict_latent(X)[1].min() >= 0
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_class_probabilities_depend_on_neither_batch_nor_label_names():
    X, y = three_classes()
    model = gplin.GPClassifier(RBF(variance=9.0), optimize=False)
    p = model.fit(X, y).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X[3:4]), p[3:4], rtol=1e-10)
    np.testing.assert_allclose(
        model.fit(X, np.array(["c", "b", "a"])[y]).predict_proba(X), p[:, ::-1], atol=1e-4
    )


def test_a_class_likelihood_from_log_prob_alone():
    X, y = three_classes()
    bare, built_in = (
        gplin.GPClassifier("rbf", part).fit(X, y) for part in (BareSoftmax(), "softmax")
    )
    assert bare.log_evidence_ == pytest.approx(built_in.log_evidence_, abs=1e-3)
    np.testing.assert_allclose(bare.predict_proba(X), built_in.predict_proba(X), atol=3e-3)


@pytest.mark.slow
def test_changing_student_t_needs_only_its_log_density():
    X, y = curve(40, 1)
    y[0] += 3
    bare, built_in = (
        gplin.GPRegressor("rbf", likelihood=part, tuner="maximum").fit(X, y)
        for part in (BareStudentT(), "heteroscedastic_student_t")
    )
    assert bare.log_evidence_ == pytest.approx(built_in.log_evidence_, abs=1e-3)
    np.testing.assert_allclose(bare.predict(X[:3], True), built_in.predict(X[:3], True), atol=2e-3)
    np.testing.assert_allclose(
        bare.predict_interval(X[:2]), built_in.predict_interval(X[:2]), atol=2e-3
    )


@pytest.mark.slow
def test_outliers_and_changing_noise_in_one_call():
    rng = np.random.default_rng(0)
    x, grid = rng.uniform(0, 6, 200), np.linspace(0, 6, 200)
    y = np.sin(2 * x) + (0.05 + 0.1 * x) * rng.normal(size=200)
    y[rng.choice(200, 10, replace=False)] += 8
    model = gplin.GPRegressor("rbf", likelihood="heteroscedastic_student_t").fit(x[:, None], y)
    mean, spread = model.predict(grid[:, None], return_std=True)
    assert np.sqrt(np.mean((mean - np.sin(2 * grid)) ** 2)) < 0.1
    assert spread[grid > 5].mean() > 3 * spread[grid < 1].mean()


@pytest.mark.parametrize(
    "name", ["heteroscedastic", "heteroscedastic_natural", "student_t", "laplace"]
)
@pytest.mark.slow
def test_units_do_not_matter(name):
    x, y = curve(40, 1)
    y += 0.2 * np.abs(x[:, 0]) * np.random.default_rng(1).normal(size=40)
    plain, moved = (
        gplin.GPRegressor("rbf", likelihood=name)
        .fit(a * x + b, c * y + d)
        .predict_quantiles(a * x + b, [0.1, 0.5])
        for a, b, c, d in [(1, 0, 1, 0), (1e-4, 5, 1e6, 1e8)]
    )
    np.testing.assert_allclose(plain, (moved - 1e8) / 1e6, atol=2e-3)


def test_each_function_can_have_its_own_kernel():
    X, y = curve(30, 1)
    model = gplin.GPRegressor(["matern", RBF(lengthscale=2.0)], "heteroscedastic", optimize=False)
    assert model.get_params()["kernel__1__lengthscale"] == 2.0
    first, second = model.set_params(kernel__0__nu=1.5).fit(X, y).kernel_
    assert (type(first), first.nu, second.lengthscale) == (Matern, 1.5, 2.0)
    assert "kernel_[1].lengthscale" in model._repr_html_()
    with pytest.raises(gplin.IncompatibleParts, match="one kernel, and no list"):
        model.set_params(likelihood="gaussian").fit(X, y)


def test_the_natural_form_says_when_it_uses_its_floor():
    x = np.linspace(0, 1, 40)[:, None]
    y = np.random.default_rng(0).normal(size=40) * np.exp(2 * x[:, 0])
    model = gplin.GPRegressor(
        [RBF(), gplin.kernels.Linear(variance=25.0)], "heteroscedastic_natural", optimize=False
    )
    assert model.fit(x, y).predict_latent(x)[0][:, 1].min() > 0
    with pytest.warns(UserWarning, match="floor"):
        assert np.isfinite(model.predict([[10.0]], return_std=True)).all()


def test_the_natural_mode_against_a_general_optimiser():
    from scipy.optimize import minimize

    (X, y), kernel = curve(8, 1), RBF(lengthscale=0.3, variance=2.0)
    model = gplin.GPRegressor([kernel, kernel], "heteroscedastic_natural", optimize=False).fit(X, y)

    K, targets = kernel(X), scale(y)

    def objective(flat):
        f = flat.reshape(8, 2)
        prior = np.sum((f - model.mean_) * np.linalg.solve(K, f - model.mean_)) / 2
        return prior + np.sum(f[:, 1] * (targets - f[:, 0] / f[:, 1]) ** 2 - np.log(f[:, 1])) / 2

    best = minimize(
        objective, np.tile(model.mean_, 8), bounds=[(None, None), (0.01, None)] * 8, tol=1e-14
    )
    np.testing.assert_allclose(model.predict_latent(X)[0].ravel(), best.x, atol=1e-3)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_softmax_loss_is_multinomial_logistic_regression(fit_intercept):
    (X, y), weights = three_classes(60), np.arange(60) % 3 + 0.5
    theirs = LogisticRegression(C=3, fit_intercept=fit_intercept, tol=1e-12).fit(X, y, weights)
    for kernel, rows in [("linear", X), ("precomputed", X @ X.T)]:
        ours = gplin.RiskClassifier(kernel, "softmax", C=3, fit_intercept=fit_intercept, tol=1e-13)
        found = ours.fit(rows, y, weights).predict_proba(rows)
        np.testing.assert_allclose(found, theirs.predict_proba(X), atol=1e-5)


def test_the_softmax_risk_is_the_mode_of_the_gp():
    (X, y), kernel = three_classes(), RBF(lengthscale=1.0, variance=5.0)
    gp = gplin.GPClassifier(kernel, "softmax", mean=0.0, optimize=False).fit(X, y)
    risk = gplin.RiskClassifier(kernel, "softmax", fit_intercept=False, tol=1e-13, C=1.0).fit(X, y)
    np.testing.assert_allclose(risk.decision_function(X), gp.predict_latent(X)[0], atol=1e-5)


def test_refusals_name_what_would_work():
    X, y = three_classes()
    with pytest.raises(gplin.IncompatibleParts, match="'multinomial_probit', 'ordinal', 'softmax'"):
        gplin.GPClassifier("rbf", likelihood="probit").fit(X, y)
    with pytest.raises(gplin.IncompatibleParts, match=r"lower bound.*'ep', 'laplace', 'mcmc'"):
        gplin.GPClassifier("rbf", inference="vb").fit(X, y)
    with pytest.raises(gplin.IncompatibleParts, match="not convex"):
        gplin.RiskRegressor("rbf", loss=BareStudentT(), C=1.0).fit(*curve())


def test_a_sampled_search_keeps_every_class_and_the_posterior_every_row():
    X, y = three_classes(60)
    y[0] = 3
    model = gplin.GPClassifier("rbf", search_rows=20).fit(X, y)
    assert model.n_search_rows_ == pytest.approx(20, abs=2)
    assert model.leave_one_out().proba.shape == (60, 4)

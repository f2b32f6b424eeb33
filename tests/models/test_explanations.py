"""Slopes, components and relevance, against differences, samples and dense formulas."""

import numpy as np
import pandas as pd
import pytest
from assemblies import CASES, QUICK_SAMPLER, each, has_plain_rows
from scipy import sparse
from sklearn.datasets import make_friedman1
from sklearn.exceptions import NotFittedError
from support import curve, peak_bytes

import gplin
from gplin.backends import Dense, LowRank
from gplin.backends.protocols import ExactKernel
from gplin.kernels import (
    RBF,
    Brownian,
    BSpline,
    Categorical,
    Constant,
    Growth,
    Kernel,
    Laplacian,
    Linear,
    Matern,
    Periodic,
    Polynomial,
    Radial,
    Spectrum,
)
from gplin.kernels.slopes import gives_slopes
from gplin.likelihoods import Gaussian
from gplin.models import functionals
from gplin.models.gp import GaussianProcess

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


class Stranger(Kernel):
    width: float = 1.0

    def matrix(self, X, Z):
        return 1 / (1 + np.square((X[:, None] - Z) / self.width).sum(axis=2))


class RawStranger(Stranger):
    def read(self, X):
        return np.asarray(X, dtype=float)


class RoughStranger(Kernel):
    def matrix(self, X, Z):
        return np.exp(-np.abs(X[:, None] - Z).sum(axis=2))


class Profile(Radial):
    power: float = 1.0

    def profile(self, r2):
        return np.exp(-(r2**self.power))


class Doubled(RBF):
    def matrix(self, X, Z):
        return super().matrix(2 * X, 2 * Z)


class Opaque(Dense):
    """A back end that is neither exact nor of low rank, as far as it says."""

    def offers(self, ability, kernel=None):
        return ability is not ExactKernel and super().offers(ability, kernel)


def fixed(kernel, X, y, **settings):
    return gplin.GPRegressor(kernel, Gaussian(variance=0.05), optimize=False, **settings).fit(X, y)


def differences(function, X, h=1e-5):
    return np.stack([function(X + e) - function(X - e) for e in h * np.eye(X.shape[1])], 1) / 2 / h


def spreads(model, X, h=2e-4):
    """The sd of the difference quotient, by `predict_latent`."""
    found = []
    for e in h * np.eye(X.shape[1]):
        mean, C = model.predict_latent(np.vstack([X + e, X - e]), return_cov=True)
        quotient = np.kron([1, -1], np.eye(mean.size // 2)) / (2 * h)
        var = np.diag(quotient @ C.reshape(mean.size, -1) @ quotient.T)
        found.append(np.sqrt(var.clip(0)).reshape(len(X), *mean.shape[1:]))
    return np.stack(found, axis=1)


def assert_slopes(model, X):
    slope, sd = model.predict_gradient(X, return_std=True)
    assert np.allclose(slope, differences(lambda x: model.predict_latent(x)[0], X), 1e-4, 1e-5)
    coarse, rough = spreads(model, X), np.isinf(sd)
    assert np.allclose(sd[~rough], coarse[~rough], 5e-3, 1e-4)
    assert np.all(spreads(model, X, 2e-6)[rough] > 2 * coarse[rough])


def between(X):
    return 0.3 * X[:3] + 0.7 * X[3:6]


@each(lambda case: isinstance(case.model, GaussianProcess) and has_plain_rows(case))
def test_the_slopes_and_components_of_every_part(case):
    model, X = case.fit(), between(case.X)
    assert_slopes(model, X)
    (mean, var), (parts, sd) = model.predict_latent(X), model.predict_components(X, True)
    total = parts.to_numpy().reshape(*mean.shape, -1).sum(axis=-1)
    assert np.allclose(total + model.mean_, mean)
    assert sd.shape == parts.shape
    if sd.size == var.size:
        assert np.allclose(sd.to_numpy().ravel() ** 2, var.ravel())


def is_risk(case):
    return isinstance(case.model, gplin.RiskClassifier | gplin.RiskRegressor)


@each(
    lambda case: is_risk(case) and has_plain_rows(case),
    {name: case for name, case in CASES.items() if not name.startswith("solver")},
)
def test_the_slopes_and_components_of_every_risk_model(case):
    model, X = case.fit(), between(case.X)
    expected = differences(model._fit.values, X)
    assert np.allclose(model.predict_gradient(X).reshape(expected.shape), expected, 1e-4, 1e-5)
    parts = model.predict_components(X).to_numpy().reshape(3, len(model.intercept_), -1)
    assert np.allclose(parts.sum(axis=2) + model.intercept_, model._fit.values(X))
    assert np.isclose(model.relevance().sum(), 1)


KERNELS = {
    "ard": Matern(lengthscale=[0.5, 2.0], nu=1.5),
    "map": RBF(lengthscale=[0.5, 2.0], metric=[1.0, 0.5, -0.3, 2.0]),
    "narrow map": Matern(lengthscale=0.7, metric=[1.0, -2.0]),
    "units": Linear(unit=[2.0, 0.5], origin=[1.0, 2.0])
    * Polynomial(degree=2)
    * Periodic(period=[2, 3]),
    "cosine": (Polynomial(degree=1) + Constant()).normalized() * 3,
    "columns": (RBF() + 2 * Linear()).on(1) * Periodic(period=1.5).on(0) + Constant(),
    "half rough": Laplacian().on(0) + RBF().on(1) * Linear().on(0),
    "bridge": Brownian(bridge=True, end=5.0),
    "growth": Growth(times=(-1.0, 0.3, 2.0), sizes=(1.0, 3.0, 2.0)),
    "hat": BSpline(degree=1),
    "quintic": BSpline(degree=5, lengthscale=[0.5, 1.0]),
    "profile": Profile(),
    "rough profile": Profile(power=0.8),
    "stranger": Stranger() * RBF().on(0),
    "raw stranger": RawStranger(),
    "rough stranger": RoughStranger(),
    "subclass": Doubled(),
}


@pytest.mark.parametrize("backend", ["dense", LowRank(rank=8), Opaque()], ids=["", "low", "opaque"])
@pytest.mark.parametrize("name", KERNELS)
def test_the_slopes_of_composite_and_foreign_kernels(name, backend):
    X, y = curve(20)
    model = fixed(KERNELS[name], X := np.abs(X), y, backend=backend)
    assert gives_slopes(model.kernel_, X) == ("stranger" not in name and name != "subclass")
    assert_slopes(model, between(X))


@pytest.mark.parametrize("kernel", [Matern(), Stranger()])
def test_the_spread_of_averaged_slopes_is_that_of_samples(kernel):
    X, y = curve(15, d=1)
    model, at = gplin.GPRegressor(1.0 * kernel).fit(X, y), np.array([[0.1], [1.5], [4.0]])
    draws = model.sample_posterior(np.vstack([at + 1e-3, at - 1e-3]), 40_000, random_state=0)
    quotients, (slope, sd) = (draws[:3] - draws[3:]) / 2e-3, model.predict_gradient(at, True)
    assert len(model._fit.mixture.weights) > 1
    assert np.all(np.abs(quotients.mean(axis=1) - slope[:, 0]) < 0.02 * sd[:, 0])
    assert np.allclose(quotients.std(axis=1), sd[:, 0], rtol=0.03)


def test_the_spread_of_a_barely_smooth_sums_slope_in_a_state_space():
    """Differences of the covariance fall short in proportion to their step."""
    x, at = np.random.default_rng(0).uniform(0, 10, (200, 1)), np.array([[3.3], [7.1]])
    kernel = Matern(nu=1.5, lengthscale=1.0, variance=1.0) + Linear(variance=2.0, origin=0.0)
    noise = gplin.likelihoods.Gaussian(variance=1e-3)
    model = gplin.GPRegressor(kernel, noise, backend="state_space", optimize=False)
    sd = model.fit(x, np.sin(x[:, 0])).predict_gradient(at, True)[1][:, 0]
    c = -3 * (at - x.T) * np.exp(-np.sqrt(3) * np.abs(at - x.T)) + 2 * x.T
    learned = np.vecdot(c, np.linalg.solve(kernel(x) + 1e-3 * np.eye(200), c.T).T)
    assert np.allclose(sd**2, 3 + 2 - learned, 1e-7)
    for h in (1e-2, 1e-3):
        C = model.predict_latent(np.vstack([at + h, at - h]), return_cov=True)[1]
        quotient = np.sqrt(C.diagonal()[:2] + C.diagonal()[2:] - 2 * C.diagonal(2)) / (2 * h)
        assert np.all((2 * h < 1 - quotient / sd) & (1 - quotient / sd < 15 * h))


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e7, 0), (60.0, 1.7e9)])
def test_differences_find_their_step_in_any_units(unit, origin):
    X, y = curve(20)
    expected = fixed(Stranger(width=0.1), X, y).predict_gradient(X[:4] + 0.03, True)
    model = fixed(Stranger(width=0.1 * unit), origin + unit * X, y)
    found = model.predict_gradient(origin + unit * (X[:4] + 0.03), True)
    assert np.allclose(unit * np.array(found), expected, 1e-4, 1e-5)


def raw_table(n=40):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "name": [f"row {at}" for at in range(n)],
            "soil": rng.choice(["clay", "sand", None], n),
            "rain": np.r_[rng.uniform(0, 100, n - 2), np.nan, np.nan],
            "code": rng.integers(3, size=n),
            "day": pd.Timestamp("2020", tz="CET") + pd.to_timedelta(rng.uniform(0, 50, n), "D"),
        },
        index=100 + np.arange(n),
    )
    return table, table.rain.fillna(0) / 30 + 3 * (table.soil == "sand") + np.sin(
        table.day.dt.day / 5
    )


@pytest.mark.parametrize(
    ("kernel", "columns"),
    [
        ("auto", ["rain", "code", "day"]),
        (RBF().on("rain", "soil") * Categorical().on("code") + Matern().on("day"), ["rain", "day"]),
        (RBF().on("rain") + Spectrum().on("name"), ["rain", "code", "day"]),
        (
            Stranger(width=20.0).on("day", "rain") + RawStranger().on("code"),
            ["rain", "code", "day"],
        ),
    ],
)
def test_a_tables_slopes_are_by_name_and_in_its_units(kernel, columns):
    table, y = raw_table()
    model, some = fixed(kernel, table, y), table[:5]
    found = model.predict_gradient(some[some.columns[::-1]])
    assert list(found) == columns
    assert found.index.equals(some.index)
    for name in columns:
        h = pd.Timedelta(days=1e-3) if name == "day" else 1e-3
        up, down = (model.predict(some.assign(**{name: some[name] + s})) for s in (h, -h))
        assert np.allclose(found[name], (up - down) / 2e-3, 1e-3, 1e-6)
    assert np.isfinite(model.predict_gradient(table[-2:], True)).all()
    assert list(model.relevance().index) == list(table)


def test_sparse_rows_are_explained_as_dense_ones_are():
    X, y = curve(30, d=5)
    X[np.abs(X) < 0.7] = 0
    for model in (gplin.GPRegressor("rbf", optimize=False), gplin.RiskRegressor("rbf", C=1.0)):
        expected = model.fit(X, y).predict_gradient(X[:3]), model.relevance()
        model.fit(thin := sparse.csr_array(X), y)
        assert np.allclose(model.predict_gradient(thin[:3]), expected[0], atol=1e-3)
        assert np.allclose(model.relevance(), expected[1], atol=1e-3)


def test_several_targets_are_an_outer_level_or_a_last_axis():
    X, y = curve(20)
    table, Y = pd.DataFrame(X, columns=["a", "b"]), pd.DataFrame({"u": y, "v": X[:, 1]})
    model, alone = (fixed(RBF().on(0) + Linear().on(1), table, own) for own in (Y, Y.v))
    for method in ("predict_gradient", "predict_components"):
        found, expected = (getattr(own, method)(table, True) for own in (model, alone))
        assert found[0]["v"].equals(expected[0])
        assert found[1]["v"].equals(expected[1])
    assert list(alone.predict_components(table)) == ["rbf(a)", "linear(b)"]
    assert np.allclose(model.relevance()["v"], alone.relevance())
    assert fixed("rbf", X, Y.to_numpy()).predict_gradient(X[:3]).shape == (3, 2, 2)


SUM = RBF(lengthscale=0.7, variance=1.0).on(0) + Matern(lengthscale=1.5, variance=0.5).on(1)


def test_components_by_the_textbook_with_known_noise():
    (X, y), new, noise = curve(30), curve(5, seed=1)[0], np.linspace(0.1, 0.5, 30)
    model = gplin.GPRegressor(SUM, optimize=False).fit(X, y, noise=noise)
    means, sds = model.predict_components(new, return_std=True)
    for name, term in zip(means, SUM.terms, strict=True):
        weights = np.linalg.solve(SUM(X) + np.diag(noise), term(X, new))
        assert np.allclose(means[name], (y - model.mean_) @ weights)
        assert np.allclose(sds[name] ** 2, np.diag(term(new) - term(new, X) @ weights))


@pytest.mark.parametrize(
    ("likelihood", "settings"),
    [
        ("gaussian", {"backend": LowRank(rank=30)}),
        ("gaussian", {"backend": Opaque()}),
        ("probit", {"inference": "ep"}),
        ("probit", {"inference": "fv"}),
        ("probit", {"inference": QUICK_SAMPLER}),
        ("softmax", {"inference": "laplace"}),
        ("softmax", {"inference": "laplace", "backend": LowRank(rank=30)}),
    ],
)
def test_components_are_the_priors_conditional_averaged_over_the_posterior(likelihood, settings):
    (X, y), new = curve(15), curve(4, seed=1)[0]
    cls = gplin.GPRegressor if likelihood == "gaussian" else gplin.GPClassifier
    y = {"gaussian": y, "probit": y > 0, "softmax": np.digitize(y, [-0.3, 0.3])}[likelihood]
    model = cls(SUM, likelihood, optimize=False, **settings).fit(X, y)
    (m, C), found = model.predict_latent(X, True), model.predict_components(new, True)
    m = m - model.mean_
    if likelihood == "softmax":
        m, C, found = m[:, 1], C[:, 1, :, 1], [table[1] for table in found]
    for name, term in zip(found[0], SUM.terms, strict=True):
        A = np.linalg.solve(SUM(X), term(X, new))
        assert np.allclose(found[0][name], m @ A, atol=1e-6)
        assert np.allclose(found[1][name] ** 2, np.diag(term(new) + A.T @ (C - SUM(X)) @ A))


def test_components_from_a_few_centres_also_condition_on_the_new_input(monkeypatch):
    (X, y), x = curve(30), np.array([[0.3, -0.4]])
    monkeypatch.setattr(functionals, "sample_of", lambda X, size: X[:4])
    model = fixed(SUM, X, y, backend=Opaque())
    (m, C), (means, sds) = (
        model.predict_latent(Z := np.r_[X[:4], x], True),
        model.predict_components(x, True),
    )
    for name, term in zip(means, SUM.terms, strict=True):
        A = np.linalg.solve(SUM(Z), term(Z, x))
        assert np.allclose(means[name], (m - model.mean_) @ A)
        assert np.allclose(sds[name] ** 2, term(x) + A.T @ (C - SUM(Z)) @ A)


def test_averaged_components_add_up_with_the_mean_of_the_mode():
    X, y = curve(15)
    model = gplin.GPRegressor(RBF().on(0) + Linear().on(1)).fit(X, y + 5)
    assert np.ptp([own.mean for own in model._fit.mixture.models]) > 0.01
    total = model.predict_components(X).sum(axis=1) + model.mean_
    assert np.allclose(total, model.predict_latent(X)[0])


def test_many_rows_need_no_matrix_of_them_all():
    X, y = curve(6000)
    model = fixed(SUM, X, y, backend=LowRank(rank=20))
    for method in (model.predict_components, model.predict_gradient):
        assert peak_bytes(lambda method=method: method(X, True)) < 8 * len(X) ** 2 / 10


@pytest.mark.slow
def test_friedmans_inert_columns_have_no_relevance():
    found = gplin.GPRegressor().fit(*make_friedman1(300, noise=1.0, random_state=2)).relevance()
    assert found[5:].max() < found[:5].min() / 20


@pytest.mark.parametrize("cls", [gplin.GPRegressor, gplin.RiskRegressor])
def test_relevance_is_the_same_in_any_units(cls):
    table, y = raw_table()
    model = cls(optimize=False) if cls is gplin.GPRegressor else cls(C=10.0, tol=1e-9)
    expected = model.fit(table, y).relevance()
    found = model.fit(table.assign(rain=1e4 * table.rain + 7, code=table.code / 50), y).relevance()
    assert np.allclose(found, expected, atol=1e-6)
    assert (expected["name"], expected.idxmax()) == (0, "soil")
    assert np.isclose(expected.sum(), 1)


def test_a_linear_machines_relevance_is_over_typical_rows_and_not_support_vectors(tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 3)) * [1, 10, 1]
    model = gplin.RiskClassifier("linear", C=100.0).fit(X, X @ [2, 0.1, 0] > 0)
    shares = model.coef_[0] ** 2 * X.var(axis=0)
    gplin.save(model, tmp_path / "model")
    assert np.allclose(gplin.load(tmp_path / "model").relevance(), shares / shares.sum(), atol=0.02)


def test_refusals():
    X, y = curve(12)
    with pytest.raises(NotFittedError):
        gplin.GPRegressor().relevance()
    with pytest.raises(ValueError, match="no spread"):
        gplin.RiskRegressor(C=1.0).fit(X, y).predict_gradient(X, return_std=True)
    with pytest.raises(ValueError, match="no slope"):
        fixed("rbf", labels := pd.DataFrame({"a": [*"ab"] * 6}), y).predict_gradient(labels)
    for kernel, inputs in [("precomputed", X @ X.T), ("spectrum", ["abab", "abba", "baab"] * 4)]:
        for model in (fixed(kernel, inputs, y), gplin.RiskRegressor(kernel, C=1.0).fit(inputs, y)):
            with pytest.raises(ValueError, match="model of columns"):
                model.relevance()
            with pytest.raises(ValueError, match="model of columns"):
                model.predict_gradient(inputs)
            assert model.predict_components(inputs).shape == (12, 1)

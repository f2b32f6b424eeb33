"""With nothing but data, a kernel machine finds a good C, kernel and loss."""

from typing import ClassVar

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes, load_digits, make_moons
from sklearn.svm import SVC, SVR, NuSVR

import gplin
from gplin import RiskClassifier, RiskRegressor
from gplin.backends import LowRank
from gplin.kernels import RBF, Kernel, Linear, Periodic, Polynomial
from gplin.losses import EpsilonInsensitive, Huber, Loss, Quantile
from gplin.tuning import CrossValidation, LeaveOneOut

GRID = np.linspace(0, 1, 500)[:, None]


def wave(n=120, cycles=5, seed=0):
    """Return noisy rows of a sine, and its values on the grid."""
    rng = np.random.default_rng(seed)
    x, truth = rng.uniform(size=(n, 1)), lambda x: np.sin(2 * np.pi * cycles * x[:, 0])
    return x, truth(x) + 0.1 * rng.normal(size=n), truth(GRID)


def diabetes():
    X, y = load_diabetes(return_X_y=True)
    return X[:300], y[:300], X[300:], y[300:]


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "huber", "squared"])
def test_the_units_of_x_and_y_do_not_matter(loss):
    X, y, new, truth = diabetes()
    scores = [
        RiskRegressor(loss=loss).fit(a * X + c, b * y + c).score(a * new + c, b * truth + c)
        for a, b, c in [(1, 1e-4, 0), (1e3, 1e-2, 2000), (1, 1, 0), (1e-4, 1e3, 0)]
    ]
    assert min(scores) >= 0.47 and np.ptp(scores) < 1e-3


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "huber", "squared", "absolute", "laplace"])
def test_ten_cycles_of_a_sine_are_not_noise(loss):
    x, y, truth = wave(200, 10)
    assert RiskRegressor(loss=loss).fit(x, y).score(GRID, truth) > 0.98


def test_noise_free_targets_are_met_closely():
    x = GRID[::10]
    model = RiskRegressor().fit(x, np.sin(9 * x[:, 0]))
    assert model.score(GRID[:490], np.sin(9 * GRID[:490, 0])) > 0.9999


def test_one_stray_input_sets_no_scale():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 6, (100, 1))
    y, truth = np.sin(2 * x[:, 0]) + 0.1 * rng.normal(size=100), np.sin(12 * GRID[:, 0])
    x[0] = 99999
    assert RiskClassifier().fit(x, y > 0).score(6 * GRID, truth > 0) > 0.93
    assert RiskRegressor().fit(x, y).score(6 * GRID, truth) > 0.98


def test_a_blank_period_is_found():
    rng = np.random.default_rng(0)
    x, later = rng.uniform(0, 200, (200, 1)), 200 + 50 * GRID
    model = RiskRegressor(Periodic()).fit(
        x, np.sin(2 * np.pi * x[:, 0] / 7) + 0.1 * rng.normal(size=200)
    )
    assert model.kernel_.period == pytest.approx(7, abs=0.01)
    assert model.score(later, np.sin(2 * np.pi * later[:, 0] / 7)) > 0.98


def test_a_lengthscale_for_each_column_finds_the_one_that_matters():
    x, y, _ = wave(cycles=2)
    X = np.column_stack([x, np.random.default_rng(1).uniform(size=(120, 2))])
    first, *others = RiskRegressor(RBF(ard=True)).fit(X, y).kernel_.lengthscale
    assert min(others) > 4 * first


class Cauchy(Kernel):
    sharpness: float | None = gplin.positive(None)

    def resolve(self, X, weights=None, variance=None):
        return self.replace(sharpness=self.sharpness or 1e-3)

    def matrix(self, X, Z):
        return 1 / (1 + self.sharpness * (X - Z.T) ** 2)


class LogCosh(Loss):
    smooth: ClassVar[bool] = True

    def value(self, y, f):
        return np.logaddexp(y - f, f - y)


class Pinball(Loss):
    def value(self, y, f):
        return np.maximum(0.3 * (y - f), 0.7 * (f - y))


@pytest.mark.parametrize(
    "model",
    [
        RiskRegressor(Cauchy()),
        RiskRegressor(RBF() + RBF()),
        RiskRegressor(Linear() + RBF()),
        RiskRegressor("matern", fit_intercept=False),
        RiskRegressor(loss=LogCosh()),
        RiskRegressor(loss=Pinball()),
        RiskRegressor(backend=LowRank(rank=30)),
    ],
    ids=repr,
)
def test_any_kernel_loss_and_back_end(model):
    x, y, truth = wave(80, 3)
    assert model.fit(x, y).score(GRID, truth) > 0.96


def test_a_precomputed_matrix_gets_the_c_of_its_kernel():
    (x, y, _), kernel = wave(), RBF(lengthscale=0.07)
    direct, given = RiskRegressor(kernel).fit(x, y), RiskRegressor("precomputed").fit(kernel(x), y)
    assert pytest.approx(direct.C_) == given.C_


def test_strings():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abc"), 12)) for _ in range(200)]
    y = np.array(["abc" in word for word in words])
    assert RiskClassifier("spectrum").fit(words[:150], y[:150]).score(words[150:], y[150:]) > 0.9


def test_a_quantile_keeps_its_level():
    (x, y, _), (new, later, _) = wave(300, 2), wave(3000, 2, seed=1)
    above = RiskRegressor(loss=Quantile(level=0.9)).fit(x, y).predict(new)
    assert np.mean(later < above) == pytest.approx(0.9, abs=0.04)
    assert np.mean(above - later) < 0.16  # 0.128 for the true quantile


def test_counts():
    rng = np.random.default_rng(0)
    x, rate = rng.uniform(size=(150, 1)), lambda x: np.exp(3 + np.sin(20 * x[:, 0]))
    assert RiskRegressor(loss="poisson").fit(x, rng.poisson(rate(x))).score(GRID, rate(GRID)) > 0.97


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic", "softmax"])
def test_many_classes(loss):
    X, y = load_digits(return_X_y=True)
    model = RiskClassifier(loss=loss).fit(X[::9], y[::9])
    assert model.score(X[1::3], y[1::3]) > SVC().fit(X[::9], y[::9]).score(X[1::3], y[1::3]) - 0.01


@pytest.mark.slow
def test_a_rare_class_survives_the_sample():
    X, y = make_moons(9000, noise=0.2, random_state=0)
    X[:3], y[:3] = [[4, 4], [4, 4.1], [4.1, 4]], 2
    model = RiskClassifier(class_weight="balanced").fit(X, y)
    assert model.plan_.search_rows == 2000 and np.all(model.predict(X[:3]) == 2)
    assert model.score(*make_moons(2000, noise=0.2, random_state=1)) > 0.96


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared"])
def test_a_copy_never_predicts_its_twin(loss):
    X, y, new, truth = diabetes()
    once = RiskRegressor(loss=loss).fit(X, y)
    twice = RiskRegressor(loss=loss).fit(np.vstack([X, X]), np.r_[y, y])
    assert np.allclose(twice.predict(new), once.predict(new), atol=0.1)
    drawn = np.random.default_rng(0).integers(300, size=300)
    assert RiskRegressor(loss=loss).fit(X[drawn], y[drawn]).score(new, truth) > 0.4


def test_a_bootstrap_sample_of_labels_is_not_memorised():
    X, y = make_moons(2300, noise=0.35, random_state=0)
    drawn = np.random.default_rng(0).integers(300, size=900)
    once, again = (RiskClassifier().fit(X[rows], y[rows]) for rows in (slice(300), drawn))
    assert again.score(X[300:], y[300:]) > once.score(X[300:], y[300:]) - 0.02


@pytest.mark.parametrize("flipped", [0.0, 0.25])
@pytest.mark.parametrize("bits", [2, 4])
def test_honest_repeats_are_learned(bits, flipped):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(500, bits))
    parity = X.sum(axis=1) % 2
    model = RiskClassifier().fit(X, parity ^ (rng.uniform(size=500) < flipped))
    assert model.score(X, parity) == 1


@pytest.mark.parametrize("estimator", [RiskClassifier, RiskRegressor])
def test_weights_are_repetitions_in_any_order(estimator):
    rng, (X, y) = np.random.default_rng(0), make_moons(90, noise=0.3, random_state=0)
    y = y if estimator is RiskClassifier else y + X[:, 0]
    weights = rng.integers(4, size=90)
    rows = rng.permutation(np.repeat(np.arange(90), weights))
    weighted, repeated = estimator().fit(X, y, weights), estimator().fit(X[rows], y[rows])
    assert pytest.approx(weighted.C_) == repeated.C_
    assert np.allclose(weighted._fit.values(X), repeated._fit.values(X), atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("C", ["auto", 1.0])
@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared", "absolute", LogCosh()], ids=str)
@pytest.mark.parametrize(
    "kernel", [Linear(), 2.0 * Linear(), Linear() + RBF(), Polynomial(degree=2)], ids=repr
)
def test_dot_products_work_on_timestamps(kernel, loss, C):
    rng = np.random.default_rng(0)
    t = np.arange(31.0)[:, None]
    y = 0.8 * t[:, 0] + 0.5 * rng.normal(size=31)
    years, stamps = (RiskRegressor(kernel, loss, C=C).fit(t + at, y) for at in (1990, 1.7e9))
    assert years.predict([[2022]]) == pytest.approx(0.8 * 32, abs=1)
    assert stamps.predict(t + 1.7e9) == pytest.approx(years.predict(t + 1990), abs=0.02)
    if kernel.has_features:
        assert (t + 1990) @ years.coef_[0] + years.intercept_ == pytest.approx(
            years.predict(t + 1990)
        )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("loss", ["hinge", "softmax"])
def test_linear_coefficients_are_in_the_users_coordinates(loss, form):
    rng = np.random.default_rng(0)
    y = np.arange(90) % 3
    X = rng.normal(size=(90, 3)) + 3 * np.eye(3)[y] + [5, -20, 2000]
    model = RiskClassifier("linear", loss, decision_function_shape="ovo").fit(form(X), y)
    assert np.allclose(X @ model.coef_.T + model.intercept_, model.decision_function(form(X)))
    assert model.score(form(X), y) > 0.9 and model.kernel_.origin is None


def test_what_is_given_is_used():
    x, y, _ = wave()
    model = RiskRegressor(RBF(lengthscale=0.05, variance=2.0), Huber(delta=0.3)).fit(x, y)
    assert (model.kernel_.lengthscale, model.kernel_.variance, model.loss_.delta) == (0.05, 2, 0.3)
    assert RiskRegressor(loss=EpsilonInsensitive(epsilon=0)).fit(x, y).loss_.epsilon == 0


def test_a_given_c_or_nu_turns_the_search_off():
    x, y, _ = wave()
    for given, peer in [({"C": 1.0}, SVR(tol=1e-8)), ({"nu": 0.5}, NuSVR(tol=1e-8))]:
        model = RiskRegressor(**given, tol=1e-8).fit(x, 30 * y)
        assert model.plan_.tuner is None and model.C_ == 1
        assert np.allclose(model.predict(GRID), peer.fit(x, 30 * y).predict(GRID), atol=1e-3)


def test_it_says_what_it_chose(tmp_path):
    x, y, _ = wave()
    gplin.save(RiskRegressor().fit(x, y), tmp_path / "model.gplin")
    model = gplin.load(tmp_path / "model.gplin")
    assert model.hyperparameters_["value"].to_dict() == {
        "C": model.C_,
        "rbf lengthscale": model.kernel_.lengthscale,
        "rbf variance": 1.0,
        "epsilon_insensitive epsilon": model.loss_.epsilon,
    }
    assert isinstance(model.plan_.tuner, CrossValidation) and model.plan_.search_rows == 120
    assert {"tuner", "search_rows"} <= model.plan_.reasons.keys()
    assert isinstance(RiskRegressor(loss="squared").fit(x, y).plan_.tuner, LeaveOneOut)
    again = RiskRegressor(model.kernel_, model.loss_, C=model.C_).fit(x, y)
    assert np.allclose(again.predict(GRID), model.predict(GRID), atol=0.01)


@pytest.mark.parametrize(
    ("X", "y"), [([[1.0]], [3.0]), ([[0.0], [1.0]], [3.0, 3.0]), (np.ones((9, 2)), np.full(9, 3.0))]
)
def test_rows_that_say_nothing_give_a_constant(X, y):
    assert np.allclose(RiskRegressor().fit(X, y).predict(X), 3.0)

import numpy as np
import pandas as pd
import pytest
from gplin_nystroem import Nystroem
from scipy import sparse, stats
from sklearn.base import clone

import gplin

RNG = np.random.default_rng(0)
X, NEW = RNG.uniform(-2, 2, (36, 2)), RNG.uniform(-2, 2, (7, 2))
Y = np.sin(X[:, 0]) + X[:, 1] / 2 + 0.2 * RNG.normal(size=len(X))
LABELS, CLASSES, COUNTS = Y > 0, np.digitize(Y, [-0.5, 0.5]), RNG.poisson(np.exp(Y))
RBF = gplin.kernels.RBF(lengthscale=1.0, variance=2.0)
FEW = Nystroem(n_landmarks=12)


def gp(estimator, **settings):
    return estimator(RBF, optimize=False, random_state=0, **settings)


METHODS = ["ep", "kl", "label_regression", "laplace", "mcmc", "tap_naive", "vb"]
REGRESSION = ["absolute", "epsilon_insensitive", "huber", "quantile", "squared", "laplace"]
MARGINS = ["hinge", "huberized_hinge", "squared_hinge", "logistic", "probit"]
NOISES = [
    "gaussian",
    "laplace",
    "student_t",
    "heteroscedastic",
    "heteroscedastic_natural",
    "heteroscedastic_student_t",
]
CASES = {
    **{f"gp {m}": (gp(gplin.GPClassifier, inference=m), LABELS) for m in METHODS},
    **{f"gp {noise}": (gp(gplin.GPRegressor, likelihood=noise), Y) for noise in NOISES},
    "gp counts": (gp(gplin.GPRegressor, likelihood="poisson"), COUNTS),
    "gp softmax": (gp(gplin.GPClassifier, likelihood="softmax"), CLASSES),
    "gp multinomial probit": (gp(gplin.GPClassifier, likelihood="multinomial_probit"), CLASSES),
    **{f"risk {loss}": (gplin.RiskRegressor(RBF, loss, C=1.0), Y) for loss in REGRESSION},
    **{f"risk {loss}": (gplin.RiskClassifier(RBF, loss, C=1.0), LABELS) for loss in MARGINS},
    "risk pairs": (gplin.RiskClassifier(RBF, C=1.0), CLASSES),
    "risk softmax": (gplin.RiskClassifier(RBF, "softmax", C=1.0), CLASSES),
    "nu classifier": (gplin.RiskClassifier(RBF, nu=0.4), LABELS),
    "nu regressor": (gplin.RiskRegressor(RBF, nu=0.4), Y),
    "novelty": (gplin.NoveltyDetector(RBF), None),
    "novelty ball": (gplin.NoveltyDetector(RBF, method="ball"), None),
    "parzen": (gplin.NoveltyDetector(RBF, method="parzen"), None),
    "pca": (gplin.KernelPCA(RBF), None),
    "features": (gplin.KernelFeatures(RBF), Y),
    "cca": (gplin.KernelCCA(RBF, regularization=0.1), np.c_[Y, X[:, 0]]),
    "structured": (gplin.StructuredPredictor("multiclass", RBF, "structured_logistic"), CLASSES),
}

TOLERANCES = {"gp mcmc": 0.05}


def answers(model):
    for method in ("transform", "predict_proba", "decision_function", "predict"):
        if hasattr(model, method):
            return getattr(model, method)(NEW)


def fit(model, backend, y):
    return clone(model).set_params(backend=backend).fit(X, y)


def test_a_machine_chooses_its_own_c():
    assert gplin.RiskRegressor(backend=FEW).fit(X, Y).score(X, Y) > 0.8


def test_it_keeps_its_contract():
    assert gplin.check("nystroem")


@pytest.mark.parametrize("case", CASES)
def test_it_is_the_built_in_back_end_on_the_same_landmarks_and_is_saved(case, tmp_path):
    model, y = CASES[case]
    backend = Nystroem() if case == "cca" else FEW  # the second view chooses its own landmarks
    ours = fit(model, backend, y)
    same = gplin.backends.LowRank(inducing=backend.resolve(RBF, X).landmarks)
    assert np.allclose(answers(ours), answers(fit(model, same, y)), atol=TOLERANCES.get(case, 1e-3))
    gplin.save(ours, tmp_path / "model.gplin")
    assert np.allclose(answers(gplin.load(tmp_path / "model.gplin")), answers(ours))


@pytest.mark.parametrize("noise", [None, 0.0, np.linspace(0.1, 0.5, len(X))])
def test_the_search_ends_where_the_built_in_one_does(noise):
    same = gplin.backends.LowRank(inducing=FEW.resolve(RBF, X).landmarks)
    ours, theirs = (gplin.GPRegressor(backend=b).fit(X, Y, noise=noise) for b in (FEW, same))
    assert ours.log_evidence_ == pytest.approx(theirs.log_evidence_, abs=1e-3)


def test_a_gp_follows_the_formulas_of_fitc():
    noise = gplin.likelihoods.Gaussian(variance=0.1)
    model = gp(gplin.GPRegressor, likelihood=noise, mean=0.0, backend=FEW).fit(X, Y)
    Z = model.backend_.landmarks
    through = np.linalg.solve(RBF(Z), RBF(Z, X))
    C, cross = RBF(X, Z) @ through, RBF(NEW, Z) @ through
    np.fill_diagonal(C, 2.0 + 0.1)
    mean, variance = model.predict_latent(NEW)
    assert len(Z) == 12
    assert model.log_evidence_ == pytest.approx(stats.multivariate_normal(cov=C).logpdf(Y))
    assert np.allclose(mean, cross @ np.linalg.solve(C, Y))
    assert np.allclose(variance, np.diag(RBF(NEW) - cross @ np.linalg.solve(C, cross.T)))


@pytest.mark.parametrize(
    ("kernel", "inputs"),
    [
        ("spectrum", ["".join(RNG.choice(list("acgt"), 12)) for _ in X]),
        ("rbf", sparse.csr_array(X * (abs(X) > 0.5))),
        ("precomputed", RBF(X)),
        (RBF.on("a") + RBF.on("b"), pd.DataFrame(X, columns=["a", "b"])),
    ],
)
@pytest.mark.parametrize("estimator", [gplin.RiskClassifier, gplin.GPClassifier])
def test_other_kinds_of_input(estimator, kernel, inputs, tmp_path):
    model = estimator(kernel, backend=FEW).fit(inputs, LABELS)
    gplin.save(model, tmp_path / "model.gplin")
    assert np.array_equal(
        gplin.load(tmp_path / "model.gplin").predict(inputs), model.predict(inputs)
    )
    assert model.score(inputs, LABELS) >= 0.5


def test_the_search_finds_the_exact_evidence_when_every_row_is_a_landmark():
    ours, exact = (gplin.GPRegressor(backend=each).fit(X, Y) for each in ("nystroem", "dense"))
    assert ours.log_evidence_ == pytest.approx(exact.log_evidence_, abs=1e-3)


def test_add_rows():
    grown = gp(gplin.GPRegressor, backend=FEW).fit(X[:30], Y[:30]).add_rows(X[30:], Y[30:])
    again = gplin.GPRegressor(
        grown.kernel_, grown.likelihood_, mean=grown.mean_, backend=grown.backend_, optimize=False
    ).fit(X, Y)
    assert np.allclose(grown.predict_latent(NEW), again.predict_latent(NEW))


@pytest.mark.parametrize(
    ("test", "other"), [(gplin.mmd_test, X + 1), (gplin.hsic_test, Y[:, None])]
)
def test_hypothesis_tests(test, other):
    ours, exact = (test(X, other, RBF, backend=b, random_state=0) for b in ("nystroem", "dense"))
    assert ours.statistic == pytest.approx(exact.statistic)
    assert test(X, other, RBF, backend=FEW, random_state=0).pvalue < 0.01

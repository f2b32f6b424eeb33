import numpy as np
import pytest
from gplin_nystroem import Nystroem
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


METHODS = ["ep", "fv", "kl", "label_regression", "laplace", "mcmc", "tap_naive", "vb"]
REGRESSION = ["absolute", "epsilon_insensitive", "huber", "quantile", "squared", "student_t"]
MARGINS = ["hinge", "huberized_hinge", "squared_hinge", "logistic", "probit"]
NOISES = ["gaussian", "laplace", "student_t", "heteroscedastic", "heteroscedastic_natural"]
CASES = {
    **{f"gp {m}": (gp(gplin.GPClassifier, inference=m), LABELS) for m in METHODS},
    **{f"gp {noise}": (gp(gplin.GPRegressor, likelihood=noise), Y) for noise in NOISES},
    "gp counts": (gp(gplin.GPRegressor, likelihood="poisson"), COUNTS),
    "gp softmax": (gp(gplin.GPClassifier, likelihood="softmax"), CLASSES),
    "gp multinomial probit": (gp(gplin.GPClassifier, likelihood="multinomial_probit"), CLASSES),
    **{f"risk {loss}": (gplin.RiskRegressor(RBF, loss), Y) for loss in REGRESSION},
    **{f"risk {loss}": (gplin.RiskClassifier(RBF, loss), LABELS) for loss in MARGINS},
    "risk pairs": (gplin.RiskClassifier(RBF), CLASSES),
    "risk softmax": (gplin.RiskClassifier(RBF, "softmax"), CLASSES),
    "nu classifier": (gplin.RiskClassifier(RBF, nu=0.4), LABELS),
    "nu regressor": (gplin.RiskRegressor(RBF, nu=0.4), Y),
    "novelty": (gplin.NoveltyDetector(RBF), None),
    "novelty sphere": (gplin.NoveltyDetector(RBF, method="sphere"), None),
    "pca": (gplin.KernelPCA(RBF), None),
    "features": (gplin.KernelFeatures(RBF), Y),
    "cca": (gplin.KernelCCA(RBF, regularization=0.1), np.c_[Y, X[:, 0]]),
    "structured": (gplin.StructuredPredictor("multiclass", RBF), CLASSES),
}


def answers(model):
    for method in ("transform", "predict_proba", "decision_function", "predict"):
        if hasattr(model, method):
            return getattr(model, method)(NEW)


def fit(model, backend, y):
    return clone(model).set_params(backend=backend).fit(X, y)


def test_it_keeps_its_contract():
    assert gplin.check("nystroem")


@pytest.mark.parametrize("case", CASES)
def test_it_agrees_with_the_built_in_back_end_on_its_landmarks_and_is_saved(case, tmp_path):
    model, y = CASES[case]
    ours = fit(model, FEW, y)
    gplin.save(ours, tmp_path / "model.gplin")
    assert np.allclose(answers(gplin.load(tmp_path / "model.gplin")), answers(ours))
    ours = fit(model, "nystroem", y)
    theirs = fit(model, "low_rank", y)
    assert np.allclose(answers(ours), answers(theirs), atol=0.02)


def test_the_search_finds_the_exact_evidence_when_every_row_is_a_landmark():
    ours, exact = (gplin.GPRegressor(backend=each).fit(X, Y) for each in ("nystroem", "dense"))
    assert ours.log_evidence_ == pytest.approx(exact.log_evidence_, abs=1e-3)


def test_known_noise():
    noise = np.linspace(0.1, 0.5, len(X))
    ours, exact = (
        gp(gplin.GPRegressor, backend=each).fit(X, Y, noise=noise) for each in ("nystroem", "dense")
    )
    assert np.allclose(ours.predict_latent(NEW), exact.predict_latent(NEW))


def test_add_rows():
    grown = gp(gplin.GPRegressor, backend=FEW).fit(X[:30], Y[:30]).add_rows(X[30:], Y[30:])
    again = gplin.GPRegressor(grown.kernel_, grown.likelihood_, mean=grown.mean_, backend=grown.backend_, optimize=False).fit(X, Y)
    assert np.allclose(grown.predict_latent(NEW), again.predict_latent(NEW))


@pytest.mark.parametrize(("test", "other"), [(gplin.mmd_test, X + 1), (gplin.hsic_test, Y[:, None])])
def test_hypothesis_tests(test, other):
    ours, exact = (test(X, other, RBF, backend=b, random_state=0) for b in ("nystroem", "dense"))
    assert ours.statistic == pytest.approx(exact.statistic)
    assert test(X, other, RBF, backend=FEW, random_state=0).pvalue < 0.01

"""At full rank the dense answers; at lower rank those of the matrix written out in full."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from support import assert_gradient_matches_differences, curve, peak_bytes, two_classes

import gplin
from gplin.backends import LowRank, choice
from gplin.core.part import assembled
from gplin.kernels import RBF, Matern, Spectrum
from gplin.losses.base import takes_labels
from tools.fixtures import outputs

X, SIGNS = two_classes(50)
Y, NEW = curve(50)[1], np.random.default_rng(1).normal(size=(9, 2))
THREE, COUNTS = np.digitize(X[:, 0] + Y, [-0.6, 0.6]), np.round(2 * np.exp(Y))
NOISY = Y + 0.3 * np.random.default_rng(2).normal(size=50)
GPS = [
    *(("probit", m, SIGNS) for m in ("laplace", "ep", "kl", "vb", "tap_naive", "label_regression")),
    *(("student_t", m, NOISY) for m in ("kl", "vb")),
    ("gaussian", "exact", Y),
    ("poisson", "laplace", COUNTS),
    ("softmax", "laplace", THREE),
    ("multinomial_probit", "ep", THREE),
    ("heteroscedastic", "kl", NOISY),
    ("heteroscedastic_natural", "laplace", NOISY),
]
IDS = [f"{likelihood}-{method}" for likelihood, method, _ in GPS]


def gp(likelihood, method, backend, **settings):
    cls = gplin.GPClassifier if takes_labels(assembled("losses", likelihood)) else gplin.GPRegressor
    method = assembled("inference", method)
    method = method.replace(tol=1e-9, max_iter=500) if hasattr(method, "max_iter") else method
    return cls("rbf", likelihood, method, backend=backend, optimize=False, **settings)


def assert_same(first, second, inputs=NEW, atol=1e-6):
    expected = outputs(second, inputs)
    for name, found in outputs(first, inputs).items():
        np.testing.assert_allclose(found, expected[name], atol=atol, rtol=atol, err_msg=name)


@pytest.mark.filterwarnings("ignore:.*floor")
@pytest.mark.parametrize("memory", [0, 1])
@pytest.mark.parametrize(("likelihood", "method", "y"), GPS, ids=IDS)
def test_a_gp_at_full_rank_is_the_dense_one(likelihood, method, y, memory):
    backends = LowRank(rank=50, memory_gb=memory), "dense"
    full, dense = (gp(likelihood, method, backend).fit(X, y) for backend in backends)
    assert full.log_evidence_ == pytest.approx(dense.log_evidence_, abs=1e-6)
    for name, slope in dense.log_evidence_gradient().items():
        assert full.log_evidence_gradient()[name] == pytest.approx(slope, abs=1e-5), name
    assert_same(full, dense)
    np.testing.assert_allclose(*(m.predict_latent(NEW, True)[1] for m in (full, dense)), atol=1e-6)


@pytest.mark.parametrize(("likelihood", "method", "y"), GPS[:-2], ids=IDS[:-2])
def test_gradients_at_low_rank_match_differences(likelihood, method, y):
    model = gp(likelihood, method, LowRank(inducing=NEW[:6]))
    model.set_params(kernel=Matern(ard=True)).fit(X, y)
    assert_gradient_matches_differences(model, X, y, rtol=2e-4)


def test_the_gradient_of_two_coupled_kernels_matches_differences():
    model = gp("heteroscedastic_natural", "laplace", LowRank(inducing=NEW[:6])).fit(X, NOISY)
    slopes, ends = model.log_evidence_gradient(), []
    for step in (1e-4, -1e-4):
        kernels = [k.replace(lengthscale=k.lengthscale * np.exp(step)) for k in model.kernel_]
        ends.append(clone(model).set_params(kernel=kernels).fit(X, NOISY).log_evidence_)
    total = slopes["kernel__0__lengthscale"] + slopes["kernel__1__lengthscale"]
    assert total == pytest.approx((ends[0] - ends[1]) / 2e-4, rel=1e-3)


def test_regression_uses_the_corrected_matrix_and_reports_its_shortfall():
    kernel, Z, noise = RBF(lengthscale=0.8, variance=2.0), NEW[:5], np.linspace(0, 0.2, 50)
    model = gplin.GPRegressor(kernel, gplin.likelihoods.Gaussian(variance=0.1), mean=0.0)
    model.set_params(backend=LowRank(inducing=Z), optimize=False).fit(X, Y, noise=noise)
    Q = kernel(X, Z) @ np.linalg.solve(kernel(Z), kernel(Z, X))
    C = Q + np.diag(2.1 + noise - Q.diagonal())
    assert model.log_evidence_ == pytest.approx(multivariate_normal(cov=C).logpdf(Y))
    assert model.residual_trace_ == pytest.approx(1 - Q.trace() / 100)
    assert model.predict_latent([[99.0, 0]]) == pytest.approx((0, 2))
    assert model.leave_one_out().std == pytest.approx(np.linalg.inv(C).diagonal() ** -0.5)


def test_the_sampler_agrees_with_ep():
    ep, mcmc = (
        gplin.GPClassifier(
            "rbf", inference=name, backend=LowRank(rank=8), optimize=False, random_state=0
        )
        for name in ("ep", "mcmc")
    )
    assert mcmc.fit(X, SIGNS).log_evidence_ == pytest.approx(
        ep.fit(X, SIGNS).log_evidence_, abs=0.1
    )
    np.testing.assert_allclose(mcmc.predict_proba(NEW), ep.predict_proba(NEW), atol=0.02)


CHAINS = list(X.reshape(10, 5, 2)), list(THREE.reshape(10, 5))
OTHERS = [
    (gplin.RiskClassifier("rbf", tol=1e-11, C=1.0), X, SIGNS),
    (gplin.RiskClassifier("rbf", tol=1e-11, C=1.0), X, THREE),
    (gplin.RiskClassifier("rbf", tol=1e-11, solver="smo", C=1.0), X, SIGNS),
    (gplin.RiskClassifier("rbf", tol=1e-13, nu=0.5), X, SIGNS),
    (gplin.RiskClassifier("linear", tol=1e-12, C=1.0), X + 1e4, THREE),
    (gplin.RiskClassifier("rbf", loss="logistic", tol=1e-16, C=1.0), X, SIGNS),
    (gplin.RiskClassifier("rbf", loss="softmax", tol=1e-16, C=1.0), X, THREE),
    (gplin.RiskRegressor("rbf", tol=1e-13, C=1.0), X, Y),
    (gplin.RiskRegressor("rbf", tol=1e-13, nu=0.5), X, Y),
    (gplin.RiskRegressor("rbf", loss="squared", C=10, tol=1e-16), X, Y),
    (
        gplin.RiskRegressor(
            "rbf", loss="huber", solver=gplin.solvers.Newton(method="cg"), tol=1e-16, C=1.0
        ),
        X,
        Y,
    ),
    (gplin.RiskRegressor("rbf", loss="squared", tol=1e-16, C=1.0), sparse.csr_array(X.clip(0)), Y),
    (gplin.NoveltyDetector("rbf", tol=1e-13, nu=0.3), X, None),
    (gplin.NoveltyDetector("rbf", tol=1e-13, nu=0.3, method="ball"), X, None),
    (gplin.KernelPCA(n_components=3), X, None),
    (gplin.KernelFeatures(significance="separation"), X, THREE),
    (gplin.KernelCCA(), X, np.c_[Y, SIGNS]),
    (gplin.StructuredPredictor(kernel="rbf", tol=1e-14), *CHAINS),
    (gplin.StructuredPredictor(kernel="rbf", loss="structured_logistic", tol=1e-16), *CHAINS),
]


@pytest.mark.slow
@pytest.mark.parametrize(("model", "inputs", "y"), OTHERS, ids=[repr(case[0]) for case in OTHERS])
def test_other_models_at_full_rank_are_the_dense_ones(model, inputs, y, tmp_path):
    full = clone(model).set_params(backend=LowRank(rank=50)).fit(inputs, y)
    new = [0.9 * x for x in inputs] if isinstance(inputs, list) else 0.9999 * inputs
    assert_same(full, clone(model).fit(inputs, y), new)
    gplin.save(full, tmp_path / "model")
    assert_same(gplin.load(tmp_path / "model"), pickle.loads(pickle.dumps(full)), new, atol=0)


@pytest.mark.parametrize("test", [gplin.mmd_test, gplin.hsic_test])
def test_the_tests_at_full_rank_are_the_dense_ones(test):
    full, dense = (
        test(X, X[::-1] + Y[:, None], backend=b, random_state=0) for b in (LowRank(), "dense")
    )
    np.testing.assert_allclose(full.null_distribution, dense.null_distribution, atol=1e-9)
    assert full.pvalue == dense.pvalue


@pytest.mark.parametrize("method", ["hyperplane", "ball"])
def test_nu_keeps_its_promise_and_far_rows_are_novel(method):
    rows = np.random.default_rng(0).normal(size=(400, 2))
    model = gplin.NoveltyDetector("rbf", nu=0.05, method=method, backend=LowRank(rank=12)).fit(rows)
    assert 10 <= np.sum(model.predict(rows) < 0) <= 20
    assert model.predict([[40.0, 0]]) == -1


def test_strings_beside_numbers():
    rng = np.random.default_rng(0)
    text = ["".join(rng.choice(list("abc"), 12)) for _ in range(300)]
    table = pd.DataFrame({"text": text, "dose": rng.uniform(0, 3, 300)})
    y = table.text.str.count("ab") + np.sin(2 * table.dose) + 0.1 * rng.normal(size=300)
    kernel = Spectrum(length=2).on("text") + RBF().on("dose")
    for model in (gplin.GPRegressor(kernel), gplin.RiskRegressor(kernel, C=10)):
        assert model.set_params(backend=LowRank(rank=30)).fit(table, y).score(table, y) > 0.98


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        gplin.GPRegressor("rbf", optimize=False),
        gplin.RiskRegressor("rbf", loss="squared", C=1.0),
        gplin.KernelPCA(),
    ],
    ids=repr,
)
def test_a_memory_mapped_array_is_never_held_whole(model, tmp_path):
    rows = np.random.default_rng(0).normal(size=(250_000, 150)).astype(np.float32)
    np.save(tmp_path / "X.npy", rows)
    model = clone(model).set_params(kernel=RBF(lengthscale=12.0), backend=LowRank(rank=10))
    expected = clone(model).fit(rows, rows[:, 0])
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert peak_bytes(lambda: model.fit(mapped, rows[:, 0])) < 8 * rows.size
    assert_same(model, expected, rows[:5])


def test_a_tolerance_is_met_or_missed_aloud():
    rows, y = curve(6000)
    model = gplin.RiskRegressor("rbf", loss="squared", backend=LowRank(tol=1e-3), C=1.0).fit(
        rows, y
    )
    assert 3e-4 < model.residual_trace_ < 2e-3
    with pytest.warns(ConvergenceWarning, match="Raise rank"):
        model.set_params(backend__rank=5).fit(rows, y)


def test_auto_approximates_only_what_it_must_and_says_so_once(monkeypatch):
    monkeypatch.setattr(choice, "exact_limit", lambda: 40)
    for model in (
        gplin.RiskClassifier("rbf", solver="admm", C=1.0),
        gplin.KernelCCA(),
    ):
        with pytest.warns(UserWarning, match="too many for an exact") as heard:
            assert model.fit(X, SIGNS).backend_.low_rank
        assert len(heard) == 1
    for model in (
        gplin.RiskClassifier("rbf", C=1.0),
        gplin.KernelPCA(),
        gplin.GPClassifier("rbf", inference="fv"),
    ):
        assert not model.fit(X, SIGNS).backend_.low_rank


def test_refusals():
    with pytest.raises(gplin.IncompatibleParts, match="low-rank"):
        gplin.GPClassifier("rbf", inference="fv", backend="low_rank").fit(X, SIGNS)
    with pytest.raises(ValueError, match="inducing inputs must be like"):
        gplin.GPRegressor("rbf", backend=LowRank(inducing=np.eye(3))).fit(X, Y)
    with pytest.raises(ValueError, match="low_rank"):
        gplin.GPRegressor("rbf", backend="dense").fit(np.zeros((300_000, 1)), np.arange(300_000))


def test_added_rows_get_inducing_inputs_of_their_own():
    x = np.r_[np.linspace(0, 5, 40), np.linspace(10, 15, 40)][:, None]
    model = gplin.GPRegressor(RBF(lengthscale=1.0), backend=LowRank(rank=60), optimize=False)
    model.set_params(likelihood=gplin.likelihoods.Gaussian(variance=1e-3))
    model.fit(x[:40], np.sin(x[:40, 0])).add_rows(x[40:], np.sin(x[40:, 0]))
    np.testing.assert_allclose(model.predict(x), np.sin(x[:, 0]), atol=0.02)


@pytest.mark.parametrize("estimator", [gplin.GPRegressor, gplin.RiskRegressor])
def test_inducing_inputs_are_copied_and_their_names_checked(estimator):
    inducing, table = X[:10].copy(), pd.DataFrame(X, columns=["a", "b"])
    model = estimator(backend=LowRank(inducing=inducing)).fit(X, NOISY)
    before, inducing[:] = model.predict(NEW), 0
    np.testing.assert_array_equal(model.predict(NEW), before)
    with pytest.raises(ValueError, match="inducing inputs have the columns"):
        estimator(backend=LowRank(inducing=table[["b", "a"]][:10])).fit(table, NOISY)


def test_a_linear_model_has_the_rank_asked_for_wherever_its_rows_lie():
    rows, y = curve(60, 6)
    model = gplin.RiskRegressor("linear", "squared", backend=LowRank(rank=2), C=1.0).fit(
        rows + 1000, y
    )
    assert model.backend_.rank == 2 and model.residual_trace_ > 0.3


def test_many_precise_rows_give_one_answer_whether_or_not_the_features_are_kept():
    rows, y = curve(20_000, 3)
    parts = RBF(lengthscale=2.7, variance=13.0), gplin.likelihoods.Gaussian(variance=0.01)
    kept, streamed = (
        gplin.GPRegressor(*parts, backend=LowRank(rank=100, memory_gb=gb), optimize=False)
        .fit(rows, y)
        .predict(rows[:50])
        for gb in (1, 0)
    )
    np.testing.assert_allclose(kept, streamed, rtol=0, atol=1e-6)

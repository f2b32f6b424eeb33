"""The rows of the guide for other libraries' users that its own cells do not check."""

import shutil
import subprocess
from pathlib import Path

import nbformat
import numpy as np
import pytest
from scipy import stats
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn import decomposition, gaussian_process, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import dump_svmlight_file
from sklearn.gaussian_process import kernels as sk
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise
from sklearn.model_selection import cross_val_score
from support import cases, curve, paper_kernel, rbf, split, two_classes

import gplin
from gplin import GPClassifier, GPRegressor, NoveltyDetector, RiskClassifier, RiskRegressor
from gplin.backends import Dense
from gplin.kernels import RBF, Constant, Linear, Matern, Periodic, Polynomial, RationalQuadratic
from gplin.likelihoods import Gaussian, Laplace, StudentT
from gplin.losses import EpsilonInsensitive

X, Y = curve(40, noise=0.3)
SIGNS = two_classes(40)[1]
THREE = np.digitize(X[:, 0] + Y, np.quantile(X[:, 0] + Y, [0.3, 0.7]))
AS_GIVEN = {"mean": 0.0, "optimize": False}
Peer = gaussian_process.GaussianProcessRegressor


def close(found, right, tol=1e-4):
    np.testing.assert_allclose(found, right, rtol=tol, atol=tol)


@pytest.mark.parametrize(
    "words",
    [
        "Periodic(lengthscale=l, period=p, variance=1.0)",
        "RationalQuadratic(lengthscale=l, alpha=a, variance=1.0)",
        'RiskClassifier("rbf", C=1.0)',
        'tuner="maximum"',
        "(nu - 1) / nu",
        "shuffle=True",
        "origin=0.0",
    ],
)
def test_the_guide_gives_the_conversions_that_are_tested_here(words):
    guide = Path(__file__).parents[1] / "nbs/guides/00_coming_from.ipynb"
    assert any(words in cell.source for cell in nbformat.read(guide, 4).cells)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (sk.ExpSineSquared(0.7, 2.0), Periodic(lengthscale=0.7, period=2.0, variance=1.0)),
        (
            sk.RationalQuadratic(0.7, 2.0),
            RationalQuadratic(lengthscale=0.7, alpha=2.0, variance=1.0),
        ),
        *(
            (sk.Matern(0.7, nu=nu), Matern(nu=nu, lengthscale=0.7, variance=1.0))
            for nu in (0.5, 1.5, 2.5)
        ),
        (sk.Matern(0.7, nu=np.inf), RBF(lengthscale=0.7, variance=1.0)),
    ],
)
def test_gp_kernels(theirs, ours):
    right = Peer(theirs, alpha=0.4, optimizer=None).fit(X[:, :1], 3 * Y)
    model = GPRegressor(ours, Gaussian(variance=0.4), **AS_GIVEN).fit(X[:, :1], 3 * Y)
    close(model.log_evidence_, right.log_marginal_likelihood_value_, 1e-8)
    blank = model.set_params(kernel__variance=None).fit(X[:, :1], 3 * Y)
    assert abs(blank.log_evidence_ - right.log_marginal_likelihood_value_) > 0.1


def test_kernels_that_differ_or_are_missing():
    with pytest.raises(ValueError, match=r"0.5, 1.5 or 2.5"):
        Matern(nu=1.0, lengthscale=1.0)(X)
    assert np.linalg.eigvalsh(pairwise.sigmoid_kernel(X))[0] < -0.01
    close(gplin.kernels.Laplacian(lengthscale=1.0)(X), np.exp(-cdist(X, X)))
    close(pairwise.laplacian_kernel(X, gamma=1), np.exp(-cdist(X, X, "cityblock")))
    assert not np.allclose(Periodic(period=2.0)(X), sk.ExpSineSquared(1.0, 2.0)(X), atol=0.01)
    close(RBF(lengthscale=[1.0, 2.0])(X), sk.RBF([1.0, 2.0])(X))

    class Own(gplin.kernels.Kernel):
        def matrix(self, X, Z):
            return pairwise.laplacian_kernel(X, Z)

    right = svm.SVC(kernel=pairwise.laplacian_kernel, tol=1e-8).fit(X, SIGNS)
    model = RiskClassifier(Own(), C=1.0, tol=1e-8).fit(X, SIGNS)
    close(model.decision_function(X), right.decision_function(X))


@pytest.mark.parametrize("y", [SIGNS, THREE], ids=["two", "three"])
@pytest.mark.parametrize("more", [{"break_ties": True}, {"decision_function_shape": "ovo"}])
def test_an_svcs_settings_and_attributes(y, more):
    weights = np.linspace(0.5, 2, 40)
    right = svm.SVC(kernel="linear", C=0.3, tol=1e-9, cache_size=1, **more).fit(X, y, weights)
    model = RiskClassifier("linear", C=0.3, tol=1e-9, backend=Dense(cache_mb=1), **more)
    model.fit(X, y, weights)
    for name in ("support_", "dual_coef_", "intercept_", "coef_"):
        close(getattr(model, name), getattr(right, name), 1e-3)
    close(model.decision_function(X), right.decision_function(X), 1e-3)
    close(model.predict(X), right.predict(X))


def test_class_weights_with_nu_act_as_scikit_learns_sample_weights():
    def values(model, *weights):
        return model.set_params(nu=0.4, tol=1e-9).fit(X, SIGNS, *weights).decision_function(X)

    ours = values(RiskClassifier(rbf(0.5), class_weight={1: 2.0}))
    close(
        values(svm.NuSVC(gamma=0.5, class_weight={1: 2.0})), plain := values(svm.NuSVC(gamma=0.5))
    )
    close(values(RiskClassifier(rbf(0.5))), plain, 1e-3)
    close(ours, values(svm.NuSVC(gamma=0.5), 1.0 + (SIGNS == 1)), 1e-3)
    assert np.abs(ours - plain).max() > 0.1


def test_defaults_probabilities_and_components():
    assert (NoveltyDetector().nu, svm.OneClassSVM().nu) == (0.1, 0.5)
    right, model = (
        CalibratedClassifierCV(own, ensemble=False).fit(X, SIGNS).predict_proba(X)
        for own in (svm.SVC(gamma=0.5, tol=1e-8), RiskClassifier(rbf(0.5), C=1.0, tol=1e-8))
    )
    close(model, right, 1e-3)
    right = LogisticRegression(C=2, tol=1e-10).fit(X, THREE).predict_proba(X)
    close(RiskClassifier("linear", "softmax", C=2, tol=1e-10).fit(X, THREE).predict_proba(X), right)
    right = decomposition.KernelPCA(3, kernel="rbf", gamma=0.5).fit_transform(X)
    close(abs(gplin.KernelPCA(rbf(0.5), 3).fit_transform(X)), abs(right))


def test_the_search_of_a_gaussian_process_regressor():
    theirs = sk.ConstantKernel() * sk.RBF() + sk.WhiteKernel()
    right = Peer(theirs, n_restarts_optimizer=2, random_state=0).fit(X, Y)
    model = GPRegressor("rbf", mean=0.0, tuner="maximum", n_restarts=2, random_state=0).fit(X, Y)
    close(model.log_evidence_, right.log_marginal_likelihood_value_)
    close(model.predict(X, return_std=True), right.predict(X, return_std=True), 5e-3)

    right = Peer(sk.ConstantKernel() * sk.RBF(0.8, "fixed"), alpha=0.1).fit(X, Y)
    parts = (
        RBF(lengthscale=0.8, fixed=("lengthscale",)),
        Gaussian(variance=0.1, fixed=("variance",)),
    )
    model = GPRegressor(*parts, mean=0.0, tuner="maximum").fit(X, Y)
    close(model.log_evidence_, right.log_marginal_likelihood_value_)


def test_an_array_of_noises_is_alpha_only_if_none_is_learned_on_top():
    noise = np.linspace(0.01, 0.02, 40)
    right = Peer(
        sk.ConstantKernel() * sk.RBF(), alpha=noise, n_restarts_optimizer=3, random_state=0
    )
    right.fit(X, Y)
    none = Gaussian(variance=1e-10, fixed=("variance",))
    model = GPRegressor("rbf", none, mean=0.0, tuner="maximum").fit(X, Y, noise=noise)
    close(model.log_evidence_, right.log_marginal_likelihood_value_)
    given = GPRegressor(model.kernel_, **AS_GIVEN).fit(X, Y, noise=noise)
    close(given.log_evidence_, model.log_evidence_)
    assert GPRegressor(tuner="maximum").fit(X, Y, noise=noise).likelihood_.variance > 0.01
    assert np.isfinite(cross_val_score(given, X, Y, cv=2, params={"noise": noise})).all()


def test_sample_y_includes_white_noise():
    right = Peer(sk.RBF(1.0) + sk.WhiteKernel(0.5), optimizer=None).fit(X, Y)
    model = GPRegressor(RBF(lengthscale=1.0, variance=1.0), Gaussian(variance=0.5), **AS_GIVEN)
    draws = model.fit(X, Y).sample_posterior(X[:3], 20_000, random_state=0)
    close(draws.var(axis=1) + 0.5, right.sample_y(X[:3], 20_000).var(axis=1), 0.02)
    close(model.sample_prior(X[:3], 20_000, random_state=0).var(axis=1), 1, 0.02)


def test_normalize_y_is_not_needed():
    model = GPRegressor(tuner="maximum")
    close((model.fit(X, 1e3 * Y + 1e5).predict(X) - 1e5) / 1e3, model.fit(X, Y).predict(X), 1e-3)


def test_a_dot_product_moves_its_origin_only_where_the_mean_is_learned():
    def origin(kernel, **settings):
        return GPRegressor(kernel, tuner="maximum", **settings).fit(X + 5, Y).kernel_.origin

    for kind in (Linear, Polynomial):
        close(origin(kind()), X.mean(axis=0) + 5)
        assert origin(kind(), mean=0.0) is None and origin(kind(origin=0.0)) == 0


def test_crfsuite(tmp_path):
    import pycrfsuite

    words = [[{"a": a, "b": b} for a, b in rows] for rows in np.split(X, 8)]
    tags, trainer = np.split(THREE.astype(str), 8), pycrfsuite.Trainer(verbose=False)
    for pair in zip(words, tags, strict=True):
        trainer.append(pair[0], pair[1].tolist())
    everything = {"feature.possible_states": 1, "feature.possible_transitions": 1}
    trainer.set_params(
        {"c2": 0.7, "delta": 0, "epsilon": 1e-8, "feature.minfreq": -1e9} | everything
    )
    trainer.train(str(tmp_path / "crf"))
    (tagger := pycrfsuite.Tagger()).open(str(tmp_path / "crf"))
    tagger.set(words[0])
    model = gplin.StructuredPredictor(
        "chain", loss="structured_logistic", C=1 / (2 * 0.7), fit_intercept=False, tol=1e-9
    )
    right = [[tagger.marginal(tag, at) for tag in "012"] for at in range(5)]
    close(model.fit(words, tags).predict_proba(words[:1])[0], right, 1e-3)


needs_libsvm = pytest.mark.skipif(not shutil.which("svm-train"), reason="needs LIBSVM's svm-train")
CUBIC = Polynomial(degree=3, offset=2 / 0.5, variance=0.5**3)


def svm_train(options, y, folder):
    dump_svmlight_file(X, y, str(folder / "data"), zero_based=False)
    command = ["svm-train", *options.split(), "data", "model"]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


@needs_libsvm
@pytest.mark.parametrize(
    ("options", "model", "y"),
    [
        ("-s 0 -c 2", RiskClassifier(rbf(1 / 2), C=2), SIGNS),
        ("-s 1 -n 0.3 -g 0.2", RiskClassifier(rbf(0.2), nu=0.3), SIGNS),
        ("-s 2 -n 0.3", NoveltyDetector(rbf(1 / 2), nu=0.3), SIGNS),
        ("-s 3 -c 2 -p 0.3", RiskRegressor(rbf(1 / 2), EpsilonInsensitive(epsilon=0.3), C=2), Y),
        ("-s 4 -c 2 -n 0.3", RiskRegressor(rbf(1 / 2), C=2, nu=0.3), Y),
        ("-t 0 -w1 3", RiskClassifier("linear", C=1.0, class_weight={1: 3}), SIGNS),
        ("-t 1 -d 3 -g 0.5 -r 2 -m 1", RiskClassifier(CUBIC, C=1.0, solver="smo"), SIGNS),
    ],
)
def test_svm_train(options, model, y, tmp_path):
    svm_train(f"{options} -e 1e-8", y, tmp_path)
    header, vectors = (tmp_path / "model").read_text().split("\nSV\n")
    weights = [float(line.split()[0]) for line in vectors.splitlines()]
    model.set_params(tol=1e-8).fit(X, y)
    close(np.sort(model.dual_coef_[0]), np.sort(weights), 5e-3)
    close(model.intercept_, -float(header.split("rho ")[1].split()[0]), 1e-3)


@needs_libsvm
def test_svm_trains_cross_validation_shuffles(tmp_path):
    said = svm_train("-s 3 -v 2 -q", np.repeat([0.0, 9.0], 20), tmp_path)
    assert float(said.split("error = ")[1].split()[0]) < 60  # in file order, it would be 79


def gpml_matern(d, r):
    t = np.sqrt(d) * r
    return {1: 1, 3: 1 + t, 5: 1 + t + t**2 / 3}[d] * np.exp(-t)


R, ARD = cdist(X, X), cdist(X / [1, 2], X / [1, 2])
UNIT = RBF(lengthscale=1.0, variance=1.0)


@pytest.mark.parametrize(
    ("kernel", "K"),
    [
        (RBF(lengthscale=[1.0, 2.0], variance=3.0**2), 9 * np.exp(-(ARD**2) / 2)),
        *(
            (Matern(nu=d / 2, lengthscale=[1.0, 2.0], variance=9.0), 9 * gpml_matern(d, ARD))
            for d in (1, 3, 5)
        ),
        (Linear(variance=1.0, origin=0.0, fixed=("variance",)), X @ X.T),
        (Constant(variance=3.0**2), 9 + 0 * R),
        (Polynomial(degree=2, offset=0.5, variance=3.0**2, origin=0.0), 9 * (0.5 + X @ X.T) ** 2),
        (9 * UNIT + UNIT * UNIT, 9 * np.exp(-(R**2) / 2) + np.exp(-(R**2))),
        (UNIT.on(1), np.exp(-((X[:, 1:] - X[:, 1]) ** 2) / 2)),
    ],
)
def test_gpmls_covariance_functions_written_out(kernel, K):
    model = GPRegressor(kernel, Gaussian(variance=0.5**2), mean=0.3, optimize=False).fit(X, Y)
    right = stats.multivariate_normal(np.full(40, 0.3), K + 0.25 * np.eye(40)).logpdf(Y)
    close(model.log_evidence_, right, 1e-8)


def from_gpml(likelihood, sn, nu):
    """Return the likelihood, and the field and the factor that give the slope by log(sn)."""
    return {
        "gaussian": lambda: (Gaussian(variance=sn**2), "variance", 2),
        "student_t": lambda: (StudentT(df=nu, scale=sn), "scale", 1),
        "laplace": lambda: (Laplace(scale=sn / np.sqrt(2)), "scale", 1),
    }.get(likelihood, lambda: (likelihood, None, 0))()


SOME = [*cases("gp_regression.json"), *cases("gp_classification.json", data=["crabs.csv"])[:7]]


@pytest.mark.parametrize("case", SOME)
def test_gpmls_likelihoods_methods_and_gradients(case):
    likelihood, name, factor = from_gpml(
        case["likelihood"], np.exp(case.get("ln_sn") or 0), case.get("nu")
    )
    estimator = GPClassifier if likelihood in ("probit", "logistic") else GPRegressor
    model = estimator(paper_kernel(**case), likelihood, case["method"], **AS_GIVEN)
    slope = model.fit(*split(**case)[:2]).log_evidence_gradient()
    found = [slope["kernel__lengthscale"], 2 * slope["kernel__variance"]]
    found += [factor * slope[f"likelihood__{name}"]] if name else []
    close(model.log_evidence_, case["ln_z"], 1e-4)
    close(found, case["grad"], 0.02)


def test_the_slope_by_the_log_of_nu_less_one():
    def fitted(hyp):
        noise = StudentT(df=np.exp(hyp[0]) + 1, scale=0.3)
        return GPRegressor(UNIT, noise, gplin.inference.Laplace(tol=1e-12), **AS_GIVEN).fit(X, Y)

    nu, hyp = 3.0, np.log([2.0])
    right = approx_fprime(hyp, lambda hyp: fitted(hyp).log_evidence_, 1e-5)
    close(fitted(hyp).log_evidence_gradient()["likelihood__df"] * (nu - 1) / nu, right, 1e-3)
    y, f = np.array([0.5]), np.array([0.1])
    close(StudentT(df=nu, scale=0.3).log_prob(y, f), stats.t(nu, f, 0.3).logpdf(y))


def test_gpmls_predictions_written_out():
    model = GPRegressor(UNIT, Gaussian(variance=0.25), **AS_GIVEN).fit(X[5:], Y[5:])
    gain = np.linalg.solve(UNIT(X[5:]) + 0.25 * np.eye(35), cross := UNIT(X[5:], X[:5]))
    fmu, fs2 = gain.T @ Y[5:], 1 - (gain * cross).sum(axis=0)
    close(model.predict_latent(X[:5]), (fmu, fs2))
    close(model.predict(X[:5], return_std=True), (fmu, sd := np.sqrt(fs2 + 0.25)))
    close(model.log_predictive_density(X[:5], Y[:5]), stats.norm(fmu, sd).logpdf(Y[:5]))

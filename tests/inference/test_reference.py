"""Agreement with the GPML toolbox's values, at default and at tight tolerances."""

import numpy as np
import pytest
from support import cases, paper_gradient, paper_kernel, split

import gplin
from gplin.inference import EP, KL, VB, Laplace

METHODS = {"laplace": Laplace, "ep": EP, "kl": KL, "vb": VB}
EVERYDAY = {"ln_z": 2e-3, "grad": 0.02, "prob": 2e-3, "moments": 1e-2, "errors": 1}
TIGHT = {"ln_z": 1e-6, "grad": 1e-4, "prob": 1e-6, "moments": 1e-5, "errors": 0}


def assert_agrees(model, case, new, limit):
    assert model.converged_
    assert model.log_evidence_ == pytest.approx(case["ln_z"], abs=limit["ln_z"])
    grad = np.array(case["grad"])
    assert np.all(np.abs(paper_gradient(model) - grad) <= limit["grad"] * (1 + np.abs(grad)))
    mean, var = model.predict_latent(new)
    np.testing.assert_allclose((mean - case["mean5"]) / np.sqrt(var), 0, atol=limit["moments"])
    np.testing.assert_allclose(var, case["var5"], rtol=limit["moments"])


@pytest.mark.slow
@pytest.mark.parametrize("tight", [False, True], ids=["default", "tight"])
@pytest.mark.parametrize("case", cases("gp_classification.json", method=METHODS))
def test_classification(case, tight):
    X, y, new, truth = split(**case)
    method = METHODS[case["method"]](tol=1e-10) if tight else case["method"]
    model = gplin.GPClassifier(
        paper_kernel(**case), case["likelihood"], method, mean=0.0, optimize=False
    )
    limit = TIGHT if tight else EVERYDAY
    assert_agrees(model.fit(X, y), case, new[:5], limit)
    np.testing.assert_allclose(
        model.predict_proba(new[:5])[:, 1], case["prob5"], atol=limit["prob"]
    )
    log_p = model.log_predictive_density(new, truth).mean()
    assert log_p == pytest.approx(case["mean_log_p"], abs=limit["prob"])
    assert abs(np.sum(model.predict(new) != truth) - case["test_errors"]) <= limit["errors"]


@pytest.mark.parametrize(
    "case", cases("gp_classification.json", id=["usps_3v5-published2-probit-ep"])
)
def test_the_published_usps_row(case):
    X, y, new, truth = split(**case)
    model = gplin.GPClassifier(paper_kernel(2.55, 3.96), mean=0.0, optimize=False).fit(X, y)
    bits = 1 + model.log_predictive_density(new, truth).mean() / np.log(2)
    errors = np.sum(model.predict(new) != truth)
    assert (round(model.log_evidence_, 1), errors, round(bits, 2)) == (-90.2, 19, 0.89)


@pytest.mark.parametrize("method", ["exact", "laplace", "ep"])
@pytest.mark.parametrize("case", cases("gp_regression.json", likelihood=["gaussian"]))
def test_regression(case, method):
    noise = gplin.likelihoods.Gaussian(variance=np.exp(2 * case["ln_sn"]))
    model = gplin.GPRegressor(paper_kernel(**case), noise, method, mean=0.0, optimize=False)
    assert_agrees(model.fit(*split(**case)[:2]), case, np.reshape(case["x_star"], (5, 1)), TIGHT)


@pytest.mark.parametrize("tight", [False, True], ids=["default", "tight"])
@pytest.mark.parametrize("case", cases("gp_regression.json", method=METHODS))
def test_other_noise(case, tight):
    scale, parts = np.exp(case["ln_sn"] or 0), gplin.likelihoods
    noise = {
        "student_t": parts.StudentT(df=case["nu"], scale=scale, fixed=("df",)),
        "laplace": parts.Laplace(scale=scale / np.sqrt(2)),
        "poisson": parts.Poisson(),
    }[case["likelihood"]]
    method = METHODS[case["method"]](tol=1e-9) if tight else case["method"]
    model = gplin.GPRegressor(paper_kernel(**case), noise, method, mean=0.0, optimize=False)
    new = np.reshape(case["x_star"], (5, 1))
    assert_agrees(model.fit(*split(**case)[:2]), case, new, TIGHT if tight else EVERYDAY)


@pytest.mark.slow
@pytest.mark.parametrize("start", ["given", "data"])
@pytest.mark.parametrize("case", cases("gp_ml2.json"))
def test_evidence_maxima(case, start):
    kernel = paper_kernel(*case["start"]) if start == "given" else "rbf"
    model = gplin.GPClassifier(
        kernel, case["likelihood"], case["method"], mean=0.0, tuner="maximum"
    )
    model.fit(*split(**case)[:2])
    assert model.converged_
    assert np.log(model.kernel_.lengthscale) == pytest.approx(case["ln_l"], abs=0.02)
    if case["at_bound"]:  # the reference stopped at ln sf = 6, on a ridge that still rises
        assert -2e-3 < model.log_evidence_ - case["ln_z"] < 0.01
    else:
        assert model.log_evidence_ == pytest.approx(case["ln_z"], abs=2e-3)
        assert np.log(model.kernel_.variance) / 2 == pytest.approx(case["ln_sf"], abs=0.03)


@pytest.mark.parametrize("case", cases("probit_exact.json"))
def test_ep_is_near_the_truth(case):
    X, y = np.array(case["x"]), np.array(case["y"], dtype=float)
    gram = gplin.backends.Dense().gram(paper_kernel(**case), X)
    posterior = EP().infer(gplin.inference.GPProblem(gram, gplin.likelihoods.Probit(), y, 0.0))
    assert posterior.log_evidence == pytest.approx(case["ln_z"], abs=0.02)

"""A gradient's memory does not grow with its length, nor a prediction's with its rows."""

import numpy as np
import pytest
from assemblies import BACKENDS, CASES, INFERENCE, KERNELS, LIKELIHOODS, each, gp, has_plain_rows
from support import peak_bytes

import gplin

GRADIENTS = [(name, "exact", "dense") for name, kernel in KERNELS.items() if hasattr(kernel, "ard")]
GRADIENTS += [("rbf", name, "dense") for name in INFERENCE if name not in ("exact", "mcmc")]
GRADIENTS += [("rbf", name, "low_rank") for name in ("exact", "ep", "laplace")]


@pytest.mark.parametrize(("kernel", "method", "backend"), GRADIENTS)
def test_fifty_lengthscales_take_a_few_matrices(kernel, method, backend):
    X = np.random.default_rng(0).normal(size=(300, 50))
    settings = {"kernel": KERNELS[kernel].replace(ard=True), "backend": BACKENDS[backend]}
    likelihood = LIKELIHOODS["gaussian" if method == "exact" else "probit"]
    model = gp(likelihood, X, inference=method, **settings).fit()
    assert len(model.log_evidence_gradient()["kernel__lengthscale"]) == 50
    assert peak_bytes(model.log_evidence_gradient) < 12 * 8 * 300**2


@pytest.mark.filterwarnings("ignore:.*below its floor")
@each(
    has_plain_rows, {name: case for name, case in CASES.items() if name.split("-")[-1][0].isupper()}
)
def test_prediction_keeps_nothing_for_each_pair_of_rows(case):
    rng = np.random.default_rng(0)
    X, y = np.tile(case.X, (10, 1)) + 0.1 * rng.normal(size=(240, 2)), np.tile(case.y, 10)
    model = case.using(tol=0.01).fit(X, y % 2 if hasattr(case.model, "predict_proba") else y)
    ask = getattr(model, "transform", None) or getattr(model, "predict_latent", model.predict)

    def peak(n):
        return peak_bytes(lambda: ask(rng.uniform(-1, 1, (n, 2))))

    # Now and then Python rebuilds a table of its own, of megabytes. A real growth shows every time.
    limit = peak(17_000) + 17_000 * 8 * 25
    assert peak(34_000) < limit or peak(34_000) < limit


@pytest.mark.slow
def test_a_million_predictions_with_their_spread():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 2))
    model, new = gplin.GPRegressor(optimize=False).fit(X, X[:, 0]), rng.normal(size=(10**6, 2))
    assert peak_bytes(lambda: model.predict(new, return_std=True)) < 100e6


@pytest.mark.parametrize(
    "model",
    [
        *(
            case.model
            for name, case in CASES.items()
            if name.startswith(("inference", "likelihood"))
        ),
        gplin.RiskRegressor(solver="admm"),
        gplin.KernelCCA(),
    ],
    ids=repr,
)
def test_work_that_cannot_fit_is_refused_before_it_starts(model):
    X, y = np.arange(300_000.0)[:, None], np.arange(300_000) % 2
    y = y + (getattr(getattr(model, "likelihood", None), "target", None) == "positive")
    model = type(model)(**model.get_params(deep=False) | {"backend": "dense"})

    def refused():
        with pytest.raises(ValueError, match=r"GB.*low_rank"):
            model.fit(X, y)

    assert peak_bytes(refused) < 300e6

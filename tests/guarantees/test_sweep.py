"""Every inference method over the whole plane of hyperparameters, on three real data sets."""

import warnings
from itertools import product

import numpy as np
import pytest
from assemblies import INFERENCE, QUICK_SAMPLER, assert_valid
from sklearn.exceptions import ConvergenceWarning
from support import needs_data, paper_kernel, split

import gplin


@pytest.mark.slow
@needs_data
@pytest.mark.parametrize("method", [name for name in INFERENCE if name != "exact"])
@pytest.mark.parametrize("data", ["sonar", "crabs", "breast"])
def test_no_exception_no_nan_and_no_silent_failure(data, method):
    X, y, new, _ = split(f"{data}.csv")
    sampler = QUICK_SAMPLER.replace(n_chains=4, n_samples=16, max_iter=20)
    inference, step = (sampler, 2) if method == "mcmc" else (method, 1)
    for ln_l, ln_sf in product(np.linspace(-2, 6, 5)[::step], np.linspace(-2, 8, 5)[::step]):
        model = gplin.GPClassifier(paper_kernel(ln_l, ln_sf), "probit", inference, optimize=False)
        with warnings.catch_warnings(record=True) as heard:
            warnings.simplefilter("always", ConvergenceWarning)
            model.set_params(mean=0.0).fit(X, y)
        assert heard or model.converged_, (ln_l, ln_sf)
        assert np.isfinite(model.log_evidence_), (ln_l, ln_sf)
        assert_valid(model, new[:40])

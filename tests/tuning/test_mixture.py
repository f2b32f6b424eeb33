"""A tuner's weighted settings predict as the mixture of their own fits."""

import numpy as np
import pytest
from scipy.stats import norm
from support import curve

import gplin
from gplin.tuning import Tuner, Tuning

WEIGHTS = np.array([0.5, 0.3, 0.2])


class Three(Tuner):
    def tune(self, search):
        return Tuning(np.outer([0, -0.7, 0.5], np.ones(len(search.names))), WEIGHTS)


def alone(model, X, y):
    for own in model._fit.mixture.models:
        settings = {"mean": own.mean, "optimize": False}
        yield type(model)(own.kernel, own.likelihood, model.inference, **settings).fit(X, y)


def test_moments_quantiles_and_densities_are_the_mixtures(tmp_path, no_local_parts):
    gplin.register("three_settings")(Three)
    X, y = curve(15)
    gplin.save(gplin.GPRegressor(tuner=Three()).fit(X, y), tmp_path / "model")
    model, new = gplin.load(tmp_path / "model"), X[:6] + 0.4
    means, sds = np.array([m.predict(new, return_std=True) for m in alone(model, X, y)]).T.swapaxes(
        0, 1
    )
    mean, sd = model.predict(new, return_std=True)
    np.testing.assert_allclose(mean, means @ WEIGHTS)
    np.testing.assert_allclose(sd**2, (sds**2 + means**2) @ WEIGHTS - mean**2)
    high = model.predict_quantiles(new, 0.9)
    np.testing.assert_allclose(norm.cdf(high[:, None], means, sds) @ WEIGHTS, 0.9)
    density = norm.pdf(y[:6, None], means, sds) @ WEIGHTS
    np.testing.assert_allclose(model.log_predictive_density(new, y[:6]), np.log(density))
    draws = model.sample_posterior(new, 100_000, random_state=0)
    cov = model.predict_latent(new, return_cov=True)[1]
    np.testing.assert_allclose(np.cov(draws), cov, atol=0.03 * cov.max())


@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_are_averaged(n_classes):
    X, y = curve(15)
    y = y.argsort().argsort() * n_classes // len(y)
    model = gplin.GPClassifier(inference="laplace", tuner=Three()).fit(X, y)
    each = [own.predict_proba(X) for own in alone(model, X, y)]
    np.testing.assert_allclose(model.predict_proba(X), np.tensordot(WEIGHTS, each, 1), atol=1e-4)

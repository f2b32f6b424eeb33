import numpy as np
import pytest
from gplin_spectral_mixture import SpectralMixture
from scipy.stats import norm

import gplin


def test_it_keeps_its_contract():
    assert "gradient" in gplin.check("spectral_mixture")


def test_it_is_the_fourier_transform_of_a_mixture_of_gaussians():
    weight, lengthscale, frequency = np.array([[1.0, 0.3], [2.0, 0.7], [0.25, 1.5]])
    kernel = SpectralMixture(
        components=2, weight=weight, lengthscale=lengthscale, frequency=frequency
    )
    t, s = np.linspace(0, 4, 30)[:, None], np.linspace(-5, 5, 4001)
    spectrum = norm.pdf(s[:, None], frequency, 1 / (2 * np.pi * lengthscale)) @ weight
    expected = np.trapezoid(spectrum * np.cos(2 * np.pi * t * s), s)
    assert kernel(t, [[0.0]])[:, 0] == pytest.approx(expected, abs=1e-10)


def test_it_carries_two_waves_past_the_data():
    x = np.linspace(0, 15, 120)[:, None]
    wave = np.sin(2 * np.pi * 0.3 * x[:, 0]) + 0.5 * np.cos(2 * np.pi * 0.8 * x[:, 0])
    y = wave[:80] + 0.1 * np.random.default_rng(0).normal(size=80)
    model = gplin.GPRegressor("spectral_mixture")
    model.set_params(kernel__components=2, kernel__frequency=[0.25, 0.9]).fit(x[:80], y)
    assert model.kernel_.frequency == pytest.approx([0.3, 0.8], abs=0.01)
    assert model.score(x[80:], wave[80:]) > 0.95


def test_a_field_of_the_wrong_length_is_named():
    with pytest.raises(ValueError, match="frequency must hold 6 numbers"):
        gplin.GPRegressor(SpectralMixture(frequency=[1.0])).fit(np.eye(2), [0, 1])

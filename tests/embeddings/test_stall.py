import numpy as np
import pytest

import gplin


@pytest.mark.parametrize("seed", range(3))
def test_components_converge_when_the_spectrum_sinks_into_rounding(seed):
    X = np.random.default_rng(seed).normal(size=(1500, 2 + seed % 2))
    kernel = gplin.kernels.RBF(lengthscale=1.0 + 2 * (seed % 2))
    K = kernel(X)
    K -= K.mean(axis=0)
    K -= K.mean(axis=1)[:, None]
    pca = gplin.KernelPCA(kernel, 10)
    values = pca.fit_transform(X)
    np.testing.assert_allclose(K @ values, values * pca.eigenvalues_, atol=1e-6)
    np.testing.assert_allclose(pca.eigenvalues_, np.linalg.eigvalsh(K)[:-11:-1])

"""GPyTorch's sparse variational GP classifier, as a peer. It needs `pip install gpytorch`."""

import time
from collections.abc import Iterator
from typing import Any

import gpytorch
import numpy as np
import torch


class SparseGP(gpytorch.models.ApproximateGP):
    """A constant mean and an RBF kernel, with inducing inputs that are learned."""

    def __init__(self, inducing: torch.Tensor, lengthscale: float) -> None:
        posterior = gpytorch.variational.CholeskyVariationalDistribution(len(inducing))
        super().__init__(gpytorch.variational.VariationalStrategy(self, inducing, posterior))
        self.level = gpytorch.means.ConstantMean()
        self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel())
        self.kernel.base_kernel.lengthscale = lengthscale

    def forward(self, X: torch.Tensor) -> Any:
        """Return the prior at these rows."""
        return gpytorch.distributions.MultivariateNormal(self.level(X), self.kernel(X))


def epochs(
    X: np.ndarray, y: np.ndarray, new: np.ndarray, rank: int, rate: float
) -> Iterator[tuple[float, np.ndarray]]:
    """Yield the training time so far, and the probabilities of new rows, after each epoch."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    rows, labels, asked = (torch.tensor(a, dtype=torch.float32) for a in (X, y > 0, new))
    model = SparseGP(rows[torch.randperm(len(X))[:rank]], float(X.var(axis=0).sum() / 2) ** 0.5)
    probit, spent = gpytorch.likelihoods.BernoulliLikelihood(), 0.0
    bound = gpytorch.mlls.VariationalELBO(probit, model, len(X))
    adam = torch.optim.Adam(model.parameters(), lr=rate)
    while True:
        start = time.perf_counter()
        model.train()
        for batch in torch.randperm(len(X)).split(1024):
            adam.zero_grad()
            (-bound(model(rows[batch]), labels[batch])).backward()
            adam.step()
        spent += time.perf_counter() - start
        with torch.no_grad():
            chances = [probit(model.eval()(some)).mean for some in asked.split(2048)]
        yield spent, torch.cat(chances).double().numpy()

"""An inference method for gplin."""

import numpy as np

import gplin


class MyPart(gplin.inference.Inference):
    """Plain parallel expectation propagation, with damping."""

    damping: float = 0.5
    tol: float = 1e-4
    max_iter: int = 300

    def refuses(
        self, likelihood: gplin.likelihoods.Likelihood, backend: gplin.backends.Backend
    ) -> str | None:
        """Return the reason why these parts will not do, or None."""
        return None if likelihood.convex else "it needs a log-concave likelihood"

    def infer(self, problem: gplin.inference.GPProblem) -> gplin.inference.Posterior:
        """Find Gaussian sites, with precisions W and linear terms nu, that match the moments."""
        W, nu = np.zeros((2, len(problem.y)))
        n_iter = 0
        while True:
            n_iter += 1
            factor = problem.gram.factor(W)
            alpha = factor.weights(nu)
            latent = problem.mean + problem.gram.dot(alpha)
            marginal, v = factor.variances()
            m = latent - v * alpha  # the cavities are N(m, v)
            log_z, mean, var = problem.likelihood.tilted(problem.y, m, v)
            residual = float(np.max(abs(mean - latent) / np.sqrt(var) + abs(var / marginal - 1)))
            if residual <= self.tol or n_iter >= self.max_iter:
                break
            matched = 1 / var - 1 / v
            W = W + self.damping * (matched - W)
            nu = nu + self.damping * ((mean - m) / v + matched * (mean - problem.mean) - nu)
        terms = log_z + (np.log1p(W * v) - alpha * (m - problem.mean)) / 2
        log_evidence = float(terms.sum() - factor.log_det / 2)
        # This ln Z is stationary in the sites, so the inherited gradient is right.
        return gplin.inference.Posterior(
            problem, alpha, latent, factor, log_evidence, n_iter, residual, residual <= self.tol
        )

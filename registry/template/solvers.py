"""A risk solver for gplin."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

import gplin


class MyPart(gplin.solvers.Solver):
    """Gradient descent in the kernel's own space, for smooth losses."""

    tol: float = 1e-4
    max_iter: int = 2000

    def refuses(
        self, loss: gplin.losses.Loss, kernel: gplin.kernels.Kernel, backend: gplin.backends.Backend
    ) -> str | None:
        """Return the reason why these parts will not do, or None."""
        return super().refuses(loss, kernel, backend) if loss.smooth else "it needs a smooth loss"

    def solve(self, problem: gplin.solvers.RiskProblem) -> gplin.solvers.Solution:
        """Descend until the duality gap is a small share of the objective."""
        alpha, step, n_iter = np.zeros(len(problem.y)), 1.0, 0
        b, objective, direction = self._at(problem, alpha)
        while True:
            gap = float(direction @ problem.gram.dot(direction)) / 2
            converged = gap <= self.tol * abs(objective)
            if converged or n_iter >= self.max_iter:
                return gplin.solvers.Solution(alpha, b, objective, gap, n_iter, converged)
            n_iter += 1
            trial = self._at(problem, alpha + step * direction)
            if trial[1] <= objective - step * gap:
                alpha, (b, objective, direction) = alpha + step * direction, trial
                step *= 1.5
            else:
                step /= 2

    def _at(
        self, problem: gplin.solvers.RiskProblem, alpha: NDArray[np.float64]
    ) -> tuple[float, float, NDArray[np.float64]]:
        """Return the best intercept for these weights, the objective, and the way down."""
        f = problem.gram.dot(alpha)

        def pull(b: float) -> NDArray[np.float64]:
            return -problem.C * problem.weights * problem.loss.derivatives(problem.y, f + b, 1)[0]

        reach = 20 + np.abs(f).max() + np.abs(problem.y).max()
        b = brentq(lambda b: pull(b).sum(), -reach, reach) if problem.fit_intercept else 0.0
        return b, float(alpha @ f / 2 + problem.losses(f + b).sum()), pull(b) - alpha

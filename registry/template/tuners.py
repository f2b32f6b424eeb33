"""A tuner for gplin."""

import numpy as np

import gplin


class MyPart(gplin.tuning.Tuner):
    """The best of some random settings around the first start.

    A tuner may return several points with weights, and predictions are then averaged over them.
    """

    n_trials: int = 100

    def tune(self, search: gplin.tuning.Search) -> gplin.tuning.Tuning:
        """Return the trial with the highest evidence."""
        steps = search.rng.normal(size=(self.n_trials, len(search.names)))
        points = np.clip(next(search.starts()) + steps, search.low, search.high)
        return gplin.tuning.Tuning(max(points, key=search.height)[None], np.ones(1))

"""An output space for gplin."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import gplin


class MyPart(gplin.spaces.OutputSpace):
    """Sequences that change their label at most once.

    The base class supplies the labels and the Hamming cost. Give `partition` too, and the space
    can be a random field.
    """

    def decode(self, scores: NDArray[np.float64], weights: NDArray[np.float64]) -> Any:
        """Return the best label number for each row of scores, by trying every cut."""
        before = np.pad(scores.cumsum(axis=0), [(1, 0), (0, 0)])
        after = before[-1] - before
        cut = (before.max(axis=1) + after.max(axis=1)).argmax()
        return np.where(np.arange(len(scores)) < cut, before[cut].argmax(), after[cut].argmax())

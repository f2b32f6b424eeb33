"""A back end for gplin."""

from typing import Any

import gplin


class MyPart(gplin.backends.Backend):
    """The dense back end, with a limit on the number of rows.

    To store the kernel matrix in your own way, subclass `gplin.backends.Gram` and `Factor`, and
    return your gram here. Every inference method and solver then works on it.
    """

    max_rows: int = 5000

    def gram(self, kernel: gplin.kernels.Kernel, X: Any) -> gplin.backends.Gram:
        """Return the kernel matrix of X, without computing it yet."""
        if len(X) > self.max_rows:
            raise ValueError(f"X has {len(X)} rows. Use {self.max_rows}, or raise max_rows.")
        return gplin.backends.Dense().gram(kernel, X)

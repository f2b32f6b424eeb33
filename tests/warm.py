"""Imported once by the process from which each notebook is forked, to do what all would repeat.

It leaves gplin's state and Matplotlib's settings as a new process finds them.
"""

import gc
import importlib
import io

import numba
import numpy as np
from matplotlib.figure import Figure

for name in ("gplin", "gplin.plot", "matplotlib_inline", "sklearn.datasets", "tools.outputs"):
    importlib.import_module(name)

numba.njit(lambda x: np.exp(x).sum())(np.ones(1))  # the compiler loads its tables at first use

figure = Figure()  # and Matplotlib its fonts and its parser of formulas
figure.suptitle("$x^2$")
figure.savefig(io.BytesIO())

gc.freeze()  # or every fork would copy all of this, in its first collection

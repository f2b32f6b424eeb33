"""Draw the README's picture."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_moons

import gplin
from tools.markup import ROOT


def main() -> None:
    """Write nbs/overview.png."""
    rng = np.random.default_rng(0)
    x = np.r_[rng.uniform(0, 4, 25), rng.uniform(6.5, 9, 15)][:, None]
    t = np.sin(x[:, 0]) + 0.2 * rng.normal(size=len(x))
    X, y = make_moons(80, noise=0.25, random_state=0)
    figure = Figure(figsize=(11, 2.8), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    gplin.plot.regression(gplin.GPRegressor().fit(x, t), x, t, ax=left)
    gplin.plot.decision_surface(gplin.GPClassifier("matern").fit(X, y), X, y, ax=middle)
    gplin.plot.decision_surface(gplin.RiskClassifier(C=10).fit(X, y), X, y, support=True, ax=right)
    titles = ("GP regression", "GP classification", "Support vector machine")
    for ax, title in zip((left, middle, right), titles, strict=True):
        ax.set(title=title, xticks=[], yticks=[], xlabel="", ylabel="")
        ax.legend().remove()
    figure.savefig(ROOT / "nbs" / "overview.png", dpi=110)


if __name__ == "__main__":
    main()

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import curve, two_classes

import gplin
from gplin.kernels import RBF
from gplin.plot import comparison_figure


def test_cross_validated_errors_are_those_of_a_pipeline():
    X, y = two_classes(noise=1.0)
    X *= [1, 1000]
    table = gplin.compare(X, np.where(y > 0, "b", "a"), inference=["laplace"], losses=["hinge"])
    assert table[["model", "loss"]].to_numpy().tolist() == [["gp", "probit"], ["risk", "hinge"]]
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    for errors, model in zip(
        table.errors,
        (
            gplin.GPClassifier("rbf", inference="laplace", tuner="maximum"),
            gplin.RiskClassifier("rbf", C=1.0),
        ),
        strict=True,
    ):
        assert errors == np.sum(
            cross_val_predict(make_pipeline(StandardScaler(), model), X, y, cv=folds) != y
        )
    assert table.loc[1, ["log_evidence", "bits"]].isna().all()


def test_regression_scores():
    X, y = curve(80)
    y, test = 1000 * y, np.arange(80) >= 50
    table = gplin.compare(X, y, test=test)
    model = make_pipeline(StandardScaler(), gplin.GPRegressor("rbf", tuner="maximum")).fit(
        X[:50], y[:50]
    )
    mean, sd = model.predict(X[50:], return_std=True)
    gain = norm.logpdf(y[50:], mean, sd) - norm.logpdf(y[50:], y[:50].mean(), y[:50].std())
    assert table.rmse[0] == pytest.approx(np.sqrt(np.mean((mean - y[50:]) ** 2)))
    assert table.bits[0] == pytest.approx(gain.mean() / np.log(2))
    np.testing.assert_allclose(
        table.rmse, 1000 * gplin.compare(X, y / 1000, test=test).rmse, rtol=1e-3
    )


def test_kernels_on_named_columns():
    X, y = two_classes()
    frame = pd.DataFrame(X, columns=["signal", "noise"]).assign(name="text")
    table = gplin.compare(
        frame, y, kernels=[RBF().on("signal"), RBF().on("noise")], inference=[], losses="hinge"
    )
    assert table.errors[0] < table.errors[1] - 10


def test_a_refusal_comes_before_any_work():
    class Untouched(RBF):
        def matrix(self, X, Z):
            raise AssertionError

    with pytest.raises(gplin.IncompatibleParts, match="exact"):
        gplin.compare(*two_classes(), kernels=Untouched(), inference=["ep", "exact"])


def test_a_bad_cell_is_reported_by_its_own_row():
    X, y = two_classes()
    X[59, 1] = np.inf
    with pytest.raises(ValueError, match="row 59, column 'b'"):
        gplin.compare(pd.DataFrame(X, columns=["a", "b"]), y)


def test_labels_in_the_figure_stay_text(tmp_path):
    table = gplin.compare(*two_classes(), inference=[]).assign(kernel=r"$\nonsense$")
    figure = comparison_figure(table)
    figure.savefig(tmp_path / "figure.png")
    assert r"$\nonsense$" in figure.axes[0].get_yticklabels()[0].get_text()


def test_errors_against_a_reference_are_at_its_hyperparameters():
    (X, y), test = two_classes(60), np.arange(60) >= 40
    options = {"inference": ["laplace", "kl"], "losses": "hinge", "standardize": False}
    table = gplin.compare(X, y, reference="kl", test=test, **options).set_index("method")
    assert list(table.index) == ["kl", "laplace", "smo"]
    kl = gplin.GPClassifier("rbf", inference="kl", tuner="maximum").fit(X[:40], y[:40])
    other = gplin.GPClassifier(kl.kernel_, inference="laplace", mean=kl.mean_, optimize=False)
    other.fit(X[:40], y[:40])
    (mean, var), (true_mean, true_var) = (m.predict_latent(X[40:]) for m in (other, kl))
    p, true_p = (m.predict_proba(X[40:])[:, 1] for m in (other, kl))
    differences = [(mean - true_mean) / np.sqrt(true_var), var / true_var - 1, p - true_p]
    errors = table.filter(like="_error")
    assert list(errors.loc["laplace"]) == pytest.approx(
        [other.log_evidence_ - kl.log_evidence_, *np.sqrt(np.mean(np.square(differences), axis=1))]
    )
    assert errors.loc[["kl", "smo"]].isna().all(axis=None)


@pytest.mark.slow
def test_the_samplers_uncertainty_is_its_spread_between_seeds():
    (X, y), test = two_classes(50), np.arange(50) >= 12
    kernel = RBF(lengthscale=1.0, variance=25.0, fixed=("lengthscale", "variance"))
    options = {"kernels": kernel, "inference": [], "losses": [], "test": test, "standardize": False}
    claimed = gplin.compare(X, y, reference="mcmc", **options).probability_error[0]
    runs = [
        gplin.GPClassifier(kernel, inference="mcmc", random_state=seed, tuner="maximum")
        .fit(X[:12], y[:12])
        .predict_proba(X[12:])[:, 1]
        for seed in range(6)
    ]
    assert 0.6 < claimed / np.sqrt(np.var(runs, axis=0, ddof=1).mean()) < 1.6

"""Each figure shows the model's own numbers, on the axes that it was given."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import curve, two_classes

import gplin
from gplin import plot
from gplin.core.registry import available, lookup
from tools.fixtures import examples


@pytest.fixture
def ax():
    ax = Figure().subplots()
    yield ax
    ax.figure.savefig(io.BytesIO())


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def edges(band, x):
    vertices = band.get_paths()[0].vertices
    return np.unique(vertices[vertices[:, 0] == x, 1])


def test_the_bands_of_a_gp_in_a_pipeline(ax):
    X, y = curve(d=1)
    frame = pd.DataFrame(100 * X, columns=[r"cost in $ or \$_{"])
    model = make_pipeline(StandardScaler(), gplin.GPRegressor("rbf", tuner="maximum")).fit(frame, y)
    assert plot.regression(model, frame, y, span=(0, 400), deviations=3, ax=ax) is ax
    at = pd.DataFrame([[400.0]], columns=frame.columns)
    (mean,), (sd,) = model.predict(at, return_std=True)
    (var,) = model[-1].predict_latent(model[0].transform(at))[1]
    assert ax.lines[0].get_ydata()[-1] == pytest.approx(mean)
    assert edges(ax.collections[0], 400) == pytest.approx([mean - 3 * sd, mean + 3 * sd])
    assert np.ptp(edges(ax.collections[1], 400)) == pytest.approx(6 * np.sqrt(var))


def test_the_tube_and_the_support_vectors(ax):
    X, y = curve(d=1)
    model = gplin.RiskRegressor(loss=gplin.losses.EpsilonInsensitive(epsilon=0.2)).fit(X, y)
    plot.regression(model, X, y, span=(-1, 1), support=True, ax=ax)
    assert np.ptp(edges(ax.collections[0], 1)) == pytest.approx(0.4)
    assert np.array_equal(ax.collections[-1].get_offsets()[:, 1], y[model.support_])


@pytest.mark.parametrize("estimator", [gplin.GPClassifier, gplin.RiskClassifier])
def test_the_boundary_is_where_the_prediction_turns(estimator, ax):
    X, y = two_classes()
    names = np.where(y > 0, "_hidden", r"$\broken{$")
    model = estimator().fit(X, names)
    assert plot.decision_surface(model, X, names, ax=ax) is ax
    boundary = ax.collections[-3].get_paths()[0].vertices
    if hasattr(model, "predict_proba"):
        assert model.predict_proba(boundary) == pytest.approx(0.5, abs=0.005)
    else:
        assert model.decision_function(boundary) == pytest.approx(0, abs=0.005)
    assert len(labels(ax)) == 2


def test_three_classes_get_their_regions(ax):
    X = two_classes()[0]
    y = np.digitize(X[:, 0], [-0.5, 0.5])
    model = gplin.RiskClassifier("linear", C=10).fit(X, y)
    plot.decision_surface(model, X, y, ax=ax)
    for code, point in enumerate([(-1.5, 0), (1.5, 0)]):
        assert ax.collections[2 * code].get_paths()[0].contains_point(point)
    assert labels(ax) == ["0", "1", "2"]


@pytest.mark.parametrize("method", ["hyperplane", "ball", "parzen"])
def test_a_detector_on_sparse_rows_is_drawn_at_its_threshold(method, ax):
    X = sparse.csr_array(two_classes()[0])
    model = gplin.NoveltyDetector(method=method).fit(X)
    plot.decision_surface(model, X, model.predict(X), ax=ax)
    boundary = ax.collections[-3].get_paths()[0].vertices
    assert model.decision_function(boundary) == pytest.approx(0, abs=0.005)
    assert labels(ax) == ["-1", "1"]  # in the order of the shading's two colours


@pytest.mark.parametrize(
    ("machine", "k"),
    [
        (gplin.RiskClassifier(C=1.0), 3),
        (gplin.RiskClassifier(nu=0.4), 2),
        (gplin.RiskClassifier(C=np.inf), 2),
        (gplin.NoveltyDetector(), 2),
    ],
)
def test_convergence_of_each_machine_in_a_pipeline(machine, k, ax):
    X = two_classes()[0]
    y = X[:, 0].argsort().argsort() * k // len(X)
    model = make_pipeline(StandardScaler(), machine).fit(100 * X, y)
    values = plot.convergence(model, 100 * X, y, ax=ax).lines[0].get_ydata()
    assert values[0] > values[-1] == pytest.approx(machine.duality_gap_, rel=1e-2, abs=1e-12)


@pytest.mark.parametrize("name", gplin.parts("losses"))
def test_every_loss_can_be_drawn(name, ax):
    if lookup("losses", name).n_latent == 1:
        assert np.isfinite(plot.losses(name, ax=ax).lines[0].get_ydata()).all()
    else:
        with pytest.raises(ValueError, match="no single curve"):
            plot.losses(name, ax=ax)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["student_t", "poisson", "heteroscedastic", "heteroscedastic_natural"]
)
def test_the_band_of_new_observations_holds_most_targets(name, ax):
    x = np.linspace(0, 3, 40)[:, None]
    y = np.random.default_rng(0).poisson(3 + 2 * x[:, 0])
    plot.regression(gplin.GPRegressor(likelihood=name).fit(x, y), x, y, span=(0, 3), ax=ax)
    band = next(c for c in ax.collections if "new observations" in c.get_label()).get_paths()[0]
    assert band.contains_points(np.c_[x, y][1:-1]).mean() > 0.8


def test_samples_of_a_linear_kernel_are_lines_and_follow_the_seed(ax):
    for _ in range(2):
        assert plot.prior_samples("linear", n_samples=1, random_state=3, ax=ax) is ax
    (x, first), (_, second) = (line.get_data() for line in ax.lines)
    assert np.array_equal(first, second) and first == pytest.approx(x * first[-1] / 3, abs=1e-4)


def test_a_true_regression_model_is_calibrated(ax):
    X, y = curve(2200, d=1)
    model = gplin.GPRegressor().fit(X[:200], y[:200])
    stated, found = plot.calibration(model, X[200:], y[200:], ax=ax).lines[0].get_data()
    assert found == pytest.approx(stated, abs=0.06) and len(stated) == 10


def test_convergence_of_a_machine_that_chose_its_own_c(ax):
    X, y = two_classes()
    model = gplin.RiskClassifier().fit(X, y)
    given = gplin.RiskClassifier(model.kernel_, C=model.C_).fit(X, y)
    values = plot.convergence(model, X, y, ax=ax).lines[0].get_ydata()
    assert values[0] > values[-1] == pytest.approx(given.duality_gap_, rel=1e-2)


@pytest.mark.parametrize("model", [gplin.GPClassifier(), gplin.RiskClassifier(C=1.0)], ids=repr)
def test_convergence_ends_at_the_reported_figure(model, ax):
    X, y = two_classes()
    model.fit(X, y)
    before = model._repr_html_()
    iterations, values = plot.convergence(model, X, y, ax=ax).lines[0].get_data()
    final = model.residual_ if hasattr(model, "residual_") else model.duality_gap_
    assert iterations[-1] == np.max(model.n_iter_) and values[0] > values[-1]
    assert values[-1] == pytest.approx(final, rel=1e-2, abs=1e-12)
    assert model._repr_html_() == before


@pytest.mark.parametrize(
    "name", [name for name, method in available("inference").items() if hasattr(method, "max_iter")]
)
def test_convergence_of_each_iterative_inference_method(name, ax):
    X, y = two_classes(20)
    model = gplin.GPClassifier(inference=name, optimize=False, random_state=0)
    values = plot.convergence(model.fit(X, y), X, y, ax=ax).lines[0].get_ydata()
    assert values[-1] == pytest.approx(model.residual_, rel=1e-2, abs=1e-12)


def test_mistakes_are_named_before_anything_is_drawn(ax):
    (X, y), (x, t) = two_classes(), curve(d=1)
    svm, gp = gplin.RiskClassifier().fit(X, y), gplin.GPRegressor().fit(x, t)
    for function, arguments, message in [
        (plot.regression, (gp, X), "1 feature, and X has 2"),
        (plot.regression, (gp, x, t[:3]), "50 rows and y has 3"),
        (plot.decision_surface, (gp, X), "needs a classifier"),
        (plot.calibration, (svm, X, y), "CalibratedClassifierCV"),
        (plot.convergence, (gp, x, t), "no iterations"),
        (plot.prior_samples, ("hinge",), "not among the registered kernels"),
    ]:
        with pytest.raises(ValueError, match=message):
            function(*arguments, ax=ax)
    with pytest.raises(NotFittedError):
        plot.regression(gplin.GPRegressor(), x, ax=ax)
    assert not ax.has_data()


def test_the_summary_has_parts_values_evidence_and_warnings():
    X, y = two_classes()
    kernel = gplin.kernels.RBF(variance=2.0, fixed=("variance",)) + gplin.kernels.Linear()
    model = gplin.GPClassifier(kernel, inference=gplin.inference.EP(max_iter=1), optimize=False)
    assert "Not fitted" in model._repr_html_()
    with pytest.warns(ConvergenceWarning):
        model.fit(pd.DataFrame(X, columns=["<i>a", "b"]), np.where(y > 0, "<script>", "&"))
    html = model._repr_mimebundle_()["text/html"]
    lengthscale = model.kernel_.left.lengthscale
    for text in ["probit", "2 (fixed)", f"{lengthscale:.5g}", f"{model.log_evidence_:.5g}"]:
        assert f">{text}<" in html
    assert "Raise its max_iter" in html and "&lt;script&gt;" in html
    assert "<script" not in html and "<i>" not in html


@pytest.mark.slow
@pytest.mark.parametrize("name", examples())
def test_every_model_has_a_summary(name):
    model, _ = examples()[name]()
    html = model._repr_html_()
    assert "<code>kernel_" in html
    for result in {"log_evidence_", "duality_gap_"} & set(vars(model)):
        assert f">{getattr(model, result):.5g}<" in html


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_curve_along_dates(zone, ax):
    X = pd.DataFrame({"day": pd.date_range("2021", periods=30, tz=zone)})
    model, span = gplin.RiskRegressor().fit(X, np.arange(30.0)), tuple(X.day.iloc[[5, 20]])
    days, curve = plot.regression(model, X, span=span, ax=ax).lines[0].get_data()
    assert curve[[0, -1]] == pytest.approx([5, 20], abs=0.1) and np.ptp(days) == pytest.approx(15)
    assert ax.xaxis.get_major_formatter().format_data_short(days[0]) == "2021-01-06 00:00:00"
    with pytest.raises(ValueError, match="column 'day' has neither"):
        plot.regression(model, X.astype(str), ax=ax)

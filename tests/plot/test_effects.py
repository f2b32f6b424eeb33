"""A drawn effect is the model's own average prediction, with a band that samples confirm."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import ndtr, softmax
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import curve

import gplin
from gplin import plot


@pytest.fixture
def ax():
    ax = Figure().subplots()
    yield ax
    ax.figure.savefig(io.BytesIO())


def edges(band, x):
    vertices = band.get_paths()[0].vertices
    return np.unique(vertices[vertices[:, 0] == x, 1])


@pytest.mark.parametrize("hold", [False, True])
@pytest.mark.parametrize("likelihood", ["gaussian", "poisson", "probit", "softmax"])
def test_the_line_and_the_band_on_the_scale_of_y(likelihood, hold, ax):
    X, y = curve(15)
    cls, y, link = {
        "gaussian": (gplin.GPRegressor, y, lambda f: f),
        "poisson": (gplin.GPRegressor, np.round(np.exp(2 + y)), np.exp),
        "probit": (gplin.GPClassifier, y > 0, ndtr),
        "softmax": (gplin.GPClassifier, np.arange(15) % 3, lambda f: softmax(f, axis=1)[:, 0]),
    }[likelihood]
    kernel = gplin.kernels.RBF(lengthscale=1.0, variance=0.5)
    model = cls(kernel, likelihood, "laplace", optimize=False).fit(X, y)
    x, line = plot.effect(model, 0, hold=hold, ax=ax).lines[0].get_xydata()[12]
    others = np.median(X[:, 1], keepdims=True) if hold else X[:, 1]
    draws = model.sample_posterior(np.c_[x + 0 * others, others], 40_000, random_state=0)
    averages = link(draws).mean(axis=0)
    band = np.quantile(averages, ndtr([-2, 2]))
    assert np.allclose(edges(ax.collections[0], x), band, 0, 0.05 * np.ptp(band))
    assert np.isclose(line, averages.mean(), 0, 0.01 * np.ptp(band))


def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "id": [f"row {at}" for at in range(30)],
            r"$\size": pd.Categorical(rng.choice([*"SML"], 30), [*"SML"], ordered=True),
            "soil": rng.choice(["_clay", r"$\sand$", None], 30),
            "day": pd.Timestamp("2020", tz="CET") + pd.to_timedelta(np.arange(30), "D"),
            "wait": pd.to_timedelta(rng.uniform(0, 9, 30), "h"),
            "rain": np.r_[np.nan, rng.normal(size=29)],
        }
    )
    return X, np.arange(30) / 10 + (X.soil == "_clay") + X.rain.fillna(0)


@pytest.mark.parametrize("model", [gplin.GPRegressor(optimize=False), gplin.RiskRegressor(C=9.0)])
def test_levels_and_dates(model, ax):
    X, y = table()
    plot.effect(model.fit(X, y), r"$\size", hold={"rain": 0.5}, ax=ax)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == [*"SML"]
    means = [model.predict(X.assign(rain=0.5, **{r"$\size": s})).mean() for s in "SML"]
    assert np.allclose(ax.lines[0].get_ydata(), means)
    ax.clear()
    plot.effect(model, ["soil", "day"], ax=ax)
    assert len(ax.get_legend().get_texts()) == 3
    assert np.isclose(ax.lines[1].get_xdata()[0], X.day[0].timestamp() / 86400)
    expected = model.predict(X.assign(day=X.day[0], soil="_clay")).mean()
    assert any(np.isclose(line.get_ydata()[0], expected) for line in ax.lines)


def test_a_maps_contours_lie_where_the_model_says(ax):
    X, y = table()
    model = gplin.GPRegressor(optimize=False).fit(X := X[["wait", "rain"]][1:], y[1:])
    band = plot.effect(model, "wait", "rain", ax=ax).collections[1]
    for level, points in zip(band.levels, band.allsegs, strict=True):
        for at in filter(len, points):
            rows = pd.DataFrame({"wait": pd.to_timedelta(at[:, 0], "D"), "rain": at[:, 1]})
            assert np.allclose(2 * np.sqrt(model.predict_latent(rows)[1]), level, rtol=0.1)
    assert len(band.levels) > 1


def test_a_sample_of_many_rows_gives_the_average_of_all_in_a_pipeline(ax):
    X = np.random.default_rng(0).normal(size=(900, 2)) * [1, 100]
    model = make_pipeline(StandardScaler(), gplin.RiskRegressor("linear", "squared", C=1.0))
    x, line = plot.effect(model.fit(X, X.sum(axis=1)), 0, X=X, ax=ax).lines[0].get_xydata()[0]
    assert abs(line - model.predict(np.c_[np.full(900, x), X[:, 1]]).mean()) < 0.5
    with pytest.raises(ValueError, match="X="):
        plot.effect(model, 0)


@pytest.mark.parametrize(
    ("columns", "more", "message"),
    [
        (["size"], {}, "no column 'size'"),
        (["id"], {}, "no use of"),
        ([], {}, "one column or two"),
        (["day", "day"], {}, "one column or two"),
        (["day"], {"hold": {"snow": 1}}, "no column 'snow'"),
        (["day"], {"deviations": -1}, "from 0 up"),
    ],
)
def test_refusals(columns, more, message):
    with pytest.raises(ValueError, match=message):
        plot.effect(gplin.GPRegressor(optimize=False).fit(*table()), *columns, **more)

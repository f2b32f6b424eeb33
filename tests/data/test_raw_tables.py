"""Tables as they come: categories, dates, gaps, stray cells and odd units."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import is_classifier
from sklearn.datasets import make_friedman1

import gplin
from gplin.kernels import RBF, Categorical, Linear, Matern

ESTIMATORS = [name for name in gplin.__all__ if hasattr(getattr(gplin, name), "fit")]


def flats(n=60, seed=0):
    rng = np.random.default_rng(seed)
    area, town, grade = rng.uniform(20, 120, n), rng.integers(3, size=n), rng.integers(3, size=n)
    day, lift = rng.integers(700, size=n), rng.uniform(size=n) < 0.5
    rent = area / 30 + np.array([0, 2, -1])[town] + grade / 2 + day / 400 + lift
    table = pd.DataFrame(
        {
            "area": np.where(np.arange(n) % 15 == 3, np.nan, area),
            "town": np.array(["Ulm", "Pau", "Rho"])[town],
            "grade": pd.Categorical.from_codes(grade, ["poor", "fair", "good"], ordered=True),
            "listed": pd.Timestamp("2020-01-01", tz="Europe/Berlin") + pd.to_timedelta(day, "D"),
            "walk": pd.to_timedelta(rng.integers(900, size=n), "s"),
            "lift": lift,
            "code": pd.Categorical(rng.integers(100, 103, n)),
        }
    )
    return table, rent + 0.1 * rng.normal(size=n)


def answer(model, X):
    names = ("predict_proba", "decision_function", "transform", "predict")
    return np.asarray(next(getattr(model, n) for n in names if hasattr(model, n))(X))


@pytest.fixture(scope="module")
def fitted():
    return gplin.GPRegressor().fit(*flats(120))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_takes_a_raw_table_and_saves_it(name, tmp_path):
    (X, y), new = flats(40), flats(12, seed=1)[0]
    new.loc[0, "town"], new.loc[1, "listed"], new.loc[2, "grade"] = "Ayr", pd.NaT, np.nan
    model = getattr(gplin, name)(*["multiclass", "auto"] * (name == "StructuredPredictor"))
    model.fit(X, y > np.median(y) if is_classifier(model) or "Structured" in name else y)
    gplin.save(model, tmp_path / "model")
    found = answer(model, new)
    assert np.isfinite(found).all() and np.ptp(found) > 0
    np.testing.assert_array_equal(answer(gplin.load(tmp_path / "model"), new.iloc[:, ::-1]), found)


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["auto", "rbf", "matern", "linear"])
@pytest.mark.parametrize("estimator", [gplin.GPRegressor, gplin.RiskRegressor])
def test_any_named_kernel_learns_from_a_raw_table(estimator, kernel):
    model = estimator(kernel).fit(*flats(90))
    assert model.score(*flats(200, seed=1)) > (0.9 if kernel == "auto" else 0.5)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_libraries_tables_give_the_same_model(convert):
    X, y = flats(40)
    X = X.drop(columns=["code", "grade"])
    expected = gplin.GPRegressor().fit(X, y).predict(X)
    np.testing.assert_allclose(gplin.GPRegressor().fit(convert(X), y).predict(convert(X)), expected)


def test_a_time_means_the_same_in_any_unit_zone_or_spelling(fitted):
    new = flats(10, seed=1)[0]
    for other in (
        new.assign(listed=new.listed.dt.tz_convert("Asia/Tokyo").dt.as_unit("s")),
        new.assign(listed=new.listed.astype(str), walk=new.walk.dt.as_unit("ms")),
        new.assign(town=new.town.str.upper().astype("category"), lift=new.lift.astype("boolean")),
    ):
        np.testing.assert_allclose(fitted.predict(other), fitted.predict(new))
    with pytest.raises(ValueError, match=r"'listed'.*time zone"):
        fitted.predict(new.assign(listed=new.listed.dt.tz_localize(None)))


@pytest.mark.parametrize("estimator", [gplin.GPRegressor, gplin.RiskRegressor])
def test_days_are_predicted_from_nanoseconds(estimator):
    days, y = np.datetime64("2020-01-01") + np.arange(100)[:, None], np.sin(np.arange(100) / 8)
    assert estimator().fit(days, y).score(days.astype("M8[ns]"), y) > 0.995


def test_a_new_level_or_a_gap_widens_the_interval(fitted):
    new, truth = flats(200, seed=1)
    new, truth = new[new.area.notna()], truth[new.area.notna()]
    usual = fitted.predict(new, return_std=True)[1]
    for other in (new.assign(town="Ayr"), new.assign(area=np.nan), new.assign(listed=pd.NaT)):
        assert np.median(fitted.predict(other, return_std=True)[1] / usual) > 1.5
        low, high = fitted.predict_interval(other)
        assert np.mean((low < truth) & (truth < high)) > 0.8


@pytest.mark.parametrize("kernel", ["auto", Matern(ard=True), Linear().on("area", "town") + RBF()])
def test_rows_with_a_gap_count_as_noisier(kernel, tmp_path):
    """With the area unknown, the least error is the spread of its effect, 100 / 30 / sqrt(12)."""
    gplin.save(gplin.GPRegressor(kernel).fit(*flats(90)).add_rows(*flats(20, 2)), tmp_path / "m")
    (new, truth), model = flats(600, seed=1), gplin.load(tmp_path / "m")
    errors = truth - model.predict(new)
    assert errors[new.area.isna()].std() < 1.3 * 0.96 and errors[new.area.notna()].std() < 0.4


def test_codes_of_a_category_have_no_order():
    rng = np.random.default_rng(0)
    code, effect = rng.integers(8, size=80), rng.normal(size=8)
    y = effect[code] + 0.1 * rng.normal(size=80)
    tables = [pd.DataFrame({"c": pd.Categorical(c)}) for c in (code, rng.permutation(8)[code])]
    first, second = (gplin.GPRegressor().fit(X, y).predict(X) for X in tables)
    np.testing.assert_allclose(first, second, atol=1e-4)
    np.testing.assert_allclose(first, pd.Series(y).groupby(code).transform("mean"), atol=0.02)


def test_every_bad_column_is_named_at_once():
    X, y = flats(200)
    X = X.assign(area=X.area.round(1).astype(object), listed=X.listed.dt.strftime("%Y-%m-%d"))
    X.loc[17, "area"], X.loc[30, "listed"] = "about 30", "last May"
    with pytest.raises(ValueError, match=r"(?s)17, column 'area' holds 'about 30'.*30.*'last May'"):
        gplin.GPRegressor().fit(X, y)


@pytest.mark.parametrize("estimator", [gplin.GPRegressor, gplin.RiskRegressor])
@pytest.mark.slow
def test_units_and_columns_of_noise_hardly_move_the_score(estimator):
    X, y = make_friedman1(900, 5, noise=1, random_state=0)

    def score(X):
        return estimator().fit(X[:250], y[:250]).score(X[250:], y[250:])

    usual = score(X)
    for factor in (1e6, 1e-6):
        assert score(X * [factor, 1, 1, 1, 1]) == pytest.approx(usual, abs=0.01)
    assert score(np.c_[X, np.random.default_rng(1).normal(size=(900, 10))]) > usual - 0.03


def test_a_learned_map_finds_an_oblique_direction():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 4))
    y = np.sin(X @ [1, -1, 1, 0.5]) + 0.05 * rng.normal(size=900)
    scores = [
        gplin.GPRegressor(kernel).fit(X[:150], y[:150]).score(X[150:], y[150:])
        for kernel in ("auto", RBF(ard="full"), RBF(ard=True))
    ]
    assert min(scores[:2]) > 0.98 > scores[2]


@pytest.mark.slow
def test_a_categorical_kernel_learns_which_levels_are_alike():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(0, 6, 90), "kind": rng.choice(list("abc"), 90)})
    y = np.sin(X.x) * np.where(X.kind == "c", -1, 1) + 0.1 * rng.normal(size=90)
    model = gplin.GPRegressor(Matern().on("x") * Categorical().on("kind")).fit(X, y)
    K = model.kernel_(pd.DataFrame({"x": 1.0, "kind": list("abc")}))
    correlation = K / np.sqrt(np.outer(K.diagonal(), K.diagonal()))
    assert correlation[0, 1] > 0.9 and correlation[0, 2] < 0.2


@pytest.mark.parametrize(
    "kernel",
    [
        Matern(ard="full"),
        RBF(ard=True) + Linear(unit=np.array([2.0, 0.5])),
        Categorical().on(1) * RBF().on(0),
    ],
    ids=["full", "unit", "categorical"],
)
def test_gradients_agree_with_differences(kernel):
    rng = np.random.default_rng(0)
    X, y = np.c_[rng.normal(size=25), rng.integers(3, size=25)], rng.normal(size=25)
    model = gplin.GPRegressor(kernel, optimize=False).fit(X, y)
    fields = gplin.core.hyperparameters.hyperparameters(model.kernel_)
    for name, field in fields.items():
        direction = rng.normal(size=np.shape(field.value))

        def evidence(step, name=name, field=field, direction=direction):
            move = step * direction
            value = field.value * np.exp(move) if field.log else field.value + move
            parts = model.kernel_.replace(**{name: value}), model.likelihood_
            twin = gplin.GPRegressor(*parts, mean=model.mean_, optimize=False)
            return twin.fit(X, y).log_evidence_

        slope = np.vdot(model.log_evidence_gradient()[f"kernel__{name}"], direction)
        assert slope == pytest.approx((evidence(1e-5) - evidence(-1e-5)) / 2e-5, abs=1e-5)


@pytest.mark.parametrize("estimator", [gplin.GPRegressor, gplin.RiskRegressor])
def test_a_ripple_in_one_column_of_six_is_not_noise(estimator):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (400, 6))
    y = np.sin(50 * X[:, 3]) + 0.1 * rng.normal(size=400)
    assert estimator().fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9


@pytest.mark.parametrize("estimator", [gplin.GPRegressor, gplin.RiskRegressor])
@pytest.mark.parametrize("sizes", [(4,), (8,), (4, 3)])
def test_a_price_list_is_learned(estimator, sizes):
    cells = np.indices(sizes).reshape(len(sizes), -1).T.repeat(10, axis=0)
    X, y = pd.DataFrame(cells).map("level {}".format), 1.0 * (cells + 1).prod(axis=1) ** 2
    assert estimator().fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("unit", [" m2", "m3", " kg/m^3", " kg"])
def test_numbers_with_a_unit_are_not_taken_for_names(unit):
    X = pd.DataFrame({"size": [f"{v + 0.5}{unit}" for v in range(30)], "z": range(30)})
    with pytest.raises(ValueError, match="Row 0, column 'size'"):
        gplin.GPRegressor().fit(X, np.arange(30.0))


def test_a_table_with_no_rows_is_called_that():
    X = pd.DataFrame({"day": pd.date_range("2021", periods=20)})
    with pytest.raises(ValueError, match="no rows"):
        gplin.RiskRegressor().fit(X, np.arange(20.0)).predict(X[:0])


def test_a_wild_target_is_named():
    x = np.linspace(0, 1, 40)[:, None]
    y = np.where(np.arange(40) == 3, 100.0, np.sin(6 * x[:, 0]))
    with pytest.warns(UserWarning, match="target 100 of row 3 .* likelihood=.student_t"):
        gplin.GPRegressor().fit(x, y)

"""A table gives the same model whichever library holds it."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import gplin
from gplin.data.columns import Category, Number, Time, in_memory
from gplin.data.table import Schema
from gplin.kernels import RBF, Linear

LIBRARIES = {"polars": pl.DataFrame, "lazy polars": pl.LazyFrame, "arrow": pa.table}


def columns(n=30, names=("a", "b")):
    rng = np.random.default_rng(0)
    table = {name: rng.normal(size=n) for name in names}
    return table, np.sin(table[names[0]]) + table[names[1]] + 0.1 * rng.normal(size=n)


@pytest.mark.parametrize("library", LIBRARIES)
def test_named_columns_work_in_every_library(library, tmp_path):
    (table, y), make = columns(), LIBRARIES[library]
    table["note"] = ["text"] * len(y)
    model = gplin.GPRegressor(RBF().on("a") + Linear().on("b"), optimize=False)
    expected = model.fit(pd.DataFrame(table), y).add_rows(pd.DataFrame(table), y)
    expected = expected.predict(pd.DataFrame(table))
    model.fit(make(table), pl.Series(y)).add_rows(make(table), pa.chunked_array([y]))
    gplin.save(model, tmp_path / "model")
    np.testing.assert_allclose(gplin.load(tmp_path / "model").predict(make(table)), expected)
    assert model.feature_names_in_.tolist() == ["a", "b", "note"]
    np.testing.assert_allclose(model.predict(make(dict(reversed(table.items())))), expected)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_comparison_takes_any_library(library):
    table, y = columns()
    options = {"kernels": RBF().on("a"), "losses": [], "folds": 2, "progress": False}
    found, expected = (
        gplin.compare(make(table), y, **options) for make in (LIBRARIES[library], pd.DataFrame)
    )
    assert found.rmse[0] == pytest.approx(expected.rmse[0])


@pytest.mark.parametrize("name", ["chunks", "rechunk", "lazy", "sparse", "owned", "columns"])
def test_a_column_may_have_any_name(name):
    table, y = columns(names=(name, "b"))
    frame = pd.DataFrame(table)
    for model in (gplin.RiskRegressor(C=1.0), gplin.GPRegressor(optimize=False)):
        expected = model.fit(frame.to_numpy(), y).predict(frame.to_numpy())
        np.testing.assert_allclose(model.fit(frame, y).predict(frame), expected)


def test_each_column_gets_its_kind():
    frame = pl.DataFrame({"n": range(20), "town": ["Ulm", "Pau"] * 10}).with_columns(
        when=pl.col("n").cast(pl.Datetime("ms", "Europe/Berlin")), text=pl.col("n").cast(str)
    )
    schema = Schema.of(in_memory(frame), RBF().uses)
    assert [type(column) for column in schema.columns] == [Number, Category, Time, Number]
    assert schema.columns[1].levels == ["Pau", "Ulm"]
    in_utc = in_memory(frame.with_columns(pl.col("when").dt.convert_time_zone("UTC")))
    assert np.array_equal(*(schema.aligned(own).numbers for own in (in_utc, in_memory(frame))))


@pytest.mark.parametrize("fitted", ["D", "ns", "M"])
@pytest.mark.parametrize("asked", ["D", "s", "ns"])
def test_an_array_of_dates_keeps_the_unit_of_the_fit(fitted, asked):
    dates = (np.datetime64("2020-01") + np.arange(60))[:, None]
    y = np.sin(np.arange(60) / 5)
    model = gplin.RiskRegressor(C=100.0).fit(dates.astype(f"M8[{fitted}]"), y)
    assert model.score(dates.astype(f"M8[{asked}]"), y) > 0.9

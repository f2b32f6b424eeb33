"""From a file to a model to a file, however the files were saved."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file, load_iris
from sklearn.dummy import DummyRegressor

import gplin
from gplin.cli import main
from gplin.cli.fit import _score

rng = np.random.default_rng(0)
SALES = pd.DataFrame(
    {
        "area": rng.uniform(20, 120, 40).round(1),
        "town": rng.choice(["Ulm", "Pau", "@Rho"], 40),
        "sold": pd.Timestamp("2020-01-13") + pd.to_timedelta(rng.integers(500, size=40), "D"),
    }
)
SALES["price"] = (SALES.area * (2 + (SALES.town == "Ulm")) + rng.normal(size=40)).round(2)
SALES.loc[5, "area"] = np.nan


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    SALES.to_csv("clean.csv", index=False)

    def run(line, status=0):
        found = main(line.split())
        out, err = capsys.readouterr()
        assert found == status, err
        return err if status else out

    return run


def predictions(text):
    table = pd.read_csv(io.StringIO(text), sep=";" if ";" in text else ",", dtype=str)
    return table[["prediction", "low", "high"]].map(lambda v: float(v.replace(",", "."))).to_numpy()


def untidy(path):
    shouted = SALES.assign(sold=SALES.sold.dt.strftime("%d %b %Y")).rename(columns=str.upper)
    shouted.loc[3, "TOWN"] = shouted.TOWN[3].upper()
    text = shouted.to_csv(sep="\t", index=False, na_rep="N/A").replace("\n", "\r\n\r\n")
    path.write_text(f"\ufeffSales of flats\n\n{text}", encoding="utf-8", newline="")


SAVED = {
    "sales.parquet": (SALES.to_parquet, ""),
    "sales.xlsx": (lambda path: SALES.to_excel(path, index=False, startrow=2, startcol=1), ""),
    "indexed.csv": (SALES.to_csv, ""),
    "untidy.txt": (untidy, ""),
    "german.csv": (
        lambda path: SALES.to_csv(path, index=False, sep=";", decimal=",", date_format="%d.%m.%Y"),
        "--decimal ,",
    ),
    "american.csv": (lambda path: SALES.to_csv(path, index=False, date_format="%m/%d/%Y"), ""),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SAVED)
def test_a_file_gives_the_librarys_answer_however_it_was_saved(name, run, tmp_path):
    write, options = SAVED[name]
    write(tmp_path / name)
    out = run(f"fit {name} --target price --output model {options}").lower()
    assert re.search(r"number: area \(1 missing\)\s+category: town \(3 levels\)\s+date: sold", out)
    assert float(re.search(r"8 held-out rows: r2 (\S+),", out)[1]) > 0.8
    model = gplin.GPRegressor(random_state=0).fit(X := SALES.drop(columns="price"), SALES.price)
    expected = np.c_[model.predict(X), *model.predict_interval(X)]
    for file in (f"{name} {options}", "clean.csv"):
        np.testing.assert_allclose(predictions(run(f"predict model {file}")), expected, rtol=1e-4)


@pytest.mark.slow
def test_no_cell_of_the_output_is_a_formula_and_no_input_is_replaced(run):
    run("fit clean.csv --target town --output model")
    run("predict model clean.csv --output out.csv")
    cells = pd.read_csv("out.csv", header=None, dtype=str, encoding="utf-8-sig").fillna("")
    assert "'@Rho" in cells[1].tolist() and not cells.map(lambda v: v[:1] == "@").any(axis=None)
    assert "also an input" in run("predict model clean.csv --output clean.csv", 1)
    assert "also an input" in run("fit clean.csv --target price --output clean.csv", 1)


@pytest.mark.parametrize("column", ["id", "Unnamed: 0", "count", "sample"])
def test_a_column_that_numbers_the_rows_does_not_leak_a_sorted_target(column, run):
    numbers = [f"S{at:03}" for at in range(60)] if column == "sample" else np.arange(60) + 100
    table = pd.DataFrame({column: numbers, "x": rng.normal(size=60), "y": np.repeat([*"ab"], 30)})
    table.to_csv("sorted.csv", index=False)
    assert f"{column!r} is left out" in run("fit sorted.csv --target y --output model")
    assert gplin.load("model").feature_names_in_.tolist() == ["x"]
    if column == "count":
        for asked in ("--keep count", "--drop x"):
            assert "accuracy 1.000" in run(f"fit sorted.csv --target y --output model {asked}")


def test_all_bad_columns_are_reported_at_once(run):
    table = SALES.astype(str)
    table.loc[1, "area"], table.loc[7, "sold"], table.loc[9, "price"] = "about 30", "soon", "lots"
    table.to_csv("bad.csv", index=False)
    err = run("fit bad.csv --target price --output model", 1)
    assert re.findall(r"Row (\d+), column '(\w+)'", err) == [
        ("11", "price"),
        ("3", "area"),
        ("9", "sold"),
    ]


def test_a_few_whole_targets_are_read_one_way_with_a_flag_for_the_other(run):
    load_iris(as_frame=True).frame[::3].to_csv("iris.csv", index=False)
    out = run("compare iris.csv --target target --folds 2")
    assert "of 3 classes" in out and "--task regression" in out
    assert "Regression" in run("compare iris.csv --target target --folds 2 --task regression")


def test_svmlight(run):
    X, y = load_iris(return_X_y=True)
    dump_svmlight_file(X[::2], y[::2], "train.svm", zero_based=False)
    dump_svmlight_file(X[1::2], y[1::2], "test.svm", zero_based=False)
    run("fit train.svm --loss hinge --output model")
    found = pd.read_csv(io.StringIO(run("predict model test.svm"))).prediction
    assert np.array_equal(found, gplin.RiskClassifier().fit(X[::2], y[::2]).predict(X[1::2]))


@pytest.mark.parametrize(("spelling", "day"), [("%d/%m/%Y", 92), ("%m/%d/%Y", 62)])
def test_predict_reads_dates_in_the_order_that_fit_found(spelling, day, tmp_path):
    days = pd.date_range("2021", periods=50, freq="3D")
    table = pd.DataFrame({"day": days.strftime(spelling), "y": days.day_of_year - 0.5})
    old, new, model, out = (str(tmp_path / name) for name in ("a.csv", "b.csv", "m", "c.csv"))
    table.to_csv(old, index=False)
    pd.DataFrame({"day": ["03/04/2021"]}).to_csv(new, index=False)
    assert main(["fit", old, "--target", "y", "--output", model]) == 0
    assert main(["predict", model, new, "--output", out]) == 0
    assert pd.read_csv(out).prediction[0] == pytest.approx(day + 0.5, abs=0.5)


def test_spellings_of_one_label_are_one_level(tmp_path, capsys):
    towns = ["K\xf6ln", "Ko\u0308ln", "k\xf6ln.", "Ulm", "\uff35lm", "Ulm."] * 2
    pd.DataFrame({"town": towns, "y": np.sqrt(range(12))}).to_csv(tmp_path / "a.csv", index=False)
    main(["fit", str(tmp_path / "a.csv"), "--target", "y", "--output", str(tmp_path / "m")])
    assert "town (2 levels)" in capsys.readouterr().out


@pytest.mark.parametrize("gap", ["", "NA"])
def test_rows_with_no_target_are_left_out_only_on_request(gap, run):
    SALES.assign(price=SALES.price.mask(SALES.index < 3)).to_csv(
        "gaps.csv", index=False, na_rep=gap
    )
    line = "fit gaps.csv --target price --output model --kernel rbf --drop sold"
    assert "--skip-unlabelled" in run(line, status=1)
    out = run(f"{line} --skip-unlabelled")
    assert "left out: 3 of 40" in out and "all 37 rows" in out
    assert "most relevant columns: 'area'" in out
    X = SALES[["area", "town"]][3:]
    expected = gplin.GPRegressor("rbf", random_state=0).fit(X, SALES.price[3:]).predict(X)
    np.testing.assert_allclose(gplin.load("model").predict(X), expected, rtol=1e-4)


@pytest.mark.parametrize("labels", [False, True])
def test_the_standard_error_is_the_spread_of_the_score_over_test_sets(labels):
    model = DummyRegressor(strategy="constant", constant=0).fit([[0]], [0])
    draws = np.random.default_rng(0).normal(size=(400, 300))
    sets = (draws > 0.5).astype(int) if labels else 3 * draws
    pattern = r"(\S+) \(standard error (\S+)\)"
    scores, errors = np.array([re.findall(pattern, _score(model, y, y))[0] for y in sets], float).T
    assert errors.mean() == pytest.approx(scores.std(), rel=0.1)


LINEAR = "fit a.csv --target y --output model --kernel linear"


def predicted(run, text, options="", status=0):
    Path("new.csv").write_text(text)
    out = run(f"predict model new.csv {options}", status)
    return out if status else predictions(out)[:, 0]


def test_a_declared_order_of_dates_binds_and_a_remembered_one_settles_doubt(run):
    days = pd.date_range("2021", periods=12, freq="MS")
    y = days.day_of_year + np.resize([0.1, -0.1], 12)
    pd.DataFrame({"day": days.strftime("%m.%d.%Y"), "y": y}).to_csv("a.csv", index=False)
    run(f"{LINEAR.replace('linear', 'rbf')} --dates mdy")
    for options, day in [("", 91), ("--dates mdy", 91), ("--dates dmy", 4)]:
        assert predicted(run, "day\n04.01.2021", options) == pytest.approx([day], abs=1)
    stray = "day\n04/01/2021\n13/04/2021\n"
    assert re.search("Row 3.*--dates puts the month", predicted(run, stray, "--dates mdy", 1))
    assert re.search("Row 3.*the fit had the month.*--dates dmy", predicted(run, stray, "", 1))
    assert predicted(run, stray + "14/04/2021") == pytest.approx([4, 103, 104], abs=1)


@pytest.mark.parametrize("delimiter", [";", "\t"])
def test_dots_that_may_separate_thousands_are_refused_and_the_answer_is_remembered(delimiter, run):
    area = np.arange(703, 1900, 100)
    table = pd.DataFrame({"area": area, "z": area % 3, "y": 2 * area + area % 7})
    table.map(lambda v: f"{v:,}".replace(",", ".")).to_csv("a.csv", index=False, sep=delimiter)
    assert re.search(r"Row 5, column 'area' holds '1.003'.*--decimal ','", run(LINEAR, 1))
    run(f"{LINEAR} --decimal ,")
    for row in ("area;z\n1.500;1", "area;z\n1500,0;1", "area,z\n1500.0,1", "area;z\n1500.0;1"):
        assert predicted(run, row) == pytest.approx([3003], abs=5)
    for row in ("area,z\n1.500,1", "area\tz\n1.500\t1"):
        assert "--decimal '.'" in predicted(run, row, status=1)
    assert predicted(run, "area;z\n1.500;1", "--decimal .") == pytest.approx([6], abs=10)


@pytest.mark.parametrize(
    ("delimiter", "first", "options"),
    [(",", "2", ""), ("\t", "2.001", ""), (";", "0.125", ""), (";", "2", "--decimal .")],
)
def test_three_decimals_are_read_as_such_where_nothing_is_in_doubt(delimiter, first, options, run):
    cells = [first, "1.019", "3.250", "4.777", "2.345", "5.001"]
    pd.DataFrame({"x": cells, "y": cells[::-1]}).to_csv("a.csv", index=False, sep=delimiter)
    assert "to 5.001" in run(f"{LINEAR} {options}")
    assert predicted(run, f"x{delimiter}note\n2.500{delimiter}a") < 6


def test_a_file_of_one_column_shows_no_decimal_mark(run):
    table = pd.DataFrame({"x": np.arange(9) + 0.5, "y": 2 * np.arange(9) + 1.0})
    table.to_csv("a.csv", index=False, sep=";", decimal=",")
    run(f"{LINEAR} --decimal ,")
    assert "--decimal '.'" in predicted(run, "x\n2.125", status=1)
    table.to_csv("a.csv", index=False)
    run(LINEAR)
    assert predicted(run, "x\tz\n2.125\ta\n3\tb") == pytest.approx([4.25, 6], abs=0.3)


def test_a_stray_target_is_reported_once_by_its_row_in_the_file(run, capsys):
    y = np.r_[np.arange(40) * 7 % 41, 9999]
    pd.DataFrame({"x": np.sin(range(41)), "y": y}).to_csv("a.csv", index=False)
    assert main(LINEAR.split()) == 0
    assert re.findall(r"row (\d+)", capsys.readouterr().err) == ["42"]
    pd.DataFrame({"x": np.sin(range(41)), "y": np.r_[y[:40], -1]}).to_csv("a.csv", index=False)
    assert re.search(r"row 42(?! \(counting)", run(f"{LINEAR} --likelihood poisson", 1))

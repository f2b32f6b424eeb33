import gzip
import re

import pytest
from support import two_classes

import gplin
from gplin.cli import main

X, Y = two_classes(40)
ROWS = [["size", "weight", "ill", "part"]] + [
    [f"{a:.3f}", f"{b:.3f}", "yes" if y > 0 else "no", "test" if at % 3 else "train"]
    for at, ((a, b), y) in enumerate(zip(X, Y, strict=True))
]
OPTIONS = ["--target", "ill", "--split", "part"]


def text(rows=ROWS, delimiter=","):
    return "".join(delimiter.join(row) + "\n" for row in rows)


def with_cell(row, column, value):
    rows = [list(cells) for cells in ROWS]
    rows[row - 1][column] = value
    return text(rows)


@pytest.fixture
def run(tmp_path, capsys):
    """Run the command on some contents. Give the status, output less seconds, and errors."""

    def run(contents, *options, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        status = main(["compare", str(path), *(options or OPTIONS)])
        out, err = capsys.readouterr()
        return status, re.sub(r" +(seconds|\d+\.\d\d)$", "", out, flags=re.M), err

    return run


def test_the_default_command(capsys, tmp_path):
    assert main(["compare", "--plot", str(tmp_path / "table.png")]) == 0
    rows = {
        tuple(cells[2:4]): cells for cells in map(str.split, capsys.readouterr().out.splitlines())
    }
    laplace, ep = rows["probit", "laplace"], rows["probit", "ep"]
    assert int(ep[5]) <= 4 and float(ep[6]) > 0.9 > float(laplace[6])
    assert (tmp_path / "table.png").read_bytes().startswith(b"\x89PNG")


UNTIDY = {
    "semicolons": text(delimiter=";"),
    "tabs": text(delimiter="\t"),
    "byte-order mark": "\ufeff" + text(),
    "windows lines": text().replace("\n", "\r\n"),
    "old mac lines": text().replace("\n", "\r"),
    "blank rows": "\n" + text().replace("\n", "\n\n,,,\n  \n", 3),
    "titles": 'Who is ill; a survey\nill,,,\nTarget:,ill\n"On two\nlines"\n\n' + text(),
    "commas in a title": "a, b, c, d, e, f\n" + text(delimiter=";"),
    "case and spaces": text()
    .replace("ill", " ILL ")
    .replace("yes", "Yes ", 5)
    .replace("test", "TEST", 4),
    "spaces around numbers": text(delimiter=" , "),
    "quotes": text([[f'"{cell}"' for cell in row] for row in ROWS], ", "),
    "trailing delimiters": text(ROWS[:1]) + text(ROWS[1:]).replace("\n", ",\n"),
    "empty first column": text([["", *row] for row in ROWS]),
}


@pytest.mark.slow
def test_untidy_files_read_as_the_clean_one(run):
    clean = run(text())
    assert clean[0] == 0 and "Classification, 'no' against 'yes': 40 rows, 2 " in clean[1]
    for name, contents in UNTIDY.items():
        assert run(contents)[:2] == clean[:2], name


def test_gzip(run):
    assert run(gzip.compress(text().encode()), name="data.csv.gz")[:2] == run(text())[:2]
    for broken in (text(), gzip.compress(text().encode())[:-20]):
        assert "Cannot read" in run(broken, name="data.csv.gz")[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("contents", "message", "remedy"),
    [
        (
            text(delimiter=";").replace(".", ","),
            "Row 2, column 'size'.*--decimal ','",
            ["--decimal", ","],
        ),
        (
            text().replace("yes", "yés").encode("cp1252"),
            r"Row \d, column 'ill'.*--encoding",
            ["--encoding", "cp1252"],
        ),
        (text().encode("utf-16"), "Row 1, column 1.*--encoding", ["--encoding", "utf-16"]),
        (
            text([[*row, {0: "My note", 1: "few"}.get(at, row[0])] for at, row in enumerate(ROWS)]),
            "Row 2, column 'My note'.*--drop 'My note'",
            ["--drop", "my NOTE"],
        ),
    ],
    ids=["decimal comma", "cp1252", "utf-16", "stray word"],
)
def test_the_option_in_the_message_settles_it(run, contents, message, remedy):
    status, out, err = run(contents)
    assert (status, out) == (1, "") and re.search(message, err)
    assert run(contents, *OPTIONS, *remedy)[1].replace("é", "e") == run(text())[1]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (
            "Title\n\n" + with_cell(9, 1, "about 3"),
            "Row 11, column 'weight' holds 'about 3'.*--categorical weight",
        ),
        (with_cell(9, 1, "inf"), "Row 9, column 'weight' holds 'inf'"),
        (with_cell(9, 1, "1e999"), "Row 9, column 'weight'.*too large"),
        (with_cell(9, 2, ""), "Row 9, column 'ill' is empty"),
        (with_cell(9, 2, "yse"), "Row 9, column 'ill' holds 'yse'"),
        (with_cell(9, 3, "dev"), "Row 9, column 'part' holds 'dev'"),
        (with_cell(9, 3, "test,7"), "Row 9, column 'unnamed 5'"),
        (with_cell(9, 0, '"1'), "quote"),
        (with_cell(1, 0, "ill"), "2 columns are named 'ill'"),
        (with_cell(1, 2, "illness"), "Did you mean 'illness'"),
        (text().replace("yes", "no"), "nothing to predict"),
        (text().replace("test", "train"), "some rows train and some test"),
        (text(ROWS[:1]), "no rows"),
        ("", "no column 'ill'"),
    ],
    ids=lambda value: value[-25:],
)
def test_bad_files_get_one_clear_line(run, contents, message):
    status, out, err = run(contents)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert re.search(message, err)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--split", "part"], "--target"),
        (["--target", "ill"], "--split part"),
        ([*OPTIONS, "--encoding", "klingon"], "--encoding"),
        ([*OPTIONS, "--kernel", "rfb"], "Did you mean 'rbf'"),
        ([*OPTIONS, "--kernel", "precomputed"], "needs features"),
        ([*OPTIONS, "--loss", "huber"], "'hinge'"),
        ([*OPTIONS, "--drop", "ill"], "is the target"),
        ([*OPTIONS, "--drop", "size", "weight"], "No column is left"),
        ([*OPTIONS, "--plot", "data.csv"], ".png"),
        ([*OPTIONS, "--plot", "nowhere/table.png"], "no folder"),
        (["--target", "ill", "--drop", "part", "--folds", "30"], "fewer folds"),
    ],
)
def test_bad_options(run, options, message):
    status, _, err = run(text(), *options)
    assert status == 1 and message in err


def test_a_missing_file(capsys):
    assert main(["compare", "absent.csv", "--target", "y"]) == 1
    assert "Cannot read absent.csv" in capsys.readouterr().err


def test_regression_with_a_categorical_column_and_named_parts(run):
    options = ["--target", "size", "--categorical", "ill", "--drop", "part"]
    status, out, _ = run(text(), *options, "--kernel", "linear", "matern", "--loss", "huber")
    assert status == 0 and "Regression" in out and "category: ill (2 levels)" in out
    assert [line.split()[1:3] for line in out.splitlines()[-4:]] == [
        [kernel, loss] for kernel in ("linear", "matern") for loss in ("gaussian", "huber")
    ]


@pytest.mark.parametrize("title", ["# columns: size, weight, ill, part", '"Survey, 5 inch'])
def test_a_title_that_looks_like_more_is_skipped(run, title):
    assert run(f"{title}\n{text()}") == run(text())


def test_a_header_that_omits_the_row_names_is_refused(run):
    rows = [ROWS[0], *([str(at), *row] for at, row in enumerate(ROWS[1:]))]
    status, _, err = run(text(rows), *OPTIONS, "--drop", "unnamed 5")
    assert status == 1 and "one cell shorter" in err


@pytest.mark.slow
def test_a_reference_adds_a_table_of_errors(run, tmp_path):
    status, out, _ = run(text(), *OPTIONS, "--reference", "mcmc", "--plot", str(tmp_path / "a.png"))
    rows = {cells[2]: cells[3:] for cells in map(str.split, out.splitlines()[-8:])}
    assert status == 0 and set(rows) == set(gplin.parts("inference")) - {"exact"}
    assert all(cell.startswith("+-") for cell in rows["mcmc"])
    assert float(rows["ep"][3]) < float(rows["label_regression"][3])

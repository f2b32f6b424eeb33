"""What counts as a stale output. test_notebooks.py holds every notebook to it."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from tools.outputs import agree, refresh, stale


@pytest.mark.parametrize(
    ("stored", "fresh", "same"),
    [
        ("gap 4.2e-12", "gap 4.9e-03", False),
        ("gap 4.2e-12", "gap 7.7e-15", True),
        ("error 0.0", "error -3.1e-16", True),
        ("ln Z -12.35", "ln Z -12.34", True),
        ("ln Z -12.35", "ln Z -12.33", False),
        ("ln Z -12.35", "ln Z 12.35", False),
        ("[ 0.5  -0.   ]", "[0.499 0.   ]", True),
        ("[0.5]", "[0.53]", False),
        ("9.9e-03", "1.0e-02", True),
        ("0.123456789", "0.123456123", True),
        ("1,000 rows", "999 rows", True),
        ("2 methods", "3 methods", False),
        ("['ep', 'kl']", "['ep', 'kl', 'vb']", False),
        ("1 2", "12", False),
        ("0.5", "nan", False),
        ("", "0.5", False),
    ],
)
def test_only_rounding_is_forgiven(stored, fresh, same):
    assert agree(stored, fresh) == agree(fresh, stored) == same


def cell(source, *outputs):
    return new_code_cell(source, outputs=list(outputs))


def printed(text, name="stdout"):
    return new_output("stream", name=name, text=text)


def table(value):
    return new_output("display_data", {"text/html": f"<td>{value}</td>", "text/plain": "a table"})


def test_a_cell_is_stale_by_what_it_shows_unless_it_varies():
    assert stale([cell("f()", printed("1"))], [cell("f()", printed("2"))])
    assert stale([cell("f()")], [cell("f()", printed("2"))])
    assert stale([cell("f()", table(0.25))], [cell("f()", table(0.75))])
    assert stale([cell("f()", printed("a", "stderr"))], [cell("f()", printed("b", "stderr"))])
    assert not stale([cell("#| varies\nf()", printed("1"))], [cell("f()", printed("2"))])
    with_bar = printed("Read 5 rows\n\rSearch: step 1\rSearch: step 2\n", "stderr")
    assert not stale([cell("f()", printed("Read 5 rows\n", "stderr"))], [cell("f()", with_bar)])


@pytest.mark.slow
def test_refreshing_stores_the_outputs_without_progress_bars(tmp_path):
    source = r"import sys; print('\rSearch: step 1', file=sys.stderr); print(6 * 7)"
    nbformat.write(new_notebook(cells=[cell(source, printed("1"))]), path := tmp_path / "a.ipynb")
    refresh(path)
    assert nbformat.read(path, 4).cells[0].outputs == [printed("42\n")]

"""Numbers as spreadsheets save them."""

import numpy as np
import pandas as pd
import pytest

from gplin.data.text import Misread, means_numbers, to_numbers


@pytest.mark.parametrize(
    ("cells", "decimal", "expected"),
    [
        (["1,057.4", "-2,000", "9.125", "NA"], ".", [1057.4, -2000, 9.125, np.nan]),
        (["2,300,000", "1,057", "12"], ".", [2300000, 1057, 12]),
        (["12,34,567.5"], ".", [1234567.5]),
        (["1'057.4", "2 000", "3\u2019000"], ".", [1057.4, 2000, 3000]),
        (["1.057,4", "2.000", "9,125"], ",", [1057.4, 2000, 9.125]),
        (["1\u202f057,4", "2\xa0000"], ",", [1057.4, 2000]),
    ],
)
def test_thousands_separators_are_read(cells, decimal, expected):
    assert means_numbers(pd.Series(cells))
    np.testing.assert_array_equal(to_numbers(pd.Series(cells), "", decimal), expected)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["12", "1,057"], "Row 1.*'1,057'.*--decimal ','.*separates thousands"),
        (["0.512", "1,057", "2 000"], "Row 1.*separates thousands"),
        (["1,057.4", "0,512"], "Row 1.*decimal mark"),
        (["1.057,4"], "--decimal ','"),
        (["1 234,567", "234,678"], "--decimal ','"),
        (["1'234,567"], "--decimal ','"),
        (["5", "12\n345"], "where a number belongs"),
        (["1,057.4", "10,57.4"], "Row 1.*where a number belongs"),
    ],
)
def test_a_doubtful_separator_is_named(cells, message):
    with pytest.raises(Misread, match=message):
        to_numbers(pd.Series(cells), "", ".")

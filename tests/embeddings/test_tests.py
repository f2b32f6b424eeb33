"""The level and the power of the two tests."""

from functools import partial
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import rbf

import gplin

TESTS = {name: partial(gplin.mmd_test, statistic=name) for name in ("unbiased", "biased", "linear")}
TESTS["hsic"] = gplin.hsic_test
DRAWS = {
    "normal": lambda rng: rng.normal(size=(30, 2)),
    "ties": lambda rng: np.c_[rng.poisson(0.7, 30), np.ones(30), 1e6 * rng.integers(3, size=30)],
}


@pytest.mark.slow
@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize("test", TESTS)
def test_false_positives_are_within_binomial_error(test, draw):
    rng, sample = np.random.default_rng(0), DRAWS[draw]
    alarms = sum(
        TESTS[test](sample(rng), sample(rng), n_permutations=99, random_state=rng).pvalue <= 0.05
        for _ in range(500)
    )
    assert stats.binomtest(alarms, 500, 0.05).pvalue > 0.01


@pytest.mark.parametrize(
    ("test", "n"), [("unbiased", 60), ("biased", 60), ("linear", 1500), ("hsic", 150)]
)
def test_power_against_a_change_in_spread_alone(test, n):
    rng, found = np.random.default_rng(0), 0
    for _ in range(20):
        x, noise = rng.normal(size=(2, n))
        found += (
            TESTS[test](
                x, noise * (x if test == "hsic" else 2.5), n_permutations=99, random_state=rng
            ).pvalue
            <= 0.05
        )
    assert found >= 18


def test_p_values_against_every_permutation():
    rng = np.random.default_rng(0)
    z, k = rng.normal(size=(8, 1)) + (np.arange(8) < 3)[:, None], rbf(0.5)
    signs = [
        np.where(np.isin(range(8), first), 1 / 3, -1 / 5) for first in combinations(range(8), 3)
    ]
    every = np.array([s @ k(z) @ s for s in signs])
    found = gplin.mmd_test(
        z[:3], z[3:], k, statistic="biased", n_permutations=50_000, random_state=0
    )
    assert found.pvalue == pytest.approx(np.mean(every >= every[0]), abs=0.01)
    x, y, H = z[:5], z[3:], np.eye(5) - 0.2
    every = np.array([np.trace(H @ k(x) @ H @ k(y[list(p)])) / 25 for p in permutations(range(5))])
    statistic, pvalue = gplin.hsic_test(x, y, k, n_permutations=50_000, random_state=0)
    assert (statistic, pvalue) == pytest.approx(
        (every[0], np.mean(every >= every[0] - 1e-12)), abs=0.01
    )


@pytest.mark.parametrize("test", TESTS)
def test_units_do_not_matter_and_equal_rows_give_no_alarm(test):
    X, Y = np.random.default_rng(0).normal(size=(2, 80, 2))
    plain, moved = (
        TESTS[test](a * X + b, a * Y + b, random_state=0)
        for a, b in [(1, 0), ([1e-6, 1e3], [0, 1.7e9])]
    )
    assert tuple(plain) == pytest.approx(tuple(moved), rel=1e-5)
    assert TESTS[test](np.ones(20), np.ones(20)).pvalue == 1


def test_tables_are_matched_by_name_and_text_is_categories():
    rng = np.random.default_rng(0)
    A, B = (pd.DataFrame(rng.normal([0, 9], size=(40, 2)), columns=["a", "b"]) for _ in range(2))
    same, swapped = (gplin.mmd_test(A, other, random_state=0) for other in (B, B[["b", "a"]]))
    assert tuple(same) == tuple(swapped)
    np.testing.assert_allclose(same.witness(A[["b", "a"]]), same.witness(A))
    assert gplin.hsic_test(A, np.where(A.a > 0, "up", "down"), random_state=0).pvalue < 0.01
    colours = gplin.mmd_test(["red"] * 20 + ["blue"], ["green"] * 20 + ["blue"], random_state=0)
    assert colours.pvalue < 0.01 and colours.witness(["red"])[0] > 0 > colours.witness(["green"])[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gplin.mmd_test([1.0], [1.0, 2.0]), "at least two rows"),
        (lambda: gplin.mmd_test([1.0, np.nan], [1.0, 2.0]), "NaN at row 1"),
        (lambda: gplin.mmd_test(np.eye(2), np.eye(3)), "same columns"),
        (lambda: gplin.mmd_test([1, 2], [1, 2], n_permutations=0), "n_permutations"),
        (lambda: gplin.hsic_test([1, 2], [1, 2, 3]), "2 rows and Y has 3"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


A, B = np.random.default_rng(0).normal(size=(2, 60, 2)) + np.array([[[0, 0]], [[2, 0]]])
RBF = gplin.kernels.RBF


@pytest.mark.parametrize(
    "kernel", [RBF(), 2 * RBF(), RBF().on(0, 1), RBF().normalized(), RBF() * RBF()], ids=repr
)
def test_neither_an_outlier_nor_units_nor_a_wrapper_cost_the_power(kernel):
    wild = np.vstack([[9999, 0], A[1:]]) * [1, 1e4]
    assert gplin.mmd_test(wild, B * [1, 1e4], kernel, random_state=0).pvalue < 0.01
    assert gplin.hsic_test(wild, A[:, 0], kernel, "rbf", random_state=0).pvalue < 0.01


@pytest.mark.parametrize("test", TESTS)
def test_a_linear_kernel_ignores_the_origin(test):
    near, far = (TESTS[test](A + c, A + B + c, "linear", random_state=0) for c in (0, 1.7e9))
    np.testing.assert_allclose(list(far), list(near), rtol=1e-5)


@pytest.mark.parametrize("test", [gplin.mmd_test, gplin.hsic_test])
@pytest.mark.parametrize(
    ("sample", "advice"),
    [
        (pd.Series(pd.date_range("2020", periods=40)), "as numbers"),
        (np.arange(40).astype("timedelta64[s]"), "as numbers"),
        ([f"text {at}" for at in range(40)], "spectrum"),
        ([{at} for at in range(40)], "a kernel that reads them"),
    ],
)
def test_what_only_looks_like_categories_is_refused(test, sample, advice):
    with pytest.raises(ValueError, match=advice):
        test(sample[:20], sample[20:])


def test_labels_too_short_for_the_first_kernel_are_refused():
    strings, labels = ["aaaa"] * 10 + ["bbbb"] * 10, ["F"] * 10 + ["M"] * 10
    with pytest.raises(ValueError, match=r"kernel_y.*zero on every example"):
        gplin.hsic_test(strings, labels, "spectrum")
    assert gplin.hsic_test(strings, labels, "spectrum", "rbf", random_state=0).pvalue < 0.01

"""Sums and products are flat, and keep the names that two terms have."""

import math
import pickle

import numpy as np
import pytest
from sklearn.base import clone

import gplin
from gplin.core.hyperparameters import hyperparameters
from gplin.kernels import RBF, Kernel, Linear, Matern, Periodic, Product, Sum

X = np.random.default_rng(0).normal(size=(12, 1))
Y = np.sin(X[:, 0])
A, B, C = RBF(lengthscale=1.0), Linear(), Matern(lengthscale=2.0)


@pytest.mark.slow
@pytest.mark.parametrize("combine", [sum, math.prod])
def test_a_thousand_terms(combine, tmp_path):
    lengths = np.linspace(20, 40, 1000)
    first, *others = (RBF(lengthscale=length, variance=1.0) for length in lengths)
    kernel = combine(others, start=first)
    right = combine(np.exp(-((X - X.T) ** 2) / (2 * length**2)) for length in lengths)
    np.testing.assert_allclose(kernel(X), right)
    model = clone(gplin.GPRegressor(kernel, optimize=False)).fit(X, Y)
    assert len(model.log_evidence_gradient()) == len(model.hyperparameters_) == 2002
    assert max(key.count("__") for key in model.get_params()) == 3
    assert "terms__999" in model._repr_html_() and repr(kernel).count("RBF") == 1000
    gplin.save(model, tmp_path / "model")
    for twin in (gplin.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(twin.predict(X), model.predict(X))


def test_brackets_do_not_matter():
    for kernel in (A + B + C, A + (B + C), Sum(left=A + B, right=C), Sum(terms=[A, B, C])):
        assert kernel.terms == (A, B, C)
    assert (A * B * C).terms == (A, B, C) and len((A * B + C).terms) == 2


def test_two_terms_are_left_and_right():
    model = gplin.GPRegressor(Sum(left="rbf", right=B), optimize=False)
    model.set_params(kernel__left__lengthscale=3.0, kernel__terms__1__variance=2.0)
    assert model.get_params()["kernel__right__variance"] == 2.0 and B.variance is None
    assert model.fit(X, Y).kernel_.left.lengthscale == 3.0
    assert "kernel__left__lengthscale" in model.log_evidence_gradient()
    assert repr(A + B) == "Sum(left=RBF(lengthscale=1), right=Linear())"
    assert (A + B).replace(left=C).terms == (C, B) and Sum(right=C).terms == ("rbf", C)


def test_left_is_all_but_the_last_term():
    kernel = A + B + C
    assert (kernel.left.left, kernel.left.right, kernel.right) == (A, B, C)
    changed = kernel.replace(left__left__lengthscale=5.0, right__lengthscale=6.0)
    assert [changed.terms[at].lengthscale for at in (0, 2)] == [5.0, 6.0]
    assert not any("left" in key for key in changed.get_params())


def test_a_held_side_stays_held():
    kernel = (Sum(left=A + C, right=A, fixed=("left",)) + C).resolve(X)
    assert {key.rpartition("__")[0] for key in hyperparameters(kernel)} == {"left__right", "right"}
    held = Sum(terms=(A, C, A), fixed=("terms__1",))
    assert list(hyperparameters(held)) == ["terms__0__lengthscale", "terms__2__lengthscale"]
    np.testing.assert_allclose(held(X), 2 * A(X) + C(X))


@pytest.mark.parametrize("kind", [Sum, Product])
def test_the_gradient_of_five_terms(kind):
    kernel = kind(terms=(A, B, C, A + B, 2 * C)).resolve(X)
    G = np.random.default_rng(1).normal(size=(12, 12))
    assert kernel.vjp(X, X, G) == pytest.approx(Kernel.vjp(kernel, X, X, G), rel=1e-6)


def test_starts_and_origins_reach_every_term():
    x = np.linspace(100, 110, 80)[:, None]
    kernel, y = (A + Periodic() + B).resolve(x), np.sin(2 * np.pi * x[:, 0])
    assert kernel.starts(x, y)["terms__1__period"] == kernel.terms[1].starts(x, y)["period"]
    assert kernel.centred(x).terms[2].origin == pytest.approx([105])


def test_a_bad_change_changes_nothing():
    kernel = A + B
    with pytest.raises(ValueError, match="Invalid parameter 'width'"):
        kernel.set_params(fixed=("left",), right__width=1)
    assert kernel.fixed == ()
    for terms in (A, (A,), ()):
        with pytest.raises(ValueError, match="two kernels or more"):
            Sum(terms=terms)

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from support import curve

import gplin
from gplin.core.hyperparameters import hyperparameters
from gplin.kernels import RBF, Linear, Matern, Polynomial, Sum


def test_fields_are_keyword_only():
    with pytest.raises(TypeError):
        RBF(1.0)


def test_clone_and_pickle_keep_every_field():
    kernel = 2.0 * Matern(nu=1.5, lengthscale=[1.0, 2.0], fixed=("variance",)) + Linear().on(1)
    for twin in (clone(kernel), pickle.loads(pickle.dumps(kernel))):
        assert repr(twin) == repr(kernel)
        assert twin.left.kernel is not kernel.left.kernel


def test_nested_settings_leave_shared_parts_alone():
    shared = RBF(lengthscale=1.0)
    model = gplin.GPRegressor(Sum(left=shared, right="linear"))
    model.set_params(kernel__left__lengthscale=3.0, kernel__right__variance=2.0)
    assert (shared.lengthscale, model.kernel.left.lengthscale) == (1.0, 3.0)
    assert model.get_params()["kernel__right__variance"] == 2.0


def test_a_bad_setting_changes_nothing():
    model = gplin.GPRegressor()
    with pytest.raises(ValueError, match="lengthscale"):
        model.set_params(optimize=False, kernel__length=1.0)
    assert model.optimize is True and model.kernel == "auto"


def test_a_new_default_keeps_the_field_learned():
    class Short(RBF):
        lengthscale = 0.1
        variance: float = 2.0

    values = {name: field.value for name, field in hyperparameters(Short()).items()}
    assert values == {"lengthscale": 0.1, "variance": 2.0}


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (RBF(lengthscale=0), "lengthscale must be positive"),
        (RBF(lengthscale=np.nan), "finite"),
        (RBF(lengthscale="long"), "finite"),
        (RBF(lengthscale=[1, 2, 3]), "one number or 2"),
        (RBF(variance=[1, 2]), "one finite number"),
        (RBF(fixed=("length",)), "fixed must be"),
        (Matern(nu=2), "0.5, 1.5 or 2.5"),
        (Polynomial(degree=1.5), "degree"),
        (Polynomial(offset=-1), "zero or positive"),
        (-2 * RBF(), "variance must be positive"),
        (RBF, "instance"),
        (gplin.losses.Hinge(), "not one of the kernels"),
        (RBF().on(2), "no column 2"),
        (RBF().on("age"), "no names"),
        (RBF().on([True, False]), "positions or names"),
    ],
)
def test_bad_fields_are_named(kernel, message):
    with pytest.raises(ValueError, match=message):
        gplin.GPRegressor(kernel).fit(*curve())

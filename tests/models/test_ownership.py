"""Nothing that happens to a model's source changes what it predicts."""

import copy
import os
import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import gplin
from gplin.backends import Distributed, LowRank
from gplin.kernels import RBF

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(90, 2)), rng.normal(size=(7, 2))
Y = np.sin(X[:, 0]) + 0.1 * rng.normal(size=90)
CLASSES = np.digitize(Y, [-0.4, 0.4])
GIVEN = {"backend": LowRank(rank=12), "optimize": False}
SAMPLER = gplin.inference.MCMC(n_chains=2, n_samples=8, max_iter=5, random_state=0)
GPS = {
    "exact": (gplin.GPRegressor(**GIVEN), Y, {}),
    "averaged": (gplin.GPRegressor(backend=LowRank(rank=12), tuner="average"), Y, {}),
    "known noise": (gplin.GPRegressor(**GIVEN), Y, {"noise": np.linspace(0.1, 1, 90)}),
    "columns": (gplin.GPRegressor(**GIVEN), np.c_[Y, -Y], {}),
    "two functions": (gplin.GPRegressor(likelihood="heteroscedastic", **GIVEN), Y, {}),
    "natural": (gplin.GPRegressor(likelihood="heteroscedastic_natural", **GIVEN), Y, {}),
    "two classes": (gplin.GPClassifier(**GIVEN), Y > 0, {}),
    "three classes": (gplin.GPClassifier(**GIVEN), CLASSES, {}),
    "sampler": (gplin.GPClassifier(inference=SAMPLER, **GIVEN), Y > 0, {}),
}
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def borrowed(monkeypatch):
    monkeypatch.setattr("gplin.data.chunks._LARGEST_COPY", 0)


def mapped(folder, values=X):
    np.save(folder / "X.npy", values)
    return np.load(folder / "X.npy", mmap_mode="r+")


def lazy(folder):
    for at in range(3):
        np.save(folder / f"{at}.npy", X[30 * at : 30 * at + 30])
    parts = (dask.delayed(np.load)(folder / f"{at}.npy") for at in range(3))
    return da.concatenate([da.from_delayed(part, (30, 2), float) for part in parts])


def twins(model, folder):
    gplin.save(model, folder / "model.gplin")
    gplin.save(gplin.load(folder / "model.gplin"), folder / "again.gplin")
    loaded = (gplin.load(folder / name) for name in ("model.gplin", "again.gplin"))
    return model, copy.deepcopy(model), pickle.loads(pickle.dumps(model)), *loaded


def answers(model, new=NEW):
    found = [
        model.predict(new),
        *model.predict_latent(new),
        model.predict_latent(new, return_cov=True)[1],
        model.predict_proba(new) if hasattr(model, "classes_") else model.predict_interval(new),
        model.sample_posterior(new, 2, random_state=0).shape,
    ]
    return np.concatenate([np.ravel(answer) for answer in found])


def with_rows_again(model):
    return (
        model.leave_one_out,
        model.log_evidence_gradient,
        model.jensen_bound,
        lambda: model.add_rows(NEW, NEW[:, 0]),
    )


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("name", GPS)
def test_a_gp_predicts_the_same_after_its_file_changes(name, large, tmp_path, request):
    if large:
        request.getfixturevalue("borrowed")
    (model, y, known), rows = copy.deepcopy(GPS[name]), mapped(tmp_path)
    right = answers(copy.deepcopy(model).fit(X, y, **known))
    model.fit(rows, y, **known)
    rows[10:40] = 50
    for twin in twins(model, tmp_path):
        np.testing.assert_allclose(answers(twin), right, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize(("likelihood", "y"), [("softmax", CLASSES), ("heteroscedastic", Y)])
def test_the_covariance_from_the_weights_is_the_dense_one_at_full_rank(likelihood, y):
    estimator = gplin.GPClassifier if likelihood == "softmax" else gplin.GPRegressor
    dense, low = (
        estimator("laplacian", likelihood, backend=backend, optimize=False)
        .fit(X[:30], y[:30])
        .predict_latent(NEW, return_cov=True)[1]
        for backend in ("dense", LowRank(rank=30))
    )
    np.testing.assert_allclose(low, dense, atol=1e-5)


def test_a_file_too_large_to_copy_is_in_no_saved_model(tmp_path):
    rows = mapped(tmp_path, rng.normal(size=(3000, 2900)))
    new = np.array(rows[:4])
    model = gplin.GPRegressor(**GIVEN).fit(rows, np.array(rows[:, 0]))
    before = answers(model, new)
    rows[10:1400] = 3
    for twin in twins(model, tmp_path):
        np.testing.assert_allclose(answers(twin, new), before, atol=1e-10)
    assert max(len(pickle.dumps(model)), (tmp_path / "model.gplin").stat().st_size) < 2e6


@pytest.mark.parametrize("large", [False, True])
def test_a_gp_predicts_the_same_after_its_partitions_vanish(large, tmp_path, request):
    if large:
        request.getfixturevalue("borrowed")
    model = gplin.GPRegressor(backend=Distributed(rank=12), optimize=False).fit(lazy(tmp_path), Y)
    right = gplin.GPRegressor(**GIVEN).fit(X, Y)
    np.testing.assert_allclose(model.leave_one_out(), right.leave_one_out(), atol=1e-8)
    (tmp_path / "1.npy").unlink()
    for twin in twins(model, tmp_path):
        np.testing.assert_allclose(answers(twin), answers(right), atol=1e-8)
    if large:
        for call in with_rows_again(model):
            with pytest.raises(ValueError, match=r"can no longer be read.*fit again"):
                call()


def test_a_small_file_is_copied_so_that_everything_still_works(tmp_path):
    model, right = (gplin.GPRegressor(**GIVEN).fit(rows, Y) for rows in (mapped(tmp_path), X))
    np.load(tmp_path / "X.npy", mmap_mode="r+")[7] = 9
    for twin in twins(model, tmp_path):
        np.testing.assert_allclose(twin.leave_one_out(), right.leave_one_out())
    model.add_rows(NEW, NEW[:, 0]), right.add_rows(NEW, NEW[:, 0])
    np.testing.assert_allclose(answers(model), answers(right))


@pytest.mark.parametrize("fault", ["last bit", "two rows swapped", "cut short", "partition"])
def test_whatever_needs_borrowed_rows_notices_any_change(fault, tmp_path, borrowed):
    rows = lazy(tmp_path) if fault == "partition" else mapped(tmp_path)
    backend = (Distributed if fault == "partition" else LowRank)(rank=12)
    model = gplin.GPRegressor(backend=backend, optimize=False).fit(rows, Y)
    before = answers(model)
    assert np.isfinite(model.leave_one_out()).all()
    if fault == "last bit":
        rows[7, 1] = np.nextafter(rows[7, 1], 9)
    elif fault == "two rows swapped":
        rows[[7, 8]] = rows[[8, 7]]
    elif fault == "partition":
        np.save(tmp_path / "1.npy", X[30:60] + (np.arange(30) == 7)[:, None])
    elif os.name == "nt":
        pytest.skip("Windows cannot shorten a mapped file")
    else:
        os.truncate(tmp_path / "X.npy", 0)
    for call in with_rows_again(model):
        with pytest.raises(ValueError, match=r"have changed.*fit again"):
            call()
    np.testing.assert_array_equal(answers(model), before)


def test_a_model_saved_without_its_rows_says_so(tmp_path, borrowed):
    for twin in twins(gplin.GPRegressor(**GIVEN).fit(mapped(tmp_path), Y), tmp_path)[2:]:
        for call in with_rows_again(twin):
            with pytest.raises(ValueError, match=r"too large to save.*fit again"):
                call()
        assert len(twin.choose_inputs(NEW, 2)) == 2 and twin.sample_prior(NEW).shape == (7, 1)


def test_a_table_with_text_is_checked_too(tmp_path, borrowed):
    table = pd.DataFrame({"a": X[:, 0], "word": np.where(X[:, 1] > 0, "cat", "dog")})
    table.to_csv(tmp_path / "X.csv", index=False)
    kernel = RBF().on("a") + gplin.kernels.Spectrum().on("word")
    model = gplin.GPRegressor(kernel, backend=Distributed(rank=12), optimize=False)
    assert np.isfinite(model.fit(dd.read_csv(tmp_path / "X.csv"), Y).jensen_bound())
    table.loc[7, "word"] = "cow"
    table.to_csv(tmp_path / "X.csv", index=False)
    with pytest.raises(ValueError, match="have changed"):
        model.jensen_bound()


@pytest.mark.parametrize("backend", ["dense", LowRank(rank=12)])
@pytest.mark.parametrize("source", ["map", "dask"])
@pytest.mark.parametrize("name", ["RiskRegressor", "NoveltyDetector", "KernelPCA", "GPRegressor"])
def test_no_estimator_shares_memory_with_its_source(name, source, backend, tmp_path):
    rows, y = mapped(tmp_path) if source == "map" else X.copy(), Y.copy()
    given = (
        rows if source == "map" else da.from_delayed(dask.delayed(lambda: rows)(), (90, 2), float)
    )
    model = getattr(gplin, name)(backend=backend)
    quick = {"C": 1.0, "optimize": False}.items()
    model.set_params(**{key: value for key, value in quick if key in model.get_params()})
    method = next(m for m in ("transform", "decision_function", "predict") if hasattr(model, m))
    before = getattr(model.fit(given, y), method)(NEW)
    rows[10:40], y[:] = 50, 0
    for twin in twins(model, tmp_path):
        np.testing.assert_allclose(getattr(twin, method)(NEW), before, atol=1e-10)

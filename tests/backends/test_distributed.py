"""A real cluster of two worker processes gives the local low-rank model."""

import logging
import os
import pickle
import signal
import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse
from sklearn.base import clone
from support import curve

import gplin
from gplin.backends import Distributed, LowRank, distributed
from tools.fixtures import outputs

X, Y = curve(600, noise=0.3)
MODELS = {
    "regression": (gplin.GPRegressor("rbf"), Y),
    "ep": (gplin.GPClassifier("rbf", optimize=False), Y > 0),
    "svm": (gplin.RiskClassifier("rbf", C=1.0), Y > 0),
    "ridge": (gplin.RiskRegressor("rbf", loss="squared", C=1.0), Y),
}
MORE = {
    "classes": (gplin.GPClassifier("rbf", optimize=False), np.digitize(Y, [-0.4, 0.4])),
    "pairs": (gplin.RiskClassifier("rbf", loss="logistic", C=1.0), np.digitize(Y, [-0.4, 0.4])),
    "two kernels": (
        gplin.GPRegressor("rbf", likelihood="heteroscedastic_natural", optimize=False),
        Y,
    ),
    "pca": (gplin.KernelPCA(), None),
}


def two_workers():
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, silence_logs=logging.CRITICAL, **where
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


client = pytest.fixture(two_workers, scope="module", name="client")
doomed = pytest.fixture(two_workers, scope="module", name="doomed")  # no other test needs it


def assert_local(fitted, model, y):
    expected = outputs(clone(model).set_params(backend=LowRank(rank=20)).fit(X, y), X[:20])
    for name, found in outputs(fitted, X[:20]).items():
        np.testing.assert_allclose(found, expected[name], atol=1e-6, err_msg=name)


def on(client, model):
    return clone(model).set_params(backend=Distributed(rank=20, client=client))


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS | MORE)
def test_the_cluster_gives_the_local_model(name, client, tmp_path):
    model, y = (MODELS | MORE)[name]
    fitted = on(client, model).fit(da.from_array(X, chunks=(250, 1)), y)
    gplin.save(fitted, tmp_path / "model")
    for each in (fitted, pickle.loads(pickle.dumps(fitted)), gplin.load(tmp_path / "model")):
        assert_local(each, model, y)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "lazy"), [("regression", True), ("ep", False), ("svm", True)], ids=str
)
def test_a_worker_may_die_in_the_middle(name, lazy, doomed, monkeypatch):
    client, run, calls = doomed, distributed._RemoteFeatures.run, []

    client.wait_for_workers(2)

    def fatal(self, *arguments):
        calls.append(1)
        if len(calls) == 12:
            holder = client.who_has(self._shards)[self._shards[0].key][0]
            os.kill(client.run(os.getpid, workers=[holder])[holder], signal.SIGTERM)
        return run(self, *arguments)

    monkeypatch.setattr(distributed._RemoteFeatures, "run", fatal)
    model, y = MODELS[name]
    fitted = on(client, model).fit(da.from_array(X, chunks=(200, 2)) if lazy else X, y)
    assert len(calls) > 12
    assert_local(fitted, model, y)


@pytest.mark.slow
def test_a_dask_data_frame_with_lazy_targets_and_lazy_predictions(client):
    table = pd.DataFrame(X, columns=["a", "b"]).assign(label=np.where(Y > 0, "up", "down"))
    table["wanted"] = table.index // 150 != 1  # which empties a partition
    frame, table = (t[t.wanted] for t in (dd.from_pandas(table, npartitions=4), table))
    model = on(client, gplin.GPClassifier("rbf", optimize=False)).fit(
        frame[["a", "b"]], frame.label
    )
    lazy = model.predict(frame[["a", "b"]])
    assert isinstance(lazy, da.Array)
    assert list(lazy.compute()) == list(model.predict(table[["a", "b"]]))
    assert list(model.predict(frame[["b", "a"]]).compute()) == list(lazy.compute())


def test_prediction_computes_nothing_until_asked():
    model, seen = (
        gplin.GPRegressor("rbf", optimize=False).fit(da.from_array(X, 250), da.from_array(Y)),
        [],
    )
    watched = da.from_array(X, (250, 2)).map_blocks(lambda b: seen.append(1) or b, meta=X[:0])
    mean, std = model.predict(watched, return_std=True)
    assert not seen
    np.testing.assert_allclose(da.stack([mean, std]), model.predict(X, return_std=True))


@pytest.mark.slow
def test_maps_and_comparisons_run_on_the_cluster(client):
    rows, y = X[:60], Y[:60] > 0

    def tables(**settings):
        settings |= {"folds": 2, "progress": False}
        grid = gplin.evidence_map(rows, y, ln_l=[0, 1], ln_sf=[0], **settings)
        return grid, gplin.compare(rows, y, **settings).drop(columns="seconds")

    before = client.run(lambda dask_worker: dask_worker.state.executed_count)
    with joblib.parallel_config("dask", client=client):
        found = tables(n_jobs=-1)
    assert client.run(lambda dask_worker: dask_worker.state.executed_count) != before
    for ours, expected in zip(found, tables(), strict=True):
        pd.testing.assert_frame_equal(ours, expected)


LISTENING = """
import numpy as np, psutil, gplin
X = np.random.default_rng(0).normal(size=(50, 2))
gplin.KernelPCA(backend="distributed").fit(X)
print(*{c.laddr.ip for c in psutil.Process().net_connections() if c.status == "LISTEN"})
"""


@pytest.mark.slow
def test_without_a_client_a_plain_script_gets_a_cluster_on_loopback_only():
    run = subprocess.run([sys.executable, "-c", LISTENING], capture_output=True, text=True)
    assert run.stdout.split() == ["127.0.0.1"], run.stderr


@pytest.mark.slow
def test_sparse_rows_go_to_a_cluster(client):
    model = on(client, gplin.RiskRegressor("rbf", loss="squared", tol=1e-12, C=1.0))
    expected, rows = model.fit(X, Y).predict(X), sparse.csr_matrix(X)
    for given in (rows, da.from_array(X, 250).map_blocks(sparse.csr_matrix)):
        np.testing.assert_allclose(model.fit(given, Y).predict(given), expected, atol=1e-6)

"""A saved model predicts as the one that was saved."""

import json
import pickle
import subprocess
import sys
import zipfile

import joblib
import numpy as np
import pandas as pd
import pytest
from assemblies import assert_same
from scipy import sparse
from support import ROOT, curve, two_classes

import gplin
from gplin.kernels import RBF, Linear
from gplin.storage.models import ModelReader, estimators
from tools.fixtures import FOLDER, examples, outputs

FILES = sorted(FOLDER.parent.glob("format_*/*.gplin"))
READER = """
import pickle, sys, gplin, pathlib
from tools.fixtures import outputs
folder = pathlib.Path(sys.argv[1])
inputs = pickle.loads((folder / "inputs").read_bytes())
found = {name: outputs(gplin.load(folder / name), X) for name, X in inputs.items()}
(folder / "found").write_bytes(pickle.dumps(found))
"""


def table():
    X, y = two_classes(30)
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(note="text", when=pd.Timestamp("2020-01-01"))
    return frame, pd.Series(np.where(y > 0, "ja", "nö"), dtype="category")


def awkward():
    (X, y), (frame, labels) = curve(30), table()
    K, thin = RBF(lengthscale=1.0)(X), sparse.csr_array(np.where(np.abs(X) < 0.5, 0, X))
    named = RBF().on("a") + 2 * Linear().on("b")
    stream = np.random.RandomState(0)
    return {
        "named columns": (gplin.GPClassifier(named, optimize=False).fit(frame, labels), frame),
        "sparse": (gplin.RiskRegressor().fit(thin, y, sample_weight=np.arange(30) % 3), thin),
        "precomputed": (gplin.GPRegressor("precomputed").fit(K, y), K),
        "ard": (gplin.GPRegressor(RBF(ard=True), random_state=stream).fit(X, y), X),
        "boolean labels": (gplin.RiskClassifier().fit(X.astype("float32"), y > 0), X),
    }


@pytest.mark.slow
def test_a_new_process_predicts_the_same_to_the_last_bit(tmp_path):
    cases = awkward() | {name: make() for name, make in examples().items()}
    expected = {name: outputs(model, X) for name, (model, X) in cases.items()}
    for name, (model, _) in cases.items():
        gplin.save(model, tmp_path / name)
    (tmp_path / "inputs").write_bytes(pickle.dumps({name: X for name, (_, X) in cases.items()}))
    subprocess.run([sys.executable, "-c", READER, tmp_path], check=True, cwd=ROOT)
    found = pickle.loads((tmp_path / "found").read_bytes())
    # A cluster added its partitions up in another order than one process does.
    assert_same(found.pop("backends-distributed"), expected.pop("backends-distributed"), 1e-12)
    np.testing.assert_equal(found, expected)


@pytest.mark.parametrize("name", estimators())
def test_pickle_and_joblib_work_too(name, tmp_path):
    model, X = examples()[name]()
    joblib.dump(model, tmp_path / "model")
    for again in (pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "model")):
        np.testing.assert_equal(outputs(again, X), outputs(model, X))


def test_a_loaded_model_keeps_its_results_and_can_be_fitted_again(tmp_path):
    model = gplin.GPRegressor("matern").fit(*curve())
    gplin.save(model, tmp_path / "model")
    again = gplin.load(str(tmp_path / "model"))
    assert again._repr_html_() == model._repr_html_()
    assert again.log_evidence_gradient() == pytest.approx(model.log_evidence_gradient())
    assert again.fit(*curve()).log_evidence_ == model.log_evidence_


def test_the_file_is_json_and_arrays_and_grows_with_the_rows(tmp_path):
    gplin.save(gplin.GPRegressor(optimize=False).fit(*curve(500)), tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 100 * 500
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert json.loads(archive.read("model.json"))["format"] == 2
        assert b"gplin." not in archive.read("model.json")
        for name in set(archive.namelist()) - {"model.json"}:
            assert np.load(archive.open(name), allow_pickle=False).dtype.kind in "fib"


def test_every_estimator_and_part_has_a_file_of_the_current_format():
    missing = examples().keys() - {path.stem for path in FOLDER.glob("*.gplin")}
    assert not missing, "run python -m tools.fixtures"


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_file_of_any_format_still_opens(path, tmp_path):
    expected = json.loads(path.with_suffix(".json").read_text("utf-8"))
    model = gplin.load(path)
    if "objects" in expected:
        arrays = expected.pop("arrays")
        X = ModelReader(lambda name: np.array(*arrays[name])).read(expected.pop("objects"))
    elif "columns" in expected:
        X = pd.DataFrame(expected.pop("X"), columns=expected.pop("columns"))
    else:
        X = np.array(expected.pop("X"))
    assert expected
    answers = outputs(model, X)
    gplin.save(model, tmp_path / "again")
    np.testing.assert_equal(outputs(gplin.load(tmp_path / "again"), X), answers)
    for method, values in expected.items():
        found = np.asarray(answers[method])
        if found.dtype.kind == "f":
            np.testing.assert_allclose(found, values, rtol=1e-6, atol=1e-8)
        else:
            assert found.tolist() == values


def test_a_refit_saves_nothing_of_the_fit_before(tmp_path):
    X = np.linspace(0, 3, 20)[:, None]
    y = np.sin(X[:, 0])
    again = gplin.GPRegressor(optimize=False).fit(X, y).fit(X, np.c_[y, -y])
    fresh = gplin.GPRegressor(optimize=False).fit(X, np.c_[y, -y])
    gplin.save(again, tmp_path / "model")
    assert dir(gplin.load(tmp_path / "model")) == dir(fresh)

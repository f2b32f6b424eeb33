"""What cannot be saved or loaded gets a clear error, and costs nothing that was there."""

import io
import json
import os
import pickle
import zipfile

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from support import curve

import gplin


@pytest.fixture
def path(tmp_path):
    gplin.save(gplin.GPRegressor(optimize=False).fit(*curve(10)), tmp_path / "model.gplin")
    return tmp_path / "model.gplin"


def rewrite(path, **changes):
    """Pass members of the archive through functions: `description`, or `array` for the first."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for key, change in changes.items():
        name = "model.json" if key == "description" else "arrays/0.npy"
        members[name] = change(members[name])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


class Bump(gplin.kernels.Radial):
    link: object = None

    def profile(self, r2):
        return 1 / (1 + r2)


def test_a_file_cut_anywhere_is_refused(path):
    whole = path.read_bytes()
    for size in range(0, len(whole), 97):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="truncated"):
            gplin.load(path)


def test_a_changed_byte_is_refused_or_harmless(path):
    X = curve(5)[0]
    whole, expected, refused = path.read_bytes(), gplin.load(path).predict(X), 0
    for at in range(0, len(whole), 23):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        try:
            assert np.array_equal(gplin.load(path).predict(X), expected)
        except ValueError as error:
            refused += "Cannot load" in str(error)
    assert refused > len(whole) / 23 / 2


@pytest.mark.parametrize("content", [b"a,b\n1,2\n", pickle.dumps(gplin.GPRegressor()), npy([1])])
def test_a_foreign_file(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="not a gplin model"):
        gplin.load(path)


def test_a_foreign_archive(tmp_path):
    np.savez(tmp_path / "data.npz", x=[1])
    with pytest.raises(ValueError, match=r"not one that gplin\.save wrote"):
        gplin.load(tmp_path / "data.npz")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"format": 2', b'"format": 3', "format version 3.*upgrade gplin"),
        (b'"format": 2', b'"form": 2', "no format version"),
        (b'"GPRegressor"', b'"Unheard"', "no estimator 'Unheard'"),
        (b'"name": "rbf"', b'"name": "decimal:Decimal"', "not among the registered kernels"),
        (b'"type": "array"', b'"type": "pickle"', "unknown type 'pickle'"),
        (b'"search_notes"', b'"__class__"', "damaged.*__class__"),
    ],
)
def test_a_description_that_cannot_be_honoured(path, old, new, message):
    rewrite(path, description=lambda text: text.replace(old, new))
    with pytest.raises(ValueError, match=message):
        gplin.load(path)


def test_an_array_of_objects_is_not_unpickled(path):
    rewrite(path, array=lambda _: npy(np.array([None])))
    with pytest.raises(ValueError, match="holds a pickle"):
        gplin.load(path)


def test_contents_past_the_limit_are_not_unpacked(path):
    rewrite(path, array=lambda _: npy(np.zeros(10**6)))
    assert path.stat().st_size < 10**5
    with pytest.raises(ValueError, match=r"too large.*1,000,000.*max_bytes"):
        gplin.load(path, max_bytes=10**6)


def test_an_array_that_claims_more_than_it_holds(path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(stream := io.BytesIO(), header)
    rewrite(path, array=lambda _: stream.getvalue())
    with pytest.raises(ValueError, match="not that of the shape"):
        gplin.load(path)


def test_a_description_nested_without_end(path):
    rewrite(path, description=lambda _: b"[" * 10**6)
    with pytest.raises(ValueError, match="damaged"):
        gplin.load(path)


def test_a_part_from_a_notebook_must_be_registered_again(path, no_local_parts):
    gplin.register("bump")(Bump)
    gplin.save(gplin.RiskRegressor("bump").fit(*curve()), path)
    assert type(gplin.load(path).kernel_) is Bump
    no_local_parts["kernels"].clear()
    with pytest.raises(ValueError, match=r"@gplin\.register\('bump'\)"):
        gplin.load(path)


def test_what_save_refuses_leaves_the_old_file(path, no_local_parts):
    before, model = path.read_bytes(), gplin.RiskRegressor(Bump(link=np.exp) + 1).fit(*curve())
    with pytest.raises(ValueError, match=r"Bump is not registered.*@gplin\.register"):
        gplin.save(model, path)
    gplin.register("bump")(Bump)
    with pytest.raises(ValueError, match=r"kernel\.terms\.link: it is a bare callable.*register"):
        gplin.save(model, path)
    with pytest.raises(ValueError, match="joblib for a pipeline"):
        gplin.save(make_pipeline(model), path)
    assert path.read_bytes() == before and os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("error", [OSError("No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file(path, error, monkeypatch):
    def fail(*_, **__):
        raise error

    before, model = path.read_bytes(), gplin.RiskRegressor().fit(*curve())
    monkeypatch.setattr(np, "save", fail)
    with pytest.raises(type(error)):
        gplin.save(model, path)
    assert path.read_bytes() == before and os.listdir(path.parent) == [path.name]
    assert (
        json.loads(zipfile.Path(path, "model.json").read_text())["model"]["name"] == "GPRegressor"
    )

"""Consoles, disks, threads and workers that are not the usual ones."""

import io
import logging
import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

import gplin
from gplin.cli import main

X = np.random.default_rng(0).normal(size=(30, 2))
LABELS = X[:, 0] > 0
QUICK = {"inference": "laplace", "losses": "hinge", "folds": 2}


def python(script, folder, **variables):
    (folder / "script.py").write_text(script)
    command, env = [sys.executable, folder / "script.py"], os.environ | variables
    run = subprocess.run(command, capture_output=True, text=True, env=env)
    assert run.returncode == 0, run.stderr[-2000:]
    return run.stdout.split()


def test_save_spares_a_read_only_file(tmp_path):
    (path := tmp_path / "model").write_text("precious")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        gplin.save(gplin.GPRegressor(), path)
    assert path.read_text() == "precious" and list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name == "nt", reason="no named pipes in the file system")
def test_save_spares_a_pipe_and_a_link_to_one(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    (link := tmp_path / "link").symlink_to(pipe)
    for path in (pipe, link):
        with pytest.raises(OSError, match="a pipe"):
            gplin.save(gplin.GPRegressor(), path)
    assert pipe.is_fifo() and link.is_symlink()


COMPILED = """
import errno, os
from numba.core.caching import IndexDataCacheFile
from gplin.core.compiled import compiled

def full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")

def twice(x):
    return 2 * x

def run():
    function = compiled(twice)
    assert function(21) == 42
    print(sum(function.dispatcher.stats.cache_hits.values()))

run(), run()
for suffix, content in [(".nbi", b""), (".nbc", b""), (".nbc", b"rubbish")]:
    for folder, _, names in os.walk(os.environ["NUMBA_CACHE_DIR"]):
        for name in filter(lambda name: name.endswith(suffix), names):
            with open(os.path.join(folder, name), "wb") as file:
                file.write(content)
    run(), run()
IndexDataCacheFile._open_for_write = full
print(compiled(twice)(1.5))
"""


def test_a_damaged_cache_is_mended_and_a_full_disk_is_no_error(tmp_path):
    hits = python(COMPILED, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    assert hits == ["0", "1"] * 4 + ["3.0"]


THREADS = """
import os, threadpoolctl
select = threadpoolctl.ThreadpoolController.select
threadpoolctl.ThreadpoolController.select = lambda self, **asked: select(
    self, **({"user_api": "none"} if asked == {"user_api": "blas"} else asked)
)
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.pop(name, None)
from gplin.core.compiled import in_parallel

def pieces():
    found = []
    in_parallel(lambda *ends: found.append(ends), 1000, 1e9)
    return len(found)

print(pieces() <= os.cpu_count())
with threadpoolctl.threadpool_limits(1):
    print(pieces())
for name in ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
    os.environ[name] = "1"
    print(pieces())
    del os.environ[name]
"""


def test_thread_limits_hold_when_no_blas_is_seen(tmp_path):
    assert python(THREADS, tmp_path) == ["True", "1", "1", "1"]


def test_compare_sends_nothing_to_the_users_handlers():
    records, handler = [], logging.Handler()
    handler.emit = records.append
    logging.getLogger().addHandler(handler)
    try:
        gplin.compare(X, LABELS, **QUICK)
    finally:
        logging.getLogger().removeHandler(handler)
    assert not records


@pytest.mark.slow
def test_warnings_from_workers_meet_the_callers_filters(capfd):
    hasty = QUICK | {"inference": gplin.inference.EP(max_iter=1), "n_jobs": 2}
    with warnings.catch_warnings(action="ignore"):
        gplin.compare(X, LABELS, **hasty)
    assert "Warning" not in capfd.readouterr().err
    with pytest.warns(ConvergenceWarning, match="stopped after"):
        gplin.compare(X, LABELS, **hasty)
    strict = warnings.catch_warnings(action="error", category=ConvergenceWarning)
    with strict, pytest.raises(ConvergenceWarning):
        gplin.compare(X, LABELS, **hasty)


def test_a_label_that_the_console_lacks(tmp_path, monkeypatch):
    rows = (f"{x},{'猫' if label else 'dog'}" for x, label in zip(X[:, 0], LABELS, strict=True))
    (path := tmp_path / "pets.csv").write_text("\n".join(["x,pet", *rows]), "utf-8")
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["compare", str(path), "--target", "pet", "--folds", "2", "--inference", "ep"]) == 0
    assert rb"\u732b" in console.buffer.getvalue() and b"hinge" in console.buffer.getvalue()


def test_no_standard_error(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert len(gplin.compare(X, LABELS, **QUICK)) == 2
    assert len(gplin.evidence_map(X, LABELS, ln_l=[0], ln_sf=[0], folds=2)) == 1


class Console(io.TextIOBase):
    """A terminal that remembers what was drawn on it, and by which threads."""

    def __init__(self):
        self.text, self.painters, self.drawn = "", set(), threading.Event()

    def write(self, text):
        self.text += text
        self.painters.add(threading.current_thread())
        if text.strip():
            self.drawn.set()

    def isatty(self):
        return True


def watch(monkeypatch, delay=0.0):
    monkeypatch.setattr("gplin.core.progress._DELAY", delay)
    monkeypatch.setattr(sys, "stderr", console := Console())

    class Slow(gplin.kernels.RBF):
        def matrix(self, X, Z):
            assert console.drawn.wait(60)  # the work lasts until its bar appears
            return super().matrix(X, Z)

    return console, Slow()


def test_a_long_fit_shows_a_bar_and_clears_it(monkeypatch):
    console, slow = watch(monkeypatch, 0.01)
    gplin.GPClassifier(slow, optimize=False).fit(X, np.arange(30) % 3)
    assert "GPClassifier: step" in console.text and console.text.endswith(" \r")


def test_bars_never_nest(monkeypatch):
    console, slow = watch(monkeypatch, 0.01)
    gplin.compare(X, LABELS, kernels=slow, **QUICK)
    assert "/4" in console.text and len(console.painters) == 1 and "Classifier" not in console.text


def test_no_bar_for_short_silenced_or_parallel_work(monkeypatch):
    console, _ = watch(monkeypatch)
    gplin.compare(X, LABELS, progress=False, **QUICK)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(gplin.GPClassifier(tuner="maximum").fit, X, LABELS).result()
    monkeypatch.setattr("gplin.core.progress._DELAY", 1e3)
    gplin.GPClassifier(optimize=False).fit(X, LABELS)
    monkeypatch.setattr("gplin.core.progress._DELAY", 0.0)
    monkeypatch.setattr(sys, "stderr", captured := io.StringIO())
    gplin.GPClassifier(tuner="maximum").fit(X, LABELS)
    assert console.text == captured.getvalue() == ""


def test_no_notebook_holds_a_bar():
    for path in (Path(__file__).parents[1] / "nbs").rglob("*.ipynb"):
        for cell in nbformat.read(path, 4).cells:
            assert not any("\r" in out.get("text", "") for out in cell.get("outputs", ())), path


def test_a_fit_says_when_it_compiles(tmp_path):
    (tmp_path / "fit.py").write_text(
        "from gplin.core.compiled import compiled\n"
        "from gplin.core.progress import progress\n"
        "with progress('fit'):\n"
        "    compiled(lambda x: x + 1)(1)\n"
    )
    said = [
        subprocess.run([sys.executable, tmp_path / "fit.py"], capture_output=True, check=True)
        for _ in range(2)
    ]
    assert [b"is compiling" in run.stderr for run in said] == [True, False]


def test_borrowed_cores_go_back_when_the_last_borrower_leaves():
    from threadpoolctl import threadpool_info, threadpool_limits

    from gplin.core.compiled import allowed_threads, borrowed_cores

    def counts():
        return {own["num_threads"] for own in threadpool_info() if own["user_api"] == "blas"}

    with threadpool_limits(2):
        before, allowed, (first, second) = (
            counts(),
            allowed_threads(),
            [borrowed_cores() for _ in "ab"],
        )
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert counts() <= {1} and allowed_threads() == allowed
        second.__exit__(None, None, None)
        assert counts() == before

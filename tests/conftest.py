import gc
import os
import sys

import pytest

# The tests run in several processes, so each keeps to one thread.
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
# Dask's workers would otherwise sample their own stacks a hundred times a second.
os.environ.setdefault("DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED", "False")
# Many start a process of their own, which would otherwise compile all that it imports each time.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_collection_finish():
    """Collect garbage seldom, and without a walk through all the modules and tests."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a distribution with one entry point on the import path."""

    def install(distribution, source, entry, group="kernels"):
        folder = tmp_path / distribution
        info = folder / f"{distribution}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 1.0")
        (info / "entry_points.txt").write_text(f"[gplin.{group}]\n{entry}\n")
        (folder / f"{distribution}.py").write_text(source)
        monkeypatch.syspath_prepend(folder)
        monkeypatch.delitem(sys.modules, distribution, raising=False)

    return install


@pytest.fixture
def no_local_parts(monkeypatch):
    """Give `gplin.register` an empty table, which is dropped after the test."""
    from gplin.core import registry  # NumPy must load after the threads are set

    monkeypatch.setattr(registry, "_registered", {kind: {} for kind in registry.KINDS})
    return registry._registered

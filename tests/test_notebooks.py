import ast
import configparser
import graphlib
import importlib.util
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nbdev.test
import nbformat
import pytest
from support import ROOT

SETTINGS = configparser.ConfigParser()
SETTINGS.read(ROOT / "settings.ini")
TIMEOUT = SETTINGS.getint("notebooks", "cell_timeout")
NOTEBOOKS = sorted(p for p in ROOT.glob("nbs/**/*.ipynb") if ".ipynb_checkpoints" not in p.parts)


def tool(name):
    return shutil.which(name, path=Path(sys.executable).parent)


def name_of(path):
    return path.relative_to(ROOT).as_posix()


# A new Jupyter kernel costs more than most notebooks do. These need one: a first page, a page that
# starts processes of its own, and a module's source.
IN_JUPYTER = [ROOT / f"nbs/{name}.ipynb" for name in ("index", "guides/04_cluster", "core/03_part")]


@pytest.mark.slow
@pytest.mark.parametrize("path", IN_JUPYTER, ids=name_of)
def test_notebook_runs_in_jupyter(path):
    run = subprocess.run(
        [tool("jupyter-execute"), f"--timeout={TIMEOUT}", path], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr[-3000:]


@pytest.fixture
def processes(monkeypatch):
    """Fresh processes with the imports done, which would take longer than most notebooks."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=os.pathsep)
    context = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
    context.set_forkserver_preload(["warm"])
    return context


@pytest.mark.slow
@pytest.mark.parametrize("path", [p for p in NOTEBOOKS if p not in IN_JUPYTER], ids=name_of)
def test_notebook_runs(path, processes):
    with ProcessPoolExecutor(1, processes) as process:
        passed, _ = process.submit(nbdev.test.test_nb, path, cell_timeout=TIMEOUT).result()
    assert passed, "its traceback is on standard error"


def test_links_between_notebooks_lead_somewhere():
    for path in [*NOTEBOOKS, *ROOT.glob("*.md"), *ROOT.glob("*/README.md")]:
        if path.suffix == ".md":
            text = path.read_text("utf-8")
        else:
            cells = nbformat.read(path, 4).cells
            text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        for link in re.findall(r"\]\((?!http)([\w./-]+\.\w+)", text):
            assert (path.parent / link).exists(), f"{name_of(path)} links to {link}"


def modules(root):
    return {p.relative_to(root): p.read_text("utf-8") for p in root.glob("gplin/**/*.py")}


def test_modules_are_what_the_notebooks_export(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    subprocess.run([tool("nbdev-export")], cwd=tmp_path, check=True)
    assert modules(tmp_path) == modules(ROOT), "run nbdev-export"


LAYERS = [
    {"core", "numerics"},
    {"data"},
    {"kernels", "losses", "likelihoods", "spaces"},
    {"backends"},
    {"inference", "solvers"},
    {"embeddings"},
    {"tuning"},
    {"models"},
]


def layer(module):
    package = [*module.split("."), ""][1]
    return next((at for at, names in enumerate(LAYERS) if package in names), len(LAYERS))


def imports():
    """What each module imports from gplin."""
    found = {}
    for path, text in modules(ROOT).items():
        names = found[".".join(path.with_suffix("").parts)] = set()
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.ImportFrom):
                relative = "." * node.level + (node.module or "")
                names.add(importlib.util.resolve_name(relative, ".".join(path.parent.parts)))
    return {module: {n for n in names if n.startswith("gplin.")} for module, names in found.items()}


def test_imports_point_downwards_without_cycles():
    graph = imports()
    graphlib.TopologicalSorter(graph).prepare()
    for module, names in graph.items():
        assert all(layer(name) <= layer(module) for name in names), module


def test_methods_know_no_concrete_part():
    shared = (".base", ".conjugate", ".expectation", ".structured", ".batch", ".several")
    shared += (".protocols", ".known")  # the second is built on top of any likelihood
    shared += (".covariance", ".joint", ".joint_gram", ".noisy")  # built on top of any back end
    shared += (".interpolation",)  # and so are draws on a large map
    for module, names in imports().items():
        if layer(module) == 4:
            parts = [name for name in names if layer(name) in (2, 3)]
            assert all(name.endswith(shared) for name in parts), module

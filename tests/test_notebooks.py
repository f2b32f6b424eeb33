import ast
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

import pytest
from fastcore.nbio import read_nb
from support import ROOT

from tools.book import notebooks
from tools.cells import alt_of
from tools.examples import code_of, is_example, undefined
from tools.examples import imports as generated_imports
from tools.outputs import common_arithmetic, run_here, run_in_jupyter, stale

NOTEBOOKS = notebooks()


def tool(name):
    return shutil.which(name, path=Path(sys.executable).parent)


def name_of(path):
    return path.relative_to(ROOT).as_posix()


# A new Jupyter kernel costs more than most notebooks do. These need one: a first page, a page that
# starts processes of its own, and a module's source.
IN_JUPYTER = [ROOT / f"nbs/{name}.ipynb" for name in ("index", "guides/04_cluster", "core/03_part")]


def assert_fresh(path, differences):
    advice = f"Stale outputs. Run: python -m tools.outputs {name_of(path)}"
    if differences:
        pytest.fail("\n".join([advice, *differences]), pytrace=False)


@pytest.mark.slow
@pytest.mark.parametrize("path", IN_JUPYTER, ids=name_of)
def test_notebook_runs_in_jupyter(path):
    assert_fresh(path, stale(read_nb(path).cells, run_in_jupyter(path).cells))


@pytest.fixture
def processes(monkeypatch):
    """Fresh processes with the imports done, which would take longer than most notebooks."""
    for folder in (ROOT, ROOT / "tests"):
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    for name, value in common_arithmetic().items():
        monkeypatch.setenv(name, value)
    context = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
    context.set_forkserver_preload(["warm"])
    return context


@pytest.mark.slow
@pytest.mark.parametrize("path", [p for p in NOTEBOOKS if p not in IN_JUPYTER], ids=name_of)
def test_notebook_runs(path, processes):
    with ProcessPoolExecutor(1, processes) as process:
        assert_fresh(path, process.submit(run_here, path).result())


@pytest.fixture(scope="module")
def cells():
    return {path: read_nb(path).cells for path in NOTEBOOKS}


def test_every_figure_has_alternative_text(cells):
    faults = []
    for path in NOTEBOOKS:
        for cell in cells[path]:
            drawn = sum("image/png" in out.get("data", ()) for out in cell.get("outputs", ()))
            if drawn > bool(alt_of(cell)):
                fault = "draws several figures" if drawn > 1 else "has no `#| fig-alt:`"
                faults.append(f"{name_of(path)}: the cell that ends {cell.source[-40:]!r} {fault}")
            if cell.cell_type == "markdown" and "![](" in cell.source:
                faults.append(f"{name_of(path)} has a picture without alternative text")
    assert not faults, "\n".join(faults)


def test_examples_use_only_what_their_page_shows(cells):
    faults = {}
    for path in NOTEBOOKS:
        heading = generated_imports(cells[path])
        blocks = [heading, *(code_of(cell) for cell in cells[path] if is_example(cell))]
        if missing := undefined(blocks):
            faults[name_of(path)] = missing
        for node in ast.parse(heading).body:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("gplin"):
                exec(ast.unparse(node), {})
    assert not faults


def test_links_between_notebooks_lead_somewhere(cells):
    for path in [*NOTEBOOKS, *ROOT.glob("*.md"), *ROOT.glob("*/README.md")]:
        if path.suffix == ".md":
            text = path.read_text("utf-8")
        else:
            text = "\n".join(cell.source for cell in cells[path] if cell.cell_type == "markdown")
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

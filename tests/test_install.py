"""The command works away from the checkout, from a wheel and from a git URL."""

import os
import shutil
import site
import subprocess
import sys

import pytest
from environment import uv
from support import ROOT


def wheel(folder):
    uv("build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_compare_runs_from_an_installation(source, tmp_path):
    target = tmp_path / "installed"
    uv(
        "pip",
        "install",
        "--no-deps",
        "--python",
        sys.executable,
        "--target",
        target,
        source(tmp_path),
    )
    assert (target / "gplin" / "py.typed").exists()
    # -S ignores the editable install's path file, and the dependencies come by PYTHONPATH.
    path = os.pathsep.join([str(target), *site.getsitepackages()])
    program = "import gplin, gplin.cli; print(gplin.__file__); raise SystemExit(gplin.cli.main())"
    run = subprocess.run(
        [sys.executable, "-S", "-c", program, "compare", "--folds", "2"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    assert run.stdout.startswith(str(target))
    assert "3 against 5" in run.stdout and "hinge" in run.stdout


def test_importing_gplin_leaves_the_slow_imports_for_later():
    program = (
        "import sys, gplin; assert not {'matplotlib', 'numba'} & set(sys.modules); "
        "gplin.plot.comparison_figure"
    )
    subprocess.run([sys.executable, "-c", program], check=True)

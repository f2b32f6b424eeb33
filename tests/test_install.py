"""The command works away from the checkout, from the wheel that a git URL builds."""

import os
import shutil
import site
import subprocess
import sys

import pytest
from environment import uv
from support import ROOT


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("git") and (ROOT / ".git").exists()), reason="no checkout")
def test_compare_runs_from_an_installation(tmp_path):
    target, url = tmp_path / "installed", f"git+{ROOT.as_uri()}"
    uv("pip", "install", "--no-deps", "--python", sys.executable, "--target", target, url)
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
        "import sys, gplin.cli; assert not {'matplotlib', 'numba'} & set(sys.modules); "
        "gplin.plot.comparison_figure"
    )
    subprocess.run([sys.executable, "-c", program], check=True)

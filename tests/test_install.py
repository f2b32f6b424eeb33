"""gplin installs as its front pages say, and works away from the checkout."""

import json
import os
import re
import shutil
import site
import subprocess
import sys

import pytest
from environment import uv
from support import ROOT

from tools.markup import REPOSITORY, SETTINGS


def front_pages():
    cells = json.loads((ROOT / "nbs" / "index.ipynb").read_text("utf-8"))["cells"]
    return [(ROOT / "README.md").read_text("utf-8"), "\n".join("".join(c["source"]) for c in cells)]


def test_the_front_pages_give_the_address_in_the_settings():
    for text in front_pages():
        assert f"\npip install git+{REPOSITORY}\n" in text
        assert set(re.findall(r"(?:git\+|git clone |\[Repository\]\()([^\s\")]+)", text)) == {
            REPOSITORY
        }
        assert f"Version {SETTINGS['gplin']['version']} " in text
        assert "CHANGELOG.md)" in text and "LICENSE)" in text


def test_jupyterlab_is_started_where_it_can_open_every_link():
    """Given only a notebook or a folder, it serves nothing above that folder."""
    for text in front_pages():
        commands = re.findall(r"jupyter lab[^`\n]*", text)
        assert commands and all("--notebook-dir=. " in command for command in commands)


def run_installed(source, folder, *arguments):
    """Install gplin without its dependencies, and return what its command prints elsewhere."""
    target, empty = folder / "installed", folder / "empty"
    empty.mkdir()
    uv("pip", "install", "--no-deps", "--python", sys.executable, "--target", target, source)
    assert (target / "gplin" / "py.typed").exists() and (target / "gplin" / "template").is_dir()
    # -S ignores the editable install's path file, and the dependencies come by PYTHONPATH.
    path = os.pathsep.join([str(target), *site.getsitepackages()])
    program = "import gplin, gplin.cli; print(gplin.__file__); raise SystemExit(gplin.cli.main())"
    run = subprocess.run(
        [sys.executable, "-S", "-c", program, *arguments],
        cwd=empty,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    assert run.stdout.startswith(str(target))
    return run.stdout


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("git") and (ROOT / ".git").exists()), reason="no checkout")
def test_compare_runs_after_an_install_from_a_git_url(tmp_path):
    printed = run_installed(f"git+{ROOT.as_uri()}", tmp_path, "compare", "--folds", "2")
    assert "3 against 5" in printed and "hinge" in printed


@pytest.mark.slow
def test_every_part_loads_after_an_install_from_a_wheel(tmp_path):
    uv("build", "--wheel", "--out-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob(f"gplin-{SETTINGS['gplin']['version']}-*.whl")
    printed = run_installed(wheel, tmp_path, "parts")
    assert "matern" in printed and "BROKEN" not in printed


def test_importing_gplin_leaves_the_slow_imports_for_later():
    program = (
        "import sys, gplin.cli; assert not {'matplotlib', 'numba'} & set(sys.modules); "
        "gplin.plot.comparison_figure"
    )
    subprocess.run([sys.executable, "-c", program], check=True)

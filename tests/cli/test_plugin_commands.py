"""`gplin parts`, `gplin check` and `gplin new`, also among broken plugins."""

import re

import pytest
from support import curve

import gplin
from gplin.cli import main
from gplin.core.registry import KINDS

BUMP = """
import gplin
class Bump(gplin.kernels.Radial):
    '''A bump.'''
    def profile(self, r2):
        return {profile}
"""


@pytest.fixture
def command(capsys):
    def command(*arguments):
        return main(arguments), *capsys.readouterr()

    return command


def test_parts_lists_every_name_with_a_summary(command):
    status, out, _ = command("parts")
    assert status == 0 and "BROKEN" not in out
    for kind in KINDS:
        for name in gplin.parts(kind):
            assert re.search(rf"^  {name} +\S+ +\w", out, re.M), name


@pytest.mark.parametrize("source", ["raise RuntimeError('no GPU')", "raise SystemExit('no GPU')"])
def test_a_plugin_that_raises_on_import_harms_only_itself(command, install, source):
    install("wreck", source, "wreck = wreck:Method", "inference")
    status, out, _ = command("parts")
    assert status == 0 and re.search(r"wreck +wreck +BROKEN: .*no GPU", out)
    assert command("check", "rbf")[0] == 0
    status, out, err = command("check", "wreck", "hinge")
    assert status == 1 and "losses:hinge ok" in out and "no GPU" in err


def test_two_claims_to_a_name_are_both_named(command, install):
    for distribution in ("first", "second"):
        install(distribution, BUMP.format(profile="1 / (1 + r2)"), f"bump = {distribution}:Bump")
    assert re.search(r"bump +first, second +BROKEN", command("parts", "kernel")[1])
    for arguments in (["check", "bump"], ["compare", "--kernel", "bump"]):
        status, _, err = command(*arguments)
        assert status == 1 and "first and second" in err
    assert gplin.GPRegressor().fit(*curve()).converged_


def test_check_gives_the_fault_and_a_status(command, install):
    install("boxes", BUMP.format(profile="1.0 * (r2 < 1)"), "box = boxes:Bump")
    status, out, err = command("check", "kernel:box")
    assert (status, out) == (1, "kernels:box FAILED\n") and "not positive semidefinite" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "rfb"], "is not registered"),
        (["check", "colour:rbf"], "The kinds: kernels"),
        (["parts", "colour"], "The kinds: kernels"),
        (["new", "colour", "red"], "The kinds: kernels"),
        (["new", "kernel", "../up"], "cannot name a part"),
        (["new", "kernel", "My Kernel"], "cannot name a part"),
        (["new", "kernel", "rbf"], "already registered"),
        (["new", "likelihood", "hinge"], "already registered"),
        (["new", "kernel", "taken"], "already exists"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(
    command, arguments, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").mkdir()
    status, out, err = command(*arguments)
    assert (status, out, err.count("\n")) == (1, "", 1) and message in err
    assert [path.name for path in tmp_path.rglob("*")] == ["taken"]


@pytest.mark.parametrize("name", ["none", "class", "my_kind", "my_part_2", "np"])
def test_an_awkward_name_still_gives_a_working_part(command, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert command("new", "loss", name)[0] == 0
    entry = re.search(
        rf'^{name} = "(\w+):(\w+)"', (tmp_path / name / "pyproject.toml").read_text(), re.M
    )
    module = {}
    exec((tmp_path / name / f"{entry[1]}.py").read_text(), module)
    assert module[entry[2]]().part_kind == "losses"

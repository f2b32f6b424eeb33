"""Plugins as their authors and users meet them: built, installed, and called by name."""

import re

import numpy as np
import pandas as pd
import pytest
from environment import Environment, uv
from support import ROOT, curve, two_classes

import gplin
from gplin.core.registry import KINDS

EXAMPLES = sorted(path.parent for path in ROOT.glob("registry/examples/*/pyproject.toml"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    uv("build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.mark.slow
def test_new_plugins_work_with_no_edits(tmp_path, wheel):
    env = Environment(tmp_path, wheel)
    names = [f"my_{re.sub('((?<=ss)e)?s$', '', kind)}" for kind in KINDS]
    # All in one process, as each takes seconds to start.
    lines = ["import gplin.cli", "print(gplin.__file__)"]
    lines += [f"assert not gplin.cli.main(['new', '{name[3:]}', '{name}'])" for name in names]
    said = env.run("python", "-c", "\n".join(lines))
    assert str(env.prefix) in said and all(f"gplin check {name}" in said for name in names)
    env.install(f"--editable={env.folder / names[0]}", *(env.folder / name for name in names[1:]))
    assert " ok (" in env.run("gplin", "check", "my_space")
    assert f"{2 * len(names)} passed" in env.pytest(*names)  # each of which runs the same check
    assert re.search(r"my_kernel +gplin-my-kernel +A kernel with", env.run("gplin", "parts"))
    X, y = two_classes(30)
    pd.DataFrame(X).assign(y=y).to_csv(env.folder / "data.csv", index=False)
    flags = [f"--{kind}=my_{kind}" for kind in ("kernel", "loss", "likelihood")]
    table = env.run("gplin", "compare", "data.csv", "--target=y", "--folds=2", *flags)
    assert all(flag.split("=")[1] in table for flag in flags)


@pytest.mark.slow
def test_the_examples_work_by_name(tmp_path, wheel):
    env = Environment(tmp_path, wheel)
    env.install(*EXAMPLES)
    assert " passed" in env.pytest(*EXAMPLES)
    listing = env.run("gplin", "parts")
    assert all(f"gplin-{path.name.replace('_', '-')}" in listing for path in EXAMPLES)
    assert "BROKEN" not in listing

    (X, labels), (x, y) = two_classes(30), curve(40, d=1)
    counts = np.random.default_rng(0).negative_binomial(3, 3 / (3 + np.exp(2 + y)))
    for data, options in [
        ((X, labels), {"inference": "power_ep"}),
        ((x, y), {"kernel": "spectral_mixture", "loss": "expectile"}),
        ((x, counts), {"likelihood": "nbinom"}),
    ]:
        pd.DataFrame(data[0]).assign(y=data[1]).to_csv(env.folder / "data.csv", index=False)
        flags = [f"--{kind}={name}" for kind, name in options.items()]
        table = env.run("gplin", "compare", "data.csv", "--target=y", "--folds=2", *flags)
        assert all(name in table for name in options.values())

    model = "gplin.RiskRegressor(loss='expectile').fit([[0], [1]], [0, 1])"
    env.run("python", "-c", f"import gplin; gplin.save({model}, 'model.gplin')")
    with pytest.raises(ValueError, match=r"needs 'expectile'.*Install.*'gplin-expectile'"):
        gplin.load(env.folder / "model.gplin")


def test_plugins_use_only_the_public_interface():
    for path in ROOT.glob("registry/**/*.py"):
        text = path.read_text("utf-8")
        used = re.findall(r"\bgplin((?:\.\w+)+)", text)
        for package, names in re.findall(r"^from gplin((?:\.\w+)*) import (.+)", text, re.M):
            used += [f"{package}.{name}" for name in names.split(", ")]
        for dotted in used:
            owner = gplin
            for name in dotted.split(".")[1:]:
                assert name in owner.__all__, f"{path.name} uses gplin{dotted}"
                owner = getattr(owner, name)

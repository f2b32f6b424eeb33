"""Every public name has a full docstring, whose example runs, and a place in the reference."""

import doctest
import inspect
import re

import matplotlib.pyplot as plt
import pytest

import gplin
from tools.reference import docstring, is_estimator, members, public, reference, sections

PUBLIC = public()


def gaps(name, thing, *required):
    """What a docstring lacks, of these sections and of the arguments in the signature."""
    found = sections(thing)
    faults = [f"{name} has no {part} section" for part in required if not found.get(part)]
    if not (thing.__doc__ if inspect.isclass(thing) else found[""]):
        faults.append(f"{name} has no docstring of its own")
    if inspect.isclass(thing) and (issubclass(thing, Exception) or vars(thing).get("_is_protocol")):
        return faults
    if inspect.isroutine(thing) and inspect.signature(thing).return_annotation not in (
        None,
        "None",
    ):
        faults += [f"{name} has no Returns section"] * found.keys().isdisjoint(
            {"Returns", "Yields"}
        )
    heads = re.findall(r"(?m)^(\S.*?)(?: :.*)?$", found.get("Parameters", ""))
    listed = {each.strip(" *\\") for head in heads for each in head.split(",")}
    taken = set(inspect.signature(thing).parameters) - {"self"}
    if taken == {"args", "kwargs"}:  # a class that has only Protocol's stand-in for __init__
        return faults
    if taken - listed:
        faults.append(f"{name}: Parameters lacks {', '.join(sorted(taken - listed))}")
    if listed - taken:
        faults.append(f"{name}: the signature has no {', '.join(sorted(listed - taken))}")
    return faults


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_is_full_and_matches_the_signature(name):
    thing = PUBLIC[name]
    faults = gaps(name, thing, "Examples", *["Attributes"] * is_estimator(thing))
    for key, (owner, member) in members(thing).items() if is_estimator(thing) else ():
        if inspect.isroutine(member) and callable(member) and member.__module__.startswith("gplin"):
            faults += gaps(f"{name}.{key} (in {owner.__module__})", member)
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


def documented():
    """Each docstring that has examples, once."""
    found = {}
    for name, thing in PUBLIC.items():
        inside = members(thing).items() if inspect.isclass(thing) else ()
        for label, each in [(name, thing), *((f"{name}.{key}", m) for key, (_, m) in inside)]:
            ours = (
                each is thing or not inspect.isfunction(each) or each.__module__.startswith("gplin")
            )
            if ours and ">>>" in (each.__doc__ or ""):
                found.setdefault(each.__doc__, label)
    return [pytest.param(label, text, id=label) for text, label in found.items()]


@pytest.mark.parametrize(("name", "text"), documented())
def test_the_example_runs_by_itself(name, text, tmp_path, monkeypatch, no_local_parts):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(text, {"__name__": "__main__"}, name, None, 0)
    report = []
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    )
    failed, _ = runner.run(example, out=report.append)
    plt.close("all")
    if failed:
        pytest.fail("".join(report), pytrace=False)


def test_methods_have_anchors_when_they_are_inherited_too():
    page = reference(gplin)
    for method in ("fit", "predict", "predict_interval", "relevance", "score", "get_params"):
        assert f"{{#GPRegressor.{method} .member}}" in page
    assert "[`on`](#Kernel.on){#RBF.on}" in reference(gplin.kernels)


def test_a_docstring_keeps_its_symbols_and_its_example_can_be_pasted():
    def scale(x):
        """Return 2 * x.

        Parameters
        ----------
        x : float
            Any number.

        Examples
        --------
        >>> scale(2)
        4
        """

    text = docstring(scale)
    assert r"2 \* x" in text and "`x` [float]{.kind}\n:   Any number." in text
    assert "\nscale(2)\n# 4\n" in text
    assert gaps("scale", scale, "Examples") == ["scale has no Returns section"]

"""The API pages, from each public package's `__all__` and the docstrings."""

import doctest
import inspect
import re
import textwrap
from functools import cached_property
from types import ModuleType
from typing import Any

from sklearn.base import BaseEstimator

import gplin
from tools.markup import ROOT, fenced, literal, source_of

_FROM_SCIKIT_LEARN = (
    *("score", "fit_predict", "fit_transform", "get_feature_names_out"),
    *("get_params", "set_params", "set_output"),
)


def packages() -> list[ModuleType]:
    """Return gplin and the public packages in it."""
    return [gplin, *filter(inspect.ismodule, (getattr(gplin, name) for name in gplin.__all__))]


def _prose(text: str) -> str:
    """Escape paragraphs, and leave the indented ones as blocks of code."""
    blocks = text.strip("\n").split("\n\n")
    return "\n\n".join(block if block.startswith("    ") else literal(block) for block in blocks)


def _definitions(body: str) -> str:
    """Turn the entries of a numpydoc section into a definition list."""
    entries = []
    for head, text in re.findall(r"^(\S.*)\n?((?:[ ].*\n?)*)", body, re.M):
        names, _, kind = head.partition(" : ")
        term = f"`{names}`" + (f" [{literal(kind)}]{{.kind}}" if kind else "")
        entries.append(f"{term}\n:   {literal(' '.join(text.split())) or '&nbsp;'}")
    return "\n\n".join(entries)


def _examples(body: str) -> str:
    """Turn a doctest into code that can be pasted, with what it prints as comments."""
    pieces, code = [], ""
    for item in [*doctest.DocTestParser().parse(f"{body}\n"), None]:
        if isinstance(item, doctest.Example):
            code += re.sub(r" *# doctest:.*", "", item.source) + textwrap.indent(item.want, "# ")
        elif item is None or item.strip():
            pieces += [fenced(code.strip(), "python")] * bool(code) + [_prose(item or "")]
            code = ""
    return "\n\n".join(pieces)


def sections(thing: Any) -> dict[str, str]:
    """Return the sections of a numpydoc docstring by their headings. The first has none."""
    lead, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(thing) or "", flags=re.M)
    return {"": lead} | dict(zip(rest[::2], rest[1::2], strict=True))


def docstring(thing: Any) -> str:
    """Return a numpydoc docstring as Markdown."""
    found = sections(thing)
    pieces = [_prose(found.pop(""))]
    for heading, body in found.items():
        if heading == "Examples":
            text = _examples(body)
        else:
            text = _prose(body) if heading in ("Notes", "References") else _definitions(body)
        pieces += [f"**{heading}**", text]
    return "\n\n".join(pieces)


def signature(name: str, thing: Any) -> str:
    """Return how a function or a class is called, with defaults and without annotations."""
    given = inspect.signature(thing).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in given if p.name != "self"]
    bare.sort(key=lambda p: (p.kind, p.name in ("fixed", "priors")))
    return textwrap.fill(f"{name}{inspect.Signature(bare)}", 84, subsequent_indent="    ")


def public() -> dict[str, Any]:
    """Return every public class and function, by its full name."""
    things = {f"{p.__name__}.{name}": getattr(p, name) for p in packages() for name in p.__all__}
    return {name: thing for name, thing in things.items() if not inspect.ismodule(thing)}


def is_estimator(thing: Any) -> bool:
    """Say whether something is a class that is fitted, as opposed to a part or a function."""
    return inspect.isclass(thing) and issubclass(thing, BaseEstimator) and "fit" in dir(thing)


def members(cls: type) -> dict[str, tuple[type, Any]]:
    """Return the public methods and properties, inherited too, with the class that has each."""
    found = {}
    for owner in reversed(cls.__mro__):
        for name, member in vars(owner).items():
            if isinstance(member, property | cached_property):
                ours = owner.__module__.startswith("gplin")
            elif name[0] != "_" and inspect.isroutine(member := getattr(cls, name, None)):
                written = inspect.isfunction(member) or inspect.ismethod(member)
                ours = written and member.__module__.startswith("gplin")
                ours |= is_estimator(cls) and name in _FROM_SCIKIT_LEARN
            else:
                continue
            if ours and name[0] != "_":
                found[name] = owner, member
    return dict(sorted(found.items(), key=lambda item: (item[0] != "fit", item[0])))


def _member(name: str, key: str, member: Any) -> str:
    pieces = [f"### {literal(f'{name}.{key}')} {{#{name}.{key} .member}}"]
    if isinstance(member, property | cached_property):
        return "\n\n".join([*pieces, docstring(member)])
    pieces.append(fenced(signature(key, member), "python"))
    if member.__module__.startswith("gplin"):
        return "\n\n".join([*pieces, docstring(member)])
    summary = sections(member)[""].partition("\n")[0]
    summary = re.sub(r":\w+:`([^`<]*?) *(<[^`]*)?`", r"\1", summary)
    return "\n\n".join([*pieces, f"{literal(summary)} From scikit-learn."])


def _entry(full: str, thing: Any, known: dict[Any, str]) -> str:
    name = full.rpartition(".")[2]
    source = source_of(thing).relative_to(ROOT).as_posix()
    pieces = [f"## {literal(name)} {{#{name}}}"]
    if not (inspect.isclass(thing) and issubclass(thing, Exception)):
        pieces.append(fenced(signature(full, thing), "python"))
    pieces += [docstring(thing), f"[Explanation and source]({source})."]
    if not inspect.isclass(thing):
        return "\n\n".join(pieces)
    own, links = [], []
    for key, (owner, member) in members(thing).items():
        # A part points to the base class that documents a method. An estimator repeats it.
        bases = [base for base in thing.__mro__[1:] if base in known and owner in base.__mro__]
        if bases and not is_estimator(thing):
            *_, package, base = known[bases[-1]].split(".")
            page = "" if full.split(".")[-2] == package else f"{package}.html"
            links.append(f"[`{key}`]({page}#{base}.{key}){{#{name}.{key}}}")
        else:
            own.append(_member(name, key, member))
            links.append(f"[`{key}`](#{name}.{key})")
    listed = [f"**Methods and properties:** {', '.join(links)}."] * bool(links)
    return "\n\n".join(pieces + listed + own)


def reference(package: ModuleType) -> str:
    """Return a package's page, whose links are relative to the root of the repository."""
    things = public()
    known = {thing: full for full, thing in things.items()}
    own = [full for full in things if full.rpartition(".")[0] == package.__name__]
    return "\n\n".join(_entry(full, things[full], known) for full in own)

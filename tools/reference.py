"""The API pages, from each public package's `__all__` and the docstrings."""

import inspect
import re
import textwrap
from types import ModuleType
from typing import Any

import gplin
from tools.markup import ROOT, literal, source_of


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


def docstring(thing: Any) -> str:
    """Return a numpydoc docstring as Markdown."""
    lead, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(thing) or "", flags=re.M)
    pieces = [_prose(lead)]
    for heading, body in zip(rest[::2], rest[1::2], strict=True):
        if heading == "Examples":
            text = f"```python\n{body.strip()}\n```"
        else:
            text = _prose(body) if heading in ("Notes", "References") else _definitions(body)
        pieces += [f"**{heading}**", text]
    return "\n\n".join(pieces)


def signature(name: str, thing: Any) -> str:
    """Return how a function or a class is called, with defaults and without annotations."""
    given = inspect.signature(thing).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in given if p.name != "self"]
    bare.sort(key=lambda p: p.name == "fixed")
    return textwrap.fill(f"{name}{inspect.Signature(bare)}", 84, subsequent_indent="    ")


def _members(cls: type, public: set[Any]) -> dict[str, Any]:
    """Return the public methods and properties that no documented base class has."""
    bases = [base for base in cls.__mro__[1:] if base in public]
    members = {}
    for owner in cls.__mro__:
        if owner.__module__.startswith("gplin."):
            for name in vars(owner):
                member = getattr(cls, name, None)
                documented = any(hasattr(base, name) for base in bases)
                callable_ = inspect.isroutine(member) or isinstance(member, property)
                ours = getattr(member, "__module__", "gplin").startswith("gplin")
                if callable_ and ours and name[0] != "_" and not documented:
                    members[name] = member
    return members


def _entry(package: ModuleType, name: str, public: set[Any]) -> str:
    thing = getattr(package, name)
    source = source_of(thing).relative_to(ROOT).as_posix()
    pieces = [f"## {literal(name)} {{#{name}}}"]
    if not (inspect.isclass(thing) and issubclass(thing, Exception)):
        pieces.append(f"```python\n{signature(f'{package.__name__}.{name}', thing)}\n```")
    bases = [base.__name__ for base in getattr(thing, "__mro__", ())[1:] if base in public]
    extends = f"Extends `{bases[0]}`. " if bases else ""
    pieces += [docstring(thing), f"{extends}[Explanation and source]({source})."]
    for key, member in _members(thing, public).items() if inspect.isclass(thing) else ():
        call = key if isinstance(member, property) else signature(key, member)
        pieces.append(f"::: {{.member}}\n`{' '.join(call.split())}`\n\n{docstring(member)}\n:::")
    return "\n\n".join(pieces)


def reference(package: ModuleType) -> str:
    """Return a package's page, whose links are relative to the root of the repository."""
    public = {getattr(each, name) for each in packages() for name in each.__all__}
    names = [name for name in package.__all__ if not inspect.ismodule(getattr(package, name))]
    return "\n\n".join(_entry(package, name, public) for name in names)

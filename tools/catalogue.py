"""Write registry/CATALOGUE.md: every built-in and example part, and what works with what."""

import inspect
import os
import runpy
import tomllib
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from gplin.core.errors import NotOffered
from gplin.core.methods import choose, refusal
from gplin.core.part import assembled
from gplin.core.registry import KINDS, owners
from tools.markup import ROOT, literal, source_of, table

PATH = ROOT / "registry" / "CATALOGUE.md"
INTRODUCTION = """# Catalogue of parts

Every part of gplin and of the [example plugins](README.md), by its registered name. `gplin parts`
lists what is installed. `python -m tools.catalogue` writes this page from the registry."""
LEGEND = """## What works with what

Each entry is the method's own answer, from its `refuses`. **auto** marks the method that `"auto"`
picks. *No* means that the method's mathematics rules the pairing out, and *not offered* that it
could exist and has not been written. A number points to the reason, which `fit` gives as
`IncompatibleParts` before it does any work. The tests fit every pairing of the built-in parts."""


class Entry(NamedTuple):
    """A part at its defaults, the distribution that registers it, and its source."""

    part: Any
    distribution: str
    source: Path


def _entries(kind: str) -> dict[str, Entry]:
    """Return the built-in parts and then the examples, whatever else is installed."""
    own = {name: assembled(kind, name) for name, by in owners(kind).items() if "gplin" in by}
    found = {name: Entry(part, "gplin", source_of(type(part))) for name, part in own.items()}
    for path in sorted(ROOT.glob("registry/examples/*/pyproject.toml")):
        project = tomllib.loads(path.read_text("utf-8"))["project"]
        for name, target in project["entry-points"].get(f"gplin.{kind}", {}).items():
            module, _, attribute = target.partition(":")
            source = path.with_name(f"{module}.py")
            found[name] = Entry(runpy.run_path(str(source))[attribute](), project["name"], source)
    return found


def _listing(kind: str, entries: dict[str, Entry]) -> str:
    rows = []
    for name, (part, distribution, source) in entries.items():
        link = Path(os.path.relpath(source, PATH.parent)).as_posix()
        summary = literal((inspect.getdoc(part) or "").partition("\n")[0])
        origin = "" if distribution == "gplin" else f" From `{distribution}`."
        rows.append([f"`{name}`", f"[`{type(part).__name__}`]({link})", summary + origin])
    note = "Every likelihood is also a loss.\n\n" if kind == "losses" else ""
    return f"## {kind.capitalize()}\n\n{note}{table(['Name', 'Class', 'Summary'], rows)}"


def _answers(kind: str, methods: dict[str, Entry], parts: dict[str, Entry], *context: Any) -> str:
    """Return a table of each method's answer to each part, with the reasons below it."""
    reasons: dict[str, int] = {}
    rows = []
    for name, entry in parts.items():
        row = [f"`{name}`"]
        for method, _, _ in methods.values():
            ask = method.refuses if kind == "losses" else partial(refusal, method)
            if (reason := ask(entry.part, *context)) is not None:
                verdict = "not offered" if isinstance(reason, NotOffered) else "no"
                row.append(f"{verdict} ({reasons.setdefault(reason, len(reasons) + 1)})")
            elif kind == "losses":
                row.append("yes")
            else:
                picked = type(choose(kind, "auto", entry.part, *context)) is type(method)
                row.append("**auto**" if picked else "yes")
        rows.append(row)
    notes = "\n".join(f"{n}. {literal(text[0].upper() + text[1:])}." for text, n in reasons.items())
    return f"{table(['', *(f'`{name}`' for name in methods)], rows)}\n\n{notes}".strip()


def _grouped(
    kind: str, methods: dict[str, Entry], parts: dict[str, Entry], **context: dict[str, Entry]
) -> list[str]:
    """Return one table for each set of kernels and back ends that gets the same answers."""
    groups = defaultdict(list)
    for names in product(*context.values()):
        others = [entries[name].part for entries, name in zip(context.values(), names, strict=True)]
        groups[_answers(kind, methods, parts, *others)].append(names)
    if len(groups) == 1:
        return list(groups)
    sections = []
    for text, members in groups.items():
        used = [dict.fromkeys(column) for column in zip(*members, strict=True)]
        conditions = [
            f"{role} {', '.join(f'`{name}`' for name in names)}"
            for (role, entries), names in zip(context.items(), used, strict=True)
            if len(names) < len(entries)
        ]
        sections += [f"With {' and '.join(conditions)}:", text]
    return sections


def catalogue() -> str:
    """Return the text of the catalogue."""
    found = {kind: _entries(kind) for kind in KINDS}
    kernels, likelihoods, backends = found["kernels"], found["likelihoods"], found["backends"]
    losses, solvers = found["losses"] | likelihoods, found["solvers"]
    on_spaces = {name: e for name, e in losses.items() if getattr(e.part, "structured", False)}
    for_spaces = {name: e for name, e in solvers.items() if getattr(e.part, "structured", False)}
    losses = {name: entry for name, entry in losses.items() if name not in on_spaces}
    solvers = {name: entry for name, entry in solvers.items() if name not in for_spaces}
    sections = [
        INTRODUCTION,
        *(_listing(kind, entries) for kind, entries in found.items()),
        LEGEND,
        "### Likelihoods and inference methods",
        *_grouped("inference", found["inference"], likelihoods, backend=backends),
        "### Losses and solvers",
        *_grouped("solvers", solvers, losses, kernel=kernels, backend=backends),
        "### Spaces and structured losses",
        _answers("losses", on_spaces, found["spaces"]),
        "### Structured losses and solvers",
        "These work only with each other. For a space that is one example, `bundle` is picked.",
        *_grouped("solvers", for_spaces, on_spaces, kernel=kernels, backend=backends),
        "### Kernels and back ends",
        _answers("backends", backends, kernels),
    ]
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PATH.write_text(catalogue(), "utf-8")

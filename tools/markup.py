"""Small pieces of Markdown, and where in the repository a class was written."""

import inspect
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]


def literal(text: str) -> str:
    """Escape a docstring's prose, in which only backticks are markup."""
    return re.sub(r"(`[^`]*`)|([\\*_<>|$\[\]^~@#])", lambda m: m[1] or f"\\{m[2]}", text)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a pipe table."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def source_of(thing: Any) -> Path:
    """Return the notebook that exports a module, class or function, or else its own file."""
    path = Path(inspect.getfile(inspect.unwrap(thing)))
    exported = re.search(r"File to edit: (?:\.\./)+(\S+\.ipynb)", path.read_text("utf-8"))
    return ROOT / exported[1] if exported else path

"""Small pieces of Markdown, and where in the repository a class was written."""

import configparser
import inspect
import re
import tomllib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
REPOSITORY = PROJECT["urls"]["Repository"]
SETTINGS = configparser.ConfigParser()
SETTINGS.read(ROOT / "settings.ini")
FENCE = re.compile(r"^[ ]*(`{3,})[^`\n]*\n.*?^[ ]*\1[ ]*$", re.M | re.S)


def literal(text: str) -> str:
    """Escape a docstring's prose, in which only backticks are markup."""
    return re.sub(r"(`[^`]*`)|([\\*_<>|$\[\]^~@#])", lambda m: m[1] or f"\\{m[2]}", text)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a pipe table."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def fenced(code: str, language: str) -> str:
    """Return a block of code."""
    return f"`````{{.{language}}}\n{code}\n`````"


def raw(html: str) -> str:
    """Return a block of HTML that goes into the page as it is."""
    return f"`````{{=html}}\n{html}\n`````"


def in_prose(pattern: str, change: Callable[[re.Match[str]], str], text: str) -> str:
    """Substitute for a pattern, except in blocks of code."""
    blocks = [block.span() for block in FENCE.finditer(text)]

    def changed(match: re.Match[str]) -> str:
        return match[0] if any(a <= match.start() < b for a, b in blocks) else change(match)

    return re.sub(pattern, changed, text, flags=re.M)


def slug(heading: str) -> str:
    """Return a heading's anchor, which is Jupyter's in lower case and without punctuation."""
    heading = re.sub(r"\]\([^)]*\)", "", heading)
    return "-".join(re.sub(r"[^\w\s-]", "", heading.lower()).split()) or "section"


def source_of(thing: Any) -> Path:
    """Return the notebook that exports a module, class or function, or else its own file."""
    path = Path(inspect.getfile(inspect.unwrap(thing)))
    exported = re.search(r"File to edit: (?:\.\./)+(\S+\.ipynb)", path.read_text("utf-8"))
    return ROOT / exported[1] if exported else path

"""The search's index: each section of each page as plain text. theme/search.js ranks them."""

import html
import re
import tomllib
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Any

from tools.book import source_named
from tools.markup import FENCE, ROOT
from tools.pages import Project

# How much a match counts, by the part of the book. A file outside the book counts least.
_WEIGHTS = {"Internals": 0.6, "": 0.4}


def terms() -> dict[str, list[str]]:
    """Return the words that should lead to a page, by its name as in book.toml."""
    listed = tomllib.loads((ROOT / "tools" / "terms.toml").read_text("utf-8"))
    return {name: re.split(r"\s*[,\n]\s*", text.strip()) for name, text in listed.items()}


def _symbol(command: re.Match[str]) -> str:
    name = command[1].removeprefix("var").replace("ambda", "amda")
    with suppress(KeyError):
        return unicodedata.lookup(f"GREEK {'CAPITAL' if name.istitle() else 'SMALL'} LETTER {name}")
    return {"ell": "ℓ", "ln": "ln", "log": "log", "times": "×"}.get(name, command[0])  # noqa: RUF001


def _formula(match: re.Match[str]) -> str:
    """Spell a simple formula in Unicode, and leave out any other."""
    text = re.sub(r"\\([A-Za-z]+)", _symbol, match[1])
    return "…" if re.search(r"[\\{}^_]", text) else text


def plain(text: str) -> str:
    """Return the prose of some Markdown."""
    text = re.sub(r"(?s)(?<!\\)\$\$.*?\$\$", " … ", FENCE.sub("", text))
    text = re.sub(r"(?<!\\)\$(\S[^$\n]*)\$", _formula, text)
    text = re.sub(r"\]\([^)]*\)|\]?\{(?:[.#]|fig-alt)[^}\n]*\}|(?<![\w\\])!?\[", "", text)
    text = re.sub(
        r"(?m)^:+ |^:::|-{3,}|(?<!\\)(?:\*\*|\*\b|\b\*|[`|])", lambda m: " " * (m[0] == "|"), text
    )
    text = " ".join(html.unescape(re.sub(r"\\(.)", r"\1", text)).split())
    return re.sub(r"…(?:[ ,.]+…)+", "…", text)


def _code_words(text: str) -> str:
    """Return the names in a section's code, which are searched and never shown."""
    blocks = (block[0] for block in FENCE.finditer(text) if "{=html}" not in block[0][:20])
    return " ".join(sorted({w for block in blocks for w in re.findall(r"[A-Za-z]\w{2,}", block)}))


def index(project: Project) -> list[dict[str, Any]]:
    """Return an entry for each section, and for each method that a class inherits."""
    leads: dict[tuple[Path, str], list[str]] = {}
    for name, words in terms().items():
        leads.setdefault(project.address(source_named(name)), []).extend(words)
    entries = []
    for page in project.pages:
        subtitle, text = project.texts[page.place]
        url, within = page.place.with_suffix(".html").as_posix(), page.title
        common = {"part": page.part, "weight": _WEIGHTS.get(page.part, 1), "api": not page.sources}
        first, *rest = re.split(r"(?m)^#{2,6} (.*) \{#(\S+?)( \.\w+)?\}$", text)
        joined = (
            title for title, kind in zip(rest[::4], rest[2::4], strict=True) if kind == " .joined"
        )
        subtitle = subtitle or ". ".join(joined)
        found = zip(*(rest[at::4] for at in range(4)), strict=True)
        for title, anchor, kind, body in [(page.title, "", "", f"{subtitle}\n{first}"), *found]:
            top = not anchor or kind == " .joined"
            within = title if top else within
            entry = {
                "url": url + (anchor and f"#{anchor}"),
                "title": plain(title),
                "page": plain(page.title if top else within),
                "top": top,
                "text": plain(body.partition("**Methods and properties:**")[0]),
                "code": _code_words(body),
                "terms": leads.get((page.place, anchor), []),
            }
            entries.append(common | entry)
            for to, name in re.findall(r"\([\w.]*#([\w.]+)\)\{#([\w.]+)\}", body):
                inherited = {"url": f"{url}#{name}", "title": name, "text": f"Inherited: {to}."}
                entries.append(common | entry | inherited | {"code": "", "weight": 0.2})
    return entries

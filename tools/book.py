"""The order in which the site is read, from book.toml."""

import json
import tomllib
from pathlib import Path
from typing import NamedTuple

from tools.markup import ROOT

NOTEBOOKS = ROOT / "nbs"
IMAGES = (".png", ".svg", ".jpg")


class Page(NamedTuple):
    """A page of the site, made from one file, from several notebooks, or from a package."""

    place: Path
    title: str
    sources: tuple[Path, ...] = ()
    part: str = ""
    chapter: str = ""


def notebooks() -> list[Path]:
    """Return every notebook."""
    return sorted(p for p in NOTEBOOKS.rglob("*.ipynb") if ".ipynb_checkpoints" not in p.parts)


def source_named(name: str) -> Path:
    """Return a file of the repository, or else the notebook that has this path in nbs/."""
    return ROOT / name if (ROOT / name).is_file() else NOTEBOOKS / f"{name}.ipynb"


def title_of(source: Path) -> str:
    """Return the first heading of a notebook or of a Markdown file, and the name of any other."""
    if source.suffix not in (".ipynb", ".md"):
        return "Licence" if source.name == "LICENSE" else source.name
    text = source.read_text("utf-8")
    if source.suffix == ".ipynb":
        text = "".join(json.loads(text)["cells"][0]["source"])
    return text.partition("\n")[0].lstrip("# ")


def place_of(source: Path) -> Path:
    """Return where a file of the repository goes in the site, if it starts a page."""
    place = source.relative_to(ROOT)
    place = Path(*place.parts[1:]) if place.parts[0] == "nbs" else "repository" / place
    if source.suffix in IMAGES:
        return place
    name = source.name.lower().removesuffix(".md").removesuffix(".ipynb").replace(".", "-")
    # Quarto passes over hidden folders, and over a file that is called README.
    folders = (part.lstrip(".") for part in place.parent.parts)
    return Path(*folders, f"{'index' if name == 'readme' else name}.md")


def book() -> list[Page]:
    """Return the pages in the order of reading."""
    parts = tomllib.loads((ROOT / "tools" / "book.toml").read_text("utf-8"))
    entries = [
        (part, chapter, *((item[0], item[1:]) if isinstance(item, list) else ("", [item])))
        for part, chapters in parts.items()
        for chapter, items in chapters.items()
        for item in items
    ]
    named = {source_named(name) for *_, names in entries for name in names}
    rest = [path for path in notebooks() if path not in named]

    def expanded(name: str) -> list[Path]:
        if name.endswith("/*"):
            return [path for path in rest if path.parent == NOTEBOOKS / name[:-2]]
        return [source_named(name)]

    pages = []
    for part, chapter, title, names in entries:
        if names[0].startswith("api:"):
            name = names[0][4:]
            title = name if name == "gplin" else f"gplin.{name}"
            pages.append(Page(Path("reference", f"{name}.md"), title, (), part, chapter))
            continue
        sources = tuple(path for name in names for path in expanded(name))
        for group in [sources] if title else [(path,) for path in sources]:
            pages.append(
                Page(place_of(group[0]), title or title_of(group[0]), group, part, chapter)
            )
    return pages

"""Write the book, and the files that it links to, as the pages of a Quarto project."""

import hashlib
import json
import os
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

from tools.book import IMAGES, Page, book, place_of, title_of
from tools.cells import markdown
from tools.markup import ROOT, fenced, in_prose, raw, slug
from tools.reference import packages, reference


def _relative(target: Path, page: Page) -> str:
    return Path(os.path.relpath(target, page.place.parent)).as_posix()


def _anchored(text: str, prefix: str) -> str:
    """Give each heading an anchor of its own, and under a prefix move it down a level."""
    seen: list[str] = []

    def anchored(heading: re.Match[str]) -> str:
        name = slug(heading[2])
        anchor = f"{name}-{seen.count(name)}" if name in seen else name
        seen.append(name)
        return f"{'#' * bool(prefix)}{heading[1]} {heading[2]} {{#{prefix}{anchor}}}"

    return in_prose(r"^(#{2,5}) +(.*)$", anchored, text)


class Project:
    """A folder of pages.

    Attributes
    ----------
    pages : list of Page
        The book, and then the other files that it links to.
    texts : dict
        The subtitle and the Markdown of each page, by its place.
    downloads : dict
        The source of each page, by the place in the site from which it can be downloaded.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.pages = folder, book()
        self.texts: dict[Path, tuple[str, str]] = {}
        self.downloads: dict[Path, Path] = {}
        self._homes = {source: page for page in self.pages for source in page.sources}
        ordered = list(self.pages)
        for at, page in enumerate(self.pages):  # their links lengthen the list
            (folder / page.place).parent.mkdir(parents=True, exist_ok=True)
            subtitle, text = self.texts[page.place] = self._content(page)
            head: dict[str, object] = {"title": page.title, "description": subtitle}
            if page.place.stem == "catalogue":
                head["body-classes"] = "wide"
            if not page.sources:
                head["toc-depth"] = 2  # each class lists its own methods
            turn = self._turn(page, ordered, at) if page.part else ""
            front = "".join(f"{key}: {json.dumps(value)}\n" for key, value in head.items() if value)
            (folder / page.place).write_text(f"---\n{front}---\n\n{text}\n\n{turn}\n", "utf-8")

    def address(self, source: Path, fragment: str = "") -> tuple[Path, str]:
        """Return the page that shows a file, and the anchor in it of the file or of a heading."""
        if source not in self._homes:
            self._homes[source] = Page(place_of(source), title_of(source), (source,))
            self.pages.append(self._homes[source])
        page, anchor = self._homes[source], slug(unquote(fragment)) if fragment else ""
        if len(page.sources) > 1:
            own = f"{source.parent.name}-{source.stem.lstrip('0123456789_')}"
            anchor = f"{own}-{anchor}" if anchor else own
        return page.place, anchor

    def _content(self, page: Page) -> tuple[str, str]:
        if not page.sources:
            package = next(each for each in packages() if each.__name__ == page.title)
            return "", self._relinked(reference(package), ROOT / "README.md", page)
        sections = []
        for source in page.sources:
            subtitle, text = self._read(source, page)
            anchor = self.address(source)[1]
            text = f"{self._origin(source, page)}\n\n{_anchored(text, anchor and f'{anchor}-')}"
            subtitle, text = (self._relinked(each, source, page) for each in (subtitle, text))
            if not anchor:
                return subtitle, text
            lead = f"::: {{.description}}\n{subtitle}\n:::"
            sections.append(f"## {title_of(source)} {{#{anchor} .joined}}\n\n{lead}\n\n{text}")
        return "", "\n\n".join(sections)

    def _read(self, source: Path, page: Page) -> tuple[str, str]:
        def keep(png: bytes) -> str:
            place = Path("figures", f"{hashlib.sha256(png).hexdigest()[:12]}.png")
            (self.folder / "figures").mkdir(exist_ok=True)
            (self.folder / place).write_bytes(png)
            return _relative(place, page)

        if source.suffix == ".ipynb":
            return markdown(source, keep)
        text = source.read_text("utf-8")
        if source.suffix == ".md":
            return "", text.partition("\n")[2]
        return "", fenced(text, source.suffix[1:] or "default")

    def _origin(self, source: Path, page: Page) -> str:
        """Return the link from a page to its source."""
        name = source.relative_to(ROOT)
        self.downloads["download" / name] = source
        link = f'<a href="{_relative("download" / name, page)}" download>{name.as_posix()}</a>'
        kind = "Notebook" if source.suffix == ".ipynb" else "File"
        return raw(f'<p class="origin">{kind}: {link}</p>')

    def _turn(self, page: Page, ordered: list[Page], at: int) -> str:
        """Return the links to the pages before and after, across the parts of the book."""
        links = [
            f"[{word}: {ordered[to].title}]({self._link(ordered[to].place, '', page)}){{rel={rel}}}"
            for word, rel, to in [("Previous", "prev", at - 1), ("Next", "next", at + 1)]
            if 0 <= to < len(ordered)
        ]
        return "::: {.turn}\n" + "\n".join(links) + "\n:::"

    @staticmethod
    def _link(place: Path, anchor: str, page: Page) -> str:
        return _relative(place.with_suffix(".html"), page) + (anchor and f"#{anchor}")

    def _relinked(self, text: str, source: Path, page: Page) -> str:
        """Point links that work in the repository at the pages of the same files."""

        def moved(link: re.Match[str]) -> str:
            target = Path(os.path.normpath(source.parent / link[1])) if link[1] else source
            if not link[1] and not page.sources:
                return link[0]  # the reference names its own anchors
            if not (target.is_file() and target.is_relative_to(ROOT)):
                return link[0]  # the check of the built site reports it
            if target.suffix not in IMAGES:
                return f"]({self._link(*self.address(target, link[2] or ''), page)})"
            (self.folder / place_of(target)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(target, self.folder / place_of(target))
            return f"]({_relative(place_of(target), page)})"

        text = in_prose(r"\]\((?!\))([\w./-]*)(?:#([^)\s]+))?\)", moved, text)
        # Quarto would make a caption of a picture's alternative text.
        return in_prose(
            r"!\[([^]]+)\](\([^)]+\))", lambda m: f"![]{m[2]}{{fig-alt={json.dumps(m[1])}}}", text
        )

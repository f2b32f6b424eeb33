"""Turn notebooks, and the files that they link to, into the pages of a Quarto project.

No notebook is run: a page shows its stored outputs.
"""

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

from fastcore.nbio import mk_cell, write_nb
from nbdev import processors
from nbdev.frontmatter import FrontmatterProc
from nbdev.process import NBProcessor

from tools.markup import ROOT

_STEPS = [
    FrontmatterProc,
    processors.populate_language,
    processors.strip_ansi,
    processors.hide_line,
    processors.rm_export,
    processors.clean_magics,
    processors.hide_,
    processors.add_fold,
]
_IMAGES = (".png", ".svg", ".jpg")


def page_of(source: Path) -> Path:
    """Return the place in the project of a file of the repository."""
    place = source.relative_to(ROOT)
    place = Path(*place.parts[1:]) if place.parts[0] == "nbs" else "repository" / place
    if source.suffix in (".ipynb", *_IMAGES):
        return place
    name = "index" if source.name == "README.md" else source.name.lower().removesuffix(".md")
    # Quarto passes over hidden folders, and over a file that is called README.
    return Path(*(part.lstrip(".") for part in place.parent.parts), f"{name.replace('.', '-')}.qmd")


def _relative(target: Path, page: Path) -> str:
    return Path(os.path.relpath(target, page.parent)).as_posix()


def _inline_html(cell: Any) -> None:
    """Pass HTML outputs off as Markdown: for HTML, Quarto would fetch scripts from the network."""
    for output in cell.get("outputs", ()):
        if html := output.get("data", {}).pop("text/html", None):
            output["data"] = {"text/markdown": [f"`````{{=html}}\n{''.join(html)}\n`````"]}


class Project:
    """A folder of pages, which also gets a page for each file that they link to.

    Attributes
    ----------
    downloads : dict
        The source of each page, by the place in the site from which it can be downloaded.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.downloads: dict[Path, Path] = {}
        self._added: list[Path] = []

    def add(self, source: Path) -> Path:
        """Ask for the page of a file, and return its place."""
        if source not in self._added:
            self._added.append(source)
        return page_of(source)

    def finish(self) -> None:
        """Write the pages that were asked for."""
        for source in self._added:  # their links lengthen the list
            self._convert(source, page_of(source))

    def _convert(self, source: Path, page: Path) -> None:
        (self.folder / page).parent.mkdir(parents=True, exist_ok=True)
        if source.suffix == ".ipynb":
            self._notebook(source, page)
        elif source.suffix in _IMAGES:
            shutil.copy(source, self.folder / page)
        elif source.suffix == ".md":
            title, _, text = source.read_text("utf-8").partition("\n")
            self.write(page, title.lstrip("# "), text, source, source.parent)
        else:
            listing = f"`````{source.suffix[1:]}\n{source.read_text('utf-8')}`````"
            self.write(page, source.name, listing, source, None)

    def write(self, page: Path, title: str, text: str, source: Path, base: Path | None) -> None:
        """Write a page of Markdown, whose links are relative to `base` if it has any."""
        text = text if base is None else self._relinked(text, base, page)
        (self.folder / page).parent.mkdir(parents=True, exist_ok=True)
        whole = f"---\ntitle: {json.dumps(title)}\n---\n\n{self._origin(source, page)}\n\n{text}\n"
        (self.folder / page).write_text(whole, "utf-8")

    def _notebook(self, source: Path, page: Path) -> None:
        processor = NBProcessor(source, _STEPS, rm_directives="quarto")
        processor.process()
        cells = processor.nb.cells
        for cell in cells:
            if cell.cell_type == "markdown":
                cell.source = self._relinked(cell.source, source.parent, page)
            _inline_html(cell)
        cells.insert(1, mk_cell(self._origin(source, page), "markdown"))
        write_nb(processor.nb, self.folder / page)

    def _origin(self, source: Path, page: Path) -> str:
        """Return the link from a page to its source."""
        name = source.relative_to(ROOT)
        self.downloads["download" / name] = source
        link = f'<a href="{_relative("download" / name, page)}" download>{name.as_posix()}</a>'
        kind = "Notebook" if source.suffix == ".ipynb" else "File"
        return f'```{{=html}}\n<p class="origin">{kind}: {link}</p>\n```'

    def _relinked(self, text: str, base: Path, page: Path) -> str:
        """Point links that work in the repository at the pages of the same files."""

        def moved(link: re.Match[str]) -> str:
            target = Path(os.path.normpath(base / link[1]))
            if not (target.is_file() and target.is_relative_to(ROOT)):
                return link[0]  # the check of the built site reports it
            return f"]({_relative(self.add(target), page)}"

        return re.sub(r"\]\(([\w./-]*[./][\w./-]+|LICENSE)(?=[#)])", moved, text)

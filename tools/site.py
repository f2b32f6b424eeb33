"""Build the documentation site into _docs/ with Quarto, and check its links."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import gplin
from tools.book import Page
from tools.links import faults
from tools.markup import REPOSITORY, ROOT
from tools.pages import Project
from tools.search import index

SITE = ROOT / "_docs"


def _navigation(pages: list[Page]) -> dict[str, Any]:
    """Return a bar with the parts of the book, a sidebar for each, and the foot of every page."""
    parts: dict[str, dict[str, list[dict[str, str]]]] = {}
    for page in pages:
        if page.part:
            text = "Quick start" if page.place == Path("index.md") else page.title
            entry = {"text": text, "href": page.place.as_posix()}
            parts.setdefault(page.part, {}).setdefault(page.chapter, []).append(entry)
    # Quarto renders a sidebar again for each of its pages, so one for all would slow the build.
    bar, sidebars = [], []
    for part, chapters in parts.items():
        contents = [{"section": name, "contents": listed} for name, listed in chapters.items()]
        bar.append({"text": part, "href": next(iter(chapters.values()))[0]["href"]})
        level = 1 if sum(map(len, chapters.values())) > 25 else 2
        sidebars.append(
            {"id": str(len(bar)), "style": "docked", "collapse-level": level, "contents": contents}
        )
    foot = [
        {"text": f"Version {gplin.__version__}", "href": "repository/changelog.md"},
        {"text": "Repository", "href": REPOSITORY},
        {"text": "Licence", "href": "repository/license.md"},
    ]
    return {"navbar": {"left": bar}, "sidebar": sidebars, "page-footer": {"center": foot}}


def stage(folder: Path) -> Project:
    """Write a Quarto project with the pages of the book, their menus and the search's index."""
    shutil.copytree(ROOT / "tools" / "theme", folder, dirs_exist_ok=True)
    project = Project(folder)
    (folder / "navigation.yml").write_text(json.dumps({"website": _navigation(project.pages)}))
    # A script, because a page that is opened as a file may not fetch JSON.
    (folder / "sections.js").write_text(f"globalThis.SECTIONS = {json.dumps(index(project))};")
    return project


def main() -> None:
    """Replace _docs/, and fail if a link is dead or a page needs the network."""
    parser = argparse.ArgumentParser(prog="python -m tools.site", description=__doc__)
    parser.add_argument("pages", nargs="*", help="redo only these, such as inference/04_ep.html")
    chosen = [Path(page).with_suffix(".md") for page in parser.parse_args().pages]
    if not shutil.which("quarto"):
        sys.exit("The site needs Quarto on the PATH. CONTRIBUTING.md says how to get it.")
    with tempfile.TemporaryDirectory() as scratch:
        project = stage(Path(scratch))
        if unknown := [page.with_suffix(".html") for page in chosen if page not in project.texts]:
            sys.exit(f"The site has no {unknown[0]}. A joined page has its first notebook's name.")
        subprocess.run(["quarto", "render", *chosen, "--quiet"], cwd=project.folder, check=True)
        if not chosen:
            shutil.rmtree(SITE, ignore_errors=True)
        elif Path("index.md") not in chosen:  # Quarto has put a redirection in its place
            (project.folder / "_site" / "index.html").unlink(missing_ok=True)
        shutil.copytree(project.folder / "_site", SITE, dirs_exist_ok=True)
    for place, source in project.downloads.items():
        (SITE / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, SITE / place)
    if not chosen and (found := faults(SITE)):
        sys.exit("\n".join(found))
    print("Built _docs/. To read it: python -m http.server --bind 127.0.0.1 --directory _docs")


if __name__ == "__main__":
    main()

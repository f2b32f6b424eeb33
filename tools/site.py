"""Build the documentation site into _docs/, with nbdev and Quarto, and check its links."""

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from nbdev.quarto_render import render_quarto

from gplin.core.registry import KINDS
from tools.links import faults
from tools.markup import ROOT, source_of
from tools.pages import Project
from tools.reference import packages, reference

NOTEBOOKS, SITE = ROOT / "nbs", ROOT / "_docs"
# Folders that are read first, and in this order. Any other is source, and follows them.
MANUAL = ("tutorials", "guides", "benchmarks", "reproductions")


def _section(project: Project, folder: Path) -> dict[str, Any]:
    """Return a folder's part of the sidebar, under the title of its index if it has one."""
    section: dict[str, Any] = {"section": folder.name.capitalize()}
    if (index := folder / "index.ipynb").exists():
        heading = "".join(json.loads(index.read_text("utf-8"))["cells"][0]["source"])
        section = {"section": re.split("# |\n", heading)[1], "href": project.add(index).as_posix()}
    pages = (project.add(path) for path in sorted(folder.glob("*.ipynb")) if path != index)
    return section | {"contents": [page.as_posix() for page in pages]}


def _reference(project: Project) -> list[str]:
    pages = [project.add(source_of(packages()[0]))]
    for package in packages():
        pages.append(Path("reference", f"{package.__name__.rpartition('.')[2]}.qmd"))
        project.write(pages[-1], package.__name__, reference(package), source_of(package), ROOT)
    pages.append(project.add(ROOT / "registry" / "CATALOGUE.md"))
    return [page.as_posix() for page in pages]


def stage(folder: Path) -> Project:
    """Write a Quarto project with a page for every notebook, and sidebars that list them."""
    shutil.copytree(ROOT / "tools" / "theme", folder, dirs_exist_ok=True)
    project = Project(folder)
    names = {path.parent.name for path in NOTEBOOKS.glob("[!.]*/*.ipynb")}
    first = (*MANUAL, "models", *KINDS, "tuning")
    ordered = dict.fromkeys(name for name in (*first, *sorted(names)) if name in names)
    sections = {name: _section(project, NOTEBOOKS / name) for name in ordered}
    manual = [sections.pop(name) for name in MANUAL if name in sections]
    listed = _reference(project)
    start = {"text": "Quick start", "href": project.add(NOTEBOOKS / "index.ipynb").as_posix()}
    about = [project.add(ROOT / name).as_posix() for name in ("CHANGELOG.md", "CONTRIBUTING.md")]
    front = [start, *manual, {"section": "Reference", "contents": listed}, *about]
    # Quarto renders a sidebar again for each of its pages, so one for all would double the build.
    menu = [
        {"text": own["section"], "href": own.get("href", own["contents"][0])}
        for own in sections.values()
    ]
    website = {
        "navbar": {"left": [start | {"text": "Manual"}, {"text": "Source", "menu": menu}]},
        "sidebar": [
            {"id": name, "style": "docked", "collapse-level": 1, "contents": contents}
            for name, contents in [("manual", front), *((n, [s]) for n, s in sections.items())]
        ],
    }
    (folder / "sidebar.yml").write_text(json.dumps({"website": website}))
    project.finish()
    return project


def main() -> None:
    """Replace _docs/, and fail if a link is dead or a page needs the network."""
    if not shutil.which("quarto"):
        sys.exit("The site needs Quarto on the PATH. CONTRIBUTING.md says how to get it.")
    with tempfile.TemporaryDirectory() as scratch:
        project, built = stage(Path(scratch, "project")), Path(scratch, "site")
        # Several workers are slower than one: they compile the theme again for every page.
        render_quarto(project.folder, built, n_workers=1)
        for place, source in project.downloads.items():
            (built / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, built / place)
        shutil.rmtree(SITE, ignore_errors=True)
        shutil.move(built, SITE)
    if found := faults(SITE):
        sys.exit("\n".join(found))
    print("Built _docs/. To read it: python -m http.server --bind 127.0.0.1 --directory _docs")


if __name__ == "__main__":
    main()

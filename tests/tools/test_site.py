"""What goes into the site, and the check of its links. `tools.site` renders it with Quarto."""

import json

import pytest
from support import ROOT

import gplin
from tools.links import faults
from tools.pages import page_of
from tools.reference import docstring, packages, reference
from tools.site import stage


@pytest.mark.slow
def test_every_notebook_is_a_page_in_the_sidebar_that_links_to_it(tmp_path):
    project = stage(tmp_path)
    sidebar = (tmp_path / "sidebar.yml").read_text("utf-8")
    notebooks = [*ROOT.glob("nbs/*.ipynb"), *ROOT.glob("nbs/[!.]*/*.ipynb")]
    assert set(notebooks) <= set(project.downloads.values())
    for path in notebooks:
        page = page_of(path)
        assert f'"{page.as_posix()}"' in sidebar
        text = (tmp_path / page).read_text("utf-8")
        assert '"text/html":' not in text, "Quarto would fetch scripts for it"
        title, origin, *_ = json.loads(text)["cells"]
        assert "title:" in "".join(title["source"]), f"{page} must start with its title"
        assert f"download/nbs/{page.as_posix()}" in "".join(origin["source"])


@pytest.mark.parametrize("package", packages(), ids=lambda package: package.__name__)
def test_every_public_name_is_documented(package):
    page = reference(package)
    for name in package.__all__:
        if getattr(package, name) not in packages():
            assert f"{{#{name}}}" in page and getattr(package, name).__doc__, name


def test_a_docstring_keeps_its_symbols_and_lists_its_parameters():
    assert r"variance \* x.z" in docstring(gplin.kernels.Linear)
    assert "`max_bytes` [int]{.kind}\n:   The most" in docstring(gplin.load)


@pytest.mark.parametrize(
    ("html", "fault"),
    [
        ('<a href="../index.html#top"></a><a href="https://example.org">', None),
        ('<a href="gone.html">', "dead link"),
        ('<img src="gone.png">', "dead link"),
        ('<a href="/index.html">', "dead link"),  # it breaks when the site is not at the root
        ('<a href="../index.html#bottom">', "missing anchor"),
        ('<script src="https://example.org/maths.js"></script>', "needs the network"),
    ],
)
def test_the_check_of_links(html, fault, tmp_path):
    (tmp_path / "index.html").write_text('<h1 id="top">')
    (tmp_path / "guides").mkdir()
    (tmp_path / "guides" / "page.html").write_text(html)
    assert [fault in line for line in faults(tmp_path)] == ([True] if fault else [])

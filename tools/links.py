"""Find a built site's dead links, its pictures without text, and its calls on the network."""

from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit


class _Page(HTMLParser):
    """The anchors of one page, and each address in it with the tag that holds it."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.anchors: set[str | None] = {""}
        self.addresses: set[tuple[str, str]] = set()
        self.undescribed: list[str | None] = []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "img" and not dict(attrs).get("alt"):
            self.undescribed.append(dict(attrs).get("src"))
        self.anchors |= {value for key, value in attrs if key == "id"}
        self.addresses |= {(tag, value) for key, value in attrs if key in ("href", "src") and value}


def faults(site: Path) -> list[str]:
    """Return a line for each fault. Links to other sites are not followed."""
    site = site.resolve()
    pages = {path: _Page(path) for path in sorted(site.rglob("*.html"))}
    found = []
    for path, page in pages.items():
        name = path.relative_to(site).as_posix()
        found += [f"{name} has no alternative text for {image}" for image in page.undescribed]
        for tag, address in sorted(page.addresses):
            url = urlsplit(address)
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            target = target / "index.html" if target.is_dir() else target
            if url.scheme or url.netloc:
                fault = "" if tag == "a" or url.scheme == "data" else "needs the network for"
            elif not (target.is_relative_to(site) and target.is_file()):
                fault = "has a dead link to"
            else:
                lost = target in pages and unquote(url.fragment) not in pages[target].anchors
                fault = "links to a missing anchor," if lost else ""
            if fault:
                found.append(f"{name} {fault} {address}")
    return found

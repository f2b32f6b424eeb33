"""A notebook's cells as Markdown. Nothing is run: a page shows the stored outputs."""

import base64
import html
import re
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from fastcore.nbio import read_nb

from tools.examples import code_of, directives, imports, is_example, is_exported
from tools.markup import fenced, raw


def alt_of(cell: Any) -> str:
    """Return the alternative text of a cell's figure, or nothing."""
    text = directives(cell).get("fig-alt", "").strip()
    quoted = re.fullmatch(r"""(["'])(.*)\1""", text)
    return quoted[2].replace('\\"', '"') if quoted else text


def _text(text: str) -> str:
    """Show a table with its columns kept, and let a long message wrap."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", text).rstrip()
    tabular = re.search(r"\S {2,}\S", text) and not re.search(r".{200}", text)
    wraps = "" if tabular else " wraps"
    return raw(f'<pre class="output{wraps}"><code>{html.escape(text)}</code></pre>')


def _outputs(cell: Any, keep: Callable[[bytes], str]) -> Iterator[str]:
    for output in cell.get("outputs", ()):
        data = {kind: "".join(value) for kind, value in output.get("data", {}).items()}
        if "image/png" in data:
            png = base64.b64decode(data["image/png"])
            size = output.get("metadata", {}).get("image/png", {})
            width = size.get("width", struct.unpack(">I", png[16:20])[0])
            image = f'<img src="{keep(png)}" alt="{html.escape(alt_of(cell))}" width="{width}">'
            yield raw(f'<p class="drawn">{image}</p>')
        elif "text/html" in data:
            body = re.sub(r"(?s)<style.*?</style>", "", data["text/html"])
            yield raw(f'<div class="output">{body}</div>')
        elif "text/markdown" in data:
            yield data["text/markdown"]
        elif (text := "".join(output.get("text", data.get("text/plain", "")))).strip():
            yield _text(text)


def _source(cell: Any) -> str:
    shown = "exports" in directives(cell)
    label = "Source, as it is in gplin" if shown else "The source's imports and names"
    start = raw(f'<details class="source"{" open" * shown}><summary>{label}</summary>')
    return "\n\n".join([start, fenced(code_of(cell), "python"), raw("</details>")])


def markdown(source: Path, keep: Callable[[bytes], str]) -> tuple[str, str]:
    """Return a notebook's subtitle and its body. `keep` stores a figure and gives its address."""
    first, *cells = read_nb(source).cells
    subtitle = " ".join(re.findall(r"(?m)^> *(.*)", first.source))
    pieces, needed = [], imports(cells)
    shows_source = any("exports" in directives(cell) for cell in cells)
    for cell in cells:
        if cell.cell_type == "markdown":
            pieces.append(cell.source)
        elif is_exported(cell):
            pieces += [_source(cell)] * shows_source
        elif "hide" not in directives(cell):
            if is_example(cell):
                pieces += [
                    fenced(code, "python .example") for code in (needed, code_of(cell)) if code
                ]
                needed = ""
            pieces += _outputs(cell, keep)
    return subtitle, "\n\n".join(pieces)

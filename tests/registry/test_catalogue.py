"""The catalogue is current and complete."""

import re

from gplin.core.registry import KINDS, owners
from tools.catalogue import PATH, catalogue


def test_the_catalogue_is_current():
    assert PATH.read_text("utf-8") == catalogue(), "run python -m tools.catalogue"


def test_every_built_in_part_has_a_row_with_its_notebook():
    text = catalogue()
    for kind in KINDS:
        listing = text.split(f"## {kind.capitalize()}\n")[1].split("\n## ")[0]
        for name in (name for name, by in owners(kind).items() if by == ["gplin"]):
            assert re.search(rf"^\| `{name}` \| \S+\.ipynb\) \| \w", listing, re.M), name

"""The part is registered, and keeps its contract. Add a test against a known answer."""

from gplin_my_part import MyPart

import gplin


def test_it_is_registered() -> None:
    """The entry point is installed."""
    assert "my_part" in gplin.parts("my_kind")


def test_it_keeps_its_contract() -> None:
    """`check` raises with the reason if it does not."""
    assert gplin.check(MyPart())

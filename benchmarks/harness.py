"""Timing, memory and tables for the benchmarks."""

from __future__ import annotations

import os
import platform
import resource
import time
import tracemalloc
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple


class Timed(NamedTuple):
    """The best wall-clock time of some work, and what it returned."""

    seconds: float
    result: Any


def race(work: Mapping[str, Callable[[], Any]], rounds: int = 3) -> dict[str, Timed]:
    """Run the contestants in turn, several times, so that all meet the same machine."""
    best: dict[str, Timed] = {}
    for _ in range(rounds):
        for name, run in work.items():
            start = time.perf_counter()
            result = run()
            seconds = time.perf_counter() - start
            if name not in best or seconds < best[name].seconds:
                best[name] = Timed(seconds, result)
    return best


def peak_bytes(run: Callable[[], Any]) -> int:
    """Return the most memory that Python and NumPy held at once during the work."""
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def peak_resident() -> float:
    """Return the most bytes that this process has held, on Linux."""
    return 1024.0 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def data_file(name: str) -> Path | None:
    """Return the path of a data set under GPLIN_DATA, or None if that is not set."""
    folder = os.environ.get("GPLIN_DATA")
    return Path(folder, "data", name) if folder else None


def describe_machine(*packages: str) -> None:
    """Print what the figures were measured on."""
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", *packages))
    machine = f"{platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}, {versions}")


def heading(title: str, *columns: str) -> None:
    """Start a Markdown table."""
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def against(ours: Timed, peer: Timed) -> tuple[str, str, str]:
    """Return the two times and their ratio, as cells."""
    return f"{ours.seconds:.3g}", f"{peer.seconds:.3g}", f"**{peer.seconds / ours.seconds:.1f}**"

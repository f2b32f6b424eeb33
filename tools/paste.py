"""Run the examples of each page of the built site, in order, in a new Python in an empty folder."""

import argparse
import contextlib
import html
import io
import linecache
import multiprocessing
import os
import re
import sys
import tempfile
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import ModuleType

from tools.markup import ROOT


def examples(page: str) -> list[str]:
    """Return the text of each example in a page of HTML."""
    blocks = re.findall(r'(?s)<pre class="[^"]*\bexample\b[^"]*">.*?(<code.*?)</code>', page)
    return [html.unescape(re.sub(r"<[^>]*>", "", block)) for block in blocks]


def _run(blocks: list[str]) -> str:
    """Run blocks of code as this process's main program, and return the error if there is one."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        try:
            for number, code in enumerate(blocks, 1):
                name = f"<block {number}>"
                linecache.cache[name] = len(code), None, code.splitlines(True), name
                exec(compile(code, name, "exec"), vars(module))
        except BaseException:
            return traceback.format_exc()
    return ""


def main() -> None:
    """Fail if the examples of any page do."""
    parser = argparse.ArgumentParser(prog="python -m tools.paste", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="pages or folders; by default, _docs")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="pages at a time")
    given = parser.parse_args()
    paths = given.paths or [ROOT / "_docs"]
    files = [file for p in paths for file in (sorted(p.rglob("*.html")) if p.is_dir() else [p])]
    pages = {file: blocks for file in files if (blocks := examples(file.read_text("utf-8")))}
    if not pages:
        sys.exit("No page with examples is there. Build the site with python -m tools.site.")
    os.environ.update(MPLBACKEND="Agg", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    # Each page gets a new process, forked from one that has done the slow imports.
    context = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
    context.set_forkserver_preload(["gplin", "matplotlib.pyplot", "numba"])
    failed = 0
    with ProcessPoolExecutor(given.jobs, context, max_tasks_per_child=1) as pool:
        for file, error in zip(pages, pool.map(_run, pages.values()), strict=True):
            print(f"{file} fails\n{error}" if error else f"{file} runs", flush=True)
            failed += bool(error)
    print(f"The examples of {len(pages) - failed} of {len(pages)} pages run.")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()

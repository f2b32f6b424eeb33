"""A notebook's examples as a reader pastes them, and the imports that they need outside it."""

import ast
import builtins
import inspect
import re
import symtable
import sys
from collections.abc import Iterator
from typing import Any

import gplin
from tools.markup import PROJECT

_DIRECTIVE = re.compile(r"^# ?\| *([\w-]+):? *(.*)\n?", re.M)


def directives(cell: Any) -> dict[str, str]:
    """Return the value of each `#|` line of a cell."""
    return dict(_DIRECTIVE.findall(cell.source))


def code_of(cell: Any) -> str:
    """Return a cell as plain Python."""
    return re.sub(r"(?m)^%matplotlib .*", "", _DIRECTIVE.sub("", cell.source)).strip()


def is_exported(cell: Any) -> bool:
    """Say whether a cell goes into the notebook's module."""
    return cell.cell_type == "code" and bool({"export", "exports"} & set(directives(cell)))


def is_example(cell: Any) -> bool:
    """Say whether a cell is code that the page shows for the reader to run."""
    if cell.cell_type != "code" or is_exported(cell):
        return False
    own = directives(cell)
    return bool(code_of(cell)) and "hide" not in own and own.get("echo") != "false"


def _globals(code: str) -> tuple[set[str], set[str]]:
    """Return the global names that some code reads, and those that it binds."""
    top = symtable.symtable(code, "<cell>", "exec")
    scopes = [top]
    for scope in scopes:
        scopes += scope.get_children()
    inner = [s for scope in scopes[1:] for s in scope.get_symbols()]
    # Python 3.11 calls the locals of a function that is named `top` global too.
    symbols = top.get_symbols() + [s for s in inner if s.is_global() and not s.is_local()]
    read = {s.get_name() for s in symbols if s.is_referenced()}
    return read, {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}


def undefined(blocks: list[str]) -> set[str]:
    """Return the names that blocks of code read and that none of them binds."""
    read, bound = _globals("\n".join(blocks))
    return read - bound - set(vars(builtins)) - {"__class__"}


def _imported(code: str) -> Iterator[tuple[str, str, str]]:
    """Yield each name that some code imports, its module if `from` one, and its clause."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = (node.module or "") if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                yield (alias.asname or alias.name).partition(".")[0], module, ast.unparse(alias)


def _shortest(module: str, name: str) -> str:
    """Return the public package that has a name of this module, or else the module."""
    thing = vars(sys.modules[module]).get(name) if module in sys.modules else None
    for package in (gplin, *filter(inspect.ismodule, vars(gplin).values())):
        if name in vars(package).get("__all__", ()) and vars(package).get(name, package) is thing:
            return package.__name__
    return module


def _statement(module: str, names: list[str]) -> str:
    if not module:
        return "\n".join(f"import {name}" for name in names)
    line = f"from {module} import {', '.join(names)}"
    listed = "".join(f"    {name},\n" for name in names)
    return line if len(line) <= 100 else f"from {module} import (\n{listed})"


def _extras(blocks: list[str]) -> list[str]:
    """Return the packages of the `notebooks` extra that some code imports."""
    used = {(m or c).split(".")[0].split()[0] for b in blocks for _, m, c in _imported(b)}
    found = [name for name in PROJECT["optional-dependencies"]["notebooks"] if name in used]
    dask = PROJECT["optional-dependencies"]["distributed"] if used & {"dask", "distributed"} else []
    return found + [f'"{name}"' for name in dask]


def imports(cells: list[Any]) -> str:
    """Return the imports that stand in for a notebook's exported cells, for its examples."""
    target = next((t for cell in cells if (t := directives(cell).get("default_exp"))), "")
    own = f"gplin.{target}".removesuffix(".__init__")
    offered: dict[str, set[tuple[str, str]]] = {}
    for code in map(code_of, filter(is_exported, cells)):
        offered |= {name: {(own, name)} for name in _globals(code)[1]}
        for name, module, clause in _imported(code):
            offered[name] = offered.get(name, set()) - {(own, name)} | {(module, clause)}
    blocks = [code_of(cell) for cell in cells if is_example(cell)]
    needed: set[str] = set()
    for code in reversed(blocks):
        needed = (needed | _globals(code)[0]) - {name for name, _, _ in _imported(code)}
    wanted: dict[str, list[str]] = {}
    for module, clause in sorted(pair for name in needed for pair in offered.get(name, ())):
        home = _shortest(module, clause) if module.startswith("gplin") else module
        wanted.setdefault(home, []).append(clause)
    order = sorted(wanted, key=lambda module: (module.startswith("gplin"), module))
    lines = [_statement(module, sorted(wanted[module])) for module in order]
    extras = _extras(lines + blocks)
    note = [f"# These examples also need: pip install {' '.join(extras)}"] if extras else []
    return "\n".join(note + lines)

"""Take one answer out of a submitted notebook, without running the lesson around it.

Cells are recognised by what they define, and not by their place or their tags, since students move
cells and Colab may drop tags. Of other cells, only what the answer may need is run.
"""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from course_lib.errors import CourseError
from course_lib.teaching.checks import all_exercises

LARGEST = 200_000_000  # bytes
MOST_ATTEMPTS = 4
_BLANK = re.compile(r"(?m)^\s+raise NotImplementedError")


def code_cells(path: Path) -> list[str]:
    """The source of each code cell of a notebook."""
    try:
        if path.stat().st_size > LARGEST:
            raise ValueError(f"it is over {LARGEST // 10**6} MB")
        cells = json.loads(path.read_bytes())["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise CourseError(f"{path.name} cannot be read as a notebook: {error!r}") from error


def defines(cell: str, name: str) -> bool:
    return bool(re.search(rf"^(def|class) +{name}\b", cell, re.MULTILINE))


def _statements(cell: str) -> list[ast.stmt]:
    """A cell's statements, less IPython's own: %magic, !shell and help?"""
    with suppress(SyntaxError):
        return ast.parse(cell).body
    return ast.parse(re.sub(r"(?m)^([ \t]*)([%!?].*|[\w.]+\?+ *$)", r"\1pass", cell)).body


def _names_given(node: ast.stmt) -> list[str]:
    """The names that an import, a definition or an assignment gives a value to."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [(alias.asname or alias.name).partition(".")[0] for alias in node.names]
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    parts = ast.walk(node) if isinstance(node, ast.Assign | ast.AnnAssign) else ()
    return [n.id for n in parts if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]


def _is_set_up(node: ast.stmt) -> bool:
    """Whether it is an import, a definition or a constant, which cost nothing to run."""
    computes = any(isinstance(part, ast.Call) for part in ast.walk(node))
    return bool(_names_given(node)) and not (
        isinstance(node, ast.Assign | ast.AnnAssign) and computes
    )


class _Scope(dict[str, Any]):
    """Global variables. A statement that was put off is run if a name from it is ever needed."""

    def __init__(self) -> None:
        super().__init__(__name__="__main__")
        self.put_off: dict[str, ast.stmt] = {}
        self.answering = False  # until then, `device = lesson.device` must not load a dataset

    def __missing__(self, name: str) -> Any:
        if not self.answering:
            raise KeyError(name)
        self._execute(self.put_off.pop(name))
        return self[name]

    def _execute(self, node: ast.stmt) -> None:
        exec(compile(ast.Module([node], []), "<submission>", "exec"), self)

    def run(self, node: ast.stmt, now: bool = True) -> None:
        """Run a statement, or put it off. So is one that fails, whose error may never matter."""
        with suppress(Exception):
            if now:
                return self._execute(node)
        self.put_off |= dict.fromkeys(_names_given(node), node)


def attempts(cells: Sequence[str], name: str) -> list[int]:
    """The places of the last few different cells that define `name`, the latest first."""
    places = {cell: place for place, cell in enumerate(cells) if defines(cell, name)}
    return sorted(places.values(), reverse=True)[:MOST_ATTEMPTS]


def find_answer(cells: Sequence[str], place: int, name: str, lesson: Sequence[str]) -> Any:
    """Run what the answer in one cell needs, and give its function or class.

    The `lesson`'s other exercises are replaced by their references, so no mistake costs twice.
    """
    scope = _Scope()
    for cell in (*cells[place + 1 :], *cells[:place]):  # so that what is above it has the last word
        with suppress(SyntaxError):
            for node in _statements(cell):
                scope.run(node, now=_is_set_up(node))
    for other, exercise in all_exercises().items():
        blank = any(defines(cell, other) and _BLANK.search(cell) for cell in cells)
        if exercise.reference and (other in lesson or blank):
            scope[other] = exercise.reference
    scope["check"] = lambda answer, **_: answer
    for names in (scope, scope.put_off):
        names.pop(name, None)
    for node in _statements(cells[place]):
        if f"check({name}" not in ast.unparse(node):
            scope.run(node)
    scope.answering = True
    if name not in scope and name not in scope.put_off:
        raise CourseError(f"No cell defines {name}.")
    return scope[name]

"""Take one answer out of a submitted notebook, without running the lesson around it.

Cells are recognised by what they define, and not by their place or their tags, since students move
cells and Colab may drop tags. Of other cells, only imports, definitions and constants are run.
"""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from course_lib.errors import CourseError
from course_lib.teaching.checks import all_exercises

LARGEST = 200_000_000  # bytes
_BLANK = "raise NotImplementedError"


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
    """A cell's statements, less its % and ! commands."""
    with suppress(SyntaxError):
        return ast.parse(cell).body
    return ast.parse(re.sub(r"(?m)^([ \t]*)[%!].*", r"\1pass", cell)).body


def _set_up(cells: Sequence[str]) -> Iterator[ast.stmt]:
    """The statements that only give something a name."""
    for cell in cells:
        with suppress(SyntaxError):
            for node in _statements(cell):
                calls = any(isinstance(part, ast.Call) for part in ast.walk(node))
                constant = isinstance(node, ast.Assign | ast.AnnAssign) and not calls
                naming = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef
                if constant or isinstance(node, naming):
                    yield node


def _run(node: ast.stmt, scope: dict[str, Any]) -> Exception | None:
    try:
        exec(compile(ast.Module([node], []), "<submission>", "exec"), scope)
    except Exception as error:  # a student's own test may use a variable that we have not made
        return error
    return None


def find_answer(cells: Sequence[str], name: str, lesson: Sequence[str]) -> Any:
    """Run what an answer needs, and give its function or class. This runs the student's code.

    The `lesson`'s other exercises are replaced by their references, so no mistake costs twice.
    """
    attempts = [cell for cell in cells if defines(cell, name)]
    if not attempts:
        raise CourseError(f"No cell defines {name}.")
    answer = ([cell for cell in attempts if _BLANK not in cell] or attempts)[-1]
    scope: dict[str, Any] = {"__name__": "__main__"}
    waiting = list(_set_up(cells))
    for _ in range(3):  # cells may be in any order, and a class needs its base
        waiting = [node for node in waiting if _run(node, scope)]
    for other, exercise in all_exercises().items():
        blank = any(defines(cell, other) and _BLANK in cell for cell in cells)
        if exercise.reference and (other in lesson or blank):
            scope[other] = exercise.reference
    scope["check"] = lambda answer, **_: answer
    scope.pop(name, None)
    errors = [error for node in _statements(answer) if (error := _run(node, scope))]
    if name not in scope:
        raise errors[0]
    return scope[name]

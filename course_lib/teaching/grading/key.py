"""What an instructor's clone holds: each lesson's exercises, and the hidden cases and answers."""

import re
import runpy
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from course_lib.errors import CourseError, choose
from course_lib.files import checkout
from course_lib.teaching import build
from course_lib.teaching.checks import Exercise, all_exercises

_CACHES = shutil.ignore_patterns("__pycache__", ".*")


def course_root() -> Path:
    """The checkout, if it is an instructor's."""
    root = checkout()
    if root is None or not (root / "instructor").is_dir():
        raise CourseError("This needs a clone of the course, with its instructor folder.")
    return root


@cache
def hidden_exercises(folder: Path) -> dict[str, Exercise]:
    """The `HIDDEN` of each file in an instructor's folder: further cases, and a solution."""
    scopes = (runpy.run_path(str(path)) for path in sorted(folder.glob("[!._]*.py")))
    return {scope["HIDDEN"].name: scope["HIDDEN"] for scope in scopes if "HIDDEN" in scope}


def lesson_exercises(root: Path) -> dict[Path, list[str]]:
    """Each lesson that has exercises, with their names in order."""
    found = {}
    for path in build.lesson_paths(root):
        code = "\n".join(cell.source for cell in build.read(path).cells if cell.cell_type == "code")
        if names := re.findall(r"^\w+ = check\((\w+)\)", code, re.MULTILINE):
            found[path] = names
    return found


def check_gradable(names: Sequence[str], root: Path) -> None:
    """Refuse an exercise that has no cases, or no solution."""
    for name in names:
        exercise = choose("exercise", name, all_exercises())
        if not (exercise.reference or name in hidden_exercises(root / "instructor")):
            raise CourseError(f"No file in {root / 'instructor'} has a HIDDEN for {name}.")


def copy_package(root: Path, folder: Path, weights: bool = True) -> None:
    """Copy what pip needs to install the course, which is neither the lessons nor their answers."""
    shutil.copytree(root / "course_lib", folder / "course_lib", ignore=_CACHES)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(root / name, folder)
    for path in () if weights else (folder / "course_lib" / "weights").glob("*"):
        if path.suffix != ".py":
            path.unlink()

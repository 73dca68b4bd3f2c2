"""What `pose-course assign` does: lessons in; homework, solutions and autograders out."""

import ast
import base64
import inspect
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from course_lib.errors import CourseError, choose
from course_lib.files import new_folder
from course_lib.teaching import build, cells
from course_lib.teaching.checks import Exercise
from course_lib.teaching.grading import key
from course_lib.teaching.grading.answers import defines

FORMAT = 1


def _standing_alone(path: Path, repository: str | None) -> NotebookNode:
    """A lesson with no outputs, which needs no file beside it and links to no worked lesson."""
    notebook = build.read(path)
    cells.sync(notebook, path.name, repository)

    def inline(link: re.Match[str]) -> str:
        picture = base64.b64encode((path.parent / link[1]).read_bytes()).decode()
        return f"](data:image/png;base64,{picture})"

    for cell in notebook.cells:
        cell.metadata.pop("generated", None)
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
        elif "badge" in cell.metadata.get("tags", []):
            cell.source = cells.generated_source(cell, path.name, None)
        else:
            cell.source = re.sub(r"\]\((pictures/.+?)\)", inline, cell.source)
            cell.source = re.sub(r"\[([^\]]+)\]\((?:\.\./|\d\d_)[^)]*\)", r"\1", cell.source)
    notebook.metadata["pose_course"] = {"assignment": FORMAT}
    return notebook


def _as_homework(notebook: NotebookNode, graded: Sequence[str], bodies: Mapping[str, str]) -> None:
    """Blank `bodies`, such as "Hourglass.forward", wherever they are. Each has its lesson."""
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        for body, lesson in bodies.items():
            name = body.partition(".")[0]
            if any(tag.endswith(f".{name}") for tag in cells.tagged(cell, "symbol")):
                cell.source = cells.blank(cell.source, body)
                if name not in graded:
                    cell.source = f"# Copy in your {body}, from lesson {lesson}.\n{cell.source}"
        for name in graded:
            cell.source = cell.source.replace(f"check({name})", f"check({name}, graded=True)")
    listed = ", ".join(f"`{name}`" for name in graded)
    brief = (
        f"**This is an assignment.** The graded exercises are {listed}. Keep those names, and put "
        "any helper in the same cell as its answer. Do not call the library's version. Later "
        "cells use your answers, so work in order. Hand in this notebook, as an .ipynb file."
    )
    notebook.cells.insert(1, nbformat.v4.new_markdown_cell(brief, id="assignment"))


def _with_imports(exercise: Exercise) -> str:
    """The source of a solution, after whichever imports and helpers of its file it uses."""
    source = inspect.getsource(exercise.reference)
    file = Path(inspect.getfile(exercise.reference)).read_text(encoding="utf-8")
    used = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
    needed = []
    for node in ast.parse(file).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [alias for alias in node.names if (alias.asname or alias.name) in used]
            needed += [ast.unparse(node)] if node.names else []
        elif isinstance(node, ast.FunctionDef) and node.name in used - {exercise.name}:
            needed.append(f"\n\n{ast.get_source_segment(file, node)}")
    return "\n".join([*needed, "\n", source]).strip()


def _as_solution(notebook: NotebookNode, solved: Sequence[Exercise]) -> None:
    for cell in notebook.cells:
        for exercise in solved:
            if cell.cell_type == "code" and defines(cell.source, exercise.name):
                cell.source = _with_imports(exercise)


def _choose(root: Path, lessons: Sequence[str], only: Sequence[str]) -> dict[Path, list[str]]:
    """The exercises to set, in each of the lessons."""
    known = key.lesson_exercises(root)
    numbers = {path.name[:2]: path for path in known}
    words = (Path(word).name.partition("_")[0].zfill(2) for word in lessons)
    paths = [choose("lesson with exercises", word, numbers) for word in words]
    for name in only:
        choose("exercise in those lessons", name, {n: n for path in paths for n in known[path]})
    chosen = {path: [name for name in known[path] if name in only or not only] for path in paths}
    for path, names in chosen.items():
        if not names:
            raise CourseError(f"--only names no exercise of {path.stem}: {', '.join(known[path])}.")
        key.check_gradable(names, root)
    return chosen


def assign(
    lessons: Sequence[str], out: str | Path, only: Sequence[str] = (), autograder: bool = True
) -> dict[Path, list[str]]:
    """Write the new folder `out`, of which only student/ is for students. Gives what was set."""
    root = key.course_root()
    chosen, repository = _choose(root, lessons, only), build.repository_of(root)
    if autograder and not find_spec("otter"):
        raise CourseError("Run `pip install otter-grader` first, or give --no-autograder.")
    bodies = {
        body: path.name[:2]
        for path, names in chosen.items()
        for cell in build.read(path).cells
        for body in cells.tagged(cell, "exercise")
        if body.partition(".")[0] in names
    }
    hidden, known = key.hidden_exercises(root / "instructor"), key.lesson_exercises(root)
    with new_folder(Path(out).expanduser()) as folder:
        for part in ("student", "solutions", *["autograder"] * autograder):
            (folder / part).mkdir()
        for path, names in chosen.items():
            homework, solution = (_standing_alone(path, repository) for _ in range(2))
            _as_homework(homework, names, bodies)
            _as_solution(solution, [hidden[name] for name in names if name in hidden])
            _as_homework(solution, names, {})
            nbformat.write(homework, folder / "student" / path.name)
            nbformat.write(solution, folder / "solutions" / path.name)
            if autograder:
                from course_lib.teaching.grading.gradescope import write_autograder

                write_autograder(
                    folder / "autograder" / f"{path.stem}.zip", names, known[path], root
                )
        if repository is None:  # the first cell then asks for this
            with tempfile.TemporaryDirectory() as package:
                key.copy_package(root, Path(package, "pose-course"))
                shutil.make_archive(str(folder / "student" / "pose-course"), "zip", package)
    return chosen

"""The generated parts of a lesson: copies of library code, and the exercises edition.

Cell tags say what to generate:

- `symbol:course_lib.heatmaps.encode` makes the cell a copy of that code. A cell may have several.
- `exercise:encode` or `exercise:Hourglass.forward` blanks that body in the exercises edition.
- `install` and `badge` mark the two cells that depend on where the course is published.
"""

import ast
import copy
import hashlib
import inspect
import pkgutil
from typing import Any

from nbformat import NotebookNode

from course_lib.errors import CourseError

_BADGE = "[![Open in Colab](https://colab.research.google.com/assets/colab-badge.svg)]({})"
_COLAB = "https://colab.research.google.com/"
_IF_MISSING = """import importlib.util

if importlib.util.find_spec("course_lib") is None:  # a fresh Colab machine
"""
_UPLOAD = """    from google.colab import files

    print("Choose the zip file of the course.")
    with open("pose-course.zip", "wb") as file:  # noqa: PTH123
        file.write(files.upload().popitem()[1])
    %pip install -q ./pose-course.zip"""


def tagged(cell: NotebookNode, kind: str) -> list[str]:
    """What follows `kind:` in each of a cell's tags."""
    tags = cell.metadata.get("tags", [])
    return [tag.removeprefix(f"{kind}:") for tag in tags if tag.startswith(f"{kind}:")]


def fingerprint(*sources: str) -> str:
    """Recorded with generated text, so that we can tell later whether somebody has edited it."""
    return hashlib.sha256("\0".join(sources).encode()).hexdigest()[:12]


def generated_source(cell: NotebookNode, path: str, repository: str | None) -> str | None:
    """What a cell of the notebook at `path` in the repository should hold, if it is generated."""
    tags = cell.metadata.get("tags", [])
    if "install" in tags:
        return _IF_MISSING + (f"    %pip install -q git+{repository}" if repository else _UPLOAD)
    if "badge" in tags:
        if repository is None:
            return _BADGE.format(_COLAB) + " Upload this notebook there, to run it on a free GPU."
        return _BADGE.format(
            f"{_COLAB}github/{repository.split('github.com/')[-1]}/blob/main/{path}"
        )
    try:
        symbols = [pkgutil.resolve_name(name) for name in tagged(cell, "symbol")]
    except (ImportError, AttributeError) as error:
        raise CourseError(f"{path} copies code that the library lacks: {error}") from error
    return "\n\n\n".join(inspect.getsource(symbol).rstrip() for symbol in symbols) or None


def sync(notebook: NotebookNode, path: str, repository: str | None, force: bool = False) -> None:
    """Bring generated cells up to date, unless that would lose an edit."""
    for cell in notebook.cells:
        source = generated_source(cell, path, repository)
        if source is None:
            continue
        untouched = cell.metadata.get("generated") == fingerprint(cell.source)
        if not (force or untouched or cell.source in (source, "")):
            raise CourseError(
                f"In {path}, the generated cell tagged {cell.metadata.tags[0]} has been edited. "
                "Move the edit into the library, or discard it with --force."
            )
        cell.source, cell.metadata["generated"] = source, fingerprint(source)


def blank(source: str, name: str) -> str:
    """The source, with the body of a function or method replaced. Its docstring stays."""
    node: Any = ast.parse(source)
    for part in name.split("."):
        node = next((child for child in node.body if getattr(child, "name", "") == part), None)
        if node is None:
            raise CourseError(f"A cell is tagged exercise:{name}, but does not define it.")
    lines, first = source.split("\n"), node.body[0]
    keep = first.end_lineno if ast.get_docstring(node) else first.lineno - 1
    while lines[keep - 1].lstrip().startswith("#"):
        keep -= 1
    stub = " " * first.col_offset + "raise NotImplementedError  # your code replaces this line"
    return "\n".join([*lines[:keep], stub, *lines[node.end_lineno :]])


def edition_fingerprint(notebook: NotebookNode) -> str:
    return fingerprint(*(cell.source for cell in notebook.cells))


def exercises_edition(worked: NotebookNode, path: str, repository: str | None) -> NotebookNode:
    """The lesson without solutions or outputs, to be saved at `path`, one folder further down."""
    edition = copy.deepcopy(worked)
    sync(edition, path, repository, force=True)
    for cell in edition.cells:
        cell.metadata.pop("generated", None)
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
            for name in tagged(cell, "exercise"):
                cell.source = blank(cell.source, name)
        else:
            cell.source = cell.source.replace("](../", "](../../").replace(
                "](pictures/", "](../pictures/"
            )
    edition.metadata["generated"] = edition_fingerprint(edition)
    return edition

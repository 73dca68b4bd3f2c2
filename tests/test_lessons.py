"""The committed notebooks: in step with the library, up to standard, and able to run elsewhere."""

import copy
import re
from pathlib import Path

import nbformat
import pytest

from course_lib.teaching import build, cells
from course_lib.teaching.checks import all_exercises
from tests.helpers import tiny_lesson

ROOT = Path(__file__).parents[1]
TOUR, *LESSONS = build.lesson_paths(ROOT)


def on(*paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def of_type(notebook, kind):
    return [cell for cell in notebook.cells if cell.cell_type == kind]


def checked_names(notebook):
    return [
        n for cell in of_type(notebook, "code") for n in re.findall(r"check\((\w+)\)", cell.source)
    ]


@on(TOUR, *LESSONS)
def test_copies_of_library_code_have_not_drifted(path):
    notebook = build.read(path)
    synced = copy.deepcopy(notebook)
    cells.sync(synced, f"notebooks/{path.name}", build.repository_of(ROOT), force=True)
    assert synced == notebook, "run `pose-course notebooks`"


@on(*LESSONS)
def test_the_exercises_edition_is_current_and_gives_nothing_away(path):
    worked, edition = build.read(path), build.read(path.parent / "exercises" / path.name)
    where = f"notebooks/exercises/{path.name}"
    assert edition == cells.exercises_edition(worked, where, build.repository_of(ROOT))
    code = of_type(edition, "code")
    assert not any(cell.outputs for cell in code)
    assert sum("raise NotImplementedError" in cell.source for cell in code) == len(
        checked_names(worked)
    )


@on(TOUR, *LESSONS)
def test_the_lesson_meets_the_standard(path):
    notebook = build.read(path)
    nbformat.validate(notebook)
    code, prose = (
        of_type(notebook, "code"),
        "\n".join(c.source for c in of_type(notebook, "markdown")),
    )
    words = re.findall(
        r"[A-Za-z][\w'-]*", re.sub(r"\$\$.*?\$\$|\$.*?\$|</?\w+>", "", prose, flags=re.S)
    )
    least_words, least_figures = (800, 4) if path == TOUR else (2000, 8)
    assert least_words <= len(words) <= 4000 and path.stat().st_size <= 1_000_000
    assert (path.parent / re.search(r"\]\((pictures/.+?)\)", notebook.cells[0].source)[1]).exists()
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert max(len(cell.source.splitlines()) for cell in code) <= 40
    kinds = [kind for cell in code for output in cell.outputs for kind in output.get("data", ())]
    assert kinds.count("image/png") >= least_figures and set(kinds) <= {"image/png", "text/html"}
    if path == TOUR:
        assert all(f"]({lesson.name})" in prose for lesson in LESSONS)
        return
    compared = [c for c in code if "nbval-ignore-output" not in c.metadata.get("tags", [])]
    assert sum(any("text" in output for output in cell.outputs) for cell in compared) >= 5
    for_credit = [all_exercises()[name].reference is None for name in checked_names(notebook)]
    assert for_credit.count(False) >= 4 and for_credit.count(True) >= 1


def run_tiny(path, dataset=None):
    """Run a lesson after changing the words that a student would, and give what it printed."""
    notebook = tiny_lesson(path)
    (cell,) = (cell for cell in of_type(notebook, "code") if "= set_up" in cell.source)
    if dataset:
        cell.source = re.sub(r'"studio[\w-]*"', f'"{dataset}"', cell.source)
    build.execute(notebook, path.parent)
    return "".join(
        out.get("text", "") for cell in of_type(notebook, "code") for out in cell.outputs
    )


def run_unsolved(path, dataset=None):
    printed = run_tiny(path.parent / "exercises" / path.name, dataset)
    assert printed.count("is not solved yet") == len(checked_names(build.read(path)))
    return printed


@on(*LESSONS)
@pytest.mark.lessons
def test_the_unsolved_exercises_edition_runs_to_the_end(path):
    assert "✓" not in run_unsolved(path)


@on(*LESSONS)
@pytest.mark.real_data
def test_the_unsolved_exercises_edition_runs_on_real_data(path, real):
    dataset, folder = ("mocap", "cmu") if "lifting" in path.name else ("lsp", "lsp")
    dataset = "lsp-moving" if "time" in path.name else dataset
    dataset, folder = (
        ("hand-keypoints",) * 2 if re.search("hand|own", path.name) else (dataset, folder)
    )
    real(folder)
    printed = run_unsolved(path, dataset)
    assert f"from {dataset} to train on" in printed and "✓" not in printed

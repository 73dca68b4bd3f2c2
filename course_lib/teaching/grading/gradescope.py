"""An Otter autograder, for Gradescope, that gives the same marks as `pose-course grade`.

Otter would run the whole notebook, in which one endless loop loses everything. So its plugin marks
the answers our way first, and hands Otter a notebook that holds only the marks.
"""

import json
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

from nbformat.v4 import new_code_cell, new_notebook
from otter.generate import main as generate
from otter.plugins import AbstractOtterPlugin

from course_lib.teaching.build import METADATA
from course_lib.teaching.grading.answers import code_cells
from course_lib.teaching.grading.key import copy_package
from course_lib.teaching.grading.marking import PUBLIC_POINTS, mark, worth

#: The course is installed from inside the zip, and with a PyTorch that leaves out CUDA.
REQUIREMENTS = """--extra-index-url https://download.pytorch.org/whl/cpu
/autograder/source/files/pose-course
"""
#: What is shown before grades are published has no comment, as an answer could choose its words.
_TEST = """from otter.test_files import test_case

OK_FORMAT = False
name = {name!r}


@test_case(points={public}, hidden=False)
def passes_the_lessons_check(marks):
    passed = marks[name][0] >= {public}
    assert passed, "Run the lesson's check to see why."


@test_case(points={hidden}, hidden=True)
def passes_every_case(marks):
    points, comment = marks[name]
    assert points == {public} + {hidden}, comment
"""


class Marker(AbstractOtterPlugin):
    """Otter makes one for each submission, in the folder that holds it."""

    def before_execution(self, submission: Any) -> Any:
        cells, key = code_cells(Path(self.submission_path)), Path("../source/files/instructor")
        lesson, names = self.plugin_config["lesson"], self.plugin_config["graded"]
        marks = {name: tuple(vars(mark(cells, name, lesson, key)).values()) for name in names}
        return new_notebook(cells=[new_code_cell(f"marks = {marks!a}")], metadata=METADATA)


def write_autograder(path: Path, names: Sequence[str], lesson: Sequence[str], root: Path) -> None:
    """The zip that grades `names`, out of a `lesson`'s exercises. It holds the solutions."""
    path, key = path.resolve(), root / "instructor"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):  # Otter takes files only from here
        copy_package(root, Path("pose-course"), weights=False)
        shutil.copytree(key, "instructor", ignore=shutil.ignore_patterns("__pycache__", "*.md"))
        Path("tests").mkdir()
        for number, name in enumerate(names):
            points = {"public": PUBLIC_POINTS, "hidden": worth(name, key) - PUBLIC_POINTS}
            Path(f"tests/{number:02}.py").write_text(_TEST.format(name=name, **points), "utf-8")
        plugin = {f"{__name__}.Marker": {"lesson": list(lesson), "graded": list(names)}}
        Path("otter_config.json").write_text(json.dumps({"plugins": [plugin], "show_hidden": True}))
        Path("requirements.txt").write_text(REQUIREMENTS)
        generate(output_path=str(path), files=["pose-course", "instructor"])

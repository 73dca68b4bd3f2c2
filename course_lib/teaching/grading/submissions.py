"""Whose is each file that Canvas or Moodle exported, and which lesson does it answer?"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from course_lib.errors import CourseError
from course_lib.teaching.grading.answers import code_cells, defines

#: "Jane Doe_123_assignsubmission_file_", as a folder or as the start of a file's name
_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_")
#: "doejane_LATE_123_4567_lesson.ipynb", in which 123 is the student
_CANVAS = re.compile(r"(?P<name>\D.*?)_(?P<late>LATE_|late_)?(?P<id>\d+)_\d{4,}_")


@dataclass(frozen=True, eq=False)
class Submission:
    path: Path
    lesson: str
    cells: list[str]


@dataclass(eq=False)
class Student:
    name: str
    id: str
    late: bool = False
    submissions: list[Submission] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _owner(relative: Path) -> tuple[str, str, bool] | None:
    """The name and id in an exported file's path, and whether it was late."""
    for part in relative.parts:
        if found := _MOODLE.match(part):
            return found["name"], found["id"], False
    if found := _CANVAS.match(relative.name):
        name = relative.with_name(found["name"]).as_posix()  # folders may be students too
        return name, found["id"], bool(found["late"])
    return None


def _submission(path: Path, lessons: Mapping[str, Sequence[str]]) -> Submission:
    cells = code_cells(path)
    code = "\n".join(cells)

    def likeness(lesson: str) -> int:
        return sum(defines(code, name) + (f"check({name}" in code) for name in lessons[lesson])

    if not likeness(lesson := max(lessons, key=likeness)):
        raise CourseError(f"{path.name} has none of the course's exercises in it.")
    return Submission(path, lesson, cells)


def read_students(folder: Path, lessons: Mapping[str, Sequence[str]]) -> list[Student]:
    """Everybody who has a file under `folder`. A notebook with a plain name is a student."""
    students: dict[tuple[str, str], Student] = {}
    for path in sorted(folder.rglob("*")):
        relative, is_notebook = path.relative_to(folder), ".ipynb" in path.name.lower()
        hidden = any(part.startswith((".", "__MACOSX")) for part in relative.parts)
        owner = _owner(relative)
        if hidden or not path.is_file() or not (owner or is_notebook):
            continue
        name, number, late = owner or (relative.with_suffix("").as_posix(), "", False)
        student = students.setdefault((name, number), Student(name, number))
        student.late |= late
        try:
            if not is_notebook:
                raise CourseError(f"{path.name} is not a notebook, and was not graded.")
            student.submissions.append(_submission(path, lessons))
        except CourseError as error:
            student.notes.append(str(error))
    return list(students.values())


def assigned(submissions: Sequence[Submission], names: Sequence[str]) -> list[str]:
    """Which of a lesson's exercises were set: those that most of its notebooks say are graded."""
    votes: Counter[tuple[str, ...]] = Counter()
    for one in submissions:
        marked = re.findall(r"check\(\s*(\w+),\s*graded\s*=\s*True", "\n".join(one.cells))
        if chosen := tuple(name for name in names if name in marked):
            votes[chosen] += 1
    return list(max(votes, key=lambda chosen: (votes[chosen], len(chosen)), default=names))

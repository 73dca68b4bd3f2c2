"""What `pose-course grade` does: a folder of notebooks in; a gradebook and feedback out."""

import csv
import os
import re
import textwrap
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tqdm.auto import tqdm

from course_lib.errors import CourseError, choose
from course_lib.files import new_folder
from course_lib.teaching.grading.key import check_gradable, course_root, lesson_exercises
from course_lib.teaching.grading.marking import SECONDS, Mark, mark, worth
from course_lib.teaching.grading.submissions import Student, assigned, read_students

WORKERS = min(8, os.cpu_count() or 1)


@dataclass(frozen=True)
class Gradebook:
    worth: dict[str, int]  # the most that each exercise can earn
    marks: dict[Student, dict[str, Mark]]

    def total(self, student: Student) -> int:
        return sum(one.points for one in self.marks[student].values())

    def feedback(self, student: Student) -> str:
        lines = [f"{student.name}: {self.total(student)} of {sum(self.worth.values())}"]
        for name, one in self.marks[student].items():
            comment = textwrap.indent(one.comment, "    ")
            lines.append(f"{name}: {one.points} of {self.worth[name]}\n{comment}")
        return "\n\n".join([*lines, *student.notes]) + "\n"

    def write(self, folder: Path) -> None:
        """gradebook.csv, and a text file for each student in feedback/."""
        (folder / "feedback").mkdir()
        head = ["Student", "ID", "Late", "Total", "Out of", *self.worth, "Notes", "Feedback"]
        with (folder / "gradebook.csv").open("w", encoding="utf-8-sig", newline="") as file:
            table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
            table.writerow(head)
            for row, (student, marks) in enumerate(self.marks.items(), 1):
                stem = re.sub(r"\W+", "_", f"{student.name[:50]} {student.id}").strip("_")
                page = f"feedback/{row:03}_{stem}.txt"
                (folder / page).write_text(self.feedback(student), "utf-8", "replace")
                who = [_as_text(student.name), student.id, "yes" if student.late else ""]
                points = [self.total(student), sum(self.worth.values())]
                points += [one.points for one in marks.values()]
                table.writerow([*who, *points, _as_text(" ".join(student.notes)), page])

    def __str__(self) -> str:
        lines = [f"Graded {len(self.marks)} students on {', '.join(self.worth)}."]
        return "\n".join(lines + [f"{s.name}: {note}" for s in self.marks for note in s.notes])


def _as_text(text: str) -> str:
    """An apostrophe in front keeps a spreadsheet from running text as a formula."""
    text = text.encode(errors="replace").decode()
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _chosen(
    students: list[Student], lessons: dict[str, list[str]], only: Sequence[str]
) -> dict[str, list[str]]:
    """The exercises to grade in each lesson. One student's stray lesson is not set for all."""
    if only:
        for name in only:
            choose("exercise", name, {n: n for names in lessons.values() for n in names})
        return {lesson: [n for n in names if n in only] for lesson, names in lessons.items()}
    sent = {
        lesson: [one for student in students for one in student.submissions if one.lesson == lesson]
        for lesson in lessons
    }
    enough = max(map(len, sent.values())) / 4
    return {key: assigned(sent[key], lessons[key]) for key in lessons if len(sent[key]) > enough}


def grade(
    folder: str | Path,
    out: str | Path = "grades",
    only: Sequence[str] = (),
    seconds: float = SECONDS,
    progress: bool = True,
) -> Gradebook:
    """Mark every notebook under `folder`, and write the new folder `out`. It runs their code.

    The exercises are those that the notebooks were set, unless `only` names them.
    """
    root, folder = course_root(), Path(folder).expanduser()
    if not folder.is_dir():
        raise CourseError(f"{folder} is not a folder. If it is a zip file, unpack it first.")
    if not seconds > 0:
        raise CourseError("--seconds must be positive.")
    lessons = {path.stem: names for path, names in lesson_exercises(root).items()}
    students, key = read_students(folder, lessons), root / "instructor"
    if not any(student.submissions for student in students):
        notes = "".join(f"\n{note}" for student in students[:5] for note in student.notes)
        raise CourseError(f"There is no notebook of the course in {folder}.{notes}")
    chosen = {lesson: names for lesson, names in _chosen(students, lessons, only).items() if names}
    names = [name for some in chosen.values() for name in some]
    check_gradable(names, root)

    def marks_of(student: Student) -> dict[str, Mark]:
        marks = dict.fromkeys(names, Mark(0, "No notebook for this lesson."))
        stray = [one.path.name for one in student.submissions if one.lesson not in chosen]
        student.notes += [f"{name} is of another lesson, and was not graded." for name in stray]
        for lesson, some in chosen.items():
            tries = [
                {name: mark(one.cells, name, lessons[lesson], key, seconds) for name in some}
                for one in student.submissions
                if one.lesson == lesson
            ]
            if len(tries) > 1:
                student.notes.append(f"Of {len(tries)} notebooks for {lesson}, the best counts.")
            marks |= max(tries, key=lambda t: sum(one.points for one in t.values()), default={})
        lacking = [name for name, one in marks.items() if "ModuleNotFoundError" in one.comment]
        student.notes += [f"{name} imports a package that the grader lacks." for name in lacking]
        return marks

    with new_folder(Path(out).expanduser()) as partial, ThreadPoolExecutor(WORKERS) as pool:
        hidden = None if progress else True  # None hides it unless there is a terminal
        marks = tqdm(pool.map(marks_of, students), "Grading", len(students), False, disable=hidden)
        worths = {name: worth(name, key) for name in names}
        book = Gradebook(worths, dict(zip(students, marks, strict=True)))
        book.write(partial)
    return book

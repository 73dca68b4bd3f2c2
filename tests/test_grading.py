"""Setting homework and marking it, as an instructor would."""

import csv
import inspect
import json
import re
import shutil
import subprocess
import sys
import zipfile

import nbformat
import pytest

from course_lib.errors import CourseError
from course_lib.teaching import build, check
from course_lib.teaching.checks import all_exercises
from course_lib.teaching.grading import key
from course_lib.teaching.grading.assignments import assign
from course_lib.teaching.grading.gradebook import grade
from tests.test_checks import stub

ROOT = build.checkout()
pytestmark = pytest.mark.skipif(not (ROOT / "instructor").is_dir(), reason="a student's copy")
FIRST, FEW = "01_keypoints_crops_metrics.ipynb", ["normalize", "transform", "frame_person"]


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    folder = tmp_path_factory.mktemp("everything")
    assign([path.name for path in key.lesson_exercises(ROOT)], folder, autograder=False)
    return folder


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    folder = tmp_path_factory.mktemp("few")
    assign(["1"], folder, FEW)
    return folder


def submit(source, target, change=lambda cells: cells, **answers):
    """Save a copy of a notebook, with other cells in place of those that define `answers`."""
    notebook = build.read(source)
    for name, code in answers.items():
        (cell,) = (cell for cell in notebook.cells if f"def {name}(" in cell.source)
        cell.source = code(cell.source) if callable(code) else code
    notebook.cells = change(notebook.cells)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(json.dumps(notebook))
    return target


def code(*sources):
    return [nbformat.v4.new_code_cell(source) for source in sources]


def rows_of(folder):
    with (folder / "gradebook.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["Student"]: row for row in csv.DictReader(file)}


def test_every_solution_gets_full_marks_and_every_blank_none(everything, tmp_path):
    for path in everything.glob("*/*.ipynb"):
        submit(path, tmp_path / f"in/{path.parent.name}_1_assignsubmission_file_" / path.name)
    book = grade(tmp_path / "in", tmp_path / "out")
    solutions, student = book.marks.values()
    assert set(book.worth) == set(all_exercises())
    assert {name: mark.points for name, mark in solutions.items()} == book.worth, solutions
    assert {(mark.points, mark.comment) for mark in student.values()} == {(0, "Not solved.")}


def test_no_students_notebook_holds_a_solution(everything):
    text = ""
    for path in (everything / "student").glob("*.ipynb"):
        nbformat.validate(notebook := build.read(path))
        assert not any(cell.get("outputs") for cell in notebook.cells)
        text += "\n".join(cell.source for cell in notebook.cells)
    assert not re.search(r"\]\((?!http|data:)\S+\.(png|md|ipynb)", text)
    hidden = key.hidden_exercises(ROOT / "instructor")
    for name, exercise in all_exercises().items():
        assert inspect.getsource(exercise.reference or hidden[name].reference).strip() not in text
        assert f"check({name}, graded=True)" in text
    assert "# Copy in your stacked_loss, from lesson 05." in text
    names = zipfile.ZipFile(everything / "student/pose-course.zip").namelist()
    assert "pose-course/course_lib/weights/hourglass.safetensors" in names
    assert not any(re.search("instructor/|notebooks/", name) for name in names)


def test_only_the_chosen_are_blank_and_they_have_no_stand_in(few, capsys):
    cells = build.read(few / "student" / FIRST).cells
    blanks = [re.match(r"def (\w+)", c.source)[1] for c in cells if "raise NotImpl" in c.source]
    assert blanks == FEW
    unsolved = stub("normalize")
    assert check(unsolved, graded=True) is unsolved and "reference" not in capsys.readouterr().out


def test_each_mishap_costs_only_its_own_exercise(few, tmp_path):
    solved, folder = few / "solutions" / FIRST, tmp_path / "in"
    ran = tmp_path / "ran"

    def body(lines):
        return lambda source: f"{source.splitlines()[0]}\n    {lines}"

    def untidy(cells):
        extra = code(f"open({str(ran)!r}, 'w')", "while True: pass", "def broken(:", "!ls")
        return [cell | {"metadata": {}} for cell in [*extra, *cells[::-1]]]

    helper = code(
        "%matplotlib inline\nimport operator as op\nONE = 1",
        "def over(a, b):\n return op.truediv(a, b) * ONE",
    )
    answers = {
        "loop": {"normalize": body("while True: pass")},
        "crash": {"normalize": body("import os; os.abort()")},
        "exit": {"normalize": lambda source: f"{source}\nraise SystemExit"},
        "package": {"normalize": lambda s: "import lacking\n" + s.replace("/ size", "/ lacking.x")},
        "syntax": {"normalize": body("return (")},
        "wrong": {"normalize": lambda source: source.replace("/ size", "/ size + 0.5")},
        "imported": {"normalize": "from course_lib.geometry import normalize"},
        "wrapped": {
            "normalize": body("from course_lib import geometry as g; return g.normalize(xy, box)")
        },
        "renamed": {"normalize": lambda s: f"{s}\nfrom course_lib.geometry import normalize"},
    }
    for name, changed in answers.items():
        submit(solved, folder / f"{name}.ipynb", **changed)
    submit(solved, folder / "untidy.ipynb", untidy)
    submit(
        *(solved, folder / "helper.ipynb", lambda cells: cells + helper),
        normalize=lambda s: (
            s.replace("(xy - centre) / size", "over(xy - centre, size)") + "\nlesson.x"
        ),
    )
    drafts = code("def normalize(xy, box):\n    return xy")
    submit(
        *(solved, folder / "habits.ipynb", lambda c: [*code("ONE = float('1')"), *c, *drafts]),
        normalize=lambda s: "torch.topk?\n" + s.replace("/ size", "/ size * ONE"),
    )
    narrow = ("torch.maximum(span[..., 1], span[..., 0] / aspect)", "span[..., 1]")
    submit(solved, folder / "shortcut.ipynb", frame_person=lambda s: s.replace(*narrow))
    (folder / "broken.ipynb").write_bytes(solved.read_bytes()[:5000])
    grade(folder, tmp_path / "out", seconds=3)
    rows = rows_of(tmp_path / "out")
    points = {student: [int(row[name]) for name in FEW] for student, row in rows.items()}
    others = {"untidy": [1, 1, 3], "helper": [1, 1, 3], "shortcut": [1, 1, 1], "broken": [0, 0, 0]}
    others["habits"] = [1, 1, 3]
    assert points == {name: [0, 1, 3] for name in answers} | others
    assert not ran.exists()
    for student, words in {
        "loop": "endless loop",
        "crash": "crashed",
        "package": "a package that the grader lacks",
        "syntax": "SyntaxError",
        "wrong": "spans 0 to 1",
        "wrapped": "calls the reference",
        "shortcut": "a hidden case",
        "broken": "broken.ipynb cannot be read",
    }.items():
        assert words in (tmp_path / "out" / rows[student]["Feedback"]).read_text("utf-8")


def test_names_as_canvas_and_moodle_export_them(command, few, everything, tmp_path):
    solved, blank, folder = few / "solutions" / FIRST, few / "student" / FIRST, tmp_path / "in"
    submit(solved, folder / f"doejane_LATE_101_9001_{FIRST}")
    submit(blank, folder / f"doejane_102_9002_{FIRST}")
    submit(solved, folder / "Zoë O'Neil_7_assignsubmission_file/final (1).ipynb")
    submit(blank, folder / "Zoë O'Neil_7_assignsubmission_file/old.ipynb")
    submit(solved, folder / "Zoë O'Neil_7_assignsubmission_file/.ipynb_checkpoints/old.ipynb")
    submit(solved, folder / f"=1+2_8_assignsubmission_file_{FIRST}")
    submit(next(everything.glob("solutions/04*")), folder / "lostlee_9_9003_other.ipynb")
    (folder / "printerpat_10_9004_homework.pdf").write_bytes(b"%PDF")
    status, printed = command("grade", "in")
    assert status == 0 and "Graded 6 students on normalize, transform, frame_person." in printed
    with (tmp_path / "grades/gradebook.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))[1:]
    assert [row[:5] for row in rows] == [
        ["'=1+2", "8", "", "5", "5"],
        ["Zoë O'Neil", "7", "", "5", "5"],
        ["doejane", "102", "", "0", "5"],
        ["doejane", "101", "yes", "5", "5"],
        ["lostlee", "9", "", "0", "5"],
        ["printerpat", "10", "", "0", "5"],
    ]
    assert "Of 2 notebooks" in printed and "another lesson" in printed and ".pdf is not" in printed
    assert "there already" in command("grade", "in")[0]
    assert "unpack it" in command("grade", "in.zip")[0]


def test_otter_gives_the_same_marks(few, tmp_path):
    crash = "def transform(xy, matrix):\n    import os; os.abort()"
    notebook = submit(few / "solutions" / FIRST, tmp_path / "mine.ipynb", transform=crash)
    (autograder,) = few.glob("autograder/*.zip")
    assert {"setup.sh", "run_autograder"} <= set(zipfile.ZipFile(autograder).namelist())
    otter = [sys.executable, "-m", "otter", "run", "-a", autograder, "-o", tmp_path, notebook]
    subprocess.run(otter, check=True)
    visible, *tests = json.loads((tmp_path / "results.json").read_text())["tests"]
    scores = [(test["name"], test["score"], test["max_score"]) for test in tests]
    assert scores == [("normalize", 1, 1), ("transform", 0, 1), ("frame_person", 3, 3)]
    assert "crashed" in tests[1]["output"] and "crashed" not in visible["output"]


@pytest.mark.parametrize(
    ("lessons", "only", "message"),
    [
        (["00"], [], "no lesson with exercises '00'"),
        (["01"], ["encode"], "no exercise in those lessons 'encode'"),
        (["01", "04"], ["encode"], "names no exercise of 01"),
    ],
)
def test_a_mistaken_assignment_is_refused(lessons, only, message, tmp_path):
    with pytest.raises(CourseError, match=message):
        assign(lessons, tmp_path / "new", only)
    assert not list(tmp_path.iterdir())


def test_an_assignment_never_replaces_another(command, few):
    assert "there already" in command("assign", "04", "--out", few)[0]


def test_the_page_on_adding_an_exercise_can_be_followed(tmp_path):
    page = (ROOT / "docs/adding-an-exercise.md").read_text(encoding="utf-8")
    public, hidden, *cells = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    key.copy_package(ROOT, tmp_path, weights=False)
    shutil.copytree(ROOT / "notebooks/pictures", tmp_path / "notebooks/pictures")
    submit(ROOT / "notebooks" / FIRST, tmp_path / "notebooks" / FIRST, lambda c: c + code(*cells))
    (tmp_path / "instructor").mkdir()
    (tmp_path / "instructor/mine.py").write_text(hidden)
    (tmp_path / "course_lib/teaching/exercises/mine.py").write_text(public)
    for words in re.findall(r"^pose-course (.*)", page, re.MULTILINE):
        command = [sys.executable, "-m", "course_lib", *words.split()]
        subprocess.run(command, cwd=tmp_path, check=True)
    (row,) = rows_of(tmp_path / "trial-grades").values()
    assert (row["bone_length"], row["Out of"]) == ("3", "3")

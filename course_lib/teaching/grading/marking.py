"""Mark one answer in a process of its own, which may hang or crash without harming the others.

That guards against accidents. It is no defence against a student who attacks the grader.
"""

import inspect
import json
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import psutil
import torch

from course_lib.errors import CourseError
from course_lib.teaching.checks import Exercise, all_exercises, judge
from course_lib.teaching.grading.answers import attempts, find_answer
from course_lib.teaching.grading.key import hidden_exercises

SECONDS, MEMORY = 10.0, 3e9  # of processor time, and bytes, for one answer
PATIENCE = 6  # times as long on the clock, for a machine that is busy with other things
SEEDS = (101, 202, 303)  # the same random cases for everybody
PUBLIC_POINTS, HIDDEN_POINTS = 1, 2
UNSOLVED = "Not solved."


@dataclass(frozen=True)
class Mark:
    points: int
    comment: str


def worth(name: str, key: Path) -> int:
    """The most that an exercise can earn, given the instructor's folder."""
    return PUBLIC_POINTS + HIDDEN_POINTS * (name in hidden_exercises(key))


def _without_reference(exercise: Exercise, reference: Any) -> Exercise:
    """The same cases, which now also fail if any of the reference's code runs during one."""
    parts = vars(reference).values() if inspect.isclass(reference) else [inspect.unwrap(reference)]
    theirs = [part.__code__ for part in parts if inspect.isfunction(part)]

    def watch(frame: Any, event: str, _: Any) -> None:
        if event == "call" and any(frame.f_code is code for code in theirs):
            raise CourseError("the answer must be your own, and this one calls the reference")

    def watched(run: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def run_watched(answer: Any) -> Any:
            sys.setprofile(watch)
            try:
                return run(answer)
            finally:
                sys.setprofile(None)

        return run_watched

    return replace(
        exercise, cases=lambda: (replace(c, run=watched(c.run)) for c in exercise.cases())
    )


def _mark_here(
    cells: Sequence[str], place: int, name: str, lesson: Sequence[str], key: Path
) -> Mark:
    public, hidden = all_exercises()[name], hidden_exercises(key).get(name)
    reference = public.reference or (hidden and hidden.reference)
    try:
        answer = find_answer(cells, place, name, lesson)
    except Exception as error:  # whatever the student's code raises is feedback
        kind = "" if isinstance(error, CourseError) else f"{type(error).__name__}: "
        return Mark(0, f"{kind}{error}")
    points = 0
    for exercise, value in ((public, PUBLIC_POINTS), (hidden, HIDDEN_POINTS)):
        for seed in SEEDS if exercise else ():
            verdict = judge(_without_reference(exercise, reference), answer, seed)  # type: ignore[arg-type]
            if verdict.status == "unsolved":
                return Mark(points, UNSOLVED)
            if verdict.status == "wrong":
                which = "a hidden case, " if exercise is hidden else ""
                return Mark(points, f"Fails on {which}{verdict.message}")
        points += value if exercise else 0
    return Mark(points, "Passes every case.")


def _work(folder: str, *task: Any) -> None:
    """What the process does. Its mark comes back as JSON, since a pickle could hold code."""
    os.chdir(folder)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    torch.set_num_threads(1)
    Path(folder, "mark.json").write_text(json.dumps(astuple(_mark_here(*task))))
    os._exit(0)  # and do not wait for any thread that the answer started


@cache
def _processes() -> Any:
    """Where it can, each process is a copy of one that has already imported what lessons do."""
    if os.name == "nt":
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    cases = {exercise.cases.__module__ for exercise in all_exercises().values()}
    context.set_forkserver_preload([__name__, "course_lib.inference", "torch._dynamo", *cases])
    return context


def _supervise(process: Any, seconds: float) -> str:
    """Wait for a process, and stop it if need be. Gives what to say if it leaves no mark."""
    deadline, reason = time.monotonic() + PATIENCE * seconds, ""
    with suppress(psutil.Error):  # it may end at any moment
        usage = psutil.Process(process.pid)
        while process.is_alive() and not reason:
            if usage.memory_info().rss > MEMORY:
                reason = f"Stopped, as it took over {MEMORY / 1e9:g} GB of memory."
            elif sum(usage.cpu_times()[:2]) > seconds or time.monotonic() > deadline:
                reason = "Stopped, as it took too long. Is there an endless loop?"
            process.join(0.05)
        for child in usage.children(recursive=True):
            child.kill()
    process.kill()
    process.join()
    return reason or "It ended Python, or crashed it."


def _mark_apart(seconds: float, *task: Any) -> Mark:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        process = _processes().Process(target=_work, args=(folder, *task), daemon=True)
        process.start()
        reason = _supervise(process, seconds)
        try:
            points, comment = json.loads(Path(folder, "mark.json").read_bytes())
        except (OSError, ValueError):
            return Mark(0, reason)
    return Mark(points, comment[:1000])


def mark(
    cells: Sequence[str], name: str, lesson: Sequence[str], key: Path, seconds: float = SECONDS
) -> Mark:
    """The mark for one of a `lesson`'s exercises: that of the best attempt in the code `cells`."""
    marks = [
        _mark_apart(seconds, cells, i, name, lesson, key.resolve()) for i in attempts(cells, name)
    ]
    missing = Mark(0, f"No cell defines {name}.")
    return max(marks, key=lambda one: (one.points, one.comment != UNSOLVED), default=missing)

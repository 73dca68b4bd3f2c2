"""Check a student's answer: try it on cases, show it beside the target, and name the slip."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import torch
from torch import Tensor

from course_lib.errors import CourseError
from course_lib.teaching import exercises
from course_lib.viz import draw_grid, panels, show


@dataclass(frozen=True, eq=False)
class Case:
    """`run(answer)` must give `target`. `slips` say what typical mistakes give instead."""

    title: str
    run: Callable[[Any], Any]
    target: Any
    slips: dict[str, Any] = field(default_factory=dict)
    hint: str = ""  # for when no slip matches


@dataclass(frozen=True, eq=False)
class Exercise:
    name: str  # of the function or class that the student writes
    cases: Callable[[], Iterable[Case]]  # may draw from PyTorch's random numbers
    reference: Any = None  # an exercise for credit has none


@dataclass(frozen=True, eq=False)
class Verdict:
    status: str  # "passed", "wrong" or "unsolved"
    message: str
    yours: Tensor | None = None
    target: Tensor | None = None


def on_another_device(run: Callable[..., Tensor], *inputs: Tensor) -> Case:
    """Would `run(answer, *inputs)` work on a GPU? PyTorch's "meta" device stands in for one."""

    def stays_there(answer: Any) -> bool:
        try:
            return run(answer, *(value.to("meta") for value in inputs)).is_meta
        except NotImplementedError as error:  # whose own message would only confuse
            raise RuntimeError("it reads values back to the CPU") from error

    return Case(
        "input that is not on the CPU",
        stays_there,
        True,
        hint="Make new tensors on the same device as the input, by passing `device=`.",
    )


def _matches(yours: Tensor, target: Any) -> bool:
    target = torch.as_tensor(target).float()
    return yours.shape == target.shape and torch.allclose(yours, target, 1e-4, 2e-3, True)


def _try(case: Case, answer: Any) -> Verdict | None:
    """What went wrong in one case, if anything did."""
    try:
        result = case.run(answer)
        if result is None:
            return Verdict("wrong", f"{case.title}: it gave None. Is a `return` missing?")
        yours = torch.as_tensor(result).detach().cpu().float()
    except Exception as error:  # whatever the student's code raises is feedback, not our failure
        if isinstance(error, NotImplementedError) and not error.args:  # PyTorch's have a message
            return Verdict("unsolved", "is not solved yet")
        advice = f"\n{case.hint}" if case.hint else ""
        return Verdict("wrong", f"{case.title}: {type(error).__name__}: {error}{advice}")
    if _matches(yours, case.target):
        return None
    target = torch.as_tensor(case.target).float()
    advice = case.hint
    if yours.shape != target.shape:
        advice = f"The shape should be {list(target.shape)}, not {list(yours.shape)}."
    advice = next((slip for slip, wrong in case.slips.items() if _matches(yours, wrong)), advice)
    return Verdict("wrong", f"{case.title}.\n{advice}".strip(), yours, target)


def judge(exercise: Exercise, answer: Any, seed: int | None = None) -> Verdict:
    """Try an answer on every case. Without a seed the random cases are new each time."""
    passed = 0
    with torch.random.fork_rng([]):  # so that checking does not change what the lesson draws next
        fresh = torch.Generator().seed()
        torch.default_generator.manual_seed(fresh if seed is None else seed)
        for case in exercise.cases():
            if failure := _try(case, answer):
                return failure
            passed += 1
    return Verdict("passed", f"passes all {passed} cases")


@cache
def all_exercises() -> dict[str, Exercise]:
    """The exercises of every lesson, by name."""
    names = (module.name for module in pkgutil.iter_modules(exercises.__path__))
    modules = (importlib.import_module(f"{exercises.__name__}.{name}") for name in names)
    return {exercise.name: exercise for module in modules for exercise in module.EXERCISES}


def _compare(yours: Tensor, target: Tensor) -> None:
    maps = [values.squeeze() for values in (yours, target)]
    if all(m.ndim == 2 and min(m.shape) > 3 and max(m.shape) <= 12 for m in maps):
        figure, axes = panels(2, size=(3.6, 3.2))
        for ax, values, title in zip(axes, maps, ("yours", "target"), strict=True):
            draw_grid(ax, values, title)
        show(figure)
        return
    for title, values in (("yours ", yours), ("target", target)):
        first = ", ".join(f"{value:.4g}" for value in values.flatten()[:12].tolist())
        print(f"  {title} {list(values.shape)}: {first}{', ...' if values.numel() > 12 else ''}")


def check[T: Callable[..., Any]](answer: T, graded: bool = False) -> T:
    """Test an exercise, and give back what the lesson should go on with.

    That is your answer, right or wrong, unless it is unsolved and not `graded`. Then it is the
    reference.
    """
    name = getattr(answer, "__name__", repr(answer))
    if name not in all_exercises():
        raise CourseError(f"There is no exercise {name!r}. Keep the name that the lesson gave it.")
    exercise = all_exercises()[name]
    if answer is exercise.reference:
        print(f"○ This {name} is the reference. Run the cell with your own, then check again.")
        return answer
    verdict, stand_in = judge(exercise, answer), None if graded else exercise.reference
    if verdict.status == "passed":
        print(f"✓ {name} {verdict.message}.")
    elif verdict.status == "unsolved":
        then = "It is graded." if graded else "It is for credit."
        then = "The lesson goes on with the reference." if stand_in else then
        print(f"○ {name} {verdict.message}. {then}")
        return stand_in or answer
    else:
        print(f"✗ {name} fails on {verdict.message}")
        if verdict.yours is not None and verdict.target is not None:
            _compare(verdict.yours, verdict.target)
        if stand_in:
            print("The lesson will use your version. To skip it, `raise NotImplementedError`.")
    return answer

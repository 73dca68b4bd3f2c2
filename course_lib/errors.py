"""The one exception that means "your input, not our bug"."""

from collections.abc import Mapping
from typing import NoReturn


class CourseError(ValueError):
    """Bad input. The message names the cause, and the command line prints it as it is."""


def choose[T](noun: str, name: str, options: Mapping[str, T]) -> T:
    """The option called `name`, or an error that lists the `noun`s that there are."""
    if name not in options:
        raise CourseError(f"There is no {noun} {name!r}. Choose from: {', '.join(options)}.")
    return options[name]


def refuse_constant(name: str) -> NoReturn:
    """As the `parse_constant` of `json.loads`, which would otherwise let NaN and Infinity in."""
    raise ValueError(f"it has {name} where a number should be")

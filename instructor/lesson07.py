"""Lesson 07, for credit: `undo_swaps`."""

from collections.abc import Iterator

import torch
from torch import Tensor

from course_lib.geometry import swap_sides
from course_lib.skeletons import Skeleton
from course_lib.teaching.checks import Case, Exercise
from course_lib.teaching.exercises.lesson07 import WRISTS, along_x


def undo_swaps(xy: Tensor, skeleton: Skeleton) -> Tensor:
    """Poses [T, K, 2], each with all its sides exchanged if that brings it nearer to the last."""
    mended = [xy[0]]
    for pose in xy[1:]:
        other = swap_sides(pose, skeleton, 0)
        kept, swapped = ((option - mended[-1]).norm(dim=-1).sum() for option in (pose, other))
        mended.append(other if swapped < kept else pose)
    return torch.stack(mended)


def _hidden() -> Iterator[Case]:
    yield Case("one frame", lambda f: f(along_x([5, 0]), WRISTS), along_x([5, 0]))
    tie = along_x([5, 5], [0, 10])
    yield Case("a tie, which changes nothing", lambda f: f(tie.clone(), WRISTS), tie)
    limbs = Skeleton("limbs", ("left_wrist", "neck", "right_wrist", "left_hip", "right_hip"), ())
    yield Case(
        "wrists that outvote the hips, and a neck that has no side",
        lambda f: f(along_x([0, 9, 20, 8, 10], [20, 7, 0, 8, 10]), limbs)[1, :, 0],
        [0, 7, 20, 10, 8],
    )
    upright = along_x([0, 10], [10, 0], [10, 0], [10, 0]).flip(-1)
    yield Case(
        "a swap in y that lasts", lambda f: f(upright.clone(), WRISTS), upright[:1].expand(4, 2, 2)
    )


HIDDEN = Exercise("undo_swaps", _hidden, undo_swaps)

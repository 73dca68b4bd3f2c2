"""Lesson 01, for credit: `frame_person`."""

from collections.abc import Iterator

import torch
from torch import Tensor, nan, tensor

from course_lib.teaching.checks import Case, Exercise


def frame_person(xy: Tensor, labelled: Tensor, aspect: float, margin: float) -> Tensor:
    """The smallest box [..., 4] of this aspect round the labelled joints, times `margin`."""
    low = torch.where(labelled[..., None], xy, torch.inf).amin(-2)
    high = torch.where(labelled[..., None], xy, -torch.inf).amax(-2)
    span = high - low
    height = margin * torch.maximum(span[..., 1], span[..., 0] / aspect)
    return torch.cat([(low + high) / 2, torch.stack([height * aspect, height], -1)], -1)


def _hidden() -> Iterator[Case]:
    lying, both = tensor([[0.0, 10], [120, 30]]), tensor([True, True])
    yield Case("a person lying down", lambda f: f(lying, both, 0.75, 1.0), [60, 20, 120, 160])
    yield Case("a wide aspect", lambda f: f(lying, both, 8.0, 1.0), [60, 20, 160, 20])
    yield Case(
        "negative coordinates", lambda f: f(lying - 200, both, 1.0, 2.0), [-140, -180, 240, 240]
    )
    junk, mask = torch.cat([lying, tensor([[nan, nan]])]), tensor([True, True, False])
    yield Case("an unlabelled NaN", lambda f: f(junk, mask, 1.0, 1.0), [60, 20, 120, 120])
    centre, half = 100 * torch.randn(2, 3, 2), 10 + 50 * torch.rand(2, 3, 1)
    xy = torch.stack([centre - half, centre + half, centre + 999], -2)
    yield Case(
        "two batch axes",
        lambda f: f(xy, mask.expand(2, 3, 3), 0.5, 1.25),
        torch.cat([centre, 2.5 * half, 5 * half], -1),
    )


HIDDEN = Exercise("frame_person", _hidden, frame_person)

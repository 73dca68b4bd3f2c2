"""Lesson 03, for credit: `smallest_sigma`."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from course_lib.teaching.checks import Case, Exercise


def smallest_sigma(
    predicted: Tensor, truth: Tensor, labelled: Tensor, diameter: Tensor, share: float
) -> Tensor:
    """The least sigma [] whose crops hold at least `share` of the labelled joints."""
    needed = (2 * (predicted - truth).abs().amax(-1) / diameter[:, None])[labelled]
    return needed.sort().values[math.ceil(share * len(needed)) - 1]


def _hidden() -> Iterator[Case]:
    misses = torch.tensor([[[1.0, 0], [0, -2], [3, 4], [-8, 1]]])
    truth, known = torch.zeros(1, 4, 2), torch.ones(1, 4, dtype=torch.bool)
    ten = torch.tensor([10.0])
    yield Case("a share between two joints", lambda f: f(misses, truth, known, ten, 0.55), 0.8)
    yield Case("a share below one joint", lambda f: f(misses, truth, known, ten, 0.01), 0.2)
    some = torch.tensor([[False, True, True, True]])
    junk = truth.where(some[..., None], torch.nan)
    yield Case("an unlabelled joint at NaN", lambda f: f(misses, junk, some, ten, 1.0), 1.6)
    yield Case("a share of those labelled", lambda f: f(misses, truth, some, ten, 0.5), 0.8)
    pair = misses.expand(2, 4, 2), truth.expand(2, 4, 2), known.expand(2, 4)
    yield Case("two people's joints pooled", lambda f: f(*pair, torch.tensor([10, 100]), 0.5), 0.16)


HIDDEN = Exercise("smallest_sigma", _hidden, smallest_sigma)

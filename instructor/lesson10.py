"""Lesson 10, for credit: `vote`."""

from collections.abc import Iterator

import torch
from torch import Tensor, tensor

from course_lib.boxes import iou
from course_lib.teaching.checks import Case, Exercise


def vote(kept: Tensor, boxes: Tensor, scores: Tensor, overlap: float) -> Tensor:
    """Each kept box [M, 4] as the mean, by score, of the boxes [N, 4] that overlap it enough."""
    weights = (iou(kept[:, None], boxes) >= overlap) * scores
    total = weights.sum(-1, keepdim=True)
    return torch.where(total > 0, weights @ boxes / total, kept)


def _hidden() -> Iterator[Case]:
    row = tensor([[0.0, 0, 8, 8], [4, 0, 8, 8], [8, 0, 8, 8]])
    even = torch.ones(3)
    yield Case(
        "a box that votes for two", lambda f: f(row[::2], row, even, 0.3)[:, 0], tensor([2, 6])
    )
    nested = tensor([[0.0, 0, 8, 8], [0, 0, 4, 8]])
    yield Case("an IoU on the edge", lambda f: f(nested[:1], nested, even[:2], 0.5), [[0, 0, 6, 8]])
    yield Case("a box with no voters", lambda f: f(row[:1] + 99, row, even, 0.3), row[:1] + 99)
    yield Case("scores of zero", lambda f: f(row[:1], row, 0 * even, 0.3), row[:1])
    yield Case("nothing kept", lambda f: f(row[:0], row, even, 0.3).shape, [0, 4])


HIDDEN = Exercise("vote", _hidden, vote)

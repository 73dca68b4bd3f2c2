"""Lesson 14, for credit: `most_different`."""

from collections.abc import Iterator

import torch
from torch import Tensor, tensor

from course_lib.teaching.checks import Case, Exercise


def most_different(features: Tensor, labelled: Tensor, count: int) -> Tensor:
    """The rows [count] of features [N, D] to label next, given those that are `labelled` [N]."""
    distances = (features[:, None] - features).norm(dim=-1)
    nearest = torch.where(labelled, distances, torch.inf).amin(-1).masked_fill(labelled, -1)
    rows = []
    for _ in range(count):
        rows.append(row := int(nearest.argmax()))
        nearest = torch.minimum(nearest, distances[row])
        nearest[row] = -1
    return tensor(rows, dtype=torch.long)


def _hidden() -> Iterator[Case]:
    line, first = tensor([[0.0], [5], [-5], [1]]), torch.arange(4) == 0
    yield Case("a tie", lambda f: f(line, first, 2), [1, 2])
    yield Case("nothing labelled yet", lambda f: f(line, first & False, 2), [0, 1])
    yield Case("copies of one picture", lambda f: f(torch.ones(4, 3), first, 3), [1, 2, 3])
    yield Case("a count of 0", lambda f: f(line, first, 0), torch.zeros(0))


HIDDEN = Exercise("most_different", _hidden, most_different)

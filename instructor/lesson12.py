"""Lesson 12, for credit: `rings`."""

from collections.abc import Iterator

import torch
from torch import Tensor

from course_lib.graphs import adjacency
from course_lib.skeletons import HAND
from course_lib.teaching.checks import Case, Exercise


def rings(matrix: Tensor, hops: int) -> Tensor:
    """Matrices [hops + 1, K, K]. The nth is 1 where the shortest way is exactly n bones long."""
    found = [torch.eye(len(matrix))]
    for _ in range(hops):
        found.append(((found[-1] @ matrix > 0) & (sum(found) == 0)).float())
    return torch.stack(found)


def _hidden() -> Iterator[Case]:
    square = torch.eye(4).roll(1, 0) + torch.eye(4).roll(-1, 0)
    yield Case("a cycle, with two ways round", lambda f: f(square, 2)[2], torch.eye(4).roll(2, 0))
    yield Case("a triangle", lambda f: f(1 - torch.eye(3), 2)[2], torch.zeros(3, 3))
    yield Case("no hops", lambda f: f(square, 0), torch.eye(4)[None])
    yield Case("joints that nothing joins", lambda f: f(torch.zeros(3, 3), 2).sum(0), torch.eye(3))
    yield Case("a whole hand", lambda f: f(adjacency(HAND), 9).sum(0), torch.ones(21, 21))


HIDDEN = Exercise("rings", _hidden, rings)

"""Lesson 06, for credit: `likeliest_path`."""

from collections.abc import Iterator

import torch
from torch import Tensor, tensor

from course_lib.teaching.checks import Case, Exercise


def likeliest_path(first: Tensor, then: Tensor) -> Tensor:
    """The likeliest places [T + 1], from chances `first` [N] and tables `then` [T, N, N]."""
    best, came_from = first.log(), []
    for table in then:
        best, previous = (best[:, None] + table.log()).max(0)
        came_from.append(previous)
    path = [best.argmax()]
    for previous in reversed(came_from):
        path.append(previous[path[-1]])
    return torch.stack(path[::-1])


def _hidden() -> Iterator[Case]:
    yield Case("one joint", lambda f: f(tensor([0.2, 0.8]), torch.zeros(0, 2, 2)), [1])
    stay, fan = torch.eye(2), tensor([[0.5, 0.5], [0, 1]])
    yield Case(
        "a choice that pays only three joints later",
        lambda f: f(tensor([0.6, 0.4]), torch.stack([stay, stay, fan])),
        [1, 1, 1, 1],
    )
    merge = tensor([[[1.0, 0, 0], [1, 0, 0], [0, 0, 1]]])
    yield Case(
        "two paths that are likelier only if added together",
        lambda f: f(tensor([0.3, 0.3, 0.4]), merge),
        [2, 2],
    )
    long = tensor([[0.3, 0.4, 0.3]]).expand(300, 3, 3)
    yield Case("a product too small for float32", lambda f: f(long[0, 0], long), [1] * 301)


HIDDEN = Exercise("likeliest_path", _hidden, likeliest_path)

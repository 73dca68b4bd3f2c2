"""Lesson 08, for credit: `on_the_ray`."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, tensor

from course_lib.teaching.checks import Case, Exercise


def on_the_ray(ray: Tensor, parent: Tensor, length: Tensor) -> Tensor:
    """The points [..., 2, 3] on a ray [..., 3] at `length` [...] from `parent`, nearer first."""
    unit = F.normalize(ray, dim=-1)
    along = (parent * unit).sum(-1, keepdim=True)
    aside = (parent - along * unit).square().sum(-1, keepdim=True)
    half = (length[..., None] ** 2 - aside).clamp(min=0).sqrt()
    return torch.stack([(along - half) * unit, (along + half) * unit], -2)


def _hidden() -> Iterator[Case]:
    ahead, parent = tensor([0.0, 0, 1]), tensor([3.0, 0, 20])
    both = tensor([[0, 0, 16], [0, 0, 24]])
    yield Case(
        "a ray that is not of unit length", lambda f: f(7 * ahead, parent, tensor(5.0)), both
    )
    yield Case(
        "a bone that is too short", lambda f: f(ahead, parent, tensor(2.0)), [[0, 0, 20]] * 2
    )
    yield Case(
        "a bone that just reaches", lambda f: f(ahead, parent, tensor(3.0)), [[0, 0, 20]] * 2
    )
    many = ahead.expand(2, 3, 3), parent.expand(2, 3, 3), torch.full((2, 3), 5.0)
    yield Case("two batch axes", lambda f: f(*many), both.expand(2, 3, 2, 3))


HIDDEN = Exercise("on_the_ray", _hidden, on_the_ray)

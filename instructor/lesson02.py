"""Lesson 02, for credit: `balanced_l2`."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from course_lib.teaching.checks import Case, Exercise


def balanced_l2(predicted: Tensor, target: Tensor, labelled: Tensor) -> Tensor:
    """The mean, over joints that have any label, of each joint's mean squared distance."""
    gap = torch.where(labelled[..., None], predicted - target, 0.0)
    counts = labelled.sum(0)
    per_joint = gap.square().sum((0, 2)) / counts.clamp(min=1)
    return per_joint.sum() / (counts > 0).sum().clamp(min=1)


def _hidden() -> Iterator[Case]:
    known = torch.tensor([[True, True, False], [True, False, False]])
    target = torch.randn(2, 3, 2)
    predicted, junk = target + torch.tensor([3.0, 4]), target.where(known[..., None], torch.nan)
    yield Case("a joint that nobody has a label for", lambda f: f(predicted, target, known), 25)
    yield Case("NaN where there is no label", lambda f: f(predicted, junk, known), 25)
    yield Case("no labels at all", lambda f: f(predicted, junk, known & False), 0)

    def gradient(loss: Any) -> Tensor:
        given = predicted.clone().requires_grad_()
        return torch.autograd.grad(loss(given, junk, known), given)[0][..., 0]

    yield Case("the gradient", gradient, [[1.5, 3, 0], [1.5, 0, 0]])


HIDDEN = Exercise("balanced_l2", _hidden, balanced_l2)

"""Lesson 05, for credit: `exit_stack`."""

from collections.abc import Iterator

import torch
from torch import Tensor

from course_lib.teaching.checks import Case, Exercise


def exit_stack(poses: Tensor, tolerance: float) -> Tensor:
    """The first stack [N] of poses [S, N, K, 2] that moves no joint by more than `tolerance`."""
    settled = torch.zeros(poses.shape[:2], dtype=torch.bool, device=poses.device)
    settled[1:] = (poses.diff(dim=0).norm(dim=-1) <= tolerance).all(-1)
    settled[-1] = True
    return settled.int().argmax(0)


def _hidden() -> Iterator[Case]:
    def walk(*step: float, stacks: int = 4) -> Tensor:
        return (torch.arange(stacks)[:, None] * torch.tensor(step))[:, None, None]

    yield Case("a pose that never settles", lambda f: f(walk(3.0, 0), 1.0), [3])
    yield Case("a move of exactly the tolerance", lambda f: f(walk(3.0, 4), 5.0), [1])
    yield Case("a diagonal move", lambda f: f(walk(0.8, 0.8), 1.0), [3])
    yield Case("a network with one stack", lambda f: f(walk(0.0, 0, stacks=1), 1.0), [0])
    late = walk(3.0, 0).clamp(max=3)
    three = torch.cat([walk(3.0, 0), late, walk(0.0, 0)], 1) + torch.rand(1, 3, 1, 2)
    yield Case("people who settle at different stacks", lambda f: f(three, 1.0), [3, 2, 1])


HIDDEN = Exercise("exit_stack", _hidden, exit_stack)

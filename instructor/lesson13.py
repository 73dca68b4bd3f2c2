"""Lesson 13, for credit: `pool_statistics`."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, tensor

from course_lib.teaching.checks import Case, Exercise


def pool_statistics(means: Tensor, variances: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """The whole batch's mean [C] and variance [C], from each process's [P, C] and counts [P]."""
    shares = (counts / counts.sum())[:, None]
    mean = (shares * means.nan_to_num()).sum(0)
    spreads = variances + (means - mean) ** 2
    return mean, (shares * spreads.nan_to_num()).sum(0)


def _hidden() -> Iterator[Case]:
    def on(*lists: list[Any]) -> Any:
        return lambda f: torch.cat(f(*map(tensor, lists)))

    yield Case("one process", on([[3.0, 4]], [[1.0, 2]], [5]), [3, 4, 1, 2])
    yield Case(
        "a process with nothing",
        on([[1.0], [torch.nan], [3]], [[1.0], [torch.nan], [1]], [2, 0, 2]),
        [2, 2],
    )
    yield Case("large means", on([[9999.0], [10001]], [[0.5], [0.5]], [4, 4]), [10000, 1.5])
    parts = (3 * torch.randn(40, 4) + torch.arange(40)[:, None]).split([1, 2, 7, 10, 20])
    variances, means = zip(*(torch.var_mean(part, 0, correction=0) for part in parts), strict=True)
    yield Case(
        "five processes of very different sizes",
        lambda f: f(torch.stack(means), torch.stack(variances), tensor([1, 2, 7, 10, 20]))[1],
        torch.cat(parts).var(0, correction=0),
    )


HIDDEN = Exercise("pool_statistics", _hidden, pool_statistics)

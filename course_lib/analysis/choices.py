"""Help with choosing between models: how sure a score is, and which models nothing beats."""

from torch import Tensor


def resampled_pck(correct: Tensor, counted: Tensor, draws: Tensor) -> Tensor:
    """The percentage [R] correct in each test set that `draws` [R, N] makes of the rows [N, K]."""
    hits, tries = (correct & counted).sum(-1), counted.sum(-1)
    return 100 * hits[draws].sum(-1) / tries[draws].sum(-1)


def unbeaten(costs: Tensor, scores: Tensor) -> Tensor:
    """Which models [M] have no rival that is as cheap and as good, and better in one of the two."""
    as_good = (costs <= costs[:, None]) & (scores >= scores[:, None])  # [model, rival]
    better = (costs < costs[:, None]) | (scores > scores[:, None])
    return ~(as_good & better).any(-1)

"""Seeded random draws for a batch of pictures."""

from collections.abc import Sequence

import numpy as np
import torch
from matplotlib.colors import hsv_to_rgb
from torch import Tensor

Range = tuple[float, float]


class Dice:
    """Every draw has one row for each of `count` pictures.

    With `shared`, all rows are equal, which keeps clothes and scenery the same throughout a clip.
    """

    def __init__(self, count: int, seed: Sequence[int], shared: bool = False) -> None:
        self.count = count
        self._rows = 1 if shared else count
        self._generator = np.random.default_rng(seed)

    def _spread(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).float().expand(self.count, *values.shape[1:])

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        """Numbers [count, *shape] between `low` and `high`."""
        return self._spread(self._generator.uniform(low, high, (self._rows, *shape)))

    def normal(self, *shape: int) -> Tensor:
        """Standard normal numbers [count, *shape]."""
        return self._spread(self._generator.standard_normal((self._rows, *shape)))

    def chance(self, probability: float, *shape: int) -> Tensor:
        """Booleans [count, *shape] that are True with this probability."""
        return self.uniform(0, 1, *shape) < probability

    def index(self, length: int) -> Tensor:
        """Integers [count] from 0 to `length` - 1."""
        return self._spread(self._generator.integers(length, size=self._rows)).long()

    def pick(self, options: Sequence[object]) -> Tensor:
        """One of `options`, which are numbers or equally long tuples, for each picture."""
        return torch.tensor(options, dtype=torch.float32)[self.index(len(options))]

    def colour(self, saturation: Range, value: Range, *shape: int, hue: Range = (0, 1)) -> Tensor:
        """RGB colours [count, *shape, 3] in 0..1."""
        hsv = torch.stack([self.uniform(*span, *shape) for span in (hue, saturation, value)], -1)
        return torch.from_numpy(hsv_to_rgb(hsv.numpy())).float()

"""Steady the crop that follows a person, so that a video chain's memory stays in register."""

from torch import Tensor

CUT = 0.4  # a move of this many sides in one frame means another person, or another shot


def steadied(before: Tensor | None, found: Tensor) -> Tensor | None:
    """The next crop [4], from the last one and the finder's, or None if tracking starts afresh.

    A small move is mostly the finder's own jitter and is damped. A large one is followed closely.
    """
    if before is None:
        return None
    moved = float((found - before).abs().max() / before[2])
    return before.lerp(found, min(1.0, 0.05 + 4 * moved)) if moved < CUT else None

"""The cheap way to steady a pose in a video, which any cleverer way has to beat."""

import torch
from torch import Tensor


def smooth(xy: Tensor, keep: float) -> Tensor:
    """Poses [T, ...], each blended with the smoothed one before it, which has the weight `keep`."""
    smoothed = [xy[0]]
    for pose in xy[1:]:
        smoothed.append(keep * smoothed[-1] + (1 - keep) * pose)
    return torch.stack(smoothed)

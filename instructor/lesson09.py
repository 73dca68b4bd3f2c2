"""Lesson 09, for credit: `place_root`."""

from collections.abc import Iterator

import torch
from torch import Tensor

from course_lib.teaching.checks import Case, Exercise


def place_root(xyz: Tensor, uv: Tensor) -> Tensor:
    """The shift [B, 3] that best lays poses [B, K, 3] on the rays through uv [B, K, 2]."""
    picks = torch.eye(2, device=uv.device).expand(*uv.shape, 2)
    matrix = torch.cat([picks, -uv[..., None]], -1).flatten(1, 2)  # [B, 2K, 3]
    wanted = (uv * xyz[..., 2:] - xyz[..., :2]).flatten(1)[..., None]
    return torch.linalg.lstsq(matrix, wanted).solution[..., 0]


def _hidden() -> Iterator[Case]:
    poses, roots = 400 * torch.randn(2, 14, 3), torch.tensor([[1500.0, -300, 3000], [0, 0, 9000]])
    seen = poses + roots[:, None]
    uv = seen[..., :2] / seen[..., 2:]
    yield Case("poses with depth", lambda f: f(poses, uv) / 1000, roots / 1000)
    yield Case("a person twice the size", lambda f: f(2 * poses, uv) / 1000, roots / 500)
    cross = torch.tensor([[[400.0, 0, 0], [-400, 0, 0], [0, 400, 0], [0, -400, 0]]])
    squashed = cross[..., :2] / torch.tensor([4000, 2000])
    yield Case("rays that no shift fits", lambda f: f(cross, squashed) / 1000, [[0, 0, 2.4]])


HIDDEN = Exercise("place_root", _hidden, place_root)

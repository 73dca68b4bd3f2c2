"""The studio's only primitive: a rounded cone that may be stretched.

In its own frame a shape is the hull of two spheres, at (0, 0, 0) and (0, length, 0). A limb is such
a cone, a chest is one squashed from front to back, and an ellipsoid is one of no length.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True, eq=False)
class Shapes:
    """P shapes in each of B scenes. A shape whose radii are zero is absent."""

    origin: Tensor  # [B, P, 3] mm
    basis: Tensor  # [B, P, 3, 3] from the shape's own frame to the scene's
    length: Tensor  # [B, P]
    radii: Tensor  # [B, P, 2] at each end
    colours: Tensor  # [B, P, 2, 3] before the hem and after it
    hem: Tensor  # [B, P] where the colour changes, as a fraction of the length
    stripes: Tensor  # [B, P] stripes per millimetre before the hem; 0 is plain

    def __getitem__(self, scenes: slice) -> "Shapes":
        return Shapes(*(value[scenes] for value in vars(self).values()))

    def moved(self, matrix: Tensor, shift: Tensor) -> "Shapes":
        """The shapes after x -> matrix x + shift, for a matrix [B, 3, 3] and shift [B, 3]."""
        origin = self.origin @ matrix.mT + shift[:, None]
        return replace(self, origin=origin, basis=matrix[:, None] @ self.basis)

    def only_where(self, present: Tensor) -> "Shapes":
        """The same shapes, absent from the scenes where `present` [B] is False."""
        return replace(self, radii=self.radii * present[:, None, None])


def join(parts: Sequence[Shapes]) -> Shapes:
    """Put the shapes of several parts in the same scenes."""
    columns = zip(*(vars(part).values() for part in parts), strict=True)
    return Shapes(*(torch.cat(column, 1) for column in columns))


def _per_scene(value: float | Tensor, like: Tensor) -> Tensor:
    return torch.as_tensor(value, dtype=like.dtype).expand(len(like))


def cone(
    start: Tensor,
    end: Tensor,
    radii: tuple[float | Tensor, float | Tensor],
    colour: Tensor,
    *,
    across: Tensor | None = None,
    depth: float | Tensor = 1.0,
    hem: float | Tensor = torch.inf,
    beyond: Tensor | None = None,
    stripes: float | Tensor = 0.0,
) -> Shapes:
    """A rounded cone from `start` to `end` [B, 3], in `colour` [B, 3], or `beyond` past its hem.

    It has its full width in the direction `across` [B, 3], and `depth` times that in the other.
    """
    y = F.normalize(end - start, dim=-1)
    across = y.roll(1, -1) * torch.tensor([1.0, -2.0, 3.0]) if across is None else across
    z = F.normalize(torch.linalg.cross(across, y), dim=-1)
    basis = torch.stack([torch.linalg.cross(y, z), y, z * _per_scene(depth, y)[:, None]], -1)
    fields = (
        start,
        basis,
        (end - start).norm(dim=-1),
        torch.stack([_per_scene(radius, y) for radius in radii], -1),
        torch.stack([colour, colour if beyond is None else beyond], 1),
        _per_scene(hem, y),
        _per_scene(stripes, y),
    )
    return Shapes(*(value[:, None] for value in fields))


def ellipsoid(centre: Tensor, frame: Tensor, radii: Tensor, colour: Tensor) -> Shapes:
    """An ellipsoid at `centre` [B, 3] with `radii` [B, 3] along the columns of frame [B, 3, 3]."""
    radius = radii[:, 0]
    ball = cone(centre, centre + torch.tensor([0, 0.1, 0]), (radius, radius), colour)
    return replace(ball, basis=(frame * (radii / radii[:, :1])[:, None])[:, None])

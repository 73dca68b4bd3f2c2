"""A lifter for photographs, where the camera is unknown and the 2D joints come from a detector.

It takes the 14 joints of the shipped hourglass, and gives the same 14 in millimetres from the
middle of the hips. It is not told where they are in the picture or how large, so z runs along the
line of sight to the person, and the size is that of a typical adult.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from course_lib.errors import choose
from course_lib.geometry import swap_sides
from course_lib.models.lifter import (
    Layers,
    ResidualNetwork,
    Standardizer,
    as_input,
    mirror_space,
)
from course_lib.skeletons import LSP, Skeleton
from course_lib.space import centre

#: A detector's score at or below the first means no trust at all, and from the second, full trust.
DOUBTFUL, TRUSTED = 0.03, 0.2


@dataclass(frozen=True)
class BodyLifterConfig(Layers):
    skeleton: Skeleton = LSP

    INPUT: ClassVar[str] = (
        "Joints [B, K, 2] in pixels, at any place and size, and how far each is trusted [B, K], "
        "from 0 to 1. It gives joints [B, K, 3] in millimetres from the middle of the hips, with x "
        "right, y down and z along the line of sight."
    )

    @property
    def inputs(self) -> Skeleton:
        return self.skeleton


SIZES = {
    "quick": BodyLifterConfig(width=256, dropout=0.0, max_norm=False),
    "course": BodyLifterConfig(width=512, dropout=0.0, max_norm=False),
}


def body_lifter_config(size: str, **changes: Any) -> BodyLifterConfig:
    """The configuration of size "quick" or "course", with any fields changed."""
    return replace(choose("size", size, SIZES), **changes)


def trust_of(scores: Tensor) -> Tensor:
    """From a detector's scores [..., K] to trust, smoothly, so that a pose never jumps."""
    return ((scores - DOUBTFUL) / (TRUSTED - DOUBTFUL)).clamp(0, 1)


def forget_framing(xy: Tensor, trust: Tensor) -> Tensor:
    """Points [B, K, 2] with a mean of 0 and a root mean square distance from it of 1.

    Both are weighted by `trust` [B, K], so a joint with none has no say in them.
    """
    share = ((trust + 1e-9) / (trust + 1e-9).sum(1, keepdim=True))[..., None]  # [B, K, 1]
    centred = xy - (share * xy).sum(1, keepdim=True)
    size = (share * centred.square()).sum((1, 2), keepdim=True).sqrt()
    return centred / size.clamp(min=1e-6)


class BodyLifter(nn.Module):
    """The paper's network, with an input that is the same wherever and however large the person."""

    def __init__(self, config: BodyLifterConfig) -> None:
        super().__init__()
        numbers = 3 * len(config.skeleton)  # (x, y, trust) in, and (x, y, z) out
        self.config, self.network = config, ResidualNetwork(numbers, numbers, config)
        self.millimetres = Standardizer(numbers)

    def calibrate(self, xy: Tensor, xyz: Tensor, trust: Tensor) -> None:
        self.millimetres.fit(xyz.flatten(1))

    def forward(self, xy: Tensor, trust: Tensor) -> Tensor:
        weight = trust[..., None]
        features = torch.cat([weight * forget_framing(xy, trust), weight - 1], -1)  # [B, K, 3]
        xyz = self.millimetres.undo(self.network(features.flatten(1)).float())
        return centre(xyz.unflatten(1, (-1, 3)), self.config.skeleton)

    def loss(self, xy: Tensor, xyz: Tensor, trust: Tensor) -> Tensor:
        return (self(xy, trust) - xyz).norm(dim=-1).mean() / 1000

    @torch.no_grad()
    def lift(self, xy: Tensor, scores: Tensor | None = None, flip: bool = True) -> Tensor:
        """Poses [B, K, 3] from a detector's joints [B, K, 2], and its scores [B, K] if it has any.

        `flip` averages with the answer for their mirror image.
        """
        skeleton, xy = self.config.skeleton, as_input(self, xy, 2)
        trust = torch.ones_like(xy[..., 0]) if scores is None else trust_of(as_input(self, scores))
        if not flip:
            return self(xy, trust)
        mirrored = self(mirror_space(xy, skeleton), swap_sides(trust, skeleton, -1))
        return (self(xy, trust) + mirror_space(mirrored, skeleton)) / 2

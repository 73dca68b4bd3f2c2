"""Intermediate supervision for a lone hourglass, which has no earlier stack to supervise."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from course_lib.errors import CourseError
from course_lib.models.hourglass import STRIDE, HourglassConfig, StackedHourglass, stacked_loss


@dataclass(frozen=True)
class TappedConfig(HourglassConfig):
    """The same options, under a name that tells a weights file to expect the taps."""


class TappedHourglass(StackedHourglass):
    """As in the paper, it also gives heatmaps at the two resolutions below its output."""

    def __init__(self, config: TappedConfig, pretrained: bool = False) -> None:
        if (config.stacks, config.stem) != (1, "paper") or config.depth < 2:
            raise CourseError("Taps need one hourglass, of depth 2 or more, on the paper's stem.")
        super().__init__(config, pretrained)
        joints = len(config.skeleton)
        self.taps = nn.ModuleList(
            nn.Sequential(nn.BatchNorm2d(C), nn.ReLU(), nn.Conv2d(C, joints, 1))
            for C in [config.channels] * 2
        )

    def loss(self, images: Tensor, xy: Tensor, labelled: Tensor) -> Tensor:
        stacks: Any = self.stacks
        outer, seen = stacks[0][0], []  # `seen` fills on the way up: a quarter size, then half
        with (
            outer.inner.up.register_forward_hook(lambda _, __, output: seen.append(output)),
            outer.up.register_forward_hook(lambda _, __, output: seen.append(output)),
        ):
            total = super().loss(images, xy, labelled)
        for tap, features, shrink in zip(self.taps, seen, (4, 2), strict=True):
            maps = tap(features)[None]
            total = total + stacked_loss(maps, xy, labelled, self.config, STRIDE * shrink)
        return total

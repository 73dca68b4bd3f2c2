"""Stacked hourglass networks (Newell, Yang and Deng, ECCV 2016).

Shapes: B images, S stacks, K joints, C channels. Images are [B, 3, H, W] in 0..1.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.errors import CourseError, choose
from course_lib.geometry import rescale, size_of
from course_lib.heatmaps import (
    Decoding,
    cross_entropy,
    decode,
    encode,
    mirror_heatmaps,
    squared_error,
)
from course_lib.models.backbone import WIDTHS, MobileNet, conv_bn_relu
from course_lib.skeletons import LSP, MPII, Skeleton

STRIDE = 4  # image pixels for each heatmap cell


@dataclass(frozen=True)
class HourglassConfig:
    """The defaults are the paper's."""

    skeleton: Skeleton = MPII
    input_size: int = 256
    stacks: int = 8
    channels: int = 256
    depth: int = 4  # how many times each hourglass halves its input
    stem: Literal["paper", "mobilenet", "light-mobilenet"] = "paper"
    loss: Literal["squared_error", "cross_entropy"] = "squared_error"
    sigma: float = 1.0  # of the targets, in heatmap cells
    decoding: Decoding = "quarter"
    repeats: int = 1  # residual modules at each position in an hourglass
    intermediate: bool = True  # does every stack answer to the targets, or only the last?

    @property
    def stem_stride(self) -> int:
        """Image pixels for each cell of the grid that the hourglasses work on."""
        return 4 if self.stem == "paper" else 8

    def check_size(self, *sides: int) -> None:
        """Refuse an input that pooling would round down and upsampling could not restore."""
        unit = max(self.stem_stride * 2**self.depth, 1 if self.stem == "paper" else 32)
        for side in sides:
            if side < unit or side % unit:
                below = max(1, side // unit) * unit
                raise CourseError(
                    f"This hourglass needs sides that are multiples of {unit}, "
                    f"such as {below} or {below + unit}, not {side}."
                )


_MODERN = HourglassConfig(LSP, depth=2, loss="cross_entropy", decoding="parabola")
SIZES = {
    "quick": replace(_MODERN, input_size=64, stacks=1, channels=64),
    "course": replace(_MODERN, input_size=160, stacks=2, channels=96, stem="mobilenet"),
    "fast": replace(_MODERN, input_size=128, stacks=1, channels=96, stem="light-mobilenet"),
    "paper": HourglassConfig(),
}


def hourglass_config(size: str, **changes: Any) -> HourglassConfig:
    """The configuration of size "quick", "course", "fast" or "paper", with any fields changed."""
    return replace(choose("size", size, SIZES), **changes)


class Residual(nn.Module):
    """Narrow to half the channels, look at the neighbours, widen again, and add to the input."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        layers: list[nn.Module] = []
        for a, b, kernel in [(inputs, half, 1), (half, half, 3), (half, outputs, 1)]:
            layers += [nn.BatchNorm2d(a), nn.ReLU(True), nn.Conv2d(a, b, kernel, 1, kernel // 2)]
        self.branch = nn.Sequential(*layers)
        self.skip = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.skip(x) + self.branch(x)  # [B, outputs, H, W]


def residuals(channels: int, repeats: int) -> nn.Module:
    """One residual module, or several in a row."""
    modules = [Residual(channels, channels) for _ in range(repeats)]
    return nn.Sequential(*modules) if repeats > 1 else modules[0]


class Hourglass(nn.Module):
    """Keep the detail at this resolution, and add what a smaller hourglass sees at half of it."""

    def __init__(self, depth: int, channels: int, repeats: int = 1) -> None:
        super().__init__()
        shape = channels, repeats
        self.keep = residuals(*shape)
        self.down = residuals(*shape)
        self.inner = Hourglass(depth - 1, *shape) if depth > 1 else residuals(*shape)
        self.up = residuals(*shape)

    def forward(self, x: Tensor) -> Tensor:
        coarse = self.up(self.inner(self.down(F.max_pool2d(x, 2))))  # [B, C, H / 2, W / 2]
        return self.keep(x) + F.interpolate(coarse, scale_factor=2)  # [B, C, H, W]


def paper_stem(channels: int) -> nn.Sequential:
    """Images [B, 3, H, W] to features [B, channels, H / 4, W / 4]."""
    return nn.Sequential(
        conv_bn_relu(3, channels // 4, kernel=7, stride=2),
        Residual(channels // 4, channels // 2),
        nn.MaxPool2d(2),
        Residual(channels // 2, channels // 2),
        Residual(channels // 2, channels),
    )


class MobileStem(MobileNet):
    """Images [B, 3, H, W] to features [B, channels, H / 8, W / 8], from an ImageNet classifier."""

    def __init__(self, config: HourglassConfig, pretrained: bool) -> None:
        super().__init__(pretrained, light=config.stem == "light-mobilenet")
        self.taps = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, config.channels, 1), nn.BatchNorm2d(config.channels))
            for width in WIDTHS
        )

    def forward(self, images: Tensor) -> Tensor:
        levels = zip(self.taps, self.pyramid(images), strict=True)
        fine, middle, coarse = (tap(features) for tap, features in levels)
        middle = middle + F.interpolate(coarse, scale_factor=2)
        return fine + F.interpolate(middle, scale_factor=2)


class StackedHourglass(nn.Module):
    """A stem, then hourglasses in a row. Each gives heatmaps, and the next one revises them."""

    def __init__(self, config: HourglassConfig, pretrained: bool = False) -> None:
        super().__init__()
        config.check_size(config.input_size)
        self.config, C, R = config, config.channels, config.repeats
        self.stem = paper_stem(C) if config.stem == "paper" else MobileStem(config, pretrained)
        self.zoom = config.stem_stride // STRIDE  # a coarser grid predicts zoom² cells at a time
        maps, S = len(config.skeleton) * self.zoom**2, config.stacks
        self.stacks = nn.ModuleList(
            nn.Sequential(Hourglass(config.depth, C, R), residuals(C, R), conv_bn_relu(C, C))
            for _ in range(S)
        )
        self.heads = nn.ModuleList(nn.Conv2d(C, maps, 1) for _ in range(S))
        self.pass_features = nn.ModuleList(nn.Conv2d(C, C, 1) for _ in range(S - 1))
        self.pass_maps = nn.ModuleList(nn.Conv2d(maps, C, 1) for _ in range(S - 1))

    def forward(self, images: Tensor) -> Tensor:
        self.config.check_size(*size_of(images))
        x, outputs = self.stem(images), []
        for i, (stack, head) in enumerate(zip(self.stacks, self.heads, strict=True)):
            features = stack(x)
            maps = head(features)
            outputs.append(F.pixel_shuffle(maps, self.zoom))
            if i < len(self.stacks) - 1:
                x = x + self.pass_features[i](features) + self.pass_maps[i](maps)
        return torch.stack(outputs)  # [S, B, K, H / 4, W / 4]

    def loss(self, images: Tensor, xy: Tensor, labelled: Tensor) -> Tensor:
        return stacked_loss(self(images), xy, labelled, self.config)

    def locate(self, images: Tensor, flip: bool = True) -> tuple[Tensor, Tensor]:
        return locate_joints(self, images, flip)


def stacked_loss(
    outputs: Tensor, xy: Tensor, labelled: Tensor, config: HourglassConfig, stride: int = STRIDE
) -> Tensor:
    """Every stack's outputs [S, B, K, h, w] answer to the same joints xy [B, K, 2], in pixels."""
    outputs = outputs if config.intermediate else outputs[-1:]
    targets = encode(rescale(xy, 1 / stride), labelled, size_of(outputs), config.sigma)
    if config.loss == "squared_error":
        return torch.stack([squared_error(maps, targets) for maps in outputs]).sum()
    return torch.stack([cross_entropy(maps, targets, labelled) for maps in outputs]).sum()


def as_heatmaps(outputs: Tensor, config: HourglassConfig) -> Tensor:
    """Raw outputs [..., h, w] as heatmaps in which a perfect answer peaks at 1, for either loss."""
    if config.loss == "squared_error":
        return outputs.float()
    probabilities = outputs.float().flatten(-2).softmax(-1).view_as(outputs)
    return probabilities * (2 * math.pi * config.sigma**2)


def locate_joints(model: Any, images: Tensor, flip: bool = True) -> tuple[Tensor, Tensor]:
    """The pixel [B, K, 2] of each joint, and a score [B, K] from 0 to 1, from the last stack."""
    config = model.config
    outputs = model(images)[-1].float()
    if flip and config.skeleton.can_mirror:  # the flip test: a second opinion from the mirror
        outputs = (outputs + mirror_heatmaps(model(images.flip(-1))[-1], config.skeleton)) / 2
    cells, height = decode(as_heatmaps(outputs, config), config.decoding)
    return rescale(cells, STRIDE), height.clamp(0, 1)


def stack_poses(outputs: Tensor, config: HourglassConfig) -> Tensor:
    """The pose [S, B, K, 2], in pixels, that each stack's outputs [S, B, K, h, w] would give."""
    return rescale(decode(as_heatmaps(outputs, config), config.decoding)[0], STRIDE)

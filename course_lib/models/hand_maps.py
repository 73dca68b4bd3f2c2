"""A hand's joints from three kinds of map, each of which is shown the ones before it.

*Heat* says where a joint is in the picture, *delta* which way its bone points, and *location* where
it is in space (Zhou et al., CVPR 2020; Lin, Lin and Lin, 2022). Shapes: B images, K = 21 joints,
maps of h × w cells. 3D is in the camera's axes and in palms, as `hands.in_palms` gives it.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.discs import spatial_softmax
from course_lib.errors import CourseError, choose
from course_lib.geometry import pixel_grid, rescale, size_of
from course_lib.hands import PALM, bone_directions, in_palms
from course_lib.heatmaps import cross_entropy, encode, find_peaks, soft_argmax
from course_lib.models.pyramids import MobilePyramid, ResNetPyramid, SmallPyramid
from course_lib.skeletons import HAND, Skeleton

K = len(HAND)


@dataclass(frozen=True)
class HandMapsConfig:
    """The defaults are the paper's."""

    INPUT: ClassVar[str] = (
        "RGB in 0..1, [B, 3, input_size, input_size], a square crop round either hand. 2D joints "
        "are in the crop's pixels. 3D joints are in the camera's axes, from the middle finger's "
        "knuckle, and in millimetres if that knuckle is 90 mm from the wrist."
    )

    skeleton: Skeleton = HAND
    input_size: int = 256
    trunk: Literal["resnet50", "mobilenet", "light-mobilenet", "small"] = "resnet50"
    channels: int = 256  # of the features, and inside each head
    delta: bool = True  # is there a delta head between the other two?
    #: Squared errors and sigmoid heat, or else absolute errors and heat as a choice of one cell
    squared: bool = True
    space: float = 1.0  # the weight of 3D positions in the loss
    projection: float = 0.0  # and of a 3D pose's agreement with labels that are only 2D

    def __post_init__(self) -> None:
        if self.input_size < 32 or self.input_size % 32:
            raise CourseError(f"A hand's crop must be a multiple of 32, not {self.input_size}.")

    @property
    def stride(self) -> int:
        """Image pixels for each cell of the maps."""
        return 4 if self.trunk == "small" else 8


_MODERN = HandMapsConfig(squared=False, space=2.5, projection=0.5)
SIZES = {
    "quick": replace(_MODERN, input_size=64, trunk="small", channels=48),
    "course": replace(_MODERN, input_size=128, trunk="mobilenet", channels=80),
    "paper": HandMapsConfig(),
}


def hand_maps_config(size: str, **changes: Any) -> HandMapsConfig:
    """The configuration of size "quick", "course" or "paper", with any fields changed."""
    return replace(choose("size", size, SIZES), **changes)


def layer(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(True))


class PaperFeatures(nn.Module):
    """Images [B, 3, 256, 256] to features [B, 256, 32, 32], and three levels from deep to fine."""

    def __init__(self, config: HandMapsConfig, pretrained: bool) -> None:
        super().__init__()
        self.trunk = ResNetPyramid(pretrained)
        self.widths = self.trunk.widths[::-1]
        self.narrow = layer(self.widths[0], config.channels)

    def forward(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        levels = self.trunk(images)[::-1]
        return self.narrow(levels[0]), levels


class LightFeatures(nn.Module):
    """The same from a cheaper trunk, whose coarse levels are added to its fine ones."""

    def __init__(self, config: HandMapsConfig, pretrained: bool) -> None:
        super().__init__()
        C = config.channels
        self.trunk: Any = (
            SmallPyramid((24, 32, 64, 128))
            if config.trunk == "small"
            else MobilePyramid(pretrained, light=config.trunk == "light-mobilenet")
        )
        self.widths = (C, C, C)
        self.taps = nn.ModuleList(layer(width, C, 1) for width in self.trunk.widths[::-1])
        self.mixes = nn.ModuleList(layer(C, C) for _ in range(3))

    def forward(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        levels: list[Tensor] = []
        for tap, mix, x in zip(self.taps, self.mixes, self.trunk(images)[::-1], strict=True):
            above = F.interpolate(levels[-1], scale_factor=2) if levels else 0
            levels.append(mix(tap(x) + above))
        return levels[-1], levels


def make_features(config: HandMapsConfig, pretrained: bool) -> Any:
    return (PaperFeatures if config.trunk == "resnet50" else LightFeatures)(config, pretrained)


@dataclass(frozen=True, eq=False)
class Maps:
    logits: Tensor  # [B, K, h, w]
    heat: Tensor  # [B, K, h, w] in which a perfect answer peaks at 1
    delta: Tensor | None  # [B, K, 3, h, w]
    location: Tensor  # [B, K, 3, h, w]
    levels: list[Tensor]  # three feature maps, from coarse to fine


def as_heat(logits: Tensor, squared: bool) -> Tensor:
    """Logits [..., h, w] as maps in which a perfect answer peaks at 1, for either kind of loss."""
    return logits.float().sigmoid() if squared else 2 * math.pi * spatial_softmax(logits)


def with_coordinates(features: Tensor) -> Tensor:
    """Features [B, C, h, w] with two more channels, x and y, that run from -1 to 1."""
    grid = pixel_grid(size_of(features), features.device)
    grid = (2 * grid / grid[-1, -1] - 1).to(features.dtype).repeat(features.shape[0], 1, 1, 1)
    return torch.cat([features, grid.permute(0, 3, 1, 2)], 1)


def head(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(layer(inputs, width), nn.Conv2d(width, outputs, 1))


def read_at_peaks(maps: Tensor, heat: Tensor) -> Tensor:
    """Each joint's vector [B, K, 3] from its maps [B, K, 3, h, w], where its heat is highest."""
    x, y = find_peaks(heat)[0].unbind(-1)
    cell = (y * heat.shape[-1] + x)[..., None, None]
    return maps.flatten(-2).take_along_dim(cell, -1)[..., 0].float()


def masked_mean(errors: Tensor, known: Tensor) -> Tensor:
    """The mean of errors [B, K] where `known` [B, K], or 0 if none is."""
    return torch.where(known, errors, 0.0).sum() / known.sum().clamp(min=1)


def map_error(maps: Tensor, values: Tensor, heat: Tensor, squared: bool = True) -> Tensor:
    """How far [B, K] maps [B, K, 3, h, w] are from values [B, K, 3], under true heat [B, K, h, w].

    Only the cells near a joint count, and the mask goes on each before anything is summed.
    """
    masked = heat[:, :, None] * (maps.float() - values[..., None, None])
    return (masked.square() if squared else masked.abs() / (2 * math.pi)).sum((2, 3, 4))


def projection_error(xyz: Tensor, xy: Tensor, labelled: Tensor) -> Tensor:
    """How far [B, K] poses [B, K, 3], seen from the front, are from labels xy [B, K, 2].

    Both are centred and given the same spread, so that only their shapes are compared.
    """
    share = (labelled / labelled.sum(-1, keepdim=True).clamp(min=1))[..., None]

    def standard(points: Tensor) -> Tensor:
        points = points - (share * points).sum(1, keepdim=True)
        return points * ((share * points.square()).sum((1, 2), keepdim=True) + 1e-4).rsqrt()

    return 0.5 * (standard(xyz[..., :2]) - standard(xy)).abs().sum(-1)  # a spread is half a palm


@dataclass(frozen=True, eq=False)
class Truth:
    """A batch's labels. A hand that has only 2D labels is `labelled`, but not `in_space`."""

    xy: Tensor  # [B, K, 2] pixels
    labelled: Tensor  # [B, K]
    xyz: Tensor  # [B, K, 3] palms
    in_space: Tensor  # [B, K]

    def cleaned(self) -> "Truth":
        """With zeros for what is not known. A NaN would spoil the gradient even under a mask."""
        xy = torch.where(self.labelled[..., None], self.xy, 0.0)
        return replace(self, xy=xy, xyz=torch.where(self.in_space[..., None], self.xyz, 0.0))

    @property
    def flat(self) -> Tensor:
        """The labelled joints [B, K] of hands that have no 3D."""
        return self.labelled & ~self.in_space.any(-1, keepdim=True)


def maps_loss(maps: Maps, truth: Truth, config: HandMapsConfig) -> dict[str, Tensor]:
    """The heat, delta and location parts of the loss, for labels that are `cleaned`."""
    cells = rescale(truth.xy, 1 / config.stride)
    heat = encode(cells, truth.labelled, size_of(maps.heat))
    if config.squared:
        parts = {"heat": masked_mean((maps.heat - heat).square().sum((2, 3)), truth.labelled)}
    else:
        off = masked_mean((soft_argmax(maps.logits) - cells).abs().sum(-1), truth.labelled)
        parts = {"heat": cross_entropy(maps.logits, heat, truth.labelled) + 0.5 * off}
    if maps.delta is not None:
        errors = map_error(maps.delta, bone_directions(truth.xyz), heat, config.squared)
        parts["delta"] = masked_mean(errors, truth.in_space)
    errors = map_error(maps.location, truth.xyz, heat, config.squared)
    drift = projection_error(read_at_peaks(maps.location, maps.heat), truth.xy, truth.labelled)
    parts["location"] = config.space * (
        masked_mean(errors, truth.in_space) + config.projection * masked_mean(drift, truth.flat)
    )
    return parts


class HandMaps(nn.Module):
    """Features, and then three heads. Each head sees the features and every map so far."""

    def __init__(self, config: HandMapsConfig, pretrained: bool = False) -> None:
        super().__init__()
        self.config, C = config, config.channels
        self.features = make_features(config, pretrained)
        self.heat = head(C + 2, C, K)
        self.delta = head(C + 2 + K, C, 3 * K) if config.delta else None
        self.location = head(C + 2 + K + 3 * K * config.delta, C, 3 * K)

    def cascade(self, images: Tensor) -> Maps:
        features, levels = self.features(images)
        x = with_coordinates(features)  # [B, C + 2, h, w]
        logits = self.heat(x)
        heat = as_heat(logits, self.config.squared)
        x, delta = torch.cat([x, heat.to(x.dtype, memory_format=torch.channels_last)], 1), None
        if self.delta is not None:
            delta = self.delta(x)
            x, delta = torch.cat([x, delta], 1), delta.unflatten(1, (K, 3))
        return Maps(logits, heat, delta, self.location(x).unflatten(1, (K, 3)), levels)

    def poses(self, maps: Maps) -> Tensor:
        """The 3D pose [L, B, K, 3] at each level of refinement. Here there is only the first."""
        return read_at_peaks(maps.location, maps.heat)[None]

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Joints [B, K, 2] in pixels, scores [B, K] from 0 to 1, and the `poses`, in palms."""
        maps = self.cascade(images)
        xy = rescale(soft_argmax(maps.logits), self.config.stride)
        return xy, maps.heat.amax((2, 3)).clamp(max=1), self.poses(maps)

    def loss(self, images: Tensor, truth: Truth) -> Any:
        return sum(maps_loss(self.cascade(images), truth.cleaned(), self.config).values())


def estimate(model: Any, crops: Tensor, flip: bool = True) -> tuple[Tensor, Tensor, Tensor]:
    """A hand model's joints, scores and poses for crops [B, 3, S, S], with the poses in mm.

    In the mirror a left hand is a right hand with the same joints, so the flip test swaps nothing.
    """
    xy, score, poses = model(torch.cat([crops, crops.flip(-1)]) if flip else crops)
    if flip:
        B = crops.shape[0]
        xy[B:, :, 0], poses[:, B:, :, 0] = crops.shape[-1] - 1 - xy[B:, :, 0], -poses[:, B:, :, 0]
        xy, score = (xy[:B] + xy[B:]) / 2, (score[:B] + score[B:]) / 2
        poses = (poses[:, :B] + poses[:, B:]) / 2
    return xy, score, PALM * in_palms(poses)

"""Refine a hand's coarse 3D pose with graph convolutions (Lin, Lin and Lin, 2022).

Shapes: B images, K = 21 joints, W numbers for each joint. Poses are in palms, as in `hand_maps`.
"""

from dataclasses import dataclass, fields, replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.errors import choose
from course_lib.geometry import rescale, sample_at
from course_lib.graphs import adjacency, normalized_adjacency
from course_lib.hands import ROOT
from course_lib.heatmaps import soft_argmax
from course_lib.models import hand_maps
from course_lib.models.hand_maps import (
    HandMaps,
    HandMapsConfig,
    Maps,
    Truth,
    maps_loss,
    masked_mean,
    projection_error,
    read_at_peaks,
)
from course_lib.skeletons import HAND

LEVEL_WEIGHTS = (0.3, 0.5, 1.0)


@dataclass(frozen=True)
class HandGCNConfig(HandMapsConfig):
    width: int = 128


SIZES = {size: HandGCNConfig(**vars(config)) for size, config in hand_maps.SIZES.items()}
SIZES["quick"] = replace(SIZES["quick"], width=64)


def hand_gcn_config(size: str, **changes: Any) -> HandGCNConfig:
    """The configuration of size "quick", "course" or "paper", with any fields changed."""
    return replace(choose("size", size, SIZES), **changes)


class GraphConv(nn.Module):
    """Each joint averages its neighbours and itself, and one matrix transforms every joint."""

    spread: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("spread", normalized_adjacency(adjacency(HAND)), persistent=False)
        self.linear = nn.Linear(inputs, outputs, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.spread @ self.linear(x)  # [B, K, inputs] to [B, K, outputs]


class GraphBlock(nn.Module):
    """Two graph convolutions, and a path round them on which a joint keeps what is its own."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList([GraphConv(inputs, width), GraphConv(width, width)])
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in range(2))
        self.skip = nn.Linear(inputs, width)

    def forward(self, x: Tensor) -> Tensor:
        y = x
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            y = convolution(y)
            y = F.relu(norm(y.flatten(0, 1)).view_as(y))
        return self.skip(x) + y  # [B, K, width]


def features_at(level: Tensor, xy: Tensor, side: int) -> Tensor:
    """What features [B, C, h, w] hold at joints xy [B, K, 2], in a picture `side` pixels wide."""
    cells = rescale(xy, level.shape[-1] / side)
    return sample_at(level, cells).mT  # [B, K, C]


class ProgressiveGCN(nn.Module):
    """Three blocks. Each reads a finer level of features and all before it, and mends the pose."""

    def __init__(self, widths: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.embed = nn.Linear(5, width)
        self.names = nn.Parameter(0.3 * torch.randn(len(HAND) * width))  # which joint am I?
        self.blocks = nn.ModuleList(
            GraphBlock((i + 1) * width + channels, width) for i, channels in enumerate(widths)
        )
        self.corrections = nn.ModuleList(nn.Linear(width, 3) for _ in widths)
        for parameter in self.corrections.parameters():  # at first, it changes nothing
            nn.init.zeros_(parameter)

    def forward(self, xyz: Tensor, xy: Tensor, levels: list[Tensor], side: int) -> Tensor:
        in_picture = 3 * (xy - xy[:, ROOT, None]) / side  # a palm is about a third of a crop
        known = [self.embed(torch.cat([xyz, in_picture], -1)) + self.names.view(len(HAND), -1)]
        poses = [xyz]
        for block, correction, level in zip(self.blocks, self.corrections, levels, strict=True):
            known.append(block(torch.cat([*known, features_at(level, xy, side)], -1)))
            poses.append(poses[-1] + 0.1 * correction(known[-1]))
        return torch.stack(poses)  # [4, B, K, 3]: the coarse pose, and then the three levels


def graph_loss(refined: Tensor, xyz: Tensor, in_space: Tensor) -> Tensor:
    """The L1 error of the three levels [3, B, K, 3], where the truth [B, K, 3] is known [B, K]."""
    errors = (refined - xyz).abs().sum(-1)
    parts = [w * masked_mean(e, in_space) for w, e in zip(LEVEL_WEIGHTS, errors, strict=True)]
    return torch.stack(parts).sum()


class HandGCN(HandMaps):
    """The maps, with the graph network behind them. The two are trained as one."""

    def __init__(self, config: HandGCNConfig, pretrained: bool = False) -> None:
        super().__init__(config, pretrained)
        self.graph = ProgressiveGCN(self.features.widths, config.width)

    def poses(self, maps: Maps) -> Tensor:
        xy = rescale(soft_argmax(maps.logits.detach()), self.config.stride)
        side = self.config.stride * maps.heat.shape[-1]
        return self.graph(read_at_peaks(maps.location, maps.heat), xy, maps.levels, side)

    def loss_parts(self, images: Tensor, truth: Truth) -> dict[str, Tensor]:
        """The heat, delta, location and graph parts of the loss."""
        maps, truth, config = self.cascade(images), truth.cleaned(), self.config
        refined = self.poses(maps)[1:]
        drift = masked_mean(projection_error(refined[-1], truth.xy, truth.labelled), truth.flat)
        graph = graph_loss(refined, truth.xyz, truth.in_space) + config.projection * drift
        return maps_loss(maps, truth, config) | {"graph": config.space * graph}

    def loss(self, images: Tensor, truth: Truth) -> Any:
        return sum(self.loss_parts(images, truth).values())


def without_graph(model: HandGCN) -> HandMaps:
    """A copy of the maps alone, whose answer is the coarse pose."""
    maps = HandMaps(
        HandMapsConfig(**{f.name: getattr(model.config, f.name) for f in fields(HandMapsConfig)})
    )
    maps.load_state_dict({k: v for k, v in model.state_dict().items() if not k.startswith("graph")})
    return maps.eval()

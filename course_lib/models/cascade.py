"""DeepPose's cascade: each later stage looks closely round every joint, and moves it.

Shapes: B images, S stages, K joints. Images are [B, 3, H, W] in 0..1, and poses are in their
pixels. They are larger than the first stage needs, so that later ones have detail to zoom into.
"""

import copy
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from course_lib import geometry
from course_lib.errors import CourseError, choose
from course_lib.models.deeppose import DeepPose, DeepPoseConfig, deeppose_config, masked_l2
from course_lib.skeletons import Skeleton

STAGES = 3
TYPICAL_TORSO, SMALLEST_TORSO = 0.28, 0.16  # in sides of an image that frames the person


@dataclass(frozen=True)
class CascadeConfig:
    first: DeepPoseConfig
    refiner: DeepPoseConfig  # its input is the crop round one joint
    input_size: int
    sigma: float  # the side of that crop, in torso diameters
    stages: int = STAGES

    @property
    def skeleton(self) -> Skeleton:
        return self.first.skeleton


#: For each size: how a refiner differs from the first stage, how much larger the
#: cascade's input is than the first stage's, and sigma
_REFINERS: dict[str, tuple[dict[str, Any], float, float]] = {
    "quick": ({"input_size": 32}, 2, 1.5),
    "course": ({"input_size": 64, "trunk": "short_mobilenet", "hidden": (192,)}, 1.5, 1.25),
    "paper": ({}, 2, 2.0),
}


def cascade_config(size: str, first: DeepPoseConfig | None = None, **changes: Any) -> CascadeConfig:
    """The cascade of size "quick", "course" or "paper" that follows the network `first`."""
    differences, detail, sigma = choose("size", size, _REFINERS)
    first = first or deeppose_config(size)
    refiner = deeppose_config(size, skeleton=first.skeleton, squared=first.squared, **differences)
    return replace(
        CascadeConfig(first, refiner, round(detail * first.input_size), sigma), **changes
    )


def diameter(pose: Tensor, known: Tensor, skeleton: Skeleton, side: int) -> Tensor:
    """The distance [B] from a shoulder to the opposite hip, in poses [B, K, 2] in a `side` image.

    It is the mean of the diagonals whose ends are `known` [B, K], or a typical one if neither is.
    A torso that points at the camera would give crops of nothing, so there is a floor.
    """
    lengths = []
    for shoulder, hip in (("left_shoulder", "right_hip"), ("right_shoulder", "left_hip")):
        a, b = skeleton.indices([shoulder, hip if hip in skeleton.joints else "pelvis"])
        length = (pose[:, a] - pose[:, b]).norm(dim=-1)
        lengths.append(torch.where(known[:, a] & known[:, b], length, torch.nan))
    mean = torch.stack(lengths).nanmean(0)
    return mean.nan_to_num(TYPICAL_TORSO * side).clamp(min=SMALLEST_TORSO * side)


def joint_boxes(pose: Tensor, diameter: Tensor, sigma: float) -> Tensor:
    """A square [B, K, 4] round each joint of poses [B, K, 2], of side `sigma` × diameter [B]."""
    side = (sigma * diameter)[:, None, None].expand_as(pose)
    return torch.cat([pose, side], -1)


def crop_boxes(images: Tensor, boxes: Tensor, side: int) -> Tensor:
    """Crops [B, K, 3, side, side] of the K boxes [B, K, 4] in each image, all in one lookup."""
    size = (side, side)
    grid = geometry.pixel_grid(size, images.device).flatten(0, 1)  # [side², 2]
    units = geometry.normalize(grid, geometry.whole_box(images.new_empty(size)))
    pixels = geometry.denormalize(units, boxes)  # [B, K, side², 2]
    values = geometry.sample_at(images, pixels.flatten(1, 2))  # [B, 3, K × side²]
    return values.unflatten(-1, (-1, side, side)).transpose(1, 2)


def own_outputs(outputs: Tensor) -> Tensor:
    """From the K answers [B, K, K, 2] for each of K crops, keep joint i's in crop i: [B, K, 2]."""
    return outputs.diagonal(dim1=1, dim2=2).mT


def fit_errors(predicted: Tensor, truth: Tensor, labelled: Tensor) -> tuple[Tensor, Tensor]:
    """The mean [K, 2] and deviation [K, 2] of prediction minus truth [N, K, 2], where labelled."""
    error = torch.where(labelled[..., None], predicted - truth, torch.nan)
    mean = error.nanmean(0)
    return mean.nan_to_num(0), (error - mean).square().nanmean(0).sqrt().nan_to_num(0)


def simulate(truth: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
    """Poses [B, K, 2] that miss the truth as a stage with these errors [K, 2] might."""
    return truth + mean + deviation * torch.randn_like(truth)


class Refiner(nn.Module):
    """One later stage. It remembers the errors of the stage before, to practise on their like."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, config: CascadeConfig, pretrained: bool = False) -> None:
        super().__init__()
        self.config, self.network = config, DeepPose(config.refiner, pretrained)
        for name in ("mean", "deviation"):  # in pixels of the cascade's input
            self.register_buffer(name, torch.zeros(len(config.skeleton), 2))

    def look(self, images: Tensor, pose: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
        """The step [B, K, 2] that each joint should take, in sides [B, K, 2] of its own crop."""
        config = self.config
        torso = diameter(pose, known, config.skeleton, config.input_size)
        boxes = joint_boxes(pose, torso, config.sigma)
        crops = crop_boxes(images, boxes, config.refiner.input_size).flatten(0, 1)  # [B × K, ...]
        outputs = self.network(crops.contiguous(memory_format=torch.channels_last))
        return own_outputs(outputs.unflatten(0, pose.shape[:2])), boxes[..., 2:]

    def forward(self, images: Tensor, pose: Tensor) -> Tensor:
        step, side = self.look(images, pose, torch.ones_like(pose[..., 0], dtype=torch.bool))
        return pose + side * step  # only rescaled: `pose` already holds the crop's centre

    def loss(self, images: Tensor, xy: Tensor, labelled: Tensor) -> Tensor:
        xy = torch.where(labelled[..., None], xy, 0.0)  # junk must not reach the crops
        guess = simulate(xy, self.mean, self.deviation)
        step, side = self.look(images, guess, labelled)
        return masked_l2(step, (xy - guess) / side, labelled, self.config.refiner.squared)


class Cascade(nn.Module):
    """A first stage and its refiners. They are trained in turn, so `loss` is the newest one's."""

    def __init__(self, config: CascadeConfig) -> None:
        super().__init__()
        self.config, self.first = config, DeepPose(config.first)
        self.refiners = nn.ModuleList(Refiner(config) for _ in range(config.stages - 1))

    def trace(self, images: Tensor, flip: bool = True) -> tuple[Tensor, Tensor]:
        """The pose after each stage [S, B, K, 2], and the first stage's scores [B, K]."""
        small = self.config.first.input_size
        whole = geometry.whole_box(images).expand(images.shape[0], 1, 4)
        xy, scores = self.first.locate(crop_boxes(images, whole, small)[:, 0], flip)
        poses = [geometry.rescale(xy, images.shape[-1] / small)]
        for refiner in self.refiners:
            poses.append(refiner(images, poses[-1]))
        return torch.stack(poses), scores

    def forward(self, images: Tensor) -> Tensor:
        return self.trace(images, flip=False)[0]

    def loss(self, images: Tensor, xy: Tensor, labelled: Tensor) -> Tensor:
        if not self.refiners:
            raise CourseError("This cascade has no refiner yet. Train its `first`, or add one.")
        newest: Any = self.refiners[-1]
        return newest.loss(images, xy, labelled)

    def locate(self, images: Tensor, flip: bool = True) -> tuple[Tensor, Tensor]:
        poses, scores = self.trace(images, flip)
        return poses[-1], scores

    def add(self, refiner: nn.Module) -> None:
        """Freeze the stages so far, and put one more after them."""
        self.requires_grad_(False)
        self.refiners.append(refiner)
        self.config = replace(self.config, stages=len(self.refiners) + 1)


def first_stages(cascade: Cascade, stages: int) -> Cascade:
    """A copy of a cascade that stops after so many stages."""
    if not 1 <= stages <= cascade.config.stages:
        raise CourseError(f"This cascade has stages 1 to {cascade.config.stages}, not {stages}.")
    shorter = copy.deepcopy(cascade)
    shorter.config = replace(cascade.config, stages=stages)
    del shorter.refiners[stages - 1 :]
    return shorter

"""DeepPose (Toshev and Szegedy, CVPR 2014): a classifier's layers, with coordinates as outputs.

Shapes: B images, K joints. Images are [B, 3, H, W] in 0..1. The network answers in *box units*, in
which its input spans -0.5 to 0.5. This is one stage; `cascade` chains several.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

import torch
from torch import Tensor, nn

from course_lib.errors import CourseError, choose
from course_lib.geometry import denormalize, normalize, size_of, swap_sides, whole_box
from course_lib.models.backbone import MobileNet, conv_bn_relu
from course_lib.skeletons import LSP, Skeleton

AGREEMENT = 0.05  # box units; two answers this far apart score 0.6


@dataclass(frozen=True)
class DeepPoseConfig:
    """The defaults are the paper's."""

    skeleton: Skeleton = LSP
    input_size: int = 220
    trunk: Literal["alexnet", "small", "mobilenet", "short_mobilenet"] = "alexnet"
    hidden: tuple[int, ...] = (4096, 4096)  # the widths of the fully connected layers
    dropout: float = 0.6
    squared: bool = True  # is the loss the squared distance, or the distance itself?


SIZES = {
    "quick": DeepPoseConfig(LSP, 64, "small", (256, 256), dropout=0),
    "course": DeepPoseConfig(LSP, 128, "mobilenet", (384,), dropout=0, squared=False),
    "paper": DeepPoseConfig(),
}


def deeppose_config(size: str, **changes: Any) -> DeepPoseConfig:
    """The configuration of size "quick", "course" or "paper", with any fields changed."""
    return replace(choose("size", size, SIZES), **changes)


def alexnet() -> nn.Sequential:
    """The paper's five convolutions: images [B, 3, 220, 220] to features [B, 256, 6, 6]."""

    def convolve(inputs: int, outputs: int, kernel: int, **options: Any) -> nn.Sequential:
        return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, **options), nn.ReLU(True))

    def normalize_and_pool() -> nn.Sequential:  # PyTorch divides alpha, 2e-5, by the window
        return nn.Sequential(nn.LocalResponseNorm(5, alpha=5 * 2e-5), nn.MaxPool2d(3, 2))

    return nn.Sequential(
        convolve(3, 96, 11, stride=4, padding=4),
        normalize_and_pool(),
        convolve(96, 256, 5, padding=2),
        normalize_and_pool(),
        convolve(256, 384, 3, padding=1),
        convolve(384, 384, 3, padding=1),
        convolve(384, 256, 3, padding=1),
        nn.MaxPool2d(3, 2),
    )


def small_alexnet() -> nn.Sequential:
    """The same plan, narrower and with BatchNorm: [B, 3, H, W] to [B, 64, H / 16, W / 16]."""
    return nn.Sequential(
        conv_bn_relu(3, 24, kernel=5, stride=2),
        nn.MaxPool2d(2),
        conv_bn_relu(24, 64, kernel=3),
        nn.MaxPool2d(2),
        conv_bn_relu(64, 112, kernel=3),
        conv_bn_relu(112, 112, kernel=3),
        conv_bn_relu(112, 64, kernel=3),
        nn.MaxPool2d(2),
    )


def make_trunk(name: str, pretrained: bool) -> nn.Module:
    """The convolutional half of the network."""
    if name in ("mobilenet", "short_mobilenet"):
        features = MobileNet(pretrained, short=name == "short_mobilenet")
        return nn.Sequential(features, conv_bn_relu(features.width, 64))
    return choose("trunk", name, {"alexnet": alexnet, "small": small_alexnet})()


@torch.no_grad()
def count_features(trunk: nn.Module, side: int) -> int:
    """How many numbers a trunk gives for one square image."""
    try:
        return trunk.eval()(torch.zeros(1, 3, side, side)).numel()
    except RuntimeError as error:
        raise CourseError(f"An input of {side} pixels is too small for this network.") from error
    finally:
        trunk.train()


def masked_l2(predicted: Tensor, target: Tensor, labelled: Tensor, squared: bool = True) -> Tensor:
    """Distances between points [B, K, 2], summed over labelled joints [B, K], averaged over B."""
    gap = torch.where(labelled[..., None], predicted.float() - target, 0.0)
    distance = gap.square().sum(-1) if squared else gap.norm(dim=-1)  # [B, K]
    return distance.sum(-1).mean()


class DeepPose(nn.Module):
    """Convolutions, then fully connected layers that see the whole person, then 2K numbers."""

    def __init__(self, config: DeepPoseConfig, pretrained: bool = False) -> None:
        super().__init__()
        self.config, self.trunk = config, make_trunk(config.trunk, pretrained)
        width, layers = count_features(self.trunk, config.input_size), nn.Sequential()
        for hidden in config.hidden:
            layers.extend([nn.Linear(width, hidden), nn.ReLU(True), nn.Dropout(config.dropout)])
            width = hidden
        self.connected, self.output = layers, nn.Linear(width, 2 * len(config.skeleton))
        nn.init.zeros_(self.output.weight)  # start with every joint near the centre

    def forward(self, images: Tensor) -> Tensor:
        features = self.connected(self.trunk(images).flatten(1))  # [B, hidden]
        return self.output(features).unflatten(1, (-1, 2)) * 0.1  # [B, K, 2], in box units

    def loss(self, images: Tensor, xy: Tensor, labelled: Tensor) -> Tensor:
        target = normalize(xy, whole_box(images))
        return masked_l2(self(images), target, labelled, self.config.squared)

    def locate(self, images: Tensor, flip: bool = True) -> tuple[Tensor, Tensor]:
        return regress_joints(self, images, flip)


def mirror_units(uv: Tensor, skeleton: Skeleton) -> Tensor:
    """Turn a pose [..., K, 2] in the box units of a mirrored image into one of the original."""
    mirrored = torch.stack([-uv[..., 0], uv[..., 1]], -1)
    return swap_sides(mirrored, skeleton, -2)


def regress_joints(model: Any, images: Tensor, flip: bool = True) -> tuple[Tensor, Tensor]:
    """The pixel [B, K, 2] of each joint, and a score [B, K] from 0 to 1.

    A coordinate comes with no confidence, so the score is how well the answer agrees with the one
    from the mirrored image. Without the flip test there is no second opinion, and it is 1.
    """
    side = model.config.input_size
    if size_of(images) != (side, side):
        raise CourseError(f"This network takes {side}×{side} crops, not {size_of(images)}.")
    first = second = model(images)
    if flip:
        second = mirror_units(model(images.flip(-1)), model.config.skeleton)
    score = torch.exp(-(first - second).square().sum(-1) / (2 * AGREEMENT**2))
    return denormalize((first + second) / 2, whole_box(images)), score

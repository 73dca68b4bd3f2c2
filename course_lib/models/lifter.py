"""The residual lifter (Martinez, Hossain, Romero and Little, ICCV 2017): 2D joints in, 3D out.

Shapes: B poses, J joints in, K joints out. Input is in pixels of the whole picture. Output is in
millimetres from the root, in the camera's frame.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.errors import CourseError, choose
from course_lib.geometry import Size, rescale, swap_sides
from course_lib.skeletons import H36M, Skeleton

#: The paper's 16 inputs are not its 16 outputs: it takes no nose, and gives no pelvis.
INPUTS = H36M.without("nose")
#: The pelvis, and the 14 joints that the paper's smaller output has
FOURTEEN = H36M.without("spine", "nose")


@dataclass(frozen=True)
class Layers:
    """The shape of the network. The defaults are the paper's."""

    width: int = 1024
    blocks: int = 2
    residual: bool = True
    batch_norm: bool = True
    dropout: float = 0.5  # the share of units that is dropped
    max_norm: bool = True


@dataclass(frozen=True)
class LifterConfig(Layers):
    inputs: Skeleton = INPUTS
    skeleton: Skeleton = H36M  # of the output; its first joint is the root
    picture: int = 1000  # the side, in pixels, of the pictures that it is trained on
    frame: Literal["camera", "world"] = "camera"  # in which it answers
    squared: bool = True  # the paper's loss, or else the distance in metres?
    mirrored: bool = False  # does the flip test suit it? Training on mirror images sets this

    INPUT: ClassVar[str] = (
        "Joints [B, J, 2] in pixels of a whole square picture of side `picture`, from a camera "
        "like those it was trained on. It gives joints [B, K, 3] in millimetres from the pelvis, "
        "with x right, y down and z away from the camera."
    )

    def __post_init__(self) -> None:
        choose("frame", self.frame, dict.fromkeys(("camera", "world")))


_MODERN = LifterConfig(dropout=0.0, max_norm=False, squared=False)
SIZES = {
    "quick": replace(_MODERN, width=256),
    "course": replace(_MODERN, width=512),
    "paper": LifterConfig(),
}


def lifter_config(size: str, **changes: Any) -> LifterConfig:
    """The configuration of size "quick", "course" or "paper", with any fields changed."""
    return replace(choose("size", size, SIZES), **changes)


class Standardizer(nn.Module):
    """Give each of D numbers a mean of 0 and a deviation of 1. Its statistics are saved with it."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("deviation", torch.ones(size))

    def fit(self, values: Tensor) -> None:
        """Learn from training values [N, D]. One that hardly varies gets the largest deviation."""
        deviation = values.std(0)
        largest = deviation.max()
        self.mean.copy_(values.mean(0))
        self.deviation.copy_(torch.where(deviation > 1e-3 * largest, deviation, largest))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.deviation

    def undo(self, standard: Tensor) -> Tensor:
        return standard * self.deviation + self.mean


def limit_norm(weight: Tensor) -> Tensor:
    """A matrix, shrunk if need be until the Frobenius norm of the whole of it is 1."""
    return weight / weight.norm().clamp(min=1)


class Dense(nn.Linear):
    """A linear layer with Kaiming's start, whose weights may be limited as they are used."""

    def __init__(self, inputs: int, outputs: int, max_norm: bool) -> None:
        super().__init__(inputs, outputs)
        self.max_norm = max_norm
        for values, fan in ((self.weight, inputs), (self.bias, outputs)):
            deviation = (2 / fan) ** 0.5
            nn.init.trunc_normal_(values, 0, deviation, -2 * deviation, 2 * deviation)

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x, limit_norm(self.weight) if self.max_norm else self.weight, self.bias)


def unit(inputs: int, layers: Layers) -> nn.Sequential:
    """Linear, batch normalisation, ReLU and dropout: [B, inputs] to [B, width]."""
    return nn.Sequential(
        Dense(inputs, layers.width, layers.max_norm),
        nn.BatchNorm1d(layers.width) if layers.batch_norm else nn.Identity(),
        nn.ReLU(),
        nn.Dropout(layers.dropout),
    )


class ResidualNetwork(nn.Module):
    """One unit to widen, blocks of two units each, and a linear layer to the answer."""

    def __init__(self, inputs: int, outputs: int, layers: Layers) -> None:
        super().__init__()
        self.residual, self.first = layers.residual, unit(inputs, layers)
        self.blocks = nn.ModuleList(
            nn.Sequential(unit(layers.width, layers), unit(layers.width, layers))
            for _ in range(layers.blocks)
        )
        self.last = Dense(layers.width, outputs, layers.max_norm)

    def forward(self, x: Tensor) -> Tensor:
        x = self.first(x)  # [B, width]
        for block in self.blocks:
            x = x + block(x) if self.residual else block(x)
        return self.last(x)  # [B, outputs]


class Lifter(nn.Module):
    """The network, between two standardisers."""

    def __init__(self, config: LifterConfig) -> None:
        super().__init__()
        inputs, outputs = 2 * len(config.inputs), 3 * (len(config.skeleton) - 1)
        self.config, self.network = config, ResidualNetwork(inputs, outputs, config)
        self.pixels, self.millimetres = Standardizer(inputs), Standardizer(outputs)

    def calibrate(self, xy: Tensor, xyz: Tensor) -> None:
        """Take the statistics of training pairs: xy [N, J, 2], and centred xyz [N, K, 3]."""
        self.pixels.fit(xy.flatten(1))
        self.millimetres.fit(xyz[:, 1:].flatten(1))

    def forward(self, xy: Tensor) -> Tensor:
        standard = self.network(self.pixels(xy.flatten(1))).float()
        xyz = self.millimetres.undo(standard).unflatten(1, (-1, 3))  # [B, K - 1, 3]
        return F.pad(xyz, (0, 0, 1, 0))  # the root, at the origin, goes back in front

    def loss(self, xy: Tensor, xyz: Tensor) -> Tensor:
        gap = (self(xy) - xyz)[:, 1:]
        if self.config.squared:  # in standard units, as in the paper
            return (gap.flatten(1) / self.millimetres.deviation).square().mean()
        return gap.norm(dim=-1).mean() / 1000

    def lift(self, xy: Tensor, size: Size | None = None, flip: bool = True) -> Tensor:
        return lift_pixels(self, xy, size, flip)


def mirror_space(xyz: Tensor, skeleton: Skeleton) -> Tensor:
    """Poses [..., K, 2 or 3] reflected in x = 0, with their sides exchanged."""
    return swap_sides(torch.cat([-xyz[..., :1], xyz[..., 1:]], -1), skeleton, -2)


def as_input(model: Any, values: Any, *each: int) -> Tensor:
    """A tensor or array [B, J, *each], for the joints that a lifter takes, ready for it."""
    joints = model.config.inputs.joints
    values = torch.as_tensor(values).to(next(model.parameters()))
    if values.shape[1:] != (len(joints), *each):
        raise CourseError(
            f"This lifter needs the shape [B, {', '.join(map(str, (len(joints), *each)))}], not "
            f"{list(values.shape)}. Its joints are: {', '.join(joints)}."
        )
    if not torch.compiler.is_exporting() and not values.isfinite().all():
        pose, joint = (~values.isfinite()).nonzero()[0, :2].tolist()
        raise CourseError(
            f"The {joints[joint]} of pose {pose} is NaN or infinite. For body3d, give a missing "
            "joint any position and a score of 0."
        )
    return values


@torch.no_grad()
def lift_pixels(model: Any, xy: Tensor, size: Size | None = None, flip: bool = True) -> Tensor:
    """Poses [B, K, 3] from joints [B, J, 2] in a picture of any `size`, by default the model's own.

    The picture's width is taken to span the same angle as in training. `flip` averages with the
    answer for the mirrored picture, if the model was trained on such.
    """
    config, xy = model.config, as_input(model, xy, 2)
    if size is not None:
        margin = xy.new_tensor([0, (size[0] - size[1]) / 2])  # pad or trim it to a square
        xy = rescale(xy + margin, config.picture / size[0])
    if not (flip and config.mirrored):
        return model(xy)
    middle = (config.picture - 1) / 2
    mirrored = model(mirror_space(xy - middle, config.inputs) + middle)
    return (model(xy) + mirror_space(mirrored, config.skeleton)) / 2

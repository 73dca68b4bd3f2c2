"""YOLOv3 (Redmon and Farhadi, 2018) for one class, hands.

Every cell of three grids offers three boxes, each a change to one of nine anchors. Shapes: B
images, N offers in all, M true boxes. Boxes are (centre x, centre y, width, height) in pixels.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.boxes import iou, shape_iou
from course_lib.errors import CourseError, choose
from course_lib.geometry import Size, pixel_grid, rescale, size_of
from course_lib.models.pyramids import DarknetPyramid, MobilePyramid, SmallPyramid
from course_lib.skeletons import HAND, Skeleton

STRIDES = (8, 16, 32)
IGNORED = 0.5  # an offer that overlaps a hand by more than this is not blamed for seeing one


@dataclass(frozen=True)
class DetectorConfig:
    """The defaults are YOLOv3's."""

    INPUT: ClassVar[str] = (
        "RGB in 0..1, [B, 3, H, W], with sides that are multiples of 32. It gives boxes in those "
        "pixels, each with a score from 0 to 1."
    )

    skeleton: Skeleton = HAND
    input_size: int = 416  # the side of a training scene
    trunk: Literal["darknet53", "mobilenet", "small"] = "darknet53"
    widths: tuple[int, ...] = (128, 256, 512)  # of the neck at each stride
    pairs: int = 2  # of a 3×3 and a 1×1 convolution, in each part of the neck
    sharing: float = 1.0  # an anchor that fits a hand better than this learns it, besides the best


SIZES = {
    "quick": DetectorConfig(HAND, 96, "small", (24, 32, 48), pairs=0, sharing=0.5),
    "course": DetectorConfig(HAND, 224, "mobilenet", (32, 48, 48), pairs=1, sharing=0.5),
    "paper": DetectorConfig(),
}


def detector_config(size: str, **changes: Any) -> DetectorConfig:
    """The configuration of size "quick", "course" or "paper", with any fields changed."""
    return replace(choose("size", size, SIZES), **changes)


def dark(inputs: int, outputs: int, kernel: int = 1) -> nn.Sequential:
    """Darknet's layer: a convolution, batch normalisation and a leaky ReLU."""
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.1, True))


def neck(inputs: int, width: int, pairs: int) -> nn.Sequential:
    """Narrow to `width` channels, then widen by 3×3 and narrow again, `pairs` times."""
    layers = [dark(inputs, width)]
    for _ in range(pairs):
        layers += [dark(width, 2 * width, 3), dark(2 * width, width)]
    return nn.Sequential(*layers)


def yolo_head(width: int) -> nn.Sequential:
    """Five numbers for each of a cell's three offers. At first it doubts that any is a hand."""
    last: Any = nn.Conv2d(2 * width, 3 * 5, 1)
    last.bias.data[4::5] = -6
    return nn.Sequential(dark(width, 2 * width, 3), last)


def make_trunk(config: DetectorConfig, pretrained: bool) -> Any:
    if config.trunk == "mobilenet":
        return MobilePyramid(pretrained, light=True)
    return SmallPyramid((16, 24, 32, 64, 96)) if config.trunk == "small" else DarknetPyramid()


def check_size(*sides: int) -> None:
    """Refuse a picture that the coarsest grid would not cover exactly."""
    if any(side < STRIDES[-1] or side % STRIDES[-1] for side in sides):
        raise CourseError(f"The detector needs sides that are multiples of 32, not {sides}.")


def offers(size: Size, device: torch.device | None = None) -> tuple[Tensor, Tensor, Tensor]:
    """Each offer's cell [N, 2], stride [N, 1] and anchor [N] from 0 to 8, in a picture of `size`.

    They come grid by grid, finest first, then row by row, with a cell's three anchors together.
    """
    cells, strides, anchors = [], [], []
    for level, stride in enumerate(STRIDES):
        grid = pixel_grid((size[0] // stride, size[1] // stride), device).flatten(0, 1)
        cells.append(grid.repeat_interleave(3, 0))
        strides.append(torch.full_like(cells[-1][:, :1], stride))
        anchors.append(3 * level + torch.arange(3, device=device).repeat(len(grid)))
    return torch.cat(cells), torch.cat(strides), torch.cat(anchors)


def decode_boxes(raw: Tensor, cell: Tensor, stride: Tensor, anchor: Tensor) -> Tensor:
    """Boxes [..., N, 4] from raw outputs [..., N, 4], for cells and anchors' sizes [N, 2].

    The sigmoid keeps a centre inside its cell, and the exponential keeps a size positive.
    """
    centre = (raw[..., :2].sigmoid() + cell) * stride - 0.5  # a picture's corner is at -0.5
    return torch.cat([centre, anchor * raw[..., 2:].exp()], -1)


def assign(boxes: Tensor, anchors: Tensor, size: Size, sharing: float = 1.0) -> Tensor:
    """Which offers [B, M, N] answer for true boxes [B, M, 4], given the anchors [9, 2].

    It is the one in the cell that holds the box's centre, with the anchor that fits it best.
    """
    cell, stride, anchor = offers(size, boxes.device)
    fit = shape_iou(boxes[..., 2:], anchors)  # [B, M, 9]
    chosen = (fit == fit.amax(-1, keepdim=True)) | (fit > sharing)
    home = (rescale(boxes[..., None, :2], 1 / stride) + 0.5).floor()  # [B, M, N, 2]
    return (home == cell).all(-1) & chosen[..., anchor]


class HandDetector(nn.Module):
    """A trunk, a neck that carries what the coarse grids see down to the fine, and three heads."""

    anchors: Tensor

    def __init__(self, config: DetectorConfig, pretrained: bool = False) -> None:
        super().__init__()
        check_size(config.input_size)
        self.config, self.trunk = config, make_trunk(config, pretrained)
        widths, carried = config.widths, [*(w // 2 for w in config.widths[1:]), 0]
        self.necks = nn.ModuleList(
            neck(own + extra, width, config.pairs)
            for own, extra, width in zip(self.trunk.widths, carried, widths, strict=True)
        )
        self.carry = nn.ModuleList(dark(width, width // 2) for width in widths[1:])
        self.heads = nn.ModuleList(yolo_head(width) for width in widths)
        sides = config.input_size * torch.logspace(-1.1, -0.1, 9)  # until they are fitted to data
        self.register_buffer("anchors", torch.stack([sides, sides], -1))

    def forward(self, images: Tensor) -> Tensor:
        check_size(*size_of(images))
        levels = self.trunk(images)
        outputs: list[Tensor] = []
        for level in (2, 1, 0):
            x = self.necks[level](levels[level])
            outputs.insert(0, self.heads[level](x).permute(0, 2, 3, 1).reshape(x.shape[0], -1, 5))
            if level:
                above = F.interpolate(self.carry[level - 1](x), scale_factor=2)
                levels[level - 1] = torch.cat([levels[level - 1], above], 1)
        return torch.cat(outputs, 1).float()  # [B, N, 5]: four for the box, and its objectness

    def loss(self, images: Tensor, boxes: Tensor, present: Tensor) -> Tensor:
        size, sharing = size_of(images), self.config.sharing
        return yolo_loss(self(images), boxes, present, self.anchors, size, sharing)


def all_offers(model: Any, images: Tensor) -> tuple[Tensor, Tensor]:
    """Every box [B, N, 4] that a detector offers, and its score [B, N] from 0 to 1."""
    raw, (cell, stride, anchor) = model(images), offers(size_of(images), images.device)
    return decode_boxes(raw[..., :4], cell, stride, model.anchors[anchor]), raw[..., 4].sigmoid()


def yolo_loss(
    raw: Tensor, boxes: Tensor, present: Tensor, anchors: Tensor, size: Size, sharing: float = 1.0
) -> Tensor:
    """The loss per picture of raw outputs [B, N, 5], for the boxes [B, M, 4] that are `present`."""
    cell, stride, anchor = offers(size, raw.device)
    boxes = torch.where(present[..., None], boxes, 1.0)  # whatever an absent one held, even NaN
    answers = assign(boxes, anchors, size, sharing) & present[..., None]  # [B, M, N]
    positive, owner = answers.max(1)  # [B, N]
    truth = boxes.take_along_dim(owner[..., None], 1)  # [B, N, 4]

    in_cell = ((truth[..., :2] + 0.5) / stride - cell).clamp(0, 1)
    misplaced = (raw[..., :2].sigmoid() - in_cell).abs().sum(-1)
    missized = (raw[..., 2:4] - (truth[..., 2:] / anchors[anchor]).log()).abs().sum(-1)

    offered = decode_boxes(raw[..., :4].detach(), cell, stride, anchors[anchor])
    near = ((iou(offered[:, None], boxes[:, :, None]) > IGNORED) & present[..., None]).any(1)
    belief = F.binary_cross_entropy_with_logits(raw[..., 4], positive.float(), reduction="none")
    return (positive * (misplaced + 2 * missized) + (positive | ~near) * belief).sum() / len(raw)

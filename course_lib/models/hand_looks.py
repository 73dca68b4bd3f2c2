"""Run the hand models on whole uint8 pictures [3, H, W], and answer in those pictures' pixels."""

import math
from collections.abc import Iterable
from itertools import islice
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib import geometry
from course_lib.boxes import suppress
from course_lib.models.hand_detector import STRIDES, all_offers
from course_lib.models.hand_maps import estimate

CANDIDATES = 100  # the best offers in a picture, among which suppression chooses
FAINT = 0.01  # the least score that an evaluation looks at
BATCH = 16


@torch.no_grad()
def detect(model: Any, image: Tensor, least: float = FAINT) -> tuple[Tensor, Tensor]:
    """The boxes [N, 4] that score at least `least`, and their scores [N], best first.

    The picture is resized to the area of a training scene, whatever its shape.
    """
    factor = model.config.input_size / math.sqrt(image[0].numel())
    small, matrix = geometry.resize(image, factor)
    right, below = (-length % STRIDES[-1] for length in geometry.size_of(small))
    padded = F.pad(small, (0, right, 0, below))[None].to(model.anchors.device) / 255
    boxes, scores = all_offers(model, padded.contiguous(memory_format=torch.channels_last))
    scores, rows = scores[0].topk(min(CANDIDATES, scores.shape[1]))
    boxes, scores = boxes[0, rows[scores >= least]].cpu(), scores[scores >= least].cpu()
    kept = suppress(boxes, scores)
    return geometry.transform_box(boxes[kept], geometry.invert(matrix)), scores[kept]


@torch.no_grad()
def estimate_in(
    model: Any, images: Iterable[Tensor], crops: Tensor, flip: bool = True
) -> tuple[Tensor, Tensor, Tensor]:
    """`estimate` in one square crop [N, 4] of each image: xy, scores and poses [L, N, K, 3]."""
    size, device = (model.config.input_size,) * 2, next(model.parameters(), crops).device
    pictures, results = iter(images), []
    for boxes in crops.split(BATCH):
        pairs = zip(islice(pictures, len(boxes)), boxes[:, None], strict=True)
        seen = torch.cat([geometry.crop(image, box, size) for image, box in pairs])
        results.append(estimate(model, seen.to(device, memory_format=torch.channels_last), flip))
    columns = zip(zip(*results, strict=True), (0, 0, 1), strict=True)
    xy, scores, poses = (torch.cat(column, axis).cpu() for column, axis in columns)
    return geometry.transform(xy, geometry.invert(geometry.crop_matrix(crops, size))), scores, poses

"""Run the hand detector on whole pictures, and score it."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib import geometry
from course_lib.boxes import average_precision, precision_recall, suppress
from course_lib.datasets import PoseDataset
from course_lib.models.hand_detector import STRIDES

CANDIDATES = 200  # the best offers in a picture, among which suppression chooses
FAINT = 0.01  # the least score that an evaluation looks at
Detections = tuple[Tensor, Tensor]  # boxes [N, 4] and their scores [N], best first


@torch.no_grad()
def detect(model: Any, image: Tensor, least: float = FAINT, side: int | None = None) -> Detections:
    """The hands in a uint8 image [3, H, W] that score at least `least`, in the image's pixels.

    The picture is resized until its longer side is `side`, by default the model's `input_size`.
    """
    factor = (side or model.config.input_size) / max(geometry.size_of(image))
    small, matrix = geometry.resize(image, factor)
    right, below = (-length % STRIDES[-1] for length in geometry.size_of(small))
    padded = F.pad(small, (0, right, 0, below))[None].to(model.anchors.device) / 255
    boxes, scores = model.offer(padded.contiguous(memory_format=torch.channels_last))
    scores, rows = scores[0].topk(min(CANDIDATES, scores.shape[1]))
    boxes, scores = boxes[0, rows[scores >= least]].cpu(), scores[scores >= least].cpu()
    kept = suppress(boxes, scores)
    return geometry.transform_box(boxes[kept], geometry.invert(matrix)), scores[kept]


def true_boxes(data: PoseDataset) -> list[Tensor]:
    """The box [1, 4] of the hand in each picture, or none [0, 4] where there is no hand."""
    there = data.labels["labelled"].any(-1, keepdim=True)
    return [box[None][one] for box, one in zip(data.labels["person_box"], there, strict=True)]


def detection_curve(find: Callable[[Tensor], Detections], data: PoseDataset) -> Detections:
    """Precision and recall at an IoU of 0.5, for any function that finds hands in a picture."""
    return precision_recall([find(sample.image) for sample in data], true_boxes(data))


def detection_ap(model: Any, data: PoseDataset) -> float:
    """A detector's AP@0.5, in percent."""
    return 100 * average_precision(*detection_curve(lambda image: detect(model, image), data))

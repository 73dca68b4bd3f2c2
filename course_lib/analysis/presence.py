"""Is a joint in the picture at all? Reading that from a heatmap, and scoring the answer."""

import torch
from torch import Tensor

from course_lib import geometry


def truncate(boxes: Tensor, kept: Tensor) -> Tensor:
    """Smaller squares [N, 4] that keep the top share `kept` [N] of the height of squares [N, 4]."""
    side = boxes[:, 3] * kept
    centre_y = boxes[:, 1] - boxes[:, 3] / 2 + side / 2
    return torch.stack([boxes[:, 0], centre_y, side, side], -1)


def in_frame(xy: Tensor, images: Tensor) -> Tensor:
    """Which [B, K] of the pixels xy [B, K, 2] lie inside images [B, 3, H, W]."""
    return (geometry.normalize(xy, geometry.whole_box(images)).abs() <= 0.5).all(-1)


def presence_scores(heatmaps: Tensor) -> tuple[Tensor, Tensor]:
    """The mean [..., K] and the maximum [..., K] of each heatmap [..., K, H, W]."""
    cells = heatmaps.flatten(-2)
    return cells.mean(-1), cells.amax(-1)


def precision_recall(scores: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
    """Precision [T] and recall [T] of "present if the score is at least t", for scores [N].

    `present` [N] is the truth. There is one threshold t for each distinct score, highest first.
    """
    ordered, order = scores.sort(descending=True)
    hits = present[order].cumsum(0)  # true joints among the first 1, 2, 3 ...
    accepted = ordered.unique_consecutive(return_counts=True)[1].cumsum(0)  # ties go in together
    return hits[accepted - 1] / accepted, hits[accepted - 1] / hits[-1]


def average_precision(precision: Tensor, recall: Tensor) -> float:
    """The area under a precision-recall curve, in percent: each gain in recall × its precision."""
    return 100 * float((precision * recall.diff(prepend=recall.new_zeros(1))).sum())

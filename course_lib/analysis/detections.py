"""Score a detector's boxes against the true ones."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from course_lib.analysis import presence
from course_lib.boxes import iou

Detections = tuple[Tensor, Tensor]  # one picture's boxes [N, 4] and their scores [N], best first


def match(boxes: Tensor, truth: Tensor, overlap: float = 0.5) -> Tensor:
    """Which [N] of one picture's boxes [N, 4], best first, claim one of its true boxes [M, 4]."""
    hits, fits = torch.zeros(len(boxes), dtype=torch.bool), iou(boxes[:, None], truth)
    for row in range(len(boxes) if len(truth) else 0):
        if fits[row].max() >= overlap:
            hits[row], fits[:, int(fits[row].argmax())] = True, -1  # nobody else may claim it
    return hits


def detection_curve(
    found: Iterable[Detections], truth: Sequence[Tensor], overlap: float = 0.5
) -> tuple[Tensor, Tensor]:
    """Precision and recall [T] as the threshold falls, over pictures with true boxes [M, 4].

    As is the custom, each precision is raised to the best one at any higher recall.
    """
    pairs = list(zip(found, truth, strict=True))
    hits = torch.cat([match(boxes, true, overlap) for (boxes, _), true in pairs])
    if not hits.any():
        return torch.zeros(1), torch.zeros(1)
    precision, recall = presence.precision_recall(torch.cat([s for (_, s), _ in pairs]), hits)
    return precision.flip(0).cummax(0).values.flip(0), recall * hits.sum() / sum(map(len, truth))


def detection_ap(
    found: Iterable[Detections], truth: Sequence[Tensor], overlap: float = 0.5
) -> float:
    """Average precision in percent: the area under `detection_curve`."""
    return presence.average_precision(*detection_curve(found, truth, overlap))

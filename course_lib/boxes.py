"""What a detector needs to know about boxes: overlap, anchors and suppression.

A box is (centre x, centre y, width, height), as in `geometry`.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib.errors import CourseError


def intersection(a: Tensor, b: Tensor) -> Tensor:
    """The box [..., 4] that boxes a and b [..., 4] share. If they are apart, it has no area."""
    low = torch.maximum(a[..., :2] - a[..., 2:] / 2, b[..., :2] - b[..., 2:] / 2)
    high = torch.minimum(a[..., :2] + a[..., 2:] / 2, b[..., :2] + b[..., 2:] / 2)
    return torch.cat([(low + high) / 2, (high - low).clamp(min=0)], -1)


def area(box: Tensor) -> Tensor:
    """The area [...] of boxes [..., 4]."""
    return box[..., 2] * box[..., 3]


def iou(a: Tensor, b: Tensor) -> Tensor:
    """Intersection over union [...] of boxes a and b [..., 4], whose shapes broadcast."""
    shared = area(intersection(a, b))
    return shared / (area(a) + area(b) - shared).clamp(min=1e-9)


def shape_iou(sizes: Tensor, anchors: Tensor) -> Tensor:
    """How well [..., A] each of the anchors [A, 2] fits sizes [..., 2], if they share a centre."""
    return iou(F.pad(sizes, (2, 0))[..., None, :], F.pad(anchors, (2, 0)))


def cluster_anchors(sizes: Tensor, count: int = 9, rounds: int = 50) -> Tensor:
    """`count` typical sizes [count, 2], smallest first, by k-means on sizes [N, 2] with 1 - IoU."""
    if len(sizes) < count:
        raise CourseError(f"{count} anchors need at least {count} boxes, not {len(sizes)}.")
    by_area = sizes[sizes.prod(-1).argsort()]
    anchors = by_area[((torch.arange(count) + 0.5) * len(sizes) / count).long()]
    for _ in range(rounds):
        members = F.one_hot(shape_iou(sizes, anchors).argmax(-1), count).T.to(sizes)  # [count, N]
        population = members.sum(-1, keepdim=True)
        anchors = torch.where(population > 0, members @ sizes / population, anchors)
    return anchors[anchors.prod(-1).argsort()]


def suppress(boxes: Tensor, scores: Tensor, overlap: float = 0.4) -> Tensor:
    """Non-maximum suppression: the rows to keep, best first, of boxes [N, 4] with scores [N].

    A box goes if its IoU with a better one *that was kept* is above `overlap`.
    """
    waiting, kept = scores.argsort(descending=True, stable=True), []
    while len(waiting):
        best, waiting = waiting[0], waiting[1:]
        kept.append(int(best))
        waiting = waiting[iou(boxes[best], boxes[waiting]) <= overlap]
    return torch.tensor(kept, dtype=torch.long)

"""Find the main person in a picture, by asking the hourglass how sure it is of different crops.

The search is coarse to fine. It looks at the whole picture, then moves and zooms the crop to where
the joints seem to be. Only if that ends in doubt does it try a grid of smaller windows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from course_lib import geometry

#: Takes N images and a box [N, 4] in each; gives joints [N, K, 2] in the images and scores [N, K]
Look = Callable[[Sequence[Tensor], Tensor], tuple[Tensor, Tensor]]

FRAMING = 1.2  # a good crop's side, in spans of the person's joints
SURE = 0.55  # a confidence that needs no further search
PRESENT = 0.22  # the least confidence that counts as somebody
WINDOWS = (0.6, 0.36, 0.22)  # sides of the search windows, in longer sides of the picture
SMALLEST = 48  # pixels; a smaller window is not worth a look
MOVES, FOLLOWED = 3, 3  # how often a crop is re-framed at most, and how many windows are


@dataclass(frozen=True, eq=False)
class Finding:
    box: Tensor  # [4] a square that frames the person
    confidence: float


def confidence(scores: Tensor) -> Tensor:
    """The mean [...] of the better half of the scores [..., K]; the rest may be out of frame."""
    return scores.topk(max(1, scores.shape[-1] // 2)).values.mean(-1)


def reframe(box: Tensor, xy: Tensor, scores: Tensor) -> Tensor:
    """Better crops [N, 4] than `box`, given the joints [N, K, 2] that were seen in it."""
    trusted = scores >= 0.2 * confidence(scores)[:, None]
    framed = geometry.square_box(geometry.box_around(xy, trusted), FRAMING)
    return torch.cat([framed[:, :2], framed[:, 2:].maximum(0.55 * box[:, 2:])], -1)


def _settle(look: Look, images: Sequence[Tensor], boxes: Tensor) -> list[Finding]:
    """Re-frame each crop until it stops moving."""
    boxes, sure, moving = boxes.clone(), torch.zeros(len(boxes)), torch.arange(len(boxes))
    for _ in range(MOVES):
        xy, scores = look([images[i] for i in moving], boxes[moving])
        better = reframe(boxes[moving], xy, scores)
        moved = (better - boxes[moving]).abs().amax(-1) > 0.2 * better[:, 2]
        boxes[moving], sure[moving] = better, confidence(scores)
        moving = moving[moved]
        if not len(moving):
            break
    return [Finding(box, float(value)) for box, value in zip(boxes, sure, strict=True)]


def _search(look: Look, image: Tensor, best: Finding) -> Finding:
    """Try smaller and smaller windows, until one is convincing."""
    size = geometry.size_of(image)
    whole = geometry.square_box(geometry.image_box(size))

    def appeal(finding: Finding) -> float:  # the main subject is clear, large and central
        off_centre = float(geometry.normalize(finding.box[None, :2], whole).norm())
        share = min(1.0, float(finding.box[2] / whole[2]))
        return finding.confidence * share**0.25 * (1 - 0.5 * off_centre)

    for fraction in WINDOWS:
        if best.confidence >= SURE or fraction * max(size) < SMALLEST:
            break
        boxes = geometry.windows(size, fraction)
        xy, scores = look([image] * len(boxes), boxes)
        top = confidence(scores).topk(min(FOLLOWED, len(boxes))).indices
        settled = _settle(look, [image] * len(top), reframe(boxes[top], xy[top], scores[top]))
        best = max([best, *settled], key=appeal)
    return best


def find_subjects(
    look: Look, images: Sequence[Tensor], near: Tensor | None = None, glance: Look | None = None
) -> list[Finding]:
    """The best guess in each uint8 image [3, H, W]. In a video, start `near` [4] the last one.

    A cheaper network may `glance` first. It is believed only where it is sure.
    """
    whole = torch.stack(
        [geometry.square_box(geometry.image_box(geometry.size_of(i))) for i in images]
    )
    found = _settle(glance or look, images, whole if near is None else near.expand_as(whole))
    if glance:
        return [
            finding if finding.confidence >= SURE else find_subjects(look, [image], near)[0]
            for image, finding in zip(images, found, strict=True)
        ]
    if near is not None:
        return [
            finding if finding.confidence >= PRESENT else find_subjects(look, [image])[0]
            for image, finding in zip(images, found, strict=True)
        ]
    return [_search(look, image, finding) for image, finding in zip(images, found, strict=True)]

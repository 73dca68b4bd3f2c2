"""The hand pipeline on whole pictures: detect, crop, estimate, and map the joints back."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from course_lib import geometry, hands
from course_lib.datasets import PoseDataset
from course_lib.errors import CourseError
from course_lib.inference.predictor import in_batches
from course_lib.models.hand_maps import estimate
from course_lib.skeletons import HAND


def with_hands(data: PoseDataset) -> PoseDataset:
    """The samples of a dataset that have enough of a hand to draw a box round."""
    if data.skeleton != HAND:
        raise CourseError(f"{data.name} is not a dataset of hands. Try studio-hands.")
    return data[(data.labels["labelled"].sum(-1) >= 2).nonzero()[:, 0].tolist()]


@torch.no_grad()
def estimate_in(
    model: Any, images: Iterable[Tensor], crops: Tensor, flip: bool = True
) -> tuple[Tensor, Tensor, Tensor]:
    """`estimate` in one square crop [N, 4] of each uint8 image, with xy in the images' pixels."""
    size, device = (model.config.input_size,) * 2, next(model.parameters()).device
    results = []
    for batch in in_batches(zip(images, crops, strict=True)):
        seen = torch.cat([geometry.crop(image, box[None], size) for image, box in batch])
        results.append(estimate(model, seen.to(device, memory_format=torch.channels_last), flip))
    xy, scores, poses = zip(*results, strict=True)
    back = geometry.invert(geometry.crop_matrix(crops, size))
    return (
        geometry.transform(torch.cat(xy).cpu(), back),
        torch.cat(scores).cpu(),
        torch.cat(poses, 1).cpu(),
    )


def estimate_in_true_boxes(
    model: Any, data: PoseDataset, flip: bool = True
) -> tuple[Tensor, Tensor, Tensor]:
    """The same for a dataset, in the crops that a perfect detector would give."""
    crops = hands.crop_box(hands.hand_box(data.labels["xy"], data.labels["labelled"]))
    return estimate_in(model, (sample.image for sample in data), crops, flip)

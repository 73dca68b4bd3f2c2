"""The hand pipeline on whole pictures: detect, crop, and estimate each hand."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from course_lib import hands
from course_lib.devices import pick_device
from course_lib.errors import CourseError
from course_lib.inference.predictor import Pose, check_input, ready
from course_lib.models.hand_detector import DetectorConfig
from course_lib.models.hand_looks import detect, estimate_in
from course_lib.models.hand_maps import HandMapsConfig
from course_lib.skeletons import HAND

SURE = 0.4  # the least score of a box that is taken for a hand


class HandPredictor:
    """A pose network and a detector, each given by name, by path or as a network.

    If `model` is a detector, it gets the shipped pose network behind it.
    """

    def __init__(
        self,
        model: str | Path | nn.Module = "hand",
        detector: str | Path | nn.Module = "hand-detector",
        device: str | torch.device = "auto",
        flip: bool = True,
    ) -> None:
        self.device, self.flip = pick_device(device), flip
        given = ready(model, self.device)
        swapped = isinstance(given.config, DetectorConfig)
        self.model: Any = ready("hand", self.device) if swapped else given
        self.detector: Any = given if swapped else ready(detector, self.device)
        if not isinstance(self.model.config, HandMapsConfig):
            raise CourseError("This is not a model of hands. For bodies, use Predictor.")
        if not isinstance(self.detector.config, DetectorConfig):
            raise CourseError("The detector is another kind of model. Try hand-detector.")

    def __call__(self, image: Tensor, box: Tensor | None = None) -> list[Pose]:
        """Every hand in a uint8 image [3, H, W], surest first, or the one hand in a box [4]."""
        check_input(image, box)
        boxes = detect(self.detector, image, SURE)[0] if box is None else box[None]
        return self.in_boxes(image, boxes)

    def in_boxes(self, image: Tensor, boxes: Tensor) -> list[Pose]:
        """The hand in each of the boxes [N, 4], which are as a detector gives them."""
        if not len(boxes):
            return []
        crops = hands.crop_box(boxes)
        xy, scores, poses = estimate_in(self.model, [image] * len(crops), crops, self.flip)
        rows = zip(xy, scores, crops, poses[-1], strict=True)
        return [Pose(HAND, at, score, crop, xyz=xyz) for at, score, crop, xyz in rows]


def no_hand() -> Pose:
    """What stands for a picture without a hand, in a list of records."""
    nothing = torch.zeros(len(HAND), 3)
    return Pose(HAND, nothing[:, :2], nothing[:, 0], torch.zeros(4), False, nothing)

"""Run a model on whole pictures: find the person, crop, locate the joints, and map them back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from course_lib import geometry
from course_lib.devices import pick_device
from course_lib.errors import CourseError
from course_lib.inference import finder
from course_lib.inference.runtime import open_model
from course_lib.inference.tracking import steadied
from course_lib.models.body_lifter import BodyLifterConfig
from course_lib.models.chained_video import VideoChainConfig, for_one_video
from course_lib.models.lifter import LifterConfig
from course_lib.skeletons import CUSTOM, HAND, Skeleton

BATCH = 8
BOX_MARGIN = 1.12  # a crop's side, in sides of a box that was drawn tightly round the person
FINDER = "hourglass"  # which finds the subject for every body model
FAST = "hourglass-fast"  # which asks it only when in doubt


@dataclass(frozen=True, eq=False)
class Pose:
    """The best guess at one person or hand. If not `found`, there is probably nobody there."""

    skeleton: Skeleton
    xy: Tensor  # [K, 2] pixels of the picture
    score: Tensor  # [K] from 0 to 1
    box: Tensor  # [4] the crop that the model saw
    found: bool = True
    xyz: Tensor | None = None  # [K, 3] mm from the hips or the middle knuckle, if the model is 3D


def in_batches[T](items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    """Lists of `size` items, and then the rest."""
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


@torch.no_grad()
def look(
    model: Any, images: Sequence[Tensor], boxes: Tensor, flip: bool = True
) -> tuple[Tensor, Tensor]:
    """Joints [N, K, 2], in the images' pixels, and scores [N, K] from one box [N, 4] in each."""
    size = (model.config.input_size,) * 2
    device = next(model.parameters(), boxes).device  # an ONNX model has no parameters
    results = []
    for batch in in_batches(zip(images, boxes, strict=True)):
        crops = torch.cat([geometry.crop(image, box[None], size) for image, box in batch])
        results.append(model.locate(crops.to(device, memory_format=torch.channels_last), flip=flip))
    xy, scores = (torch.cat(column).cpu() for column in zip(*results, strict=True))
    return geometry.transform(xy, geometry.invert(geometry.crop_matrix(boxes, size))), scores


def ready(model: str | Path | nn.Module, device: torch.device) -> Any:
    """A model, given by name, by path or as a network, in evaluation mode on `device`."""
    return open_model(model, device).eval().to(device, memory_format=torch.channels_last)


class Predictor:
    """A model, given by name, by path or as a network, that is ready for whole pictures.

    A `body3d` lifter gets the shipped hourglass in front of it, and its poses have `xyz`.
    """

    def __init__(
        self,
        model: str | Path | nn.Module = "hourglass",
        device: str | torch.device = "auto",
        flip: bool = True,
    ) -> None:
        self.device, self.flip = pick_device(device), flip
        network = ready(model, self.device)
        if network.config.skeleton == HAND:
            raise CourseError("A picture may hold any number of hands. Use HandPredictor.")
        if isinstance(network.config, LifterConfig):
            raise CourseError(
                "This lifter takes 2D joints from one known camera. For pictures, use body3d."
            )
        self.lifter = network if isinstance(network.config, BodyLifterConfig) else None
        self._is_finder = model == FINDER or self.lifter is not None
        self._is_finder |= network.config.skeleton.name == CUSTOM  # which may not be of people
        self.model = ready(FINDER, self.device) if self.lifter else network
        self.skeleton: Skeleton = self.model.config.skeleton
        self._glance = partial(look, network, flip=False) if model == FAST else None

    @cached_property
    def _finder(self) -> finder.Look:
        model = self.model if self._is_finder else ready(FINDER, self.device)
        return partial(look, model, flip=False)

    def __call__(self, image: Tensor, box: Tensor | None = None) -> Pose:
        """The main person in a uint8 image [3, H, W], or the one in a tight box [4]."""
        return self.batch([image], box)[0]

    def batch(
        self, images: Sequence[Tensor], box: Tensor | None = None, near: Tensor | None = None
    ) -> list[Pose]:
        """The same for several images, which may differ in size. `near` [4] is where to start."""
        boxes, found = self._find(images, box, near)
        poses = self.in_boxes(images, boxes)
        return [replace(pose, found=there) for pose, there in zip(poses, found, strict=True)]

    def _find(
        self, images: Sequence[Tensor], box: Tensor | None, near: Tensor | None
    ) -> tuple[Tensor, list[bool]]:
        """The crop [N, 4] to look at in each image, and whether anybody seems to be in it."""
        for image in images:
            check_input(image, box)
        if box is not None:
            return geometry.square_box(box, BOX_MARGIN).expand(len(images), 4), [True] * len(images)
        findings = finder.find_subjects(self._finder, images, near, self._glance)
        boxes = torch.stack([finding.box for finding in findings])
        return boxes, [finding.confidence >= finder.PRESENT for finding in findings]

    def in_boxes(self, images: Sequence[Tensor], boxes: Tensor, stream: Any = None) -> list[Pose]:
        """The pose in exactly these crops [N, 4], one for each image.

        They are unrelated, unless they are the next frames of a `stream` from `for_one_video`.
        """
        xy, scores = look(stream or self.model, images, boxes, self.flip)
        poses = [Pose(self.skeleton, *row) for row in zip(xy, scores, boxes, strict=True)]
        if self.lifter is None:
            return poses
        lifted = self.lifter.lift(xy, scores, self.flip).cpu()
        return [replace(pose, xyz=xyz) for pose, xyz in zip(poses, lifted, strict=True)]

    def follow(
        self, frames: Iterable[Tensor], box: Tensor | None = None
    ) -> Iterator[tuple[Tensor, Pose]]:
        """Each frame of a video with its pose, staying with the same person while they are seen.

        A video chain keeps its memory until the person is lost, or is suddenly somewhere else.
        """
        crop, stream = None, None
        for batch, boxes, found in self._crops(frames, box):
            if not isinstance(self.model.config, VideoChainConfig):
                poses = self.in_boxes(batch, boxes)
            else:
                poses = []
                for frame, latest, there in zip(batch, boxes, found, strict=True):
                    crop = steadied(crop, latest)
                    if crop is None:
                        crop, stream = latest, for_one_video(self.model)
                    poses += self.in_boxes([frame], crop[None], stream)
                    crop = crop if there else None
            for frame, pose, there in zip(batch, poses, found, strict=True):
                yield frame, replace(pose, found=there)

    def _crops(
        self, frames: Iterable[Tensor], box: Tensor | None
    ) -> Iterator[tuple[list[Tensor], Tensor, list[bool]]]:
        """Batches of frames with what `_find` makes of them, each starting where the last ended."""
        near = None
        for batch in in_batches(frames):
            if near is None and box is None:
                boxes, found = self._find(batch[:1], None, None)
                near = boxes[0] if found[0] else None
            boxes, found = self._find(batch, box, near)
            near = boxes[-1] if found[-1] else None
            yield batch, boxes, found


def check_input(image: Tensor, box: Tensor | None, name: str = "the picture") -> None:
    """Refuse an image of the wrong type, or a box that is empty or misses it."""
    if not isinstance(image, Tensor) or image.dtype != torch.uint8 or image.shape[:-2] != (3,):
        raise CourseError("An image must be a uint8 tensor [3, H, W], as `read_image` gives.")
    if box is None:
        return
    if box.shape != (4,) or not box.isfinite().all() or box[2:].min() <= 0:
        raise CourseError("A box needs four numbers, and a positive width and height.")
    whole = geometry.image_box(geometry.size_of(image))
    if ((box[:2] - whole[:2]).abs() >= (box[2:] + whole[2:]) / 2).any():
        raise CourseError(f"The box lies outside {name}, which is {whole[2]:.0f}×{whole[3]:.0f}.")

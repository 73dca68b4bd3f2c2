"""Train the hand detector, on collages of hands and of pictures that have none."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from course_lib.analysis.detections import detection_ap
from course_lib.boxes import cluster_anchors
from course_lib.datasets import PoseDataset
from course_lib.devices import pick_device
from course_lib.errors import CourseError
from course_lib.models.hand_looks import detect
from course_lib.skeletons import HAND
from course_lib.training.augment import Augmentation
from course_lib.training.batches import (
    Batches,
    Mixture,
    Tiles,
    as_mixture,
    batches_of,
    data_settings,
    shuffled_rows,
)
from course_lib.training.collages import LAYERS, collage
from course_lib.training.loop import History, train
from course_lib.training.optimizers import Schedule

METRIC = "AP@0.5 (%)"
PASTING = Augmentation(degrees=45, rotated=0.4, tint=0.12, lighting=0.3)


def as_hands(data: PoseDataset) -> PoseDataset:
    """A dataset of hands as it is, or photographs of nobody as pictures with no hand."""
    if data.skeleton == HAND:
        return data
    if not data.name.startswith("no-people"):
        raise CourseError(f"{data.name} is not a dataset of hands. Try studio-hand-scenes.")
    nothing = torch.zeros(len(data), len(HAND), dtype=torch.bool)
    labels = {"xy": torch.zeros(*nothing.shape, 2), "labelled": nothing, "visible": nothing}
    return replace(
        data, skeleton=HAND, labels=data.labels | labels | {"person_box": 0 * data.labels["box"]}
    )


def true_boxes(data: PoseDataset) -> list[Tensor]:
    """The box [1, 4] of the hand in each picture, or none [0, 4] where there is no hand."""
    there = data.labels["labelled"].any(-1, keepdim=True)
    return [box[None][one] for box, one in zip(data.labels["person_box"], there, strict=True)]


def collage_batches(data: PoseDataset | Mixture, size: int, device: torch.device) -> Batches:
    """The tiles that `collage` takes, from datasets that are each repeated some times an epoch."""
    mixture = as_mixture(data)
    tiles = Tiles([as_hands(part) for part, _ in mixture], size)
    return batches_of(tiles, [times for _, times in mixture], device)


def box_sizes(
    batches: Batches, size: int, how: Augmentation = PASTING, scenes: int = 480
) -> Tensor:
    """The width and height [N, 2] of every hand in so many collages, which are always the same."""
    rows, sizes = shuffled_rows(len(batches), 16 * LAYERS, scenes // 16, 0), []
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        for batch in batches.fetch(rows, torch.device("cpu")):
            _, boxes, present = collage(batch, size, how)
            sizes.append(boxes[present][:, 2:])
    return torch.cat(sizes)


def fit_detector(
    model: Any,
    data: PoseDataset | Mixture,
    schedule: Schedule,
    augmentation: Augmentation = PASTING,
    *,
    validation: PoseDataset | None = None,
    cluster: bool = True,
    device: str | torch.device = "auto",
    settings: dict[str, Any] | None = None,
    **options: Any,
) -> History:
    """`fit` for a `HandDetector`. The batch size counts collages, and the score is AP@0.5.

    It first fits the anchors to the data. To keep a trained model's, pass `cluster=False`.
    """
    size, device = model.config.input_size, pick_device(device)
    mixture = as_mixture(data)
    if all(part.name.startswith("no-people") for part, _ in mixture):
        raise CourseError("A detector needs some pictures of hands to learn from.")
    batches = collage_batches(mixture, size, device)
    if cluster:
        model.anchors.copy_(cluster_anchors(box_sizes(batches, size, augmentation)))
    if validation is not None:
        truth = true_boxes(as_hands(validation))
        options["validate"] = lambda: detection_ap(
            (detect(model, s.image) for s in validation), truth
        )
    settings = data_settings(mixture, augmentation) | (settings or {})
    history = train(
        *(model, batches, lambda batch: collage(batch, size, augmentation), model.loss),
        replace(schedule, batch_size=LAYERS * schedule.batch_size),
        device=device,
        settings=settings,
        together=LAYERS,
        **options,
    )
    return replace(history, metric=METRIC)

"""Train an image model on pose datasets."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from course_lib import geometry, metrics
from course_lib.datasets import PoseDataset
from course_lib.datasets.clips import clips_in
from course_lib.devices import pick_device
from course_lib.errors import CourseError
from course_lib.models.chained_video import VideoChainConfig, for_one_video
from course_lib.skeletons import CUSTOM
from course_lib.training.augment import Augmentation, ClipAugmentation, augment
from course_lib.training.batches import Batch, Mixture, as_mixture, data_settings, tile_batches
from course_lib.training.distillation import taught_loss
from course_lib.training.loop import History, train
from course_lib.training.optimizers import Schedule


def plain_crops(data: PoseDataset, size: int, margin: float = 1.0) -> tuple[Tensor, Tensor]:
    """Each sample's box as a crop [N, 3, size, size] in 0..1, and its joints [N, K, 2] there."""
    boxes = geometry.square_box(data.labels["box"], margin)
    pairs = zip(data, boxes[:, None], strict=True)
    crops = torch.cat([geometry.crop(sample.image, box, (size, size)) for sample, box in pairs])
    return crops, geometry.transform(data.labels["xy"], geometry.crop_matrix(boxes, (size, size)))


@torch.no_grad()
def locate_people(
    model: Any, data: PoseDataset, margin: float = 1.0, flip: bool = False
) -> tuple[Tensor, Tensor]:
    """A model's poses [N, K, 2] in the plain crops of `data`, and the true poses there."""
    device, found, truth = next(model.parameters()).device, [], []
    for start in range(0, len(data), 32):
        crops, xy = plain_crops(data[start : start + 32], model.config.input_size, margin)
        found.append(model.locate(crops.to(device, memory_format=torch.channels_last), flip)[0])
        truth.append(xy)
    return torch.cat(found).cpu(), torch.cat(truth)


def locate_in_clips(
    model: Any, data: PoseDataset, margin: float = 1.0, flip: bool = False
) -> tuple[Tensor, Tensor]:
    """The same for a video dataset. A video chain starts each clip with an empty memory."""
    parts = [locate_people(for_one_video(model), clip, margin, flip) for clip in clips_in(data)]
    found, truth = map(torch.cat, zip(*parts, strict=True))
    return found, truth


def fit(
    model: Any,
    data: PoseDataset | Mixture,
    schedule: Schedule,
    augmentation: Augmentation | None = None,
    *,
    validation: PoseDataset | None = None,
    teacher: Any = None,
    stream: bool | None = None,
    device: str | torch.device = "auto",
    settings: dict[str, Any] | None = None,
    **options: Any,
) -> History:
    """Train on one dataset, or on several that are each repeated some number of times an epoch.

    The validation score is PCK on plain crops, without the flip test. `options` go to `train`.
    A video chain takes a `ClipAugmentation`, and its schedule's batch size counts clips. An
    hourglass may have a trained `teacher`, whose heatmaps it learns to copy.
    """
    skeleton, size = model.config.skeleton, model.config.input_size
    video, device = isinstance(model.config, VideoChainConfig), pick_device(device)
    how = augmentation or (ClipAugmentation() if video else Augmentation())
    if video != isinstance(how, ClipAugmentation):
        raise CourseError("A video chain needs a ClipAugmentation, and no other model takes one.")
    frames = how.frames if isinstance(how, ClipAugmentation) else 1
    mixture = [(part.with_skeleton(skeleton), times) for part, times in as_mixture(data)]

    def prepare(batch: Batch) -> tuple[Tensor, ...]:
        tiles = batch["tiles"].permute(0, 3, 1, 2)
        crops = augment(tiles, batch["xy"], batch["labelled"], batch["box"], skeleton, size, how)
        return tuple(part.unflatten(0, (-1, frames)) for part in crops) if video else crops

    if validation is not None:
        held_out = validation.with_skeleton(skeleton)
        labelled = held_out.labels["labelled"]

        def validate() -> float:
            locate = locate_in_clips if "frame" in held_out.labels else locate_people
            found, truth = locate(model, held_out, how.margin)
            if skeleton.name == CUSTOM:
                return metrics.box_pck(found, truth, labelled).percent()
            torso = metrics.torso_size(truth, labelled, skeleton)
            return metrics.pck(found, truth, labelled, torso).percent()

        options["validate"] = validate

    loss = model.loss
    if teacher is not None:
        loss = taught_loss(model, teacher.eval().to(device, memory_format=torch.channels_last))
    settings = data_settings(mixture, how) | (settings or {})
    batches = tile_batches(mixture, size, device, stream, frames)
    history = train(
        model, batches, prepare, loss, schedule, device=device, settings=settings, **options
    )
    return replace(history, metric=f"{metrics.BOX_PCK} (%)") if skeleton.name == CUSTOM else history

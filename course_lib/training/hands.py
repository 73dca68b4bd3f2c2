"""Train the hand's pose networks on a mixture of 3D and 2D-only datasets."""

from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib import geometry, hands
from course_lib.datasets import PoseDataset
from course_lib.devices import pick_device
from course_lib.errors import CourseError
from course_lib.hand_metrics import pck_2d
from course_lib.models.hand_looks import estimate_in
from course_lib.models.hand_maps import Truth
from course_lib.samples import Sample
from course_lib.skeletons import HAND
from course_lib.training.augment import Augmentation, augment_with_map
from course_lib.training.batches import Batch, Mixture, Tiles, as_mixture, batches_of, data_settings
from course_lib.training.loop import History, train
from course_lib.training.optimizers import Schedule

CONTEXT = 1.25  # a tile's side, in sides of the crop
METRIC = "PCK@0.1 (%)"
TURNED = Augmentation(
    zoom=0.11, shift=0.03, degrees=90, rotated=0.8, tint=0.12, lighting=0.3, careless=0.08
)


def with_hands(data: PoseDataset) -> PoseDataset:
    """The samples of a dataset that have enough of a hand to draw a box round."""
    if data.skeleton != HAND:
        raise CourseError(f"{data.name} is not a dataset of hands. Try studio-hands.")
    return data[(data.labels["labelled"].sum(-1) >= 2).nonzero()[:, 0].tolist()]


def true_crops(data: PoseDataset) -> Tensor:
    """The squares [N, 4] that a perfect detector would have the pose network look at."""
    return hands.crop_box(hands.hand_box(data.labels["xy"], data.labels["labelled"]))


def estimate_in_true_boxes(
    model: Any, data: PoseDataset, flip: bool = True
) -> tuple[Tensor, Tensor, Tensor]:
    """A model's joints [N, K, 2] in the samples' pixels, scores [N, K] and poses [L, N, K, 3]."""
    return estimate_in(model, (sample.image for sample in data), true_crops(data), flip)


class HandTiles(Tiles):
    """Each hand's crop with a margin round it, and its 3D pose in palms if it has one."""

    def tile(self, sample: Sample) -> tuple[Tensor, Batch]:
        box, size = hands.crop_box(hands.hand_box(sample.xy, sample.labelled)), (self.side,) * 2
        region = geometry.square_box(box, CONTEXT)
        matrix = geometry.crop_matrix(region, size)
        image = (255 * geometry.crop(sample.image, region[None], size)[0]).round().byte()
        whole = sample.xyz is not None and sample.labelled.all()
        return image, {
            "xy": geometry.transform(sample.xy, matrix),
            "labelled": sample.labelled,
            "box": geometry.transform_box(box, matrix),
            "xyz": torch.zeros(len(HAND), 3) if sample.xyz is None else hands.in_palms(sample.xyz),
            "in_space": sample.labelled & whole,
        }


def turn_with_picture(xyz: Tensor, matrix: Tensor) -> Tensor:
    """Poses [B, K, 3] turned about the line of sight, or mirrored, as by maps [B, 3, 3]."""
    rotation = F.normalize(matrix[:, :2, :2], dim=-1)  # less the zoom
    return torch.cat([xyz[..., :2] @ rotation.mT, xyz[..., 2:]], -1)


def worsen(images: Tensor, amount: float) -> Tensor:
    """Images [B, 3, H, W] as a poor camera would take some of them: blurred, and with noise."""
    blur, noise = amount * torch.rand(2, len(images), 1, 1, 1, device=images.device) ** 2
    blurred = F.interpolate(F.avg_pool2d(images, 2), scale_factor=2, mode="bilinear")
    grain = torch.rand_like(images[:, :1]) - 0.5
    return (images.lerp(blurred, (3 * blur).clamp(max=1)) + 0.3 * noise * grain).clamp(0, 1)


def prepare_hands(batch: Batch, size: int, how: Augmentation) -> tuple[Tensor, Truth]:
    """A random crop [B, 3, size, size] of each of `HandTiles`' tiles, with its labels."""
    tiles, labels = batch["tiles"].permute(0, 3, 1, 2), (batch["xy"], batch["labelled"])
    images, xy, labelled, matrix = augment_with_map(tiles, *labels, batch["box"], HAND, size, how)
    truth = Truth(xy, labelled, turn_with_picture(batch["xyz"], matrix), batch["in_space"])
    return worsen(images, how.lighting) if how.lighting else images, truth


def fit_hands(
    model: Any,
    data: PoseDataset | Mixture,
    schedule: Schedule,
    augmentation: Augmentation = TURNED,
    *,
    validation: PoseDataset | None = None,
    device: str | torch.device = "auto",
    settings: dict[str, Any] | None = None,
    **options: Any,
) -> History:
    """`fit` for `HandMaps` and `HandGCN`. The validation score is 2D PCK@0.1 in true boxes."""
    size, device = model.config.input_size, pick_device(device)
    mixture = [(with_hands(part), times) for part, times in as_mixture(data)]
    if augmentation.close_ups:
        raise CourseError("Close-ups show the upper body, so they do not apply to hands.")
    if validation is not None:
        held_out = with_hands(validation)

        def validate() -> float:
            xy = estimate_in_true_boxes(model, held_out, flip=False)[0]
            return pck_2d(xy, held_out.labels["xy"], held_out.labels["labelled"]).percent()

        options["validate"] = validate

    settings = data_settings(mixture, augmentation) | (settings or {})
    tiles = HandTiles([part for part, _ in mixture], round(CONTEXT * size))
    history = train(
        *(model, batches_of(tiles, [times for _, times in mixture], device)),
        lambda batch: prepare_hands(batch, size, augmentation),
        *(model.loss, schedule),
        device=device,
        settings=settings,
        **options,
    )
    return replace(history, metric=METRIC)

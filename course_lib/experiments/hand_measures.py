"""What the claims about hands measure. Pose networks get true boxes, and no flip test."""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from course_lib import geometry, hand_metrics, hands, metrics, space
from course_lib.analysis.detections import Detections, detection_ap, detection_curve
from course_lib.analysis.skin import find_skin
from course_lib.datasets import PoseDataset
from course_lib.datasets.catalog import STUDIO_SPLITS, load_studio
from course_lib.experiments.measures import Measure, Reading
from course_lib.experiments.runs import Lab
from course_lib.heatmaps import find_peaks
from course_lib.models.hand_looks import detect
from course_lib.studio.hands import HandShoot
from course_lib.training.detection import true_boxes
from course_lib.training.hands import estimate_in_true_boxes, true_crops

MILLIMETRES = list(range(0, 51, 5))
ALPHAS = [step / 50 for step in range(1, 11)]


@lru_cache(maxsize=8)
def _hands(lab: Lab, holding: bool | None = None) -> PoseDataset:
    """The claim's test set, or else studio hands that are all `holding` something, or none is."""
    if holding is None:
        return lab.load("studio-hands" if lab.dataset == "studio" else lab.dataset)
    seed, count = STUDIO_SPLITS["test"]
    return load_studio(lab.limit or count, seed, HandShoot(holding=holding, second_hand=0))


@lru_cache(maxsize=64)
def _answers(model: Any, data: PoseDataset) -> tuple[Tensor, Tensor, Tensor]:
    return estimate_in_true_boxes(model, data, flip=False)


def _aligned_errors(poses: Tensor, data: PoseDataset) -> Tensor:
    return metrics.errors(space.procrustes(poses, data.labels["xyz"]), data.labels["xyz"])


def pa_mpjpe(level: int = -1, holding: bool | None = None, curve: bool = True) -> Measure:
    """PA-MPJPE at one level of refinement, with the 3D PCK curve after the same alignment."""

    def measure(model: Any, lab: Lab) -> Reading:
        data = _hands(lab, holding)
        errors = _aligned_errors(_answers(model, data)[2][level], data)
        pck = [100 * float((errors <= mm).float().mean()) for mm in MILLIMETRES]
        return Reading(float(errors.mean()), *((MILLIMETRES, pck) if curve else ()))

    return measure


def mean_pose(model: Any, lab: Lab) -> Reading:
    """The floor: PA-MPJPE of the mean training hand, as a left or a right one, whichever wins."""
    known = hands.in_palms(lab.load("studio-hands", "train").labels["xyz"])
    mirrors = torch.tensor([[1.0, 1, 1], [-1, 1, 1]])[:, None]
    both = space.procrustes(known * mirrors[:, None], known[0].expand(2, *known.shape))
    nearer = metrics.errors(both, known[0].expand_as(both)).mean(-1).argmin(0)
    mean, data = both[nearer, torch.arange(len(known))].mean(0), _hands(lab)
    errors = [_aligned_errors((mean * m).expand(len(data), -1, -1), data).mean() for m in mirrors]
    return Reading(float(min(errors)))


def refinement_gain(visible: bool) -> Measure:
    """How many mm the graph takes off the coarse pose's error, at visible joints or hidden ones."""

    def measure(model: Any, lab: Lab) -> Reading:
        data = _hands(lab, holding=False)
        chosen = data.labels["visible"] == visible
        errors = [float(_aligned_errors(p, data)[chosen].mean()) for p in _answers(model, data)[2]]
        return Reading(errors[0] - errors[-1], list(range(len(errors))), errors)

    return measure


def _pck(xy: Tensor, data: PoseDataset) -> Reading:
    labels = data.labels["xy"], data.labels["labelled"]
    curve = [hand_metrics.pck_2d(xy, *labels, alpha).percent() for alpha in ALPHAS]
    return Reading(curve[ALPHAS.index(0.1)], ALPHAS, curve)


def pck(model: Any, lab: Lab) -> Reading:
    """2D PCK@0.1 of the hand's size, with its curve."""
    return _pck(_answers(model, _hands(lab))[0], _hands(lab))


@torch.no_grad()
def pck_by_argmax(model: Any, lab: Lab) -> Reading:
    """The same from the highest cell of each heat map."""
    data, size = _hands(lab), (model.config.input_size,) * 2
    boxes, device = true_crops(data), next(model.parameters()).device
    crops = torch.cat(
        [geometry.crop(s.image, b[None], size) for s, b in zip(data, boxes, strict=True)]
    )
    cells = torch.cat(
        [find_peaks(model.cascade(part.to(device)).heat)[0] for part in crops.split(50)]
    )
    back = geometry.invert(geometry.crop_matrix(boxes, size))
    return _pck(geometry.transform(geometry.rescale(cells.cpu(), model.config.stride), back), data)


def mean_pose_pck(model: Any, lab: Lab) -> Reading:
    """The floor in 2D: the mean training pose, in each hand's true box."""
    data = _hands(lab)
    known = lab.load(data.name.split()[0], "train")
    poses = geometry.normalize(known.labels["xy"], true_crops(known))
    mean = poses[known.labels["labelled"].all(-1)].mean(0)
    return _pck(geometry.denormalize(mean, true_crops(data)), data)


def _scenes(lab: Lab, split: str = "test") -> PoseDataset:
    return lab.load("studio-hand-scenes" if lab.dataset == "studio" else lab.dataset, split)


def _ap(found: list[Detections], data: PoseDataset) -> Reading:
    precision, recall = detection_curve(found, true_boxes(data))
    grid = torch.arange(1, 41) / 40
    curve = 100 * torch.cat([precision, torch.zeros(1)])[torch.searchsorted(recall, grid)]
    return Reading(
        detection_ap(found, true_boxes(data)),
        (100 * grid).round(decimals=1).tolist(),
        curve.tolist(),
    )


def learned_ap(model: Any, lab: Lab) -> Reading:
    """AP@0.5 of the detector, with its precision at each recall."""
    data = _scenes(lab)
    return _ap([detect(model, sample.image) for sample in data], data)


def threshold_ap(model: Any, lab: Lab) -> Reading:
    """The same for patches of the colour of skin, which have no seed."""
    data = _scenes(lab)
    return _ap([find_skin(sample.image) for sample in data], data)


def mean_box_ap(model: Any, lab: Lab) -> Reading:
    """The floor for detectors: the mean training box, whatever the picture."""
    box, data = torch.cat(true_boxes(_scenes(lab, "train"))).mean(0, keepdim=True), _scenes(lab)
    return _ap([(box, torch.ones(1))] * len(data), data)

"""Score a hand model on a dataset."""

import math
from typing import Any

import torch
from torch import Tensor

from course_lib import datasets, geometry, hand_metrics, hands, metrics, space
from course_lib.analysis.detections import detection_ap
from course_lib.datasets import PoseDataset
from course_lib.datasets.catalog import describe, shows_photographs
from course_lib.errors import CourseError
from course_lib.inference.hands import SURE, HandPredictor
from course_lib.inference.report import Report
from course_lib.models.hand_detector import DetectorConfig
from course_lib.models.hand_looks import detect, estimate_in
from course_lib.training.detection import as_hands, true_boxes
from course_lib.training.hands import estimate_in_true_boxes, with_hands

FOUND = "A hand found (%)"


def score_in_space(xyz: Tensor, data: PoseDataset) -> dict[str, float]:
    """The 3D metrics of poses [N, 21, 3], whose place and size are first taken from the truth."""
    truth, labelled, scores = data.labels["xyz"], data.labels["labelled"], {}
    if labelled.all():
        scores["PA-MPJPE (mm)"] = float(space.pa_mpjpe(xyz, truth).mean())
        aligned = hand_metrics.match_root_and_palm(xyz, truth)
    else:
        aligned = hand_metrics.match_centre_and_radius(xyz, truth, labelled)
    given = aligned, truth, labelled
    return scores | {
        "MPJPE (mm)": float(metrics.errors(aligned, truth)[labelled].mean()),
        "AUC 20–50 mm (%)": hand_metrics.auc(*given),
        **{f"3D PCK@{mm} mm (%)": hand_metrics.pck_3d(*given, mm).percent() for mm in (20, 30)},
        "Relative 3D PCK@0.1 (%)": hand_metrics.relative_pck_3d(*given).percent(),
    }


def score_hands(xy: Tensor, xyz: Tensor, data: PoseDataset) -> dict[str, float]:
    """Every metric that `data` allows. Pixels are those of the dataset's own files."""
    truth, labelled = data.labels["xy"], data.labels["labelled"]
    scores = score_in_space(xyz, data) if "xyz" in data.labels else {}
    in_files = (geometry.transform(points, data.labels["to_source"]) for points in (xy, truth))
    similarity = hand_metrics.hand_oks(xy, truth, labelled, hand_metrics.SIGMAS)
    scores["2D error (pixels)"] = float(metrics.errors(*in_files)[labelled].mean())
    scores["2D PCK@0.1 (%)"] = hand_metrics.pck_2d(xy, truth, labelled).percent()
    scores["Mean OKS (%)"] = 100 * float(similarity.nanmean())
    return {name: value for name, value in scores.items() if not math.isnan(value)}


def _score_detector(detector: Any, data: PoseDataset) -> dict[str, float]:
    if describe(data.name.split()[0]).gives_box or "person_box" not in data.labels:
        raise CourseError(f"{data.name} has no box for every hand, so it cannot test a detector.")
    found, truth = [detect(detector, sample.image) for sample in data], true_boxes(data)
    claimed = torch.tensor([bool((scores >= SURE).any()) for _, scores in found]).float()
    there, scores = data.labels["labelled"].any(-1), {}
    if there.any():
        scores = {f"AP@{iou} (%)": detection_ap(found, truth, iou) for iou in (0.5, 0.75)}
        scores[FOUND] = 100 * float(claimed[there].mean())
    if not there.all():
        scores["A hand found where there is none (%)"] = 100 * float(claimed[~there].mean())
    return scores


def evaluate_hands(
    network: Any, dataset: str | None, split: str | None, limit: int | None, flip: bool
) -> Report:
    """`evaluate` for a detector or a pose network that is already on its device.

    Unless the dataset gives boxes, a pose network is shown the shipped detector's best one.
    """
    detecting = isinstance(network.config, DetectorConfig)
    dataset = dataset or ("studio-hand-scenes" if detecting else "studio-hands")
    info = describe(dataset)
    data = datasets.load(dataset, split or info.splits[-1], limit)
    data = as_hands(data) if detecting else with_hands(data)
    if detecting:
        scores = _score_detector(network, data)
    elif info.gives_box:
        xy, _, poses = estimate_in_true_boxes(network, data, flip)
        scores = score_hands(xy, poses[-1], data)
    else:
        detector = HandPredictor(
            network, device=next(network.parameters(), torch.empty(0)).device
        ).detector
        best = [[part[0] for part in detect(detector, sample.image, 0)] for sample in data]
        boxes, sure = map(torch.stack, zip(*best, strict=True))
        images = (sample.image for sample in data)
        xy, _, poses = estimate_in(network, images, hands.crop_box(boxes), flip)
        scores = score_hands(xy, poses[-1], data) | {
            FOUND: 100 * float((sure >= SURE).float().mean())
        }
    kind = "real" if shows_photographs(dataset) else "synthetic"
    given = "true boxes" if info.gives_box else "no box"
    if "MPJPE (mm)" in scores:
        matched = "root and palm" if "PA-MPJPE (mm)" in scores else "centre and radius"
        given += f", 3D after matching {matched}"
    return Report(f"{data.name}: {len(data)} {kind} samples, {given}", scores)

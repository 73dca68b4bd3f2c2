"""Score a lifter on a dataset of 3D poses, overall and for each action, and test its steadiness."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from course_lib import datasets, geometry, metrics, space
from course_lib.datasets import Views
from course_lib.datasets.motions import describe_motion, load_views
from course_lib.errors import CourseError
from course_lib.inference.predictor import Predictor
from course_lib.inference.report import Report
from course_lib.models.body_lifter import BodyLifterConfig
from course_lib.training.lifting import lift_all, pairs_of


def by_action(errors: Tensor, views: Views) -> dict[str, float]:
    """The mean of errors [N], one for each view, within each action that has any."""
    present = views.action.unique().tolist()
    return {views.actions[i]: float(errors[views.action == i].double().mean()) for i in present}


def evaluate_lifter(
    model: Any,
    dataset: str,
    split: str = "test",
    limit: int | None = None,
    detections: str | Path | None = None,
    flip: bool = True,
) -> Report:
    """MPJPE and PA-MPJPE, which on Human3.6M are called protocols 1 and 2."""
    config, info = model.config, describe_motion(dataset)
    if detections and isinstance(config, BodyLifterConfig):
        raise CourseError("A file of detections has Human3.6M's joints, and body3d takes LSP's.")
    views = load_views(dataset, split, limit, detections)
    xy, truth = pairs_of(config, views)
    predicted = lift_all(model, xy, flip)
    errors = {
        "MPJPE": space.mpjpe(predicted, truth, config.skeleton),
        "PA-MPJPE": space.pa_mpjpe(predicted, truth),
    }
    tables = {metric: by_action(values, views) for metric, values in errors.items()}
    scores = {
        metric: sum(table.values()) / len(table) if info.by_action else float(errors[metric].mean())
        for metric, table in tables.items()
    }
    scores |= {f"{m} {action}": v for m, table in tables.items() for action, v in table.items()}
    kind, source = "real" if info.folders else "synthetic", "detected" if detections else "true"
    title = (
        f"{views.name}: {len(views)} views of {kind} motion, {source} 2D, {len(config.skeleton)} "
        f"joints, mean of {'actions' if info.by_action else 'views'}, in millimetres"
    )
    return Report(title, scores)


def steadiness(model: Any = "body3d", dataset: str = "lsp", limit: int | None = 200) -> float:
    """How far, in millimetres, the 3D joints move when a test picture is enlarged and moved.

    It is made three times as large, and put in a corner of a grey picture that is half as wide and
    high again. This is the median, over pictures, of the mean over joints.
    """
    predictor, moves = Predictor(model), []
    for i, sample in enumerate(datasets.load(dataset, "test", limit)):
        large = geometry.resize(sample.image, 3)[0]
        across, down = (side // 2 for side in geometry.size_of(large))
        right, below = i % 2, i // 2 % 2
        margins = across * right, across * (1 - right), down * below, down * (1 - below)
        poses: Any = predictor.batch(
            [sample.image, torch.nn.functional.pad(large, margins, value=128)]
        )
        moves.append(metrics.errors(poses[0].xyz, poses[1].xyz).mean())
    return float(torch.stack(moves).median())

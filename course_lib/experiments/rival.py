"""One of our models beside MediaPipe: the same real photographs, one at a time, in one run."""

import json
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from course_lib import datasets, metrics
from course_lib.datasets import PoseDataset
from course_lib.errors import CourseError
from course_lib.experiments import mediapipe_script
from course_lib.experiments.timing import seconds
from course_lib.images import to_pillow
from course_lib.inference import HandPredictor
from course_lib.inference.media import predictor_for
from course_lib.skeletons import HAND, LIMB_JOINTS, Skeleton, convert

#: The rows of MediaPipe's 33 landmarks that are `LIMB_JOINTS`
LIMB_ROWS = [*range(11, 17), *range(23, 29)]
LIMBS_ONLY = Skeleton("limbs", LIMB_JOINTS, ())


def _ask_mediapipe(python: Path, data: PoseDataset) -> tuple[Tensor, float]:
    """Its joints [N, K, 2] in the skeleton of `data`, NaN where it saw nobody, and its seconds."""
    hands = data.skeleton == HAND
    with tempfile.TemporaryDirectory() as folder:
        for row, sample in enumerate(data):
            to_pillow(sample.image).save(Path(folder, f"{row:06}.png"), compress_level=0)
        script = [str(mediapipe_script.__file__), "hands" if hands else "pose", folder]
        done = subprocess.run([python.absolute(), "-I", *script], capture_output=True, text=True)
        if done.returncode:
            raise CourseError(f"{python} could not run MediaPipe 0.10.14:\n{done.stderr[-300:]}")
        answers = json.loads(Path(folder, "answers.json").read_bytes())
    nobody = [[torch.nan] * 2] * (21 if hands else 33)
    xy = torch.tensor([answer["xy"] or nobody for answer in answers])
    xy = xy if hands else convert(xy[:, LIMB_ROWS], LIMBS_ONLY, data.skeleton)
    return xy, statistics.median(answer["seconds"] for answer in answers)


def _ask_ours(predictor: Any, data: PoseDataset) -> tuple[Tensor, float]:
    """The same from one of the course's predictors."""
    xy = torch.full_like(data.labels["xy"], torch.nan)

    def answer(row: int, image: Tensor) -> None:
        poses = predictor(image) if data.skeleton == HAND else [predictor(image)]
        if poses and poses[0].found:
            xy[row] = convert(poses[0].xy, poses[0].skeleton, data.skeleton)

    times = [seconds(partial(answer, row, sample.image)) for row, sample in enumerate(data)]
    return xy, statistics.median(times)


def _accuracy(xy: Tensor, data: PoseDataset) -> tuple[str, float]:
    truth, labelled = data.labels["xy"], data.labels["labelled"]
    if data.skeleton == HAND:
        return "2D error of the hands found (pixels)", float((xy - truth).norm(dim=-1).nanmean())
    tally = metrics.pck(xy, truth, labelled, metrics.torso_size(truth, labelled, data.skeleton))
    return "PCK@0.2, 12 joints (%)", tally.percent(data.skeleton.indices(LIMB_JOINTS))


def beside_mediapipe(model: str, python: Path, device: str) -> Iterator[tuple[str, float]]:
    """Median times and accuracies on LSP's test set, or Ge 2019's. `python` has MediaPipe."""
    predictor = predictor_for(model, device)
    data = datasets.load("ge2019" if isinstance(predictor, HandPredictor) else "lsp", "test")
    results = {"MediaPipe": _ask_mediapipe(python, data), model: _ask_ours(predictor, data)}
    for name, (xy, elapsed) in results.items():
        metric, value = _accuracy(xy, data)
        title, found = f"{name} on {data.name}", xy.isfinite().all(-1).all(-1)
        yield f"{title}: one picture (ms)", 1e3 * elapsed
        yield f"{title}: {metric}", value
        yield f"{title}: found (%)", 100 * float(found.float().mean())
    yield f"{model}: times as fast as MediaPipe", results["MediaPipe"][1] / results[model][1]

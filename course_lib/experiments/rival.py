"""One of our models beside MediaPipe: the same real photographs, one at a time, in one run."""

import json
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from course_lib import datasets, metrics, space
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


@dataclass(frozen=True, eq=False)
class Answers:
    """In the skeleton of the data, and NaN where nobody was seen."""

    xy: Tensor  # [N, K, 2] pixels
    xyz: Tensor  # [N, K, 3] in any unit
    seconds: float  # the median


def _ask_mediapipe(python: Path, data: PoseDataset) -> Answers:
    hands = data.skeleton == HAND
    with tempfile.TemporaryDirectory() as folder:
        for row, sample in enumerate(data):
            to_pillow(sample.image).save(Path(folder, f"{row:06}.png"), compress_level=0)
        script = [str(mediapipe_script.__file__), "hands" if hands else "pose", folder]
        done = subprocess.run([python.absolute(), "-I", *script], capture_output=True, text=True)
        if done.returncode:
            raise CourseError(f"{python} could not run MediaPipe 0.10.14:\n{done.stderr[-300:]}")
        answers = json.loads(Path(folder, "answers.json").read_bytes())
    nobody = [[torch.nan] * 3] * (21 if hands else 33)
    xyz = torch.tensor([answer["joints"] or nobody for answer in answers])
    xyz = xyz if hands else convert(xyz[:, LIMB_ROWS], LIMBS_ONLY, data.skeleton)
    return Answers(xyz[..., :2], xyz, statistics.median(answer["seconds"] for answer in answers))


def _ask_ours(predictor: Any, data: PoseDataset) -> Answers:
    xy, xyz = (torch.full((len(data), len(data.skeleton), n), torch.nan) for n in (2, 3))

    def answer(row: int, image: Tensor) -> None:
        poses = predictor(image) if data.skeleton == HAND else [predictor(image)]
        if poses and poses[0].found:
            xy[row] = convert(poses[0].xy, poses[0].skeleton, data.skeleton)
            if data.skeleton == HAND:
                xyz[row] = poses[0].xyz

    times = [seconds(partial(answer, row, sample.image)) for row, sample in enumerate(data)]
    return Answers(xy, xyz, statistics.median(times))


def _scores(answers: Answers, data: PoseDataset) -> dict[str, float]:
    """A body that was not found is wrong. A hand that was not found is left out."""
    xy, truth, labelled = answers.xy, data.labels["xy"], data.labels["labelled"]
    found = xy.isfinite().all(-1).all(-1)
    scores: dict[str, Any] = {
        "one picture (ms)": 1e3 * answers.seconds,
        "found (%)": 100 * found.float().mean(),
    }
    if data.skeleton == HAND:
        aligned = space.pa_mpjpe(answers.xyz[found], data.labels["xyz"][found])
        scores["2D error (pixels)"] = metrics.errors(xy, truth)[found].mean()
        scores["PA-MPJPE (mm)"] = aligned.mean()
    else:
        tally = metrics.pck(xy, truth, labelled, metrics.torso_size(truth, labelled, data.skeleton))
        scores["PCK@0.2, 12 joints (%)"] = tally.percent(data.skeleton.indices(LIMB_JOINTS))
    return {name: float(value) for name, value in scores.items()}


def beside_mediapipe(model: str, python: Path, device: str) -> Iterator[tuple[str, float]]:
    """Median times and accuracies on LSP's test set, or Ge 2019's. `python` has MediaPipe."""
    predictor = predictor_for(model, device)
    data = datasets.load("ge2019" if isinstance(predictor, HandPredictor) else "lsp", "test")
    theirs, ours = _ask_mediapipe(python, data), _ask_ours(predictor, data)
    for name, answers in (("MediaPipe", theirs), (model, ours)):
        for metric, value in _scores(answers, data).items():
            yield f"{name} on {data.name}: {metric}", value
    yield f"{model}: times as fast as MediaPipe", theirs.seconds / ours.seconds

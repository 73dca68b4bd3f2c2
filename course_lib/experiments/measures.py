"""What the claims measure. Each measure takes a trained model and its `Lab`, and gives a `Reading`.

All use the test split, the whole picture as the crop, and no flip test. Values are percentages.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from course_lib import geometry, metrics
from course_lib.analysis import plausibility, presence, subjects
from course_lib.datasets import PoseDataset
from course_lib.experiments.runs import Lab
from course_lib.models.cascade import Cascade
from course_lib.models.chained_video import VideoChainConfig
from course_lib.models.hourglass import HourglassConfig, stack_poses
from course_lib.skeletons import LIMB_JOINTS, LSP
from course_lib.training.fit import locate_in_clips, plain_crops

SCORED = LSP.indices(LIMB_JOINTS)
THRESHOLDS = [step / 40 for step in range(1, 21)]  # of a PDJ curve, in torso diameters
GAP, PAIRS = 0.4, 400  # two people's distance in crop widths, and how many pairs are tried


@dataclass(frozen=True)
class Reading:
    value: float
    x: list[Any] = field(default_factory=list)  # a curve that goes with it, if there is one
    y: list[float] = field(default_factory=list)


#: It takes a model and its `Lab`, and then the models of any runs that its claim also needs
Measure = Callable[..., Reading]


@dataclass(frozen=True, eq=False)
class Answers:
    """A model's poses [S, N, K, 2] after each stage or stack, and the labels to score them by."""

    poses: Tensor
    truth: Tensor
    labelled: Tensor
    visible: Tensor

    def tally(self, stage: int = -1, alpha: float = 0.2) -> metrics.Tally:
        torso = metrics.torso_size(self.truth, self.labelled, LSP)
        return metrics.pck(self.poses[stage], self.truth, self.labelled, torso, alpha)

    def limbs(self, stage: int = -1) -> metrics.Tally:
        return metrics.pcp(self.poses[stage], self.truth, self.labelled, LSP)


@torch.no_grad()
def _run(model: Any, crops: Tensor, raw: bool = False) -> Tensor:
    """Poses [S, N, K, 2] in `crops`, or with `raw` an hourglass's outputs [S, N, K, h, w]."""
    device, parts = next(model.parameters()).device, []
    for batch in crops.split(50):
        batch = batch.to(device, memory_format=torch.channels_last)
        if raw or isinstance(model, Cascade):
            parts.append(model(batch))
        elif isinstance(model.config, HourglassConfig):
            parts.append(stack_poses(model(batch), model.config))
        else:
            parts.append(model.locate(batch, flip=False)[0][None])
    return torch.cat(parts, 1).cpu()


@lru_cache(maxsize=4)
def people(lab: Lab, size: int, name: str | None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Test crops [N, 3, size, size], their joints [N, K, 2], and labelled and visible [N, K]."""
    data = lab.load(name).with_skeleton(LSP)
    return *plain_crops(data, size), data.labels["labelled"], data.labels["visible"]


@lru_cache(maxsize=64)
def answers(model: Any, lab: Lab, dataset: str | None = None) -> Answers:
    """Run a model on a test set, once however many measures ask."""
    if isinstance(model.config, VideoChainConfig):
        data = lab.clips("test").with_skeleton(LSP)
        found, truth = locate_in_clips(model, data)
        return Answers(found[None], truth, data.labels["labelled"], data.labels["visible"])
    crops, *labels = people(lab, model.config.input_size, dataset)
    return Answers(_run(model, crops), *labels)


def _training_poses(lab: Lab, data: PoseDataset | None = None) -> Tensor:
    """The fully labelled training poses [N, K, 2], in units of their boxes."""
    labels = (data or lab.load(split="train")).with_skeleton(LSP).labels
    poses = geometry.normalize(labels["xy"], geometry.square_box(labels["box"]))
    return poses[labels["labelled"].all(-1)]


def _always(pose: Tensor, like: Answers, side: int) -> Answers:
    """The same answer [K, 2], in units of the box, for every picture."""
    pixels = geometry.denormalize(pose, geometry.image_box((side, side)))
    return replace(like, poses=pixels.expand_as(like.truth)[None])


def _mean_pose(like: Answers, lab: Lab, side: int) -> Answers:
    return _always(_training_poses(lab).mean(0), like, side)


def mean_pose_pck(model: Any, lab: Lab) -> Reading:
    """The floor that every run must clear: the training set's mean pose, whatever the picture."""
    given, side = answers(model, lab), model.config.input_size
    if isinstance(model.config, VideoChainConfig):
        mean = _training_poses(lab, lab.clips("train")).mean(0)
        return Reading(_always(mean, given, side).tally().percent(SCORED))
    constant = _mean_pose(given, lab, side)
    return Reading(constant.tally().percent(SCORED))


def pck(stage: int = -1, seen: bool | None = None) -> Measure:
    """PCK@0.2 on the limb joints, or on those that are or are not `seen`, with the PDJ curve."""

    def measure(model: Any, lab: Lab) -> Reading:
        given = answers(model, lab)
        chosen = given.labelled if seen is None else given.visible == seen

        def at(alpha: float) -> float:
            tally = given.tally(stage, alpha)
            return metrics.Tally(tally.correct, tally.counted & chosen).percent(SCORED)

        return Reading(at(0.2), THRESHOLDS, [at(alpha) for alpha in THRESHOLDS])

    return measure


def _by_limb(limbs: metrics.Tally) -> Reading:
    kinds = metrics.LIMB_KINDS
    return Reading(limbs.percent(), list(kinds), [limbs.percent(sides) for sides in kinds.values()])


def pcp(stage: int = -1) -> Measure:
    """Strict PCP on the eight limbs, and on each kind of limb."""
    return lambda model, lab: _by_limb(answers(model, lab).limbs(stage))


def pcp_by_position(dataset: str | None = None, mean_pose: bool = False) -> Measure:
    """The same with limbs named as in Parse, by their place in the picture, on both sides."""

    def measure(model: Any, lab: Lab) -> Reading:
        given = answers(model, lab, dataset)
        given = _mean_pose(given, lab, model.config.input_size) if mean_pose else given
        poses, truth = (geometry.limbs_by_position(xy, LSP) for xy in (given.poses, given.truth))
        return _by_limb(replace(given, poses=poses, truth=truth).limbs())

    return measure


def cascade_gain(alphas: Sequence[float]) -> Measure:
    """How much PDJ the last stage adds to the first's, on average at these thresholds."""

    def measure(model: Any, lab: Lab) -> Reading:
        first, last = (torch.tensor(pck(stage)(model, lab).y) for stage in (0, -1))
        chosen = [THRESHOLDS.index(alpha) for alpha in alphas]
        return Reading(float((last - first)[chosen].mean()), THRESHOLDS, (last - first).tolist())

    return measure


def plausible_when_wrong(model: Any, lab: Lab) -> Reading:
    """The share of wrong poses in which every limb is of a length that real ones have."""
    given = answers(model, lab)
    tally = given.tally()
    wrong = (tally.counted & ~tally.correct)[:, SCORED].sum(-1) >= plausibility.WRONG
    plausible = plausibility.is_plausible(given.poses[-1][wrong], _training_poses(lab), LSP)
    return Reading(100 * float(plausible.float().mean()))


@lru_cache(maxsize=4)
def _truncated(model: Any, lab: Lab) -> tuple[Tensor, Tensor]:
    """Heatmaps [N, K, h, w] of test people cut off at many heights, and what is in frame [N, K]."""
    data = lab.load().with_skeleton(LSP)
    kept = torch.linspace(0.45, 1.0, 12)[torch.arange(len(data)) % 12]
    boxes = presence.truncate(geometry.square_box(data.labels["box"]), kept)
    cut = replace(data, labels=data.labels | {"box": boxes})
    crops, xy = plain_crops(cut, model.config.input_size)
    return _run(model, crops, raw=True)[-1], presence.in_frame(xy, crops) & data.labels["labelled"]


def presence_of(part: str, statistic: str) -> Measure:
    """Average precision of "the joint is in frame", by its map's "mean", "maximum" or "nothing"."""

    def measure(model: Any, lab: Lab) -> Reading:
        joints = LSP.indices([f"left_{part}", f"right_{part}"])
        heatmaps, present = (values[:, joints] for values in _truncated(model, lab))
        mean, maximum = presence.presence_scores(heatmaps)
        scores = {"mean": mean, "maximum": maximum, "nothing": torch.zeros_like(mean)}[statistic]
        precision, recall = presence.precision_recall(scores.flatten(), present.flatten())
        grid = torch.arange(1, 41) / 40
        curve = 100 * precision[torch.searchsorted(recall, grid).clamp(max=len(recall) - 1)]
        area = presence.average_precision(precision, recall)
        return Reading(area, [2.5 * step for step in range(1, 41)], curve.tolist())

    return measure


def centring(person: int, alone: bool = False, mean_pose: bool = False) -> Measure:
    """PCK@0.2 against the first (0) or second (1) of two people, in a crop centred on the first.

    The curve follows it as the centre moves to the second. With `alone` there is no second person,
    and the same joints are scored: those that the seam would not have cut off. With `mean_pose`
    that stands in for the model.
    """

    def measure(model: Any, lab: Lab) -> Reading:
        given = people(lab, model.config.input_size, None)
        crops, truth, labelled, _ = (values[:PAIRS] for values in given)
        centres, curve = [0.0] if alone or mean_pose else [step / 6 for step in range(7)], []
        for centre in centres:
            joined, both, whole = subjects.side_by_side(crops, truth, GAP, centre)
            known = labelled.roll(-person, 0)
            torso = metrics.torso_size(both[person], known, LSP)
            if mean_pose:
                found = _mean_pose(answers(model, lab), lab, model.config.input_size).poses[
                    0, :PAIRS
                ]
            else:
                found = _run(model, crops if alone else joined)[-1]
            tally = metrics.pck(found, both[person], known & whole[person], torso)
            curve.append(tally.percent(SCORED))
        return Reading(curve[0], centres, curve) if len(curve) > 1 else Reading(curve[0])

    return measure

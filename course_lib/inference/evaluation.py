"""Score a model on a dataset, by that dataset's protocol."""

import math
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from course_lib import datasets, geometry, metrics
from course_lib.boxes import iou
from course_lib.datasets import PoseDataset
from course_lib.datasets.catalog import describe, shows_photographs
from course_lib.datasets.clips import clips_in
from course_lib.devices import pick_device
from course_lib.errors import CourseError
from course_lib.inference.finder import FRAMING
from course_lib.inference.hand_evaluation import evaluate_hands
from course_lib.inference.lifting import evaluate_lifter
from course_lib.inference.predictor import FAST, FINDER, Pose, Predictor, in_batches, ready
from course_lib.inference.report import Report
from course_lib.inference.runtime import open_model
from course_lib.models.cascade import Cascade, first_stages
from course_lib.models.chain_search import Beam
from course_lib.models.chained_video import for_one_video
from course_lib.models.lifter import Layers
from course_lib.skeletons import CUSTOM, HAND, LIMB_JOINTS, LIMBS, LSP, Skeleton, convert

PDJ_THRESHOLDS = (0.05, 0.1, 0.15, 0.2, 0.3, 0.5)
SAME_CROP = 0.5  # IoU


def _both_pcps(
    predicted: Tensor, truth: Tensor, labelled: Tensor, skeleton: Skeleton, noun: str
) -> dict[str, float]:
    """Strict and loose PCP over the bones of `skeleton`, which the report calls `noun`."""
    scores, bones = {}, skeleton.bones
    for kind in ("strict", "loose"):
        parts = metrics.pcp(predicted, truth, labelled, skeleton, bones, strict=kind == "strict")
        scores[f"PCP {kind} ({len(bones)} {noun})"] = parts.percent()
    return scores


def _pcp_on_ten_sticks(
    predicted: Tensor, truth: Tensor, labelled: Tensor, skeleton: Skeleton
) -> dict[str, float]:
    """PCP as most papers give it: the limbs, the head, and a torso from the neck to mid-hip."""
    hips = skeleton.indices(["left_hip", "right_hip"])
    predicted, truth = (torch.cat([xy, xy[:, hips].mean(1, True)], 1) for xy in (predicted, truth))
    labelled = torch.cat([labelled, labelled[:, hips].all(1, True)], 1)
    sticks = (*LIMBS, ("neck", "head_top"), ("neck", "mid_hip"))
    longer = Skeleton("sticks", (*skeleton.joints, "mid_hip"), sticks)
    return _both_pcps(predicted, truth, labelled, longer, "sticks")


def score(predicted: Tensor, skeleton: Skeleton, data: PoseDataset) -> dict[str, float]:
    """Every metric that `data` allows, for poses [N, K, 2], on the joints that both have."""
    own, truth = data.skeleton, data.labels["xy"]
    shared = [joint for joint in own.joints if joint in skeleton.joints]
    labelled = data.labels["labelled"] & torch.tensor([joint in shared for joint in own.joints])
    predicted = convert(predicted, skeleton, own)
    if own.name == CUSTOM:  # which need have no torso
        tally = metrics.box_pck(predicted, truth, data.labels["labelled"])
        each = {f"{metrics.BOX_PCK}: {j}": tally.percent([own.index(j)]) for j in shared}
        each = {name: value for name, value in each.items() if not math.isnan(value)}
        overall = tally.percent(own.indices(shared))
        return {f"{metrics.BOX_PCK} ({len(shared)} joints)": overall} | each
    torso = metrics.torso_size(truth, data.labels["labelled"], own)
    limb_joints = [joint for joint in shared if joint in LIMB_JOINTS] or shared
    scores = {}
    if "head_box" in data.labels:
        scored = own.indices(joint for joint in shared if joint not in ("pelvis", "thorax"))
        rates = metrics.pckh(predicted, truth, labelled, data.labels["head_box"]).per_column()
        scores[f"PCKh@0.5 ({len(scored)} joints)"] = float(rates[scored].nanmean())
    if "area" in data.labels:
        sigmas = metrics.coco_sigmas(own)
        similarity = metrics.oks(predicted, truth, labelled, data.labels["area"], sigmas)
        scores[f"Mean OKS ({len(shared)} joints)"] = 100 * float(similarity.nanmean())
    if "person_box" in data.labels:
        in_box = metrics.pck(predicted, truth, labelled, data.labels["person_box"][:, 2:].amax(-1))
        scores[f"PCK@0.2 of the person's box ({len(shared)} joints)"] = in_box.percent()
    tally = metrics.pck(predicted, truth, labelled, torso)
    for joints in (limb_joints, shared):
        scores[f"PCK@0.2 ({len(joints)} joints)"] = tally.percent(own.indices(joints))
    rows = own.indices(limb_joints)
    if "frame" in data.labels:
        hidden = metrics.Tally(tally.correct, tally.counted & ~data.labels["visible"])
        scores["PCK@0.2 hidden"] = hidden.percent(rows)
        limbs_only = predicted[:, rows], truth[:, rows], labelled[:, rows]
        scores["Jitter, of the torso"] = metrics.jitter(*limbs_only, torso, data.labels["frame"])
    for part in dict.fromkeys(map(metrics.part_name, shared)):
        sides = own.indices(joint for joint in shared if metrics.part_name(joint) == part)
        scores[f"PCK@0.2 {part}"] = tally.percent(sides)
    if limbs := tuple(limb for limb in LIMBS if set(limb) <= set(shared)):
        scores |= _both_pcps(predicted, truth, labelled, replace(own, bones=limbs), "limbs")
        for kind, columns in metrics.LIMB_KINDS.items():
            if set(pair := [LIMBS[column] for column in columns]) <= set(limbs):
                parts = metrics.pcp(predicted, truth, labelled, own, pair)
                scores[f"PCP strict {kind}"] = parts.percent()
    if set(LSP.joints) <= set(shared):
        scores |= _pcp_on_ten_sticks(predicted, truth, labelled, own)
    curve = metrics.pdj(predicted, truth, data.labels["labelled"], own, PDJ_THRESHOLDS)
    for alpha, detected in zip(PDJ_THRESHOLDS, curve, strict=True):
        scores[f"PDJ@{alpha} ({len(rows)} joints)"] = detected.percent(rows)
    return {name: value for name, value in scores.items() if not math.isnan(value)}


def _finding(poses: list[Pose], data: PoseDataset) -> dict[str, float]:
    """How often the finder saw somebody, and how often its crop was that of the labelled person."""
    found = torch.tensor([pose.found for pose in poses])
    scores = {"Somebody found": 100 * float(found.float().mean())}
    tight = geometry.box_around(data.labels["xy"], data.labels["labelled"])
    if (tight[:, 2:] > 0).any():  # or these are pictures of nobody
        overlap = iou(
            torch.stack([pose.box for pose in poses]), geometry.square_box(tight, FRAMING)
        )
        scores["The person found"] = 100 * float((found & (overlap >= SAME_CROP)).float().mean())
    return scores


def evaluate(
    model: str | Path | nn.Module = "hourglass",
    dataset: str | None = None,
    split: str | None = None,
    *,
    limit: int | None = None,
    flip: bool = True,
    stages: int | None = None,
    beam: int | None = None,
    detections: str | Path | None = None,
    device: str = "auto",
    progress: bool = True,
) -> Report:
    """Score a model, by default on the test split of the studio's people or hands.

    Unless the protocol gives a box, the model gets the whole picture and must find the person. Its
    best guess is scored even where it is unsure that anybody is there. `stages` stops a cascade
    after that many, and `beam` decodes an image chain by a search of that width. A video chain
    follows each clip of a video dataset from its start.

    A lifter is scored on 3D poses, from their true 2D or from `detections`.
    """
    network = open_model(model, pick_device(device))
    if stages is not None:
        if not isinstance(network, Cascade):
            raise CourseError("Only a DeepPose cascade has stages to choose from.")
        network = first_stages(network, stages)
    if beam is not None:
        network = Beam(network, beam)
    if isinstance(network.config, Layers):
        lifter = network.eval().to(pick_device(device))
        return evaluate_lifter(
            lifter, dataset or "studio", split or "test", limit, detections, flip
        )
    if detections:
        raise CourseError("Only a lifter takes a file of detections.")
    if network.config.skeleton == HAND:
        return evaluate_hands(ready(network, pick_device(device)), dataset, split, limit, flip)
    info = describe(dataset := dataset or "studio")
    predictor = Predictor(model if model in (FINDER, FAST) else network, device, flip)
    if info.skeleton == HAND:
        raise CourseError(f"{dataset} is a dataset of hands, and this is a model of bodies.")
    if info.skeleton.name == CUSTOM and info.splits == ("train",) and not split:
        raise CourseError(f"All of {dataset} is for training. To score it anyway: --split train")
    data = datasets.load(dataset, split or info.splits[-1], limit)
    poses = []
    hidden = None if progress else True  # None hides it unless there is a terminal
    with tqdm(None, "Evaluating", len(data), False, disable=hidden, delay=1) as bar:
        for batch in clips_in(data) if info.video else in_batches(data):
            images, boxes = zip(*((sample.image, sample.box) for sample in batch), strict=True)
            if info.gives_box:
                stream = for_one_video(predictor.model) if info.video else None
                poses += predictor.in_boxes(images, torch.stack(boxes), stream)
            else:
                poses += predictor.batch(images)
            bar.update(len(images))
    predicted = torch.stack([pose.xy for pose in poses])
    if info.rename_sides:
        predicted = info.rename_sides(predicted, predictor.skeleton)
    scores = score(predicted, predictor.skeleton, data)
    if not info.gives_box:
        scores |= _finding(poses, data)
    kind = "real" if shows_photographs(dataset) else "synthetic"
    kind = "of your own" if info.skeleton.name == CUSTOM else kind
    given = "the dataset's boxes" if info.gives_box else "no box"
    return Report(f"{data.name}: {len(data)} {kind} samples, {given}, in percent", scores)

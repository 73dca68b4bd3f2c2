"""What the lifting claims measure. Values are MPJPE in millimetres, with no flip test."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from course_lib import metrics, space
from course_lib.analysis import odd_bodies
from course_lib.datasets import Views
from course_lib.experiments.measures import Measure, Reading
from course_lib.experiments.runs import Lab
from course_lib.skeletons import LSP
from course_lib.training.fit import plain_crops
from course_lib.training.lifting import lift_all, pairs_of

SCORED_VIEWS = 10_000
NOISES = [0, 5, 10, 15, 20]  # pixels
TIPS = [0, 30, 60, 90, 120, 150, 180]  # degrees
KEPT = 0.55  # of a truncated body's height


@lru_cache(maxsize=4)
def _views(lab: Lab, split: str = "test") -> Views:
    return lab.views(split).thinned(SCORED_VIEWS)


def _error(model: Any, xy: Tensor, truth: Tensor) -> float:
    return float(space.mpjpe(lift_all(model, xy, flip=False), truth, model.config.skeleton).mean())


@lru_cache(maxsize=64)
def _noise_curve(model: Any, lab: Lab) -> list[float]:
    xy, truth = pairs_of(model.config, _views(lab))
    grain = torch.randn(xy.shape, generator=torch.Generator().manual_seed(0))
    return [_error(model, xy + pixels * grain, truth) for pixels in NOISES]


def mpjpe(noise: int = 0, curve: bool = True) -> Measure:
    """The error with Gaussian `noise` on each coordinate of the input, and at other noises."""

    def measure(model: Any, lab: Lab) -> Reading:
        errors = _noise_curve(model, lab)
        value = errors[NOISES.index(noise)]
        return Reading(value, NOISES, errors) if curve else Reading(value)

    return measure


def mean_pose(model: Any, lab: Lab) -> Reading:
    """The floor that every run must clear: the training set's mean pose, whatever the input."""
    known, truth = (pairs_of(model.config, _views(lab, split))[1] for split in ("train", "test"))
    mean = known.mean(0).expand_as(truth)
    return Reading(float(space.mpjpe(mean, truth, model.config.skeleton).mean()))


def inverted(model: Any, lab: Lab) -> Reading:
    """The error on bodies that are turned upside down, and on the way there."""
    views = _views(lab)
    tipped = (replace(views, world=odd_bodies.tip_over(views.world, angle)) for angle in TIPS)
    errors = [_error(model, *pairs_of(model.config, each)) for each in tipped]
    return Reading(errors[-1], TIPS, errors)


def upper_body(truncated: bool) -> Measure:
    """The error of the joints that a picture cut at the hips shows, with or without that cut."""

    def measure(model: Any, lab: Lab) -> Reading:
        config = model.config
        xy, truth = pairs_of(config, _views(lab))
        cut, shown = odd_bodies.cut_off(xy, KEPT)
        errors = metrics.errors(lift_all(model, cut if truncated else xy, flip=False), truth)
        shared = config.skeleton.indices(config.inputs.joints)
        return Reading(float(errors[:, shared][shown].mean()))

    return measure


@lru_cache(maxsize=16)
@torch.no_grad()
def _from_pictures(detector: Any, lifter: Any, lab: Lab) -> tuple[float, float]:
    """The error on renders of the test subjects from their true 2D, and from a detector's."""
    data, device = lab.renders("test").with_skeleton(LSP), next(lifter.parameters()).device
    crops, true_xy = plain_crops(data, detector.config.input_size)
    found = [detector.locate(part.to(device), flip=False) for part in crops.split(50)]
    xy, scores = map(torch.cat, zip(*found, strict=True))
    clean, detected = (
        float(space.mpjpe(lifter.lift(*given, flip=False).cpu(), data.labels["xyz"], LSP).mean())
        for given in ([true_xy], [xy, scores])
    )
    return clean, detected


def from_pictures(part: str) -> Measure:
    """The error from "true" 2D, from "detected" 2D, or what the detector has "added" to it."""

    def measure(detector: Any, lab: Lab, lifter: Any) -> Reading:
        true, detected = _from_pictures(detector, lifter, lab)
        return Reading({"true": true, "detected": detected, "added": detected - true}[part])

    return measure

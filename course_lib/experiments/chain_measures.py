"""What the claims about chained predictions measure, on the terms that `measures` sets out."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from course_lib import metrics
from course_lib.analysis import mistakes
from course_lib.experiments.measures import SCORED, Answers, Measure, Reading, answers, people
from course_lib.experiments.runs import Lab
from course_lib.models.chain_search import Beam, ensemble
from course_lib.models.chained import Hints, blanked, read_maps
from course_lib.skeletons import LSP

PARTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")


def _sides(*parts: str) -> list[int]:
    return LSP.indices(f"{side}_{part}" for part in parts for side in ("left", "right"))


def _by_part(given: Answers) -> Reading:
    tally = given.tally()
    return Reading(tally.percent(SCORED), list(PARTS), [tally.percent(_sides(p)) for p in PARTS])


def by_part(model: Any, lab: Lab) -> Reading:
    """PCK@0.2 on the limb joints, and on each kind of joint."""
    return _by_part(answers(model, lab))


@torch.no_grad()
def oracle(model: Any, lab: Lab) -> Reading:
    """The same when each step is told where the earlier joints truly are."""
    config, device = model.config, next(model.parameters()).device
    crops, truth, labelled, _ = people(lab, config.input_size, None)
    inputs = crops, blanked(truth, labelled), torch.ones_like(labelled)
    batches = zip(*(values.to(device).split(50) for values in inputs), strict=True)
    logits = torch.cat([model(images, Hints(*hints)) for images, *hints in batches]).cpu()
    poses, _ = read_maps(logits, config.input_size, config.radius)
    return _by_part(replace(answers(model, lab), poses=poses[None]))


def beam(width: int) -> Measure:
    return lambda model, lab: by_part(Beam(model, width), lab)


def member(model: Any, lab: Lab, _: Any) -> Reading:
    """For a claim whose measures are all given a second model: ignore it."""
    return by_part(model, lab)


def together(model: Any, lab: Lab, other: Any) -> Reading:
    return by_part(ensemble(model, other), lab)


def _tolerance(given: Answers) -> Tensor:
    return 0.2 * metrics.torso_size(given.truth, given.labelled, LSP)


def mistaken(kind: str, *parts: str) -> Measure:
    """The share of these parts' predictions that is of one kind, and the share of every kind."""

    def measure(model: Any, lab: Lab) -> Reading:
        given, rows = answers(model, lab), _sides(*(parts or PARTS))
        poses = given.poses[-1], given.truth
        kinds = mistakes.mistake_kinds(*poses, given.labelled, _tolerance(given), LSP)
        found = mistakes.shares(kinds[:, rows][given.tally().counted[:, rows]]).tolist()
        return Reading(found[mistakes.KINDS.index(kind)], list(mistakes.KINDS), found)

    return measure


def doubled_up(model: Any, lab: Lab) -> Reading:
    given = answers(model, lab)
    return Reading(mistakes.doubled_up(given.poses[-1], given.truth, _tolerance(given), LSP))


def gain_on(*parts: str) -> Measure:
    """How much higher its PCK@0.2 is, on these parts, than that of the claim's other model."""

    def measure(model: Any, lab: Lab, other: Any) -> Reading:
        own, theirs = (answers(m, lab).tally().percent(_sides(*parts)) for m in (model, other))
        return Reading(own - theirs)

    return measure


def by_frame(model: Any, lab: Lab) -> Reading:
    """PCK@0.2 on the limb joints, and the same for the first frame of the clips, the second ..."""
    tally, frame = answers(model, lab).tally(), lab.clips("test").labels["frame"]
    times = frame.unique().tolist()
    at = [metrics.Tally(tally.correct[frame == t], tally.counted[frame == t]) for t in times]
    return Reading(tally.percent(SCORED), times, [one.percent(SCORED) for one in at])


def jitter(model: Any, lab: Lab) -> Reading:
    given, frame = answers(model, lab), lab.clips("test").labels["frame"]
    torso = metrics.torso_size(given.truth, given.labelled, LSP)
    poses = given.poses[-1][:, SCORED], given.truth[:, SCORED], given.labelled[:, SCORED]
    return Reading(metrics.jitter(*poses, torso, frame))

"""Lesson 01: keypoints, crops and metrics."""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nan, tensor

from course_lib import geometry, metrics
from course_lib.skeletons import LSP, Skeleton
from course_lib.teaching.checks import Case, Exercise, on_another_device

HANDS = Skeleton("hands", ("left_wrist", "neck", "right_wrist"), ())
ARM = Skeleton("arm", ("shoulder", "elbow", "wrist"), (("shoulder", "elbow"), ("elbow", "wrist")))


def _normalize() -> Iterator[Case]:
    yield Case(
        "the point (70, 20) in a 40×80 box centred on (60, 40)",
        lambda f: f(tensor([[70.0, 20]]), tensor([60.0, 40, 40, 80])),
        [[0.25, -0.25]],
        {
            "The box spans 0 to 1. It should span -0.5 to 0.5.": [[0.75, 0.25]],
            "Width and height are exchanged: x goes with the width.": [[0.125, -0.5]],
            "The box spans -1 to 1. Divide by the whole side, not half.": [[0.5, -0.5]],
        },
    )
    uv, box = torch.rand(3, 3, 2) - 0.5, 20 + 100 * torch.rand(3, 4)
    yield Case(
        "3 people with a box each",
        lambda f: f(uv * box[:, None, 2:] + box[:, None, :2], box),
        uv,
        hint="Each box must meet its own person's joints. Give the box a joint axis, with None.",
    )


def _transform() -> Iterator[Case]:
    yield Case(
        "the point (1, 2), turned by [[0, -1], [1, 0]] and then shifted by (10, 20)",
        lambda f: f(tensor([[1.0, 2]]), tensor([[0.0, -1, 10], [1, 0, 20], [0, 0, 1]])),
        [[8, 21]],
        {
            "It turned the wrong way. Points are rows here, so transpose the matrix.": [[12, 19]],
            "The shift, in the matrix's last column, is missing.": [[-2, 1]],
            "The shift was added before the turn. It comes after.": [[-22, 11]],
        },
    )
    matrix, xy = geometry.affine(*torch.randn(6, 4)), torch.randn(4, 4, 2)
    yield Case(
        "4 people with a matrix each",
        lambda f: f(xy, matrix),
        torch.einsum("nij,nkj->nki", matrix, F.pad(xy, (0, 1), value=1))[..., :2],
        hint="Use .mT, which transposes only the last two axes, and give the shift a joint axis.",
    )


def _mirror_joints() -> Iterator[Case]:
    xy, mask = tensor([[8.0, 1], [5, 2], [0, 3]]), tensor([True, True, False])
    yield Case(
        "wrists at (8, 1) and (0, 3) and a neck at (5, 2), in a picture 10 wide",
        lambda f: f(xy.clone(), mask | True, 10, HANDS)[0],
        [[9, 3], [4, 2], [1, 1]],
        {
            "The points moved, but left and right kept their names.": [[1, 1], [4, 2], [9, 3]],
            "Every x is 1 too large: the last column is width - 1.": [[10, 3], [5, 2], [2, 1]],
        },
    )
    yield Case(
        "the mask of a person whose right wrist is unlabelled",
        lambda f: f(xy.clone(), mask, 10, HANDS)[1],
        [False, True, True],
        {"The mask has to change sides along with the joints.": mask},
    )
    poses, masks = 100 * torch.rand(5, 14, 2), torch.ones(5, 14, dtype=torch.bool)

    def input_afterwards(f: Any) -> Tensor:
        f(given := poses.clone(), masks, 77, LSP)
        return given

    yield Case(
        "a batch that is mirrored twice",
        lambda f: f(*f(poses.clone(), masks, 77, LSP), 77, LSP)[0],
        poses,
        hint="Count axes from the end, so that any number of batch axes can come first.",
    )
    yield Case("its input", input_afterwards, poses, hint="It must not change its input.")
    yield on_another_device(lambda f, *given: f(*given, 77, LSP)[0], poses, masks)


def _pck() -> Iterator[Case]:
    truth, everything = torch.zeros(1, 3, 2), torch.ones(1, 3, dtype=torch.bool)
    predicted = tensor([[[3.0, 0], [6, 8], [9, 9]]])
    yield Case(
        "errors of (3, 0), (6, 8) and (9, 9) pixels, with alpha 0.25 and a yardstick of 40",
        lambda f: f(predicted, truth, everything, tensor([40.0]), 0.25).correct,
        [[True, True, False]],
        {
            "The limit is alpha times the yardstick, and an error on it is a hit: use <=.": [
                [True, False, False]
            ],
            "Compare the straight-line distance with alpha times the yardstick.": everything,
        },
    )
    labelled, zeros = tensor([[True, False, True]] * 3), torch.zeros(3, 3, 2)
    yield Case(
        "which joints count, when the yardsticks are 40, 0 and NaN",
        lambda f: f(zeros, zeros, labelled, tensor([40, 0, nan]), 0.2).counted,
        [[True, False, True], [False] * 3, [False] * 3],
        {"A person without a positive yardstick cannot be scored.": labelled},
        hint="A joint counts if it is labelled and its person's yardstick is above zero.",
    )
    yardstick, hit = 20 + 200 * torch.rand(6), torch.rand(6, 6) < 0.5
    error = 0.3 * yardstick[:, None] * torch.where(hit, 0.9, 1.1)
    poses = 100 * torch.rand(6, 6, 2)
    moved = poses + error[..., None] * F.normalize(torch.randn(6, 6, 2), dim=-1)
    yield Case(
        "6 people of different sizes",
        lambda f: f(moved, poses, torch.ones_like(hit), yardstick, 0.3).correct,
        hit,
        hint="Each person has their own yardstick: it needs a joint axis, yardstick[:, None].",
    )


def _pcp() -> Iterator[Case]:
    truth, everything = tensor([[[0.0, 0], [40, 0], [60, 0]]]), torch.ones(1, 3, dtype=torch.bool)
    predicted = truth + tensor([[0.0, 0], [0, 4], [0, 14]])
    title = "an upper arm of 40 and a forearm of 20, with errors of 0, 4 and 14"
    yield Case(
        f"{title}, strictly",
        lambda f: f(predicted, truth, everything, ARM, ARM.bones, True).correct,
        [[True, False]],
        {"Strict PCP goes by the worse end, against half the limb's length.": [[True, True]]},
    )
    yield Case(
        f"{title}, loosely",
        lambda f: f(predicted, truth, everything, ARM, ARM.bones, False).correct,
        [[True, True]],
        {"Loose PCP goes by the mean of the two ends' errors.": [[True, False]]},
    )
    yield Case(
        "which limbs count, when the wrist is unlabelled",
        lambda f: f(truth, truth, tensor([[True, True, False]]), ARM, ARM.bones).counted,
        [[True, False]],
        {"A limb counts only if both of its ends are labelled.": [[True, True]]},
    )
    yield Case(
        "which limbs count, when the forearm has no length",
        lambda f: f(truth, truth[:, [0, 1, 1]], everything, ARM, ARM.bones).counted,
        [[True, False]],
        {"A limb of zero length cannot be scored. Measure it on the truth.": [[True, True]]},
    )
    arms = truth * (1 + torch.rand(4, 1, 1))
    stretched = arms * tensor([1, 1, 1.3])[:, None]
    yield Case(
        "forearms that are predicted nearly twice too long",
        lambda f: f(stretched, arms, everything.expand(4, 3), ARM, ARM.bones).correct,
        [[True, False]] * 4,
        {"Measure the limb on the truth, not on the prediction.": [[True, True]] * 4},
    )


def _frame_person() -> Iterator[Case]:
    xy, everything = tensor([[10.0, 20], [30, 100], [14, 30]]), torch.ones(3, dtype=torch.bool)
    yield Case(
        "joints that span 20×80, with aspect 0.75 and margin 1",
        lambda f: f(xy, everything, 0.75, 1.0),
        [20, 60, 60, 80],
        {
            "The centre is the middle of the extremes, not the joints' mean.": [18, 50, 60, 80],
            "The box was shrunk to the aspect, which cuts joints off.": [20, 60, 20, 80 / 3],
        },
    )
    junk = torch.cat([xy, tensor([[0.0, 0]])])
    yield Case(
        "the same with margin 1.5, and an unlabelled joint at (0, 0)",
        lambda f: f(junk, tensor([True, True, True, False]), 0.75, 1.5),
        [20, 60, 90, 120],
        {"The unlabelled joint was framed too.": [15, 50, 112.5, 150]},
    )
    zoom, shift = 1 + float(torch.rand(())), 50 * torch.rand(2)
    yield Case(
        "the first person, zoomed and moved",
        lambda f: f(xy * zoom + shift, everything, 0.75, 1.0),
        tensor([20, 60, 60, 80]) * zoom + F.pad(shift, (0, 2)),
    )


EXERCISES = [
    Exercise("normalize", _normalize, geometry.normalize),
    Exercise("transform", _transform, geometry.transform),
    Exercise("mirror_joints", _mirror_joints, geometry.mirror_joints),
    Exercise("pck", _pck, metrics.pck),
    Exercise("pcp", _pcp, metrics.pcp),
    Exercise("frame_person", _frame_person),
]

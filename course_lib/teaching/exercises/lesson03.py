"""Lesson 03: the DeepPose cascade."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nan, tensor

from course_lib.models import cascade
from course_lib.teaching.checks import Case, Exercise, on_another_device


def _joint_boxes() -> Iterator[Case]:
    yield Case(
        "joints at (10, 20) and (50, 70), a torso of 30 pixels and sigma 2",
        lambda f: f(tensor([[[10.0, 20], [50, 70]]]), tensor([30.0]), 2.0),
        [[[10, 20, 60, 60], [50, 70, 60, 60]]],
        {
            "sigma was left out, or halved. It gives the whole side.": [
                [[10, 20, 30, 30], [50, 70, 30, 30]]
            ],
            "A box starts with its centre, not its corner.": [
                [[-20, -10, 60, 60], [20, 40, 60, 60]]
            ],
        },
    )
    pose, torso = 100 * torch.rand(2, 2, 2), tensor([20.0, 40]) + torch.rand(2)
    yield Case(
        "the sides, for two people of different sizes",
        lambda f: f(pose, torso, 1.5)[..., 2:].flatten(),
        1.5 * torso.repeat_interleave(4),
        hint="The diameter belongs to the person, which is the first axis.",
    )
    yield on_another_device(lambda f, *given: f(*given, 1.5), pose, torso)


def _own_outputs() -> Iterator[Case]:
    crop, joint = torch.meshgrid(torch.arange(3.0), torch.arange(3.0), indexing="ij")
    table = torch.stack([10 * crop + joint, -joint], -1)[None]
    yield Case(
        "three crops, where crop i's answer for joint j is (10 i + j, -j)",
        lambda f: f(table),
        [[[0, 0], [11, -1], [22, -2]]],
        {
            "Those all come from the first crop.": table[:, 0],
            "Those are all for the first joint.": table[:, :, 0],
            "Tensor.diagonal puts its axis last. Move it back.": [[[0, 11, 22], [0, -1, -2]]],
        },
    )
    wanted, outputs = torch.randn(4, 5, 2), torch.randn(4, 5, 5, 2)
    for k in range(5):
        outputs[:, k, k] = wanted[:, k]
    yield Case("a batch of four people", lambda f: f(outputs), wanted)


def _refiner() -> Iterator[Case]:
    def moved(network: Any, pose: Tensor, step: Tensor, side: Tensor) -> Tensor:
        refiner = network(cascade.cascade_config("quick"))
        refiner.look = lambda images, pose, known: (step, side)
        return refiner(torch.zeros(len(pose), 3, 128, 128), pose.clone())

    one = tensor([[[50.0, 70]]]), tensor([[[0.25, -0.1]]]), tensor([[[40.0, 40]]])
    yield Case(
        "a joint at (50, 70), whose crop of 40 pixels asks for a step of (0.25, -0.1)",
        lambda network: moved(network, *one),
        [[[60, 66]]],
        {
            "The crop's centre was added twice. Only rescale the step.": [[[110, 136]]],
            "The step is in sides of the crop. Turn it into pixels.": [[[50.25, 69.9]]],
            "That is the step. Add it to the pose.": [[[10, -4]]],
            "The step points towards the joint, so add it.": [[[40, 74]]],
        },
    )
    pose, goal = 128 * torch.rand(2, 2, 14, 2)
    side = (30 + 30 * torch.rand(2, 1, 1)).expand(2, 14, 2)
    yield Case(
        "two people, with steps that lead exactly to the truth",
        lambda network: moved(network, pose, (goal - pose) / side, side),
        goal,
    )


def _fit_errors() -> Iterator[Case]:
    truth = 50 * torch.rand(3, 1, 2)
    predicted = truth + tensor([[[1.0, -2]], [[5, -2]], [[90, 90]]])
    known = tensor([[True], [True], [False]])
    yield Case(
        "the mean of errors (1, -2) and (5, -2), with a third person unlabelled",
        lambda f: f(predicted, truth, known)[0],
        [[3, -2]],
        {
            "The sign is wrong: an error is prediction minus truth.": [[-3, 2]],
            "The unlabelled person was counted.": [[32, 86 / 3]],
            "Divide by the number of labelled people, not by all of them.": [[2, -4 / 3]],
        },
    )
    yield Case(
        "their deviation",
        lambda f: f(predicted, truth, known)[1],
        [[2, 0]],
        {
            "That is the variance. Take its square root.": [[4, 0]],
            "Subtract the mean before squaring.": [[13**0.5, 2]],
            "Divide by n, not by n - 1.": [[8**0.5, 0]],
        },
    )
    offset, never = torch.randn(3, 2), tensor([True, True, False]).expand(4, 3)
    junk = torch.randn(4, 3, 2).where(never[..., None], nan)
    yield Case(
        "three joints, the last of them never labelled, which should get zeros",
        lambda f: torch.stack(f(junk.nan_to_num(0) + offset, junk, never)),
        torch.stack([offset * never[0, :, None], torch.zeros(3, 2)]),
        hint="Each joint has its own mean. Tensor.nan_to_num can mend one that has no labels.",
    )


def _simulate() -> Iterator[Case]:
    truth, zero = 100 * torch.rand(2, 1, 2), torch.zeros(1, 2)
    yield Case(
        "a stage that is always off by exactly (3, -1)",
        lambda f: f(truth.clone(), tensor([[3.0, -1]]), zero) - truth,
        [[[3, -1]]] * 2,
        {
            "The mean was left out.": [[[0, 0]]] * 2,
            "The sign is wrong: prediction = truth + error.": [[[-3, 1]]] * 2,
        },
    )
    many = torch.zeros(40_000, 1, 2)
    yield Case(
        "the deviation of 40,000 draws, to the nearest pixel, when it should be (2, 5)",
        lambda f: f(many.clone(), zero, tensor([[2.0, 5]])).std(0).round(),
        [[2, 5]],
        {
            "Every person got the same draw.": [[0, 0]],
            "Multiply by the deviation, not by the variance.": [[4, 25]],
            "That is a uniform draw. Use randn, not rand.": [[1, 1]],
        },
    )
    yield Case(
        "whether two joints' x and y are four separate draws, by their correlations",
        lambda f: (
            f(torch.zeros(4000, 2, 2), zero.repeat(2, 1), torch.ones(2, 2))
            .flatten(1)
            .T.corrcoef()
            .round()
        ),
        torch.eye(4),
        hint="Draw noise in the whole shape of the truth.",
    )
    given = truth.clone()
    yield Case(
        "whether the truth is unchanged",
        lambda f: (f(given, zero + 1, zero + 1), given)[1],
        truth,
        hint="The noise moves the crop, never the label. Do not use +=.",
    )
    yield on_another_device(lambda f, *given: f(*given), truth, zero, zero)


def _smallest_sigma() -> Iterator[Case]:
    misses = tensor([[[1.0, 0], [0, -2], [3, 4], [-8, 1]]])
    known = torch.ones(1, 4, dtype=torch.bool)
    yield Case(
        "errors of (1, 0), (0, -2), (3, 4) and (-8, 1), a torso of 10, and three in four wanted",
        lambda f: f(misses, torch.zeros(1, 4, 2), known, tensor([10.0]), 0.75),
        0.8,
        {
            "A crop reaches only half its side from its centre.": 0.4,
            "A crop is a square, so what counts is the larger of |dx| and |dy|.": 1.0,
            "The answer is in torso diameters.": 8.0,
        },
    )
    torso, truth = 20 + 20 * torch.rand(3), 100 * torch.rand(3, 4, 2)
    predicted = truth + misses * torso[:, None, None] / 10
    yield Case(
        "three people of different sizes, with every joint wanted",
        lambda f: f(predicted, truth, known.expand(3, 4), torso, 1.0),
        1.6,
    )


EXERCISES = [
    Exercise("joint_boxes", _joint_boxes, cascade.joint_boxes),
    Exercise("own_outputs", _own_outputs, cascade.own_outputs),
    Exercise("fit_errors", _fit_errors, cascade.fit_errors),
    Exercise("simulate", _simulate, cascade.simulate),
    Exercise("Refiner", _refiner, cascade.Refiner),
    Exercise("smallest_sigma", _smallest_sigma),
]

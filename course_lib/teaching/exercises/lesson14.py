"""Lesson 14: your own keypoints."""

from collections.abc import Iterator

import torch
from torch import tensor

from course_lib.analysis import choices
from course_lib.datasets import yolo_pose
from course_lib.models import retarget
from course_lib.teaching.checks import Case, Exercise


def _to_pixels() -> Iterator[Case]:
    yield Case(
        "the point (0.25, 0.5) of a picture that is 200 wide and 100 high",
        lambda f: f(tensor([[0.25, 0.5]]), tensor([200, 100])),
        [[49.5, 49.5]],
        {
            "Half a pixel too far. The picture's edge is at -0.5.": [[50, 50]],
            "Width and height are exchanged.": [[24.5, 99.5]],
            "0 and 1 are the picture's edges, and not its outer pixels' centres.": [[49.75, 49.5]],
        },
    )
    size = torch.randint(10, 500, (2,))
    corners = tensor([[0.0, 0], [1, 1]])
    yield Case("the corners of a picture", lambda f: f(corners, size).diff(dim=0), size[None])


def _merge_paths() -> Iterator[Case]:
    yield Case(
        "A = I, one map that reads the first feature, and B = (0, 3)",
        lambda f: f(torch.eye(2), tensor([[1.0, 0]]), tensor([[0.0], [3]])),
        [[1, 0], [3, 1]],
        {
            "Add the direct path too.": [[0, 0], [3, 0]],
            "Mind the order: the head acts first, so it stands on the right.": [[1, 3], [0, 1]],
            "The product is the wrong way round. The head acts first: onward @ head.": torch.eye(2),
        },
    )
    direct, head, onward, x = (
        torch.randn(4, 4),
        torch.randn(3, 4),
        torch.randn(4, 3),
        torch.randn(4),
    )
    yield Case(
        "random layers, applied to random features",
        lambda f: f(direct.clone(), head, onward) @ x,
        direct @ x + onward @ (head @ x),
    )


def _resampled_pck() -> Iterator[Case]:
    correct, counted = tensor([[1, 1, 0], [0, 1, 1]]).bool(), tensor([[1, 1, 1], [1, 0, 0]]).bool()
    yield Case(
        "subjects with 2 of 3 and 0 of 1 right, each drawn once",
        lambda f: f(correct, counted, tensor([[0, 1]])),
        [50],
        {
            "A joint that is not counted cannot be a hit.": [100],
            "Pool the hits and the tries. Do not average the subjects' rates.": [100 / 3],
            "Give a percentage.": [0.5],
        },
    )
    draws = torch.randint(2, (5, 6))
    firsts = (draws == 0).sum(-1)
    yield Case(
        "five random draws of six",
        lambda f: f(correct, counted, draws),
        200 * firsts / (3 * firsts + 6 - firsts),
        hint="A subject who is drawn twice counts twice.",
    )


def _unbeaten() -> Iterator[Case]:
    yield Case(
        "costs of 1, 2 and 3, for scores of 70, 60 and 90",
        lambda f: f(tensor([1.0, 2, 3]), tensor([70.0, 60, 90])),
        [1, 0, 1],
        {
            "A model does not beat itself.": [0, 0, 0],
            "Those are the beaten ones.": [0, 1, 0],
            "Those beat no rival. Use the other axis, to ask who is beaten.": [0, 1, 1],
        },
    )
    yield Case(
        "two that are alike, and a third that costs the same and scores less",
        lambda f: f(tensor([1.0, 1, 1]), tensor([70.0, 70, 60])),
        [1, 1, 0],
        {"A rival need be strictly better in only one of the two.": [1, 1, 1]},
    )
    costs = torch.randperm(6).float()
    yield Case("models that get better as they cost more", lambda f: f(costs, costs), [1] * 6)


def _most_different() -> Iterator[Case]:
    line = tensor([[0.0], [10], [9], [4]])
    yield Case(
        "two more from 0, 10, 9 and 4, where 0 has its labels",
        lambda f: f(line, torch.arange(4) == 0, 2),
        [1, 3],
        {"A picture that you have chosen counts as labelled, for the next choice.": [1, 2]},
    )
    order = torch.randperm(4)
    points = tensor([[0.0, 0], [3, 3], [0, 5], [0, 1]])[order]
    yield Case(
        "points in a plane, in a shuffled order",
        lambda f: order[f(points, order == 0, 3)],
        [2, 1, 3],
    )


EXERCISES = [
    Exercise("to_pixels", _to_pixels, yolo_pose.to_pixels),
    Exercise("merge_paths", _merge_paths, retarget.merge_paths),
    Exercise("resampled_pck", _resampled_pck, choices.resampled_pck),
    Exercise("unbeaten", _unbeaten, choices.unbeaten),
    Exercise("most_different", _most_different),
]

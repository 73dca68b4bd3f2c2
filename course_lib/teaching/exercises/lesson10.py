"""Lesson 10: finding hands."""

import math
from collections.abc import Iterator

import torch
from torch import tensor

from course_lib import boxes
from course_lib.models import hand_detector
from course_lib.teaching.checks import Case, Exercise


def _iou() -> Iterator[Case]:
    a, b = tensor([2.0, 2, 4, 4]), tensor([4.0, 3, 4, 2])
    yield Case(
        "a 4×4 box at (2, 2) and a 4×2 box at (4, 3)",
        lambda f: f(a, b),
        4 / 20,
        {
            "The shared part is counted twice in that union. Take it off once.": 4 / 24,
            "`intersection` gives a box. Take its `area`.": [3 / 21, 3 / 21, 2 / 22, 2 / 22],
            "That divides by one of the boxes, and not by their union.": 4 / 16,
        },
    )
    yield Case("two boxes that are apart", lambda f: f(a, b + tensor([9, 9, 0, 0])), 0)
    many = torch.rand(5, 4) + tensor([0, 0, 0.5, 0.5])
    yield Case(
        "five boxes against the same five at half the width, as [5, 1, 4] and [5, 4]",
        lambda f: f(many[:, None], many * tensor([1, 1, 0.5, 1])).diagonal(),
        torch.full((5,), 0.5),
        hint="Keep every leading axis, so that the shapes broadcast.",
    )
    yield Case(
        "two boxes with no area",
        lambda f: f(0 * a, 0 * b),
        0,
        {"Clamp the union, so that nothing divides by zero.": torch.nan},
    )


def _cluster_anchors() -> Iterator[Case]:
    sizes = tensor([[10.0, 10], [12, 12], [50, 40], [70, 60]])
    yield Case(
        "two anchors for 10×10, 12×12, 50×40 and 70×60",
        lambda f: f(sizes, 2),
        [[11, 11], [60, 50]],
        {
            "Those are sums. Divide by how many boxes chose each anchor.": [[22, 22], [120, 100]],
            "The smallest anchor comes first.": [[60, 50], [11, 11]],
        },
        hint="Each box picks the anchor with the highest IoU, which then moves to their mean.",
    )
    sizes = tensor([10.0, 10, 10, 50, 100, 100, 100])[:, None].expand(-1, 2)
    yield Case(
        "squares of 10, 10, 10, 50, 100, 100 and 100",
        lambda f: f(sizes, 2),
        [[10, 10], [87.5, 87.5]],
        {"50 is nearer to 10 in pixels, but overlaps 100 more. Use IoU.": [[20, 20], [100, 100]]},
    )
    kinds = tensor([[10.0, 20], [60, 30], [100, 150]]) * (1 + torch.rand(1))
    shuffled = kinds.repeat(6, 1)[torch.randperm(18)]
    yield Case(
        "three sizes, six times each, shuffled",
        lambda f: f(shuffled, 3),
        kinds,
        hint="Sort by area to start, and give each box to the anchor with the highest IoU.",
    )
    yield Case(
        "two anchors for four equal boxes, so that one is chosen by none",
        lambda f: f(torch.full((4, 2), 10.0), 2),
        [[10, 10], [10, 10]],
        hint="An anchor that no box chooses has a mean of 0 / 0. Leave it where it is.",
    )


def _decode_boxes() -> Iterator[Case]:
    cell, stride, anchor = tensor([[2.0, 1]]), tensor([[16.0]]), tensor([[20.0, 30]])
    yield Case(
        "outputs of zero in cell (2, 1) at stride 16, with a 20×30 anchor",
        lambda f: f(torch.zeros(1, 4), cell, stride, anchor),
        [[39.5, 23.5, 20, 30]],
        {
            "A picture's corner is at -0.5, so take half a pixel off.": [[40, 24, 20, 30]],
            "The anchor is in pixels already, so it needs no stride.": [[39.5, 23.5, 320, 480]],
            "The centre needs a sigmoid, which makes 0 the middle.": [[31.5, 15.5, 20, 30]],
            "The size needs an exponential, which makes 0 the anchor.": [[39.5, 23.5, 0, 0]],
        },
    )
    raw = tensor([[math.log(3), -math.log(3), math.log(2), math.log(0.5)]])
    yield Case(
        "outputs of log 3, -log 3, log 2 and log 0.5",
        lambda f: f(raw, cell, stride, anchor),
        [[43.5, 19.5, 40, 15]],
    )
    cells, anchors = torch.randint(9, (6, 2)).float(), 5 + 50 * torch.rand(6, 2)
    yield Case(
        "a batch of two pictures with six offers, all zero",
        lambda f: f(torch.zeros(2, 6, 4), cells, torch.full((6, 1), 8.0), anchors),
        torch.cat([8 * cells + 3.5, anchors], -1).expand(2, 6, 4),
    )


def _suppress() -> Iterator[Case]:
    row = tensor([[0.0, 0, 10, 10], [3, 0, 10, 10], [6, 0, 10, 10]])
    yield Case(
        "three boxes in a row, each overlapping the next, with scores 0.9, 0.8 and 0.7",
        lambda f: f(row, tensor([0.9, 0.8, 0.7])),
        [0, 2],
        {
            "Return the numbers of the rows, and not the boxes.": row[[0, 2]],
            "A box that has been removed must not remove others.": [0],
            "That keeps the worst first. Sort from high to low.": [2, 0],
        },
    )
    yield Case(
        "the same, if the middle one is best", lambda f: f(row, tensor([0.5, 0.8, 0.7])), [1]
    )
    yield Case(
        "the same, with overlap=0.6",
        lambda f: f(row, tensor([0.5, 0.8, 0.7]), 0.6),
        [1, 2, 0],
        {"Use the `overlap` that you are given.": [1]},
        hint="Return rows of the boxes as they were given.",
    )
    apart, scores = row[:1] + torch.arange(6.0)[:, None] * tensor([20, 0, 0, 0]), torch.rand(6)
    yield Case("six boxes that are apart", lambda f: f(apart, scores), (-scores).argsort())
    yield Case("no boxes", lambda f: len(f(row[:0], scores[:0])), 0)


def _vote() -> Iterator[Case]:
    offers = tensor([[0.0, 0, 10, 10], [2, 0, 10, 14], [50, 50, 10, 10]])
    yield Case(
        "one kept box, with a neighbour that scores a third as much, and a stranger",
        lambda f: f(offers[:1], offers, tensor([0.9, 0.3, 0.8]), 0.4),
        [[0.5, 0, 10, 11]],
        {"Weigh each box by its score.": [[1, 0, 10, 12]]},
    )
    apart = offers[:1] + torch.arange(4.0)[:, None] * tensor([20, 0, 0, 0]) + torch.rand(4, 4)
    yield Case(
        "four boxes that are apart", lambda f: f(apart, apart, torch.rand(4) + 0.1, 0.4), apart
    )


EXERCISES = [
    Exercise("iou", _iou, boxes.iou),
    Exercise("cluster_anchors", _cluster_anchors, boxes.cluster_anchors),
    Exercise("decode_boxes", _decode_boxes, hand_detector.decode_boxes),
    Exercise("suppress", _suppress, boxes.suppress),
    Exercise("vote", _vote),
]

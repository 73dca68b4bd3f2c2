"""Lesson 05: stacking hourglasses."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn, tensor

from course_lib.analysis import presence, subjects
from course_lib.models import hourglass
from course_lib.teaching.checks import Case, Exercise


class _Times(nn.Module):
    """A stand-in for a layer, whose effect is easy to follow."""

    def __init__(self, factor: float) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, x: Tensor) -> Tensor:
        return self.factor * x


def _stacked_hourglass() -> Iterator[Case]:
    def with_known_parts(network: Any, images: Tensor, stacks: int, zoom: int = 1) -> Tensor:
        model = network(hourglass.hourglass_config("quick", stacks=stacks, channels=8))
        model.stem, model.zoom = nn.AvgPool2d(16), zoom
        for name, factor in {"stacks": 2, "heads": 3, "pass_features": 5, "pass_maps": 7}.items():
            setattr(model, name, nn.ModuleList(_Times(factor) for _ in getattr(model, name)))
        return model(images)

    yield Case(
        "x = 1, when stacks multiply by 2, heads by 3, pass_features by 5 and pass_maps by 7",
        lambda network: with_known_parts(network, torch.ones(1, 1, 16, 16), 2).flatten(),
        [6, 6 * (1 + 10 + 42)],
        {
            "The second stack got the same input as the first. Update x.": [6, 6],
            "The first stack's own input is missing from the sum.": [6, 6 * 52],
            "The features are missing from the sum.": [6, 6 * 43],
            "The maps are missing from the sum.": [6, 6 * 11],
            "Return the maps of every stack, not only the last.": [6 * 53],
        },
        hint="The last stack has nobody to pass anything to.",
    )
    cells = torch.rand(2, 4, 1, 1) / 1000
    yield Case(
        "three stacks with zoom 2, so that four channels become 2×2 cells",
        lambda network: with_known_parts(network, cells.expand(-1, -1, 16, 16), 3, zoom=2),
        torch.stack([6 * 53**i * cells.view(2, 1, 2, 2) for i in range(3)]),
        {
            "Put each draft through F.pixel_shuffle.": torch.stack(
                [6 * 53**i * cells for i in range(3)]
            )
        },
        hint="Output F.pixel_shuffle(maps, self.zoom), but pass on the maps as the head gave them.",
    )


def _stacked_loss() -> Iterator[Case]:
    def loss(f: Any, outputs: Tensor, name: str, intermediate: bool) -> Tensor:
        config = hourglass.hourglass_config("quick", loss=name, intermediate=intermediate)
        labelled = torch.full((1, 1), name == "cross_entropy")
        return f(outputs, torch.full((1, 1, 2), 9.5), labelled, config)

    flat = tensor([1.0, 2, 3]).view(3, 1, 1, 1, 1).expand(3, 1, 1, 6, 8)
    yield Case(
        "three stacks that say 1, 2 and 3 everywhere, against an all-zero target",
        lambda f: loss(f, flat, "squared_error", True),
        14,
        {
            "Add the stacks' losses, rather than averaging them.": 14 / 3,
            "Only the last counted.": 9,
        },
        hint='config.loss is "squared_error" here. A size is (width, height), as size_of gives it.',
    )
    yield Case(
        "the same, without intermediate supervision",
        lambda f: loss(f, flat, "squared_error", False),
        9,
        {"config.intermediate was ignored.": 14, "That is the first stack. Keep the last.": 1},
    )
    stacks, peak = int(torch.randint(2, 6, ())), torch.zeros(1, 1, 1, 6, 8)
    peak[..., 2, 2] = 10  # the cell of pixel (9.5, 9.5), on which 1 / 2π of the target lies
    each = math.log(47 + math.exp(10)) - 10 / (2 * math.pi) / 0.9909  # the map's edge cuts 1% off
    yield Case(
        f"{stacks} stacks under cross-entropy, each sure of the joint's cell",
        lambda f: loss(f, peak.expand(stacks, -1, -1, -1, -1), "cross_entropy", True) / stacks,
        each,
        hint="The targets are at rescale(xy, 1 / stride), and config.loss names the loss.",
    )
    wide = hourglass.hourglass_config("quick", loss="squared_error", sigma=2.0)
    silent, middle = torch.zeros(1, 1, 1, 20, 20), torch.full((1, 1, 2), 41.5)
    yield Case(
        "a silent map of 400 cells with sigma 2, whose loss should be π sigma² / 400",
        lambda f: f(silent, middle, torch.ones(1, 1, dtype=torch.bool), wide),
        math.pi / 100,
        {"Pass config.sigma to `encode`.": math.pi / 400},
    )


def _precision_recall() -> Iterator[Case]:
    scores, present = tensor([0.2, 0.9, 0.4, 0.7]), tensor([True, True, True, False])
    yield Case(
        "the precision, for scores 0.2, 0.9, 0.4 and 0.7, of which only 0.7 is absent",
        lambda f: f(scores, present)[0],
        [1, 1 / 2, 2 / 3, 3 / 4],
        {
            "Start from the highest score.": [1, 1, 2 / 3, 3 / 4],
            "That is the recall. Precision comes first.": [1 / 3, 1 / 3, 2 / 3, 1],
        },
        hint="Put `present` in the order of the sorted scores.",
    )
    yield Case(
        "the recall",
        lambda f: f(scores, present)[1],
        [1 / 3, 1 / 3, 2 / 3, 1],
        {"Divide by the joints that are present, not by all.": [1 / 4, 1 / 4, 2 / 4, 3 / 4]},
    )
    tied = torch.arange(10)[torch.randperm(10)] < 4
    yield Case(
        "the number of points, for ten equal scores",
        lambda f: len(f(torch.ones(10), tied)[0]),
        1,
        hint="No threshold can split equal scores, so they give one point.",
    )
    yield Case(
        "that point, when four of the ten are present",
        lambda f: torch.cat(f(torch.ones(10), tied)),
        [0.4, 1],
    )


def _who_was_found() -> Iterator[Case]:
    people = tensor([[[[0.0, 0], [0, 10], [0, 20]]], [[[9, 0], [9, 10], [9, 20]]]])
    yield Case(
        "two people at x = 0 and x = 9, and joints found at x = 1, 8 and 3",
        lambda f: f(tensor([[[1.0, 0], [8, 10], [3, 20]]]), people),
        [[0, 1, 0]],
        {
            "Decide for each joint on its own.": [0],
            "That is the furthest person.": [[1, 0, 1]],
            "That is how far the nearest is. We want who.": [[1, 1, 3]],
        },
        hint="Decide for each joint on its own.",
    )
    crowd, owner = 100 * torch.rand(3, 4, 5, 2), torch.randint(3, (4, 5))
    found = crowd.take_along_dim(owner[None, ..., None], 0)[0]
    yield Case("four pictures of three people each", lambda f: f(found, crowd), owner)


def _exit_stack() -> Iterator[Case]:
    x = tensor([[0.0, 0], [5, 0], [5.5, 3], [5.5, 3.5], [9, 3.5]])  # five stacks, two joints
    poses = torch.stack([x, torch.zeros_like(x)], -1)[:, None]
    yield Case(
        "two joints that move by (5, 0), then (0.5, 3), (0, 0.5) and (3.5, 0), with tolerance 1",
        lambda f: f(poses, 1.0),
        [3],
        {
            "That is the stack before. We only know that it has settled once the next has run.": [
                2
            ],
            "One joint was still. All of them must be.": [1],
            "Stop at the first stack that qualifies, whatever later ones do.": [4],
        },
    )
    still = torch.rand(1, 3, 4, 2).expand(4, -1, -1, -1)
    yield Case("three people whom no stack moves", lambda f: f(still, 0.5), [1, 1, 1])


EXERCISES = [
    Exercise("StackedHourglass", _stacked_hourglass, hourglass.StackedHourglass),
    Exercise("stacked_loss", _stacked_loss, hourglass.stacked_loss),
    Exercise("precision_recall", _precision_recall, presence.precision_recall),
    Exercise("who_was_found", _who_was_found, subjects.who_was_found),
    Exercise("exit_stack", _exit_stack),
]

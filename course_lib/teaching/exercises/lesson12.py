"""Lesson 12: hand graph refinement."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, tensor

from course_lib import geometry, graphs
from course_lib.models import hand_gcn
from course_lib.teaching.checks import Case, Exercise

FINGER = tensor([[0.0, 1, 0], [1, 0, 1], [0, 1, 0]])


def _normalized_adjacency() -> Iterator[Case]:
    edge, bare = 6**-0.5, 2**-0.5
    yield Case(
        "a finger of three joints",
        lambda f: f(FINGER),
        [[1 / 2, edge, 0], [edge, 1 / 3, edge], [0, edge, 1 / 2]],
        {
            "Divide by the roots of the degrees.": [
                [1 / 4, 1 / 6, 0],
                [1 / 6, 1 / 9, 1 / 6],
                [0, 1 / 6, 1 / 4],
            ],
            "Add the loops first.": [[0, bare, 0], [bare, 0, bare], [0, bare, 0]],
            "Count the degrees after adding the loops.": [
                [1, bare, 0],
                [bare, 1 / 2, bare],
                [0, bare, 1],
            ],
            "That divides rows only. Share the division between both ends, as roots.": [
                [1 / 2, 1 / 2, 0],
                [1 / 3, 1 / 3, 1 / 3],
                [0, 1 / 2, 1 / 2],
            ],
        },
    )
    joined = (torch.rand(7, 7) > 0.5).triu(1).float()
    joined = joined + joined.T
    roots = (joined.sum(-1) + 1).sqrt()
    yield Case(
        "a random graph, which must leave the roots of its degrees unchanged",
        lambda f: f(joined.clone()) @ roots,
        roots,
    )

    def untouched(answer: Any) -> Tensor:
        answer(given := FINGER.clone())
        return given

    yield Case("its input, afterwards", untouched, FINGER, hint="Do not add the loops in place.")


def _graph_conv() -> Iterator[Case]:
    def run(network: Any, x: Tensor, weight: Tensor) -> Tensor:
        layer = network(weight.shape[1], weight.shape[0])
        layer.linear.weight.data = weight
        return layer(x)

    tip = torch.zeros(1, 21, 1)
    tip[0, 8] = 1
    yield Case(
        "joints 6, 7 and 8, for a 1 on the index fingertip and a weight of -2",
        lambda f: run(f, tip, tensor([[-2.0]]))[0, 6:9, 0],
        [0, -2 * 6**-0.5, -1],
        {
            "Nothing has spread. Multiply by `self.spread` from the left.": [0, 0, -2],
            "It has spread, but has not been through `self.linear`.": [0, 6**-0.5, 0.5],
            "Leave out the ReLU. The block adds it, after normalising.": [0, 0, 0],
        },
    )
    degrees = tensor([6.0, *[3, 3, 3, 2] * 5])
    features, weight = torch.randn(2, 1, 4), torch.randn(3, 4)
    yield Case(
        "a batch of the one signal that spreading does not change",
        lambda f: run(f, degrees.sqrt()[:, None] * features, weight),
        degrees.sqrt()[:, None] * (features @ weight.T),
    )


def _features_at() -> Iterator[Case]:
    ramp = geometry.pixel_grid((4, 4)).permute(2, 0, 1)[None]
    yield Case(
        "a 4×4 map of its own x and y, read at pixel (11.5, 15.5) of 32",
        lambda f: f(ramp, tensor([[[11.5, 15.5]]]), 32),
        [[[1, 1.5]]],
        {
            "Dividing by the stride is not enough. Use `rescale`.": [[[11.5 / 8, 15.5 / 8]]],
            "The channels come last: [B, K, C].": [[[1], [1.5]]],
            "Those pixels are outside the map. Turn them into cells first.": [[[0, 0]]],
        },
    )
    xy = 8 + 47 * torch.rand(2, 5, 2)
    for cells in (4, 16):
        centres = (geometry.pixel_grid((cells, cells)) + 0.5) * 64 / cells - 0.5
        level = centres.permute(2, 0, 1).expand(2, -1, -1, -1)
        yield Case(
            f"a {cells}×{cells} map of where its cells are, which must give the joints back",
            lambda f, level=level: f(level, xy, 64),  # type: ignore[misc]
            xy,
        )


def _graph_loss() -> Iterator[Case]:
    truth, known = torch.zeros(2, 2, 3), tensor([[True, True], [False, False]])
    refined = tensor([10.0, 100, 1000]).view(3, 1, 1, 1) * tensor([0.3, -0.4, 0]).expand(2, 2, 3)
    yield Case(
        "two hands, one with 3D labels, off by (3, -4, 0), then ten and a hundred times that",
        lambda f: f(refined, truth, known),
        737.1,
        {
            "That is the Euclidean distance. Sum the three absolute errors.": 526.5,
            "Divide by the number of joints that are known.": 737.1 / 2,
            "Sum the three absolute errors, rather than averaging them.": 737.1 / 3,
            "Weigh the levels by LEVEL_WEIGHTS.": 777,
        },
    )
    yield Case(
        "a batch with no 3D labels at all",
        lambda f: f(refined, truth, known & False),
        0,
        {"Never divide by less than 1. `masked_mean` sees to that.": torch.nan},
    )
    truth, known = torch.randn(3, 21, 3), torch.rand(3, 21) > 0.5
    wild = torch.where(known[..., None], truth, 50.0).expand(3, -1, -1, -1)
    yield Case("levels that are right wherever it is known", lambda f: f(wild, truth, known), 0)


def _rings() -> Iterator[Case]:
    yield Case(
        "who is two bones away, on a finger of three joints",
        lambda f: f(FINGER, 2)[2],
        [[0, 0, 1], [0, 0, 0], [1, 0, 0]],
        {"A walk may double back. Keep only the shortest way.": [[1, 0, 1], [0, 1, 0], [1, 0, 1]]},
    )
    order = torch.randperm(6)
    apart = (order[:, None] - order).abs()
    yield Case(
        "a chain of six joints, in a shuffled order",
        lambda f: f((apart == 1).float(), 3),
        apart == torch.arange(4)[:, None, None],
    )


EXERCISES = [
    Exercise("normalized_adjacency", _normalized_adjacency, graphs.normalized_adjacency),
    Exercise("GraphConv", _graph_conv, hand_gcn.GraphConv),
    Exercise("features_at", _features_at, hand_gcn.features_at),
    Exercise("graph_loss", _graph_loss, hand_gcn.graph_loss),
    Exercise("rings", _rings),
]

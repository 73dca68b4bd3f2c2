"""Lesson 06: chained predictions."""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn, tensor

from course_lib import discs
from course_lib.analysis import mistakes
from course_lib.models import chained
from course_lib.skeletons import Skeleton
from course_lib.teaching.checks import Case, Exercise, on_another_device

_THREE = Skeleton("three", ("left_wrist", "right_wrist", "neck"), ())


def _ones_at(*cells: tuple[int, int]) -> Tensor:
    grid = torch.zeros(5, 6)
    for x, y in cells:
        grid[y, x] = 1
    return grid


def _discs() -> Iterator[Case]:
    cross = _ones_at((3, 1), (2, 1), (4, 1), (3, 0), (3, 2))
    yield Case(
        "a disc of radius 1 at (3, 1), on a map 6 wide and 5 high",
        lambda f: f(tensor([3.0, 1]), (6, 5), 1.0),
        cross,
        {
            "A cell exactly on the rim is inside: use <=.": _ones_at((3, 1)),
            "x and y are exchanged.": _ones_at((1, 3), (0, 3), (2, 3), (1, 2), (1, 4)),
            "Give ones. The loss divides by their number.": cross / 5,
        },
    )
    yield Case(
        "the number of cells within 1.5 of a cell's centre",
        lambda f: f(tensor([2.0, 2]), (6, 5), 1.5).sum(),
        9,
        {"A squared distance needs the squared radius.": 5},
    )
    yield Case(
        "a radius of 0.1 at (2.3, 3.6), which reaches no cell's centre",
        lambda f: f(tensor([2.3, 3.6]), (6, 5), 0.1),
        _ones_at((2, 4)),
        {"The nearest cell always counts.": _ones_at()},
    )
    yield Case(
        "a NaN location, and one far outside",
        lambda f: f(tensor([[torch.nan, torch.nan], [30, 2]]), (6, 5), 1.5).sum((1, 2)),
        [0, 0],
        hint="Compare distances, and do not index: every comparison with NaN is false.",
    )
    yield Case(
        "whether the map holds floating-point numbers",
        lambda f: f(tensor([2.0, 2]), (6, 5), 1.5).is_floating_point(),
        True,
        hint="A convolution will read it. Turn the booleans into numbers, with .float().",
    )
    cells = torch.randint(5, (2, 3, 2))
    yield Case(
        "a batch [2, 3, 2] of small discs",
        lambda f: f(cells.float(), (6, 5), 0.2).flatten(-2).argmax(-1),
        cells[..., 0] + 6 * cells[..., 1],
    )
    yield on_another_device(lambda f, xy: f(xy, (6, 5), 1.5), torch.zeros(2))


def _tower() -> Iterator[Case]:
    def stamp(network: Any, value: float) -> Tensor:
        tower = network(1, (2, 4, 6))
        tower.norm = nn.Identity()
        for branch in tower.branches:
            nn.init.constant_(branch.weight, 0.25)
            nn.init.zeros_(branch.bias)
        return tower(F.pad(torch.full((1, 1, 1, 1), value), [1] * 4))[0, 0]

    rings = F.pad(F.pad(torch.full((2, 2), 0.75), [1] * 4, value=0.5), [1] * 4, value=0.25)
    yield Case(
        "a single 1 in a 3×3 grid, when every weight is 0.25",
        lambda network: stamp(network, 1.0),
        rings,
        {"Add the branches, rather than averaging them.": rings / 3},
        hint="Every branch sees the same input, and their outputs are added.",
    )
    yield Case(
        "a single -1",
        lambda network: stamp(network, -1.0),
        0 * rings,
        {"The ReLU is missing.": -rings},
    )

    def biased(network: Any) -> Tensor:
        tower = network(2, (2, 4))
        tower.norm = nn.Hardtanh(-5, 2.5)
        for branch, bias in zip(tower.branches, ([1.0, 1], [0.5, 2]), strict=True):
            branch.bias.data = tensor(bias)
        return tower(torch.zeros(1, 2, 2, 3))[0, :, 0, 0]

    yield Case(
        "biases of (1, 1) and (0.5, 2), and a stand-in for self.norm that stops at 2.5",
        biased,
        [1.5, 2.5],
        {"self.norm was not applied to the sum.": [1.5, 3], "The biases are missing.": [0, 0]},
    )


class _Verbatim(nn.Module):
    """A stand-in for the embedding, which passes a location on as it is."""

    def forward(self, cells: Tensor, _: Tensor) -> Tensor:
        return cells[:, 0]


def _joint_chain() -> Iterator[Case]:
    def step(t: int, hidden: Tensor, told: list[Tensor]) -> tuple[Tensor, Tensor]:
        logits = torch.full((1, 6, 16), -50.0)
        logits[0, int(hidden) + 1, 2 + round(sum(float(xy[0, 0]) for xy in told))] = 0
        return hidden + 1, logits

    def peaks(network: Any, pinned: float | None = None, feedback: bool = True) -> Tensor:
        chain = network(chained.chain_config("quick", skeleton=_THREE, channels=2, decoder=2))
        chain.step, chain.embed = step, _Verbatim() if feedback else None
        given, use = torch.full((1, 3, 2), pinned or 0.0), tensor([[False, False, bool(pinned)]])
        index = chain(torch.zeros(()), given, use)[0].flatten(1).argmax(1)
        return torch.stack([index % 16, index // 16])

    yield Case(
        "each joint's x, if rows 2, 0 and 1 in turn answer 2 plus all that they are told",
        lambda network: peaks(network)[0],
        [4, 8, 2],
        {
            "These are in the order of the steps. Put them in the skeleton's.": [2, 4, 8],
            "No step was told anything, or each was told `given` although `use` is false.": [2] * 3,
            "A step is told of every earlier joint, and not only of the last.": [4, 6, 2],
        },
        hint="best_place takes spatial_softmax of the logits, and gives a pair: place and mass.",
    )
    yield Case(
        "each joint's y, if that counts the steps that the hidden state has been through",
        lambda network: peaks(network)[1],
        [2, 3, 1],
        {"Every step began from the first hidden state. Pass it along.": [1, 1, 1]},
    )
    yield Case(
        "the same x, when row 2 is given as 3",
        lambda network: peaks(network, 3.0)[0],
        [5, 10, 2],
        {"It was not used. Index `given` and `use` by the row, and not by the step.": [4, 8, 2]},
    )
    yield Case(
        "a network with no feedback, whose self.embed is None",
        lambda network: peaks(network, feedback=False)[0],
        [2, 2, 2],
    )


def _mistake_kinds() -> Iterator[Case]:
    truth = tensor([[0.0, 0], [20, 0], [10, 30]])

    def left_wrist(f: Any, places: list[Any], gap: float = 20, neck: bool = True) -> Tensor:
        true = truth.repeat(len(places), 1, 1)
        true[:, 1, 0] = gap
        found = torch.cat([tensor(places).float()[:, None], true[:, 1:]], 1)
        labelled = tensor([True, True, neck]).expand(len(places), 3)
        return f(found, true, labelled, torch.full((len(places),), 2.0), _THREE)[:, 0]

    yield Case(
        "a left wrist put on itself, the right wrist, the neck, 3 pixels off and far off",
        lambda f: left_wrist(f, [[1, 0], [19, 0], [10, 29], [0, 3], [50, 50]]),
        [0, 1, 2, 3, 4],
        {
            "The opposite joint is a kind of its own. Use swap_sides on the true joints' axis.": [
                *(0, 2, 2, 3, 4)
            ],
            "A near miss is within twice the tolerance.": [0, 1, 2, 4, 4],
        },
    )
    yield Case(
        "wrists that are so close that it is on both",
        lambda f: left_wrist(f, [[1, 0]], gap=2),
        [0],
        hint="The first kind that fits wins.",
    )
    yield Case(
        "a wrist on the coordinates of a neck that has no label",
        lambda f: left_wrist(f, [[10, 30]], neck=False),
        [4],
        {
            "Nothing can land on a joint that has no label.": [2],
            "A near miss is near its own joint, and not near any joint.": [3],
        },
    )


def _likeliest_path() -> Iterator[Case]:
    first, then = tensor([0.6, 0.4]), tensor([[[0.55, 0.45], [0.05, 0.95]]])
    yield Case(
        "a first joint with chances (0.6, 0.4), and then (0.55, 0.45) or (0.05, 0.95)",
        lambda f: f(first, then),
        [1, 1],
        {
            "That is the greedy path, whose chance is 0.33. Another has 0.38.": [0, 0],
            "That takes each joint's likeliest place on its own.": [0, 1],
        },
    )
    places = torch.randperm(5)[:4]
    tables = torch.full((3, 5, 5), 0.1)
    tables[torch.arange(3), places[:-1], places[1:]] = 0.6
    yield Case(
        "four joints with five places each, and one path that stands out",
        lambda f: f(0.1 + 0.5 * F.one_hot(places[0], 5), tables),
        places,
        hint="A table's row is the earlier joint's place, and its column is the later one's.",
    )


EXERCISES = [
    Exercise("discs", _discs, discs.discs),
    Exercise("Tower", _tower, chained.Tower),
    Exercise("JointChain", _joint_chain, chained.JointChain),
    Exercise("mistake_kinds", _mistake_kinds, mistakes.mistake_kinds),
    Exercise("likeliest_path", _likeliest_path),
]

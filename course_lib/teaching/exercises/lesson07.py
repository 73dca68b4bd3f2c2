"""Lesson 07: chaining through time."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn, tensor

from course_lib import metrics
from course_lib.analysis import smoothing
from course_lib.models import chained_video
from course_lib.models.chained_video import Memory, video_chain_config
from course_lib.skeletons import Skeleton
from course_lib.teaching.checks import Case, Exercise

WRISTS = Skeleton("wrists", ("left_wrist", "right_wrist"), ())


def along_x(*frames: Any) -> Tensor:
    """Poses [T, K, 2] with these x, given frame by frame, and y = 0."""
    x = tensor(frames).float().view(len(frames), -1)
    return torch.stack([x, torch.zeros_like(x)], -1)


def _jitter() -> Iterator[Case]:
    def of(f: Any, found: Tensor, frame: list[int], gap: int | None = None) -> float:
        truth, labelled = along_x(0, 10, 20, 30), (torch.arange(4) != (gap or -1))[:, None]
        return f(found, truth, labelled, torch.full((4,), 50.0), tensor(frame))

    yield Case(
        "a joint that truly moves 10 pixels a frame, and is always found 7 too far",
        lambda f: of(f, along_x(7, 17, 27, 37), [0, 1, 2, 3]),
        0,
        {"That is the error, and not its change.": 14, "Subtract the true motion.": 20},
    )
    shaky = along_x(0, 13, 20, 39)
    yield Case(
        "errors of 0, 3, 0 and 9 pixels, with a yardstick of 50",
        lambda f: of(f, shaky, [0, 1, 2, 3]),
        10,
        {"Give a percentage.": 0.1, "Divide by the yardstick.": 500},
    )
    yield Case(
        "the same, when the last row begins another clip",
        lambda f: of(f, shaky, [0, 1, 2, 0]),
        6,
        {"The step from one clip into the next must not count.": 10},
    )
    yield Case(
        "the same, when the second frame has no label",
        lambda f: of(f, shaky, [0, 1, 2, 3], gap=1),
        18,
        {"A step needs a label at both of its ends.": 12},
    )


def _smooth() -> Iterator[Case]:
    yield Case(
        "x = 8, 0, 0, 0 with keep = 0.75",
        lambda f: f(along_x(8, 0, 0, 0), 0.75)[:, 0, 0],
        [8, 6, 4.5, 3.375],
        {
            "keep is the weight of the past, and not of the new pose.": [8, 2, 0.5, 0.125],
            "Blend with the last smoothed pose, and not the last raw one.": [8, 6, 0, 0],
            "Start from the first pose, and not from zero.": [2, 1.5, 1.125, 0.84375],
        },
    )
    poses = torch.rand(5, 2, 3, 2)
    yield Case("keep = 0, on several clips at once", lambda f: f(poses.clone(), 0.0), poses)

    def afterwards(f: Any) -> Tensor:
        f(given := poses.clone(), 0.5)
        return given

    yield Case("the input, afterwards", afterwards, poses, hint="Do not change it in place.")


def _recurrence() -> Iterator[Case]:
    def run(network: Any, features: float, hidden: list[float], recurrent: bool = True) -> Tensor:
        shape = {"channels": 1, "pose_embedding": 1, "horizon": 2}
        part = network(video_chain_config("quick", recurrent=recurrent, **shape))
        part.past.weight.data[0, :, 1, 1] = tensor([1.0, 10, 100])[not recurrent :]
        ones = torch.ones(len(hidden), 1, 2, 2)
        memory = Memory(tensor(hidden).view(-1, 1, 1, 1) * ones, (2 * ones, 3 * ones))
        return part(features * ones, memory)[:, 0, 0, 0]

    yield Case(
        "features of 4, a state of 1 and poses of 2 and 3, under weights of 1, 10 and 100",
        lambda network: run(network, 4, [1.0]),
        [325],
        {
            "The frame's own features are missing.": [321],
            "The state comes first, and then the poses, the latest first.": [136],
        },
    )
    yield Case(
        "two clips whose states are 7 and 500 everywhere",
        lambda network: run(network, 4, [7.0, 500]),
        [325, 325],
        {"Scale the state to unit size.": [331, 824]},
        hint="Scale each clip's state by its own root mean square, over channels and cells.",
    )

    def uneven(network: Any) -> Tensor:
        part = network(video_chain_config("quick", channels=2, horizon=0, recurrent=True))
        part.past.weight.data[:, :, 1, 1] = torch.eye(2)
        state = tensor([1.0, 1, 1, 97**0.5]).view(1, 2, 1, 2)
        return part(0 * state, Memory(state, ()))[0, 0, 0, 0]

    yield Case(
        "the first number of a state of 1, 1, 1 and √97, whose root mean square is 5",
        uneven,
        0.2,
        hint="One number scales a clip's whole state. Average over channels, rows and columns.",
    )
    yield Case(
        "a state of zeros, as before the first frame",
        lambda network: run(network, 4, [0.0]),
        [324],
        hint="Add a tiny number before you divide.",
    )
    yield Case(
        "features of -1000",
        lambda network: run(network, -1000, [1.0]),
        [0],
        {"The ReLU is missing.": [-679]},
    )
    yield Case(
        "a network that is not recurrent",
        lambda network: run(network, 4, [1.0], recurrent=False),
        [324],
        hint="Then self.past takes only the poses.",
    )


class _Does(nn.Module):
    """A stand-in for a part of the network."""

    def __init__(self, work: Any) -> None:
        super().__init__()
        self.forward = work  # type: ignore[method-assign]


def _time_chain() -> Iterator[Case]:
    def decoder(hidden: Tensor) -> Tensor:
        logits = torch.full((1, 2, 5, 16), -50.0)
        logits[0, :, 2, int(hidden)] = 0
        return logits

    def run(network: Any, use: bool = False, horizon: int = 3) -> tuple[Tensor, Memory]:
        changes = {"horizon": horizon, "recurrent": bool(horizon), "channels": 2, "decoder": 2}
        chain = network(video_chain_config("quick", skeleton=WRISTS, **changes))
        chain.decoder = _Does(decoder)
        if horizon:
            chain.recur = _Does(lambda features, memory: features + memory.hidden)
            chain.embed = _Does(lambda cells, _: cells[0, :, 0])
        earlier = tuple(torch.full((2,), x) for x in (1.0, 2, 3)[:horizon])
        hints = torch.full((1, 2, 2), 12.0), tensor([[False, use]])
        return chain(tensor(4.0), Memory(tensor(5.0), earlier), *hints)

    yield Case(
        "the x of the peak and the next state, if both are features of 4 plus a state of 5",
        lambda network: [run(network)[0][0, 0, 2].argmax(), run(network)[1].hidden],
        [9, 9],
        {
            "Keep the new hidden state.": [9, 5],
            "Remember the state, not the features.": [9, 4],
            "Decode the state, not the features.": [4, 9],
        },
    )
    yield Case(
        "the remembered poses, which were at x = 1, 2 and 3 before this one at 9",
        lambda network: torch.stack(run(network)[1].poses)[:, 0],
        [9, 1, 2],
        {
            "Drop the oldest, or the memory grows with every frame.": [9, 1, 2, 3],
            "The latest goes first.": [2, 3, 9],
            "The oldest is the last one.": [9, 2, 3],
        },
        hint="best_place takes spatial_softmax of the logits, and gives a pair: place and mass.",
    )
    yield Case(
        "the latest pose, when the second joint is given as 12",
        lambda network: run(network, use=True)[1].poses[0],
        [9, 12],
        {"Where `use` is true, feed back what is given.": [9, 9]},
    )
    yield Case(
        "a per-frame network, whose self.recur and self.embed are None",
        lambda network: run(network, horizon=0)[0][0, 0, 2].argmax(),
        4,
    )


def _undo_swaps() -> Iterator[Case]:
    yield Case(
        "wrists near x = 0 and 10, whose names are exchanged in the second frame",
        lambda f: f(along_x([0, 10], [11, 1], [2, 12]), WRISTS)[..., 0],
        [[0, 10], [1, 11], [2, 12]],
        {
            "Compare with the mended frame before, and not the original.": [
                *([0, 10], [1, 11], [12, 2])
            ],
            "Nothing was exchanged.": [[0, 10], [11, 1], [2, 12]],
        },
    )
    steady = along_x([0, 50]) + torch.rand(6, 2, 2)
    yield Case("a clip with no swaps", lambda f: f(steady.clone(), WRISTS), steady)


EXERCISES = [
    Exercise("jitter", _jitter, metrics.jitter),
    Exercise("smooth", _smooth, smoothing.smooth),
    Exercise("Recurrence", _recurrence, chained_video.Recurrence),
    Exercise("TimeChain", _time_chain, chained_video.TimeChain),
    Exercise("undo_swaps", _undo_swaps),
]

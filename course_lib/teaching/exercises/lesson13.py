"""Lesson 13: making it fast."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn, tensor

from course_lib.analysis import speed
from course_lib.skeletons import Skeleton
from course_lib.teaching.checks import Case, Exercise, on_another_device

WRISTS = Skeleton("wrists", ("left_wrist", "right_wrist"), ())


def _overall_speed_up() -> Iterator[Case]:
    yield Case(
        "parts of 60 and 40 ms, of which the first gets 6 times as fast",
        lambda f: f(tensor([60.0, 40]), tensor([6.0, 1])),
        2,
        {
            "Do not average the factors. Work out each part's new time, and add those.": 4,
            "The times need not add up to 1. Divide their sum by the new sum.": 1 / 50,
            "A part that gets faster takes less time. Divide by its factor.": 0.25,
            "That is the share of the time that is left. Turn it upside down.": 0.5,
        },
    )
    times, factors = torch.rand(4) + 0.1, torch.rand(3, 1) + 1
    yield Case(
        "three plans, in each of which all parts gain alike",
        lambda f: f(times, factors.expand(3, 4)),
        factors[:, 0],
    )


def _mirror_some() -> Iterator[Case]:
    images, chosen = torch.rand(2, 3, 4, 10), tensor([True, False])
    xy = tensor([[[1.0, 2], [6, 3]]]).repeat(2, 1, 1)
    yield Case(
        "two wrists at (1, 2) and (6, 3), in a chosen picture that is 10 wide",
        lambda f: f(images.clone(), xy.clone(), chosen, WRISTS)[1][0],
        [[3, 3], [8, 2]],
        {
            "That uses the height. The width is the last axis.": [[-3, 3], [2, 2]],
            "The joints have moved, but have kept their names.": [[8, 2], [3, 3]],
            "Each x is 1 too large. The last pixel is at W - 1.": [[4, 3], [9, 2]],
        },
    )
    yield Case(
        "the joints of a picture that is not chosen",
        lambda f: f(images.clone(), xy.clone(), chosen, WRISTS)[1][1],
        xy[1],
    )
    yield Case(
        "the pictures",
        lambda f: f(images.clone(), xy.clone(), chosen, WRISTS)[0],
        torch.stack([images[0].flip(-1), images[1]]),
        hint="A mirror flips the last axis, and only in the pictures that are chosen.",
    )
    elsewhere = on_another_device(lambda f, *given: f(*given, WRISTS)[1], images, xy, chosen)
    yield replace(elsewhere, hint="An `if`, or a mask as an index, makes a GPU wait. Use `where`.")


def _through_float16() -> Iterator[Case]:
    tiny = tensor([2.0**-30])
    yield Case(
        "a gradient of 2⁻³⁰ at a scale of 1024, as a share of itself",
        lambda f: f(tiny, 1024) / tiny,
        [1],
        {
            "Scale before going to float16, and come back before dividing.": [0],
            "Divide by the scale again.": [1024],
        },
    )
    yield Case(
        "the same with no scale",
        lambda f: f(tiny, 1) / tiny,
        [0],
        {"It should be lost. Go through float16, and not bfloat16.": [1]},
    )
    large = 100 + torch.rand(3)
    yield Case("gradients that overflow", lambda f: f(large, 1024).isinf(), [1, 1, 1])


def _fold_batch_norm() -> Iterator[Case]:
    def layers(convolution: nn.Conv2d, **values: Tensor) -> tuple[nn.Conv2d, Any]:
        norm = nn.BatchNorm2d(convolution.out_channels).eval()
        norm.load_state_dict(norm.state_dict() | values)
        return convolution.requires_grad_(False), norm.requires_grad_(False)

    one = nn.Conv2d(1, 1, 1)
    one.load_state_dict({"weight": tensor([[[[2.0]]]]), "bias": tensor([3.0])})
    worked = {"running_mean": 1.0, "running_var": 4.0, "weight": 6.0, "bias": 5.0}
    pair = layers(one, **{name: tensor([value]) for name, value in worked.items()})
    yield Case(
        "y = 2x + 3, then a norm with mean 1, variance 4, weight 6 and bias 5",
        lambda f: torch.cat([part.flatten() for part in f(*pair)]),
        [6, 11],
        {
            "Divide by the root of the variance.": [3, 8],
            "The old bias is multiplied by the gain too.": [6, 5],
        },
    )
    images = torch.randn(2, 3, 5, 5)
    for bias in (True, False):
        both = layers(nn.Conv2d(3, 4, 3, bias=bias), **{n: torch.rand(4) + 0.1 for n in worked})
        both[1].eps = 0.1
        yield Case(
            f"random layers, with{'' if bias else 'out'} a bias, and a large eps",
            lambda f, both=both: F.conv2d(images, *f(*both)),  # type: ignore[misc]
            both[1](both[0](images)),
            hint="The gain goes on the weight's first axis. Add `norm.eps`. A `bias` may be None.",
        )


def _pool_statistics() -> Iterator[Case]:
    yield Case(
        "one process with (0, 2) and one with (4, 6)",
        lambda f: torch.cat(f(tensor([[1.0], [5]]), tensor([[1.0], [1]]), tensor([2, 2]))),
        [3, 5],
        {"The spread between the processes' means counts too.": [3, 1]},
    )
    parts = torch.randn(3, 2) + 3, torch.randn(9, 2)
    variances, means = zip(*(torch.var_mean(part, 0, correction=0) for part in parts), strict=True)
    yield Case(
        "processes with 3 and 9 random rows",
        lambda f: torch.stack(f(torch.stack(means), torch.stack(variances), tensor([3, 9]))),
        torch.stack(torch.var_mean(torch.cat(parts), 0, correction=0)[::-1]),
        hint="Weigh each process by its count.",
    )


EXERCISES = [
    Exercise("overall_speed_up", _overall_speed_up, speed.overall_speed_up),
    Exercise("mirror_some", _mirror_some, speed.mirror_some),
    Exercise("through_float16", _through_float16, speed.through_float16),
    Exercise("fold_batch_norm", _fold_batch_norm, speed.fold_batch_norm),
    Exercise("pool_statistics", _pool_statistics),
]

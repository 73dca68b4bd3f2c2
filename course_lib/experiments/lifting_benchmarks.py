"""What `pose-course bench` times for the lifters."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

from course_lib import space, weights
from course_lib.datasets import load_views
from course_lib.experiments.lifter_trainer import LIFTERS
from course_lib.experiments.timing import compared, course_training, plain_training, seconds
from course_lib.training.lifting import examples, fit_lifter, lift_all, pairs_of

STEPS = 200


def _row(tensors: tuple[Tensor, ...], row: int) -> list[Tensor]:
    return [values[row % len(values)] for values in tensors]


def lifter_training(name: str, device: torch.device, compile: bool) -> Iterator[tuple[str, float]]:
    """Training at each size, in both loops.

    As in the paper's code, the plain loop's examples are made beforehand, and that is not timed.
    """
    (recipes, configure), views = LIFTERS[name], load_views("studio", "test")
    for size, recipe in recipes.items():
        config = configure(size)
        network: Any = weights.network_for(config)
        ready = examples(config, recipe.variety, views.world, views.rig[views.camera])
        batch_size, row = recipe.schedule.batch_size, partial(_row, ready)
        plain = plain_training(network(config), row, batch_size, STEPS, device, workers=0)
        train = partial(fit_lifter, network(config), views, variety=recipe.variety, compile=compile)
        ours = course_training(train, recipe.schedule, STEPS, device)
        yield from compared(f"{name}, {size}", "poses", plain, ours)


def lifting_speeds(name: str, device: torch.device) -> Iterator[tuple[str, float]]:
    """The shipped model on one pose and on many."""
    model, views = weights.load_model(name).to(device), load_views("studio", "test")
    xy, xyz = (values.repeat(10, 1, 1) for values in pairs_of(model.config, views))
    yield f"lift {name}: one pose (ms)", 1e3 * seconds(lambda: lift_all(model, xy[:1]), 50)
    yield f"lift {name}: 100,000 poses (poses/s)", len(xy) / seconds(lambda: lift_all(model, xy))
    yield "PA-MPJPE (poses/s)", len(xyz) / seconds(lambda: space.pa_mpjpe(xyz.roll(1, 0), xyz))

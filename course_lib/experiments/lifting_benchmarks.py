"""What `pose-course bench` times for the lifters."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from course_lib import space, weights
from course_lib.datasets import load_views
from course_lib.experiments.lifter_trainer import LIFTERS
from course_lib.experiments.timing import compared, plain_training, seconds
from course_lib.training.lifting import examples, fit_lifter, lift_all, pairs_of

STEPS = 100


def _row(tensors: tuple[Tensor, ...], row: int) -> list[Tensor]:
    return [values[row % len(values)] for values in tensors]


def lifting_speeds(name: str, device: torch.device) -> Iterator[tuple[str, float]]:
    """Training at each size, and the shipped model on one pose and on many.

    As in the paper's code, the plain loop's examples are made beforehand, and that is not timed.
    """
    (recipes, configure), views = LIFTERS[name], load_views("studio", "test")
    for size, recipe in recipes.items():
        config = configure(size)
        network: Any = weights.network_for(config)
        ready = examples(config, recipe.variety, views.world, views.rig[views.camera])
        batch_size = recipe.schedule.batch_size
        plain = plain_training(network(config), partial(_row, ready), batch_size, STEPS, device)
        for count in (2, STEPS):
            schedule = replace(recipe.schedule, steps=count)
            history = fit_lifter(
                network(config), views, schedule, recipe.variety, device=device, progress=False
            )
        ours = STEPS * batch_size / history.seconds
        yield from compared(f"{name}, {size}", "poses", plain, ours)
    model = weights.load_model(name).to(device)
    xy, xyz = (values.repeat(10, 1, 1) for values in pairs_of(model.config, views))
    yield f"lift {name}: one pose (ms)", 1e3 * seconds(lambda: lift_all(model, xy[:1]), 50)
    yield f"lift {name}: 100,000 poses (poses/s)", len(xy) / seconds(lambda: lift_all(model, xy))
    yield "PA-MPJPE (poses/s)", len(xyz) / seconds(lambda: space.pa_mpjpe(xyz.roll(1, 0), xyz))

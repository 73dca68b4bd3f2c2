"""What `pose-course bench` times for the hand networks, besides prediction."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from course_lib import weights
from course_lib.datasets import PoseDataset
from course_lib.experiments.costs import cost_of
from course_lib.experiments.hand_trainer import HAND_MODELS
from course_lib.experiments.recipes import Recipe
from course_lib.experiments.timing import compared, course_training, plain_training
from course_lib.models.backbone import freeze_early_layers
from course_lib.models.hand_maps import Truth
from course_lib.training.batches import Tiles
from course_lib.training.collages import LAYERS, collage
from course_lib.training.detection import fit_detector
from course_lib.training.hands import CONTEXT, HandTiles, fit_hands, prepare_hands

CPU_STEPS = {"quick": 60, "course": 8, "paper": 2}
PAPER_BATCH = 4  # on a CPU, where the recipes' batches would not fit in memory


def _plain(
    name: str, model: Any, recipe: Recipe, data: PoseDataset, steps: int, device: torch.device
) -> float:
    """Samples a second in the usual loop, which reads and augments one at a time."""
    size, how = model.config.input_size, recipe.augmentation

    def one_collage(row: int) -> list[Tensor]:
        rows = [(LAYERS * row + layer) % len(data) for layer in range(LAYERS)]
        return [part[0].contiguous() for part in collage(scenes[rows], size, how)]

    def one_crop(row: int) -> list[Tensor]:
        images, truth = prepare_hands(hands[[row % len(data)]], size, how)
        return [part[0].contiguous() for part in (images, *vars(truth).values())]

    def crop_loss(images: Tensor, *labels: Tensor) -> Tensor:
        return model.loss(images, Truth(*labels))

    scenes, hands = Tiles([data], size), HandTiles([data], round(CONTEXT * size))
    sample, loss = (one_crop, crop_loss) if name == "hand" else (one_collage, model.loss)
    return plain_training(model, sample, recipe.schedule.batch_size, steps, device, loss)


def hand_speeds(
    name: str, data: PoseDataset, device: torch.device, compile: bool
) -> Iterator[tuple[str, float]]:
    """The cost of "hand" or "hand-detector" at each size, and its training in both loops."""
    (recipes, configure, _), on_cpu = HAND_MODELS[name], device.type == "cpu"
    trainer: Any = fit_hands if name == "hand" else fit_detector
    for size, recipe in recipes.items():
        config, steps = configure(size), CPU_STEPS[size] if on_cpu else 0
        network: Any = weights.network_for(config)
        for what, value in cost_of(network(config).eval().to(device), 9).as_row().items():
            yield f"{name}, {size}: {what}", value
        if on_cpu and size == "paper":
            recipe = replace(recipe, schedule=replace(recipe.schedule, batch_size=PAPER_BATCH))
        plain = _plain(name, network(config), recipe, data, steps, device)
        freeze_early_layers(model := network(config))
        options: dict[str, Any] = {} if name == "hand" else {"cluster": False}
        options |= {"augmentation": recipe.augmentation, "compile": compile}
        train = partial(trainer, model, data, **options)
        ours = course_training(train, recipe.schedule, steps, device)
        yield from compared(f"{name}, {size}", "pictures", plain, ours)

"""What `pose-course bench` times. Every input is rendered on the spot, so it runs anywhere."""

import itertools
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from course_lib import studio, weights
from course_lib.datasets import PoseDataset
from course_lib.datasets.catalog import load_studio
from course_lib.devices import pick_device
from course_lib.errors import choose
from course_lib.experiments.hand_benchmarks import hand_speeds
from course_lib.experiments.lifter_trainer import LIFTERS
from course_lib.experiments.lifting_benchmarks import lifter_training, lifting_speeds
from course_lib.experiments.prediction_benchmarks import prediction_speeds
from course_lib.experiments.recipes import (
    CHAIN_RECIPES,
    DEEPPOSE_RECIPES,
    RECIPES,
    VIDEO_RECIPES,
    Recipe,
)
from course_lib.experiments.timing import (
    compared,
    course_training,
    plain_training,
    run_measured,
    seconds,
)
from course_lib.inference.evaluation import score
from course_lib.inference.predictor import FAST
from course_lib.models.backbone import freeze_early_layers
from course_lib.models.cascade import Refiner, cascade_config
from course_lib.models.chained import ChainedPose, chain_config
from course_lib.models.chained_video import VideoChain, video_chain_config
from course_lib.models.deeppose import DeepPose, deeppose_config
from course_lib.models.hourglass import StackedHourglass, hourglass_config
from course_lib.skeletons import LSP
from course_lib.studio.hands import HandShoot, photograph_hands
from course_lib.training import fit
from course_lib.training.augment import ClipAugmentation, augment
from course_lib.training.stages import refining

SEED = 99  # which no split of the studio uses
HANDS = ("hand-detector", "hand")
CPU_STEPS = {"quick": 100, "course": 6, "fast": 10, "paper": 2}
GPU_BATCH = 16  # for the paper's hourglass, whose own batch of 6 was all that a GPU then held
WORK = ("data", "training", "prediction")


def _hourglass(size: str) -> tuple[Any, Recipe]:
    return StackedHourglass(hourglass_config(size, skeleton=LSP)), RECIPES[size]


def _first_stage(size: str) -> tuple[Any, Recipe]:
    return DeepPose(deeppose_config(size)), DEEPPOSE_RECIPES[size]


def _refiner(size: str) -> tuple[Any, Recipe]:
    config, recipe = cascade_config(size), DEEPPOSE_RECIPES[size]
    return Refiner(config), replace(recipe, schedule=refining(recipe.schedule, config))


def _chain(size: str) -> tuple[Any, Recipe]:
    return ChainedPose(chain_config(size, skeleton=LSP)), CHAIN_RECIPES[size]


def _video_chain(size: str) -> tuple[Any, Recipe]:
    return VideoChain(video_chain_config(size, skeleton=LSP)), VIDEO_RECIPES[size]


#: For each shipped model, how to make each of its networks that is trained on its own
NETWORKS: dict[str, dict[str, Callable[[str], tuple[Any, Recipe]]]] = {
    "hourglass": {"hourglass": _hourglass},
    FAST: {"hourglass": _hourglass},
    "deeppose": {"deeppose stage 1": _first_stage, "deeppose refiner": _refiner},
    "chained": {"chained": _chain},
    "chained-video": {"chained-video": _video_chain},
}


def plain_loop(
    model: Any, recipe: Recipe, data: PoseDataset, steps: int, device: torch.device
) -> float:
    """Samples a second in the usual loop, which crops one picture or clip at a time."""
    how = recipe.augmentation
    frames = how.frames if isinstance(how, ClipAugmentation) else 0

    def one_sample(row: int) -> list[Tensor]:
        one = data[row % len(data)]
        parts = one.image, one.xy, one.labelled, one.box
        image, xy, labelled, box = (part.expand(frames or 1, *part.shape) for part in parts)
        crop = augment(image, xy, labelled, box, LSP, model.config.input_size, how)
        return [(value if frames else value[0]).contiguous() for value in crop]

    return plain_training(model, one_sample, recipe.schedule.batch_size, steps, device)


def _data(data: PoseDataset) -> Iterator[tuple[str, float]]:
    for side, count in ((128, 512), (512, 32)):
        shoot = studio.Shoot((side, side))
        elapsed = seconds(lambda: list(studio.photograph(count, SEED, shoot)))  # noqa: B023
        yield f"render at {side} px (pictures/s)", count / elapsed
    yield (
        "render hands at 160 px (pictures/s)",
        128 / seconds(lambda: list(photograph_hands(128, SEED))),
    )
    yield "read from the cache (samples/s)", len(data) / seconds(lambda: list(data), 3)
    many = data[list(range(len(data))) * 400]
    elapsed = seconds(lambda: score(many.labels["xy"] + 1, LSP, many))
    yield "all metrics (people/s)", len(many) / elapsed


def _imports() -> Iterator[tuple[str, float]]:
    for module in ("course_lib", "course_lib.inference", "torch"):
        yield f"import {module} (s)", run_measured([sys.executable, "-c", f"import {module}"])[0]


def _training(
    name: str, data: PoseDataset, device: torch.device, compile: bool
) -> Iterator[tuple[str, float]]:
    sizes = {FAST: ["fast"]}.get(name, ["quick", "course", "paper"])
    for (title, make), size in itertools.product(NETWORKS[name].items(), sizes):
        steps = CPU_STEPS[size] if device.type == "cpu" else 0
        (first, recipe), (second, _) = make(size), make(size)
        unit = "clips" if isinstance(recipe.augmentation, ClipAugmentation) else "people"
        if (title, size) == ("hourglass", "paper") and device.type != "cpu":
            recipe = replace(recipe, schedule=replace(recipe.schedule, batch_size=GPU_BATCH))
        plain = plain_loop(first, recipe, data, steps, device)
        freeze_early_layers(second)
        train = partial(fit, second, data, augmentation=recipe.augmentation, compile=compile)
        ours = course_training(train, recipe.schedule, steps, device)
        yield from compared(f"{title}, {size}", unit, plain, ours)


def run_benchmarks(
    device: str = "auto", model: str | None = None, work: str | None = None, compile: bool = False
) -> Iterator[tuple[str, float]]:
    """Each measurement, or one `model`'s or one kind of `work`'s, as a name and a value."""
    wanted = [choose("work", work, {name: name for name in WORK})] if work else WORK
    known = {name: name for name in weights.shipped_names()}
    models = [choose("model", model, known)] if model else known
    chosen, people = pick_device(device), load_studio(256, SEED).with_skeleton(LSP)
    if work == "data" or not (work or model):
        yield from _imports()
        yield from _data(people)
    for name in models:
        pictures, clip = people, studio.film(100, SEED, studio.Shoot((160, 120)))
        if name in HANDS:
            pictures = load_studio(128, SEED, HandShoot())
            clip = photograph_hands(100, SEED, HandShoot((160, 120), (0.3, 0.5), second_hand=0))
        if "training" in wanted and name in LIFTERS:
            yield from lifter_training(name, chosen, compile)
        elif "training" in wanted:
            yield from (hand_speeds if name in HANDS else _training)(
                name, pictures, chosen, compile
            )
        if "prediction" in wanted and name in LIFTERS:
            yield from lifting_speeds(name, chosen)
        if "prediction" in wanted and name not in ("lifter", "hand-detector"):  # which see no pose
            yield from prediction_speeds(name, pictures, clip, device)

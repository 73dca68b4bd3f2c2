"""What `pose-course bench` times. Every input is rendered on the spot, so it runs anywhere."""

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from course_lib import geometry, studio
from course_lib.datasets import PoseDataset
from course_lib.datasets.catalog import load_studio
from course_lib.devices import pick_device
from course_lib.errors import choose
from course_lib.experiments.hand_benchmarks import hand_speeds
from course_lib.experiments.lifter_trainer import LIFTERS
from course_lib.experiments.lifting_benchmarks import lifting_speeds
from course_lib.experiments.recipes import (
    CHAIN_RECIPES,
    DEEPPOSE_RECIPES,
    RECIPES,
    VIDEO_RECIPES,
    Recipe,
)
from course_lib.experiments.timing import plain_training, seconds
from course_lib.images import to_pillow
from course_lib.inference import predict
from course_lib.inference.evaluation import score
from course_lib.inference.media import predictor_for
from course_lib.models.backbone import freeze_early_layers
from course_lib.models.cascade import Refiner, cascade_config
from course_lib.models.chained import ChainedPose, chain_config
from course_lib.models.chained_video import VideoChain, video_chain_config
from course_lib.models.deeppose import DeepPose, deeppose_config
from course_lib.models.hourglass import StackedHourglass, hourglass_config
from course_lib.samples import Sample
from course_lib.skeletons import LSP
from course_lib.studio.hands import HandShoot, photograph_hands
from course_lib.training import fit
from course_lib.training.augment import ClipAugmentation, augment
from course_lib.training.stages import refining
from course_lib.videos import write_video

SEED = 99  # which no split of the studio uses
HANDS = ("hand-detector", "hand")
CPU_STEPS = {"quick": 100, "course": 6, "paper": 2}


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


def course_loop(
    model: Any, recipe: Recipe, data: PoseDataset, steps: int, device: torch.device
) -> float:
    """Samples a second in the course's trainer with the size's own recipe, after a warm-up."""
    freeze_early_layers(model)
    for count in (2, steps):
        schedule = replace(recipe.schedule, steps=count)
        history = fit(model, data, schedule, recipe.augmentation, device=device, progress=False)
    return steps * schedule.batch_size / history.seconds


def _prediction(
    name: str, data: PoseDataset, frames: Iterable[Sample], device: str, folder: Path
) -> Iterator[tuple[str, float]]:
    predictor, images = predictor_for(name, device), itertools.cycle(s.image for s in data[:20])
    box, large = data[0].box, geometry.resize(data[0].image, 24)[0]
    yield (
        "one small picture, given a box (ms)",
        1e3 * seconds(lambda: predictor(next(images), box), 20),
    )
    yield "one small picture (ms)", 1e3 * seconds(lambda: predictor(next(images)), 20)
    yield "one 9-megapixel picture (ms)", 1e3 * seconds(lambda: predictor(large), 5)
    yield (
        "a 9-megapixel picture of nobody (ms)",
        1e3 * seconds(lambda: predictor(0 * large)),
    )
    for sample in data[:100]:
        to_pillow(sample.image).save(folder / f"{sample.name}.jpg")
    quiet: dict[str, Any] = {"model": name, "device": device, "progress": False}
    yield "a folder of 100 (pictures/s)", 100 / seconds(lambda: predict(folder, **quiet))
    video, command = folder / "clip.mp4", [sys.executable, "-m", "course_lib", "predict"]
    with write_video(video) as append:
        for frame in frames:
            append(geometry.resize(frame.image, 4)[0])
    elapsed = seconds(lambda: predict(video, draw=folder, **quiet))
    yield "a 640×480 video, drawn (frames/s)", 100 / elapsed
    command += [str(folder / f"{data[0].name}.jpg"), "--model", name, "--device", device]
    elapsed = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
    yield "one picture from the command line (s)", elapsed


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


def run_benchmarks(device: str = "auto", model: str | None = None) -> Iterator[tuple[str, float]]:
    """Each measurement, or only one `model`'s, as a name with its unit and a value."""
    known: dict[str, Any] = NETWORKS | {name: {} for name in (*LIFTERS, *HANDS)}
    models = {model: choose("model", model, known)} if model else known
    chosen, data = pick_device(device), load_studio(256, SEED).with_skeleton(LSP)
    if not model:
        yield from _data(data)
    for name, networks in models.items():
        for (title, make), size in itertools.product(networks.items(), CPU_STEPS):
            steps = CPU_STEPS[size] if chosen.type == "cpu" else 200
            for label, loop in (("plain loop", plain_loop), ("course trainer", course_loop)):
                network, recipe = make(size)
                speed = loop(network, recipe, data, steps, chosen)
                unit = "clips" if isinstance(recipe.augmentation, ClipAugmentation) else "people"
                yield f"train {title}, {size}: {label} ({unit}/s)", speed
        if name in LIFTERS:
            yield from lifting_speeds(name, chosen)
        pictures, frames = data, studio.film(100, SEED, studio.Shoot((160, 120)))
        if name in HANDS:
            pictures = load_studio(128, SEED, HandShoot())
            frames = photograph_hands(100, SEED, HandShoot((160, 120), (0.3, 0.5), second_hand=0))
            yield from hand_speeds(name, pictures, chosen)
        if name in ("lifter", "hand-detector"):  # which give no pose for a picture
            continue
        with tempfile.TemporaryDirectory() as folder:
            for work, value in _prediction(name, pictures, frames, device, Path(folder)):
                yield f"predict {name}: {work}", value

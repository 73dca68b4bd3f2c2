"""What `pose-course bench` times. Every input is rendered on the spot, so it runs anywhere."""

import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from course_lib import geometry, studio
from course_lib.datasets import PoseDataset
from course_lib.datasets.catalog import load_studio
from course_lib.devices import pick_device
from course_lib.experiments.recipes import RECIPES
from course_lib.images import to_pillow
from course_lib.inference import Predictor, predict
from course_lib.inference.evaluation import score
from course_lib.models.hourglass import MobileStem, StackedHourglass, hourglass_config
from course_lib.skeletons import LSP
from course_lib.training import fit
from course_lib.training.augment import augment
from course_lib.videos import write_video

SEED = 99  # which no split of the studio uses


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median time that `work` takes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return sorted(times)[repeats // 2]


def plain_loop(size: str, data: PoseDataset, steps: int, device: torch.device) -> float:
    """Samples a second in the usual loop: a DataLoader, float32, default Adam and `loss.item()`."""
    model, recipe = StackedHourglass(hourglass_config(size, skeleton=LSP)).to(device), RECIPES[size]

    def one_sample(row: int) -> list[Tensor]:
        one = data[row % len(data)]
        image, xy, labelled, box = (v[None] for v in (one.image, one.xy, one.labelled, one.box))
        crop = augment(image, xy, labelled, box, LSP, model.config.input_size, recipe.augmentation)
        return [value[0].contiguous() for value in crop]

    def collate(rows: list[int]) -> Any:
        return torch.utils.data.default_collate([one_sample(row) for row in rows])

    optimizer, batch_size = torch.optim.Adam(model.parameters()), recipe.schedule.batch_size
    rows: Any = range((steps + 1) * batch_size)
    finished = []
    for batch in DataLoader(rows, batch_size, collate_fn=collate):
        loss = model.loss(*(value.to(device) for value in batch))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()
        finished.append(time.perf_counter())
    return steps * batch_size / (finished[-1] - finished[0])


def course_loop(size: str, data: PoseDataset, steps: int, device: torch.device) -> float:
    """Samples a second in the course's trainer with the size's own recipe, after a warm-up."""
    model, recipe = StackedHourglass(hourglass_config(size, skeleton=LSP)), RECIPES[size]
    if isinstance(model.stem, MobileStem):
        model.stem.freeze()
    for count in (2, steps):
        schedule = replace(recipe.schedule, steps=count)
        history = fit(model, data, schedule, recipe.augmentation, device=device, progress=False)
    return steps * schedule.batch_size / history.seconds


def _prediction(data: PoseDataset, device: str, folder: Path) -> Iterator[tuple[str, float]]:
    predictor, images = Predictor(device=device), itertools.cycle(s.image for s in data[:20])
    box, large = data[0].box, geometry.resize(data[0].image, 24)[0]
    yield (
        "predict: one small picture, given a box (ms)",
        1e3 * seconds(lambda: predictor(next(images), box), 20),
    )
    yield "predict: one small picture (ms)", 1e3 * seconds(lambda: predictor(next(images)), 20)
    yield "predict: one 9-megapixel picture (ms)", 1e3 * seconds(lambda: predictor(large), 5)
    yield (
        "predict: a 9-megapixel picture of nobody (ms)",
        1e3 * seconds(lambda: predictor(0 * large)),
    )
    for sample in data[:100]:
        to_pillow(sample.image).save(folder / f"{sample.name}.jpg")
    quiet: dict[str, Any] = {"device": device, "progress": False}
    yield "predict: a folder of 100 (pictures/s)", 100 / seconds(lambda: predict(folder, **quiet))
    video, command = folder / "clip.mp4", [sys.executable, "-m", "course_lib", "predict"]
    with write_video(video) as append:
        for frame in studio.film(100, SEED, studio.Shoot((160, 120))):
            append(geometry.resize(frame.image, 4)[0])
    elapsed = seconds(lambda: predict(video, draw=folder, **quiet))
    yield "predict: a 640×480 video, drawn (frames/s)", 100 / elapsed
    command += [str(folder / f"{data[0].name}.jpg"), "--device", device]
    elapsed = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
    yield "predict: one picture from the command line (s)", elapsed


def run_benchmarks(device: str = "auto") -> Iterator[tuple[str, float]]:
    """Each measurement, as a name with its unit and a value."""
    chosen, data = pick_device(device), load_studio(256, SEED).with_skeleton(LSP)
    for side, count in ((128, 512), (512, 32)):
        shoot = studio.Shoot((side, side))
        elapsed = seconds(lambda: list(studio.photograph(count, SEED, shoot)))  # noqa: B023
        yield f"render at {side} px (pictures/s)", count / elapsed
    yield "read from the cache (samples/s)", len(data) / seconds(lambda: list(data), 3)
    many = data[list(range(len(data))) * 400]
    elapsed = seconds(lambda: score(many.labels["xy"] + 1, LSP, many))
    yield "all metrics (people/s)", len(many) / elapsed
    for size, steps in (("quick", 100), ("course", 6), ("paper", 2)):
        steps = steps if chosen.type == "cpu" else 200
        yield f"train {size}: plain loop (samples/s)", plain_loop(size, data, steps, chosen)
        yield f"train {size}: course trainer (samples/s)", course_loop(size, data, steps, chosen)
    with tempfile.TemporaryDirectory() as folder:
        yield from _prediction(data, device, Path(folder))

"""A stopwatch, and the two training loops that are timed with it: the usual one, and ours."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import psutil
import torch
from torch import Tensor
from torch.utils.data import DataLoader, default_collate

from course_lib.training import History, Schedule
from course_lib.training.loop import ROUND

GPU_STEPS = 50  # that are timed, at the least. Fewer would mostly come from the workers' queue.


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median time that `work` takes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return sorted(times)[repeats // 2]


def run_measured(command: Sequence[str]) -> tuple[float, int]:
    """The seconds that a command takes, and the most bytes that it is seen to hold."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):  # it has just ended
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak


def compared(title: str, unit: str, plain: float, ours: float) -> Iterator[tuple[str, float]]:
    """The benchmark's rows for the speeds of the two loops."""
    yield f"train {title}: plain loop ({unit}/s)", plain
    yield f"train {title}: course trainer ({unit}/s)", ours
    yield f"train {title}: ratio", ours / plain


class Laps:
    """Call it at equal intervals of work. What came before the first call was a warm-up."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def __call__(self) -> float:
        self.times.append(time.perf_counter())
        return 0.0

    def per_second(self) -> float:
        return (len(self.times) - 1) / (self.times[-1] - self.times[0])


def _collate(one_sample: Callable[[int], Sequence[Tensor]], rows: list[int]) -> Any:
    return default_collate([one_sample(row) for row in rows])


def plain_training(
    model: Any,
    one_sample: Callable[[int], Sequence[Tensor]],
    batch_size: int,
    steps: int,
    device: torch.device,
    loss_of: Callable[..., Tensor] | None = None,
    workers: int = 4,
) -> float:
    """Samples a second with a DataLoader, float32, default Adam and `loss.item()` at each step.

    The loader has no `workers` if they would take the model's own processors, or cannot be forked.
    """
    warm_up, steps = (1, steps) if device.type == "cpu" else (5, max(steps, GPU_STEPS))
    workers = 0 if device.type == "cpu" or sys.platform == "win32" else workers
    optimizer, laps = torch.optim.Adam(model.to(device).parameters()), Laps()
    rows: Any = range((warm_up + steps) * batch_size)
    loader = DataLoader(
        *(rows, batch_size),
        num_workers=workers,
        collate_fn=partial(_collate, one_sample),
        multiprocessing_context="fork" if workers else None,
    )
    for done, batch in enumerate(loader, 1):
        loss = (loss_of or model.loss)(*(value.to(device) for value in batch))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()
        if done >= warm_up:
            laps()
    return batch_size * laps.per_second()


def course_training(
    train: Callable[..., History], schedule: Schedule, steps: int, device: torch.device
) -> float:
    """Samples a second in `train(schedule, **options)`, once it has warmed up.

    On a GPU the first round tunes the kernels and records the graph, so timing starts after it.
    """
    train = partial(train, device=device, progress=False)
    if device.type == "cpu":
        train(replace(schedule, steps=2))
        return steps * schedule.batch_size / train(replace(schedule, steps=steps)).seconds
    train(replace(schedule, steps=ROUND + max(steps, GPU_STEPS)), validate=(laps := Laps()))
    return ROUND * schedule.batch_size * laps.per_second()

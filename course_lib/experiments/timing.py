"""A stopwatch, and the ordinary training loop that ours is timed against."""

import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import psutil
import torch
from torch import Tensor
from torch.utils.data import DataLoader, default_collate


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


def plain_training(
    model: Any,
    one_sample: Callable[[int], Sequence[Tensor]],
    batch_size: int,
    steps: int,
    device: torch.device,
    loss_of: Callable[..., Tensor] | None = None,
) -> float:
    """Samples a second with a DataLoader, float32, default Adam and `loss.item()` at each step."""

    def collate(rows: list[int]) -> Any:
        return default_collate([one_sample(row) for row in rows])

    optimizer, finished = torch.optim.Adam(model.to(device).parameters()), []
    rows: Any = range((steps + 1) * batch_size)
    for batch in DataLoader(rows, batch_size, collate_fn=collate):
        loss = (loss_of or model.loss)(*(value.to(device) for value in batch))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()
        finished.append(time.perf_counter())
    return steps * batch_size / (finished[-1] - finished[0])

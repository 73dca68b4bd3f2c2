"""Feed the trainer: from the device's own memory if the data fits there, else from disk."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any, Protocol

import psutil
import torch
from torch import Tensor
from torch.utils.data import DataLoader, default_collate

from course_lib import geometry
from course_lib.datasets import PoseDataset
from course_lib.errors import CourseError
from course_lib.samples import Sample

Batch = dict[str, Tensor]
Mixture = Sequence[tuple[PoseDataset, int]]  # datasets, each with its repeats in an epoch
AT_ONCE = 128  # tiles, while a whole dataset is read
WORKERS_SHARE = 1000  # the fewest tiles for which a worker is worth starting


class Batches(Protocol):
    """A source of training batches."""

    def __len__(self) -> int:
        """The number of samples in one epoch."""

    def fetch(self, rows: Tensor, device: torch.device) -> Iterator[Batch]:
        """One batch on `device` for each line of `rows` [steps, batch size]."""


class Resident:
    """Tensors [N, ...] that live on the device. An epoch visits `pool`, by default every row.

    A pool [clips, T] gives all T rows of each clip that is chosen.
    """

    def __init__(self, tensors: Batch, pool: Tensor | None = None) -> None:
        self.tensors = tensors
        self.pool = torch.arange(len(next(iter(tensors.values())))) if pool is None else pool

    def __len__(self) -> int:
        return len(self.pool)

    def fetch(self, rows: Tensor, device: torch.device) -> Iterator[Batch]:
        self.tensors = {key: value.to(device) for key, value in self.tensors.items()}
        for lines in rows.split(10_000):  # a long run's rows would fill a small GPU
            for chosen in self.pool[lines].flatten(1).to(device):
                yield {key: value.index_select(0, chosen) for key, value in self.tensors.items()}


class Tiles:
    """Samples from several datasets, each fitted into a square of one size so that they stack."""

    def __init__(self, datasets: Sequence[PoseDataset], side: int) -> None:
        self.datasets, self.side = datasets, side
        self.index = [(data, row) for data in datasets for row in range(len(data))]

    def __len__(self) -> int:
        return len(self.index)

    def tile(self, sample: Sample) -> tuple[Tensor, Batch]:
        """A uint8 image [3, H, W] that fits the square, and the sample's labels in its pixels."""
        factor = self.side / max(geometry.size_of(sample.image))
        image, matrix = geometry.resize(sample.image, factor)
        xy, box = geometry.transform(sample.xy, matrix), geometry.transform_box(sample.box, matrix)
        return image, {"xy": xy, "labelled": sample.labelled, "box": box}

    def __getitem__(self, rows: Sequence[int]) -> Batch:
        tiles = torch.zeros(len(rows), self.side, self.side, 3, dtype=torch.uint8)
        labels: list[Any] = [None] * len(rows)
        for data in self.datasets:
            slots = [slot for slot, row in enumerate(rows) if self.index[row][0] is data]
            samples = data.read(self.index[rows[slot]][1] for slot in slots)
            for slot, sample in zip(slots, samples, strict=True):
                image, labels[slot] = self.tile(sample)
                tiles[slot, : image.shape[1], : image.shape[2]] = image.permute(1, 2, 0)
        return {"tiles": tiles} | default_collate(labels)


def read_tiles(tiles: Tiles, lines: Iterable[Tensor], device: torch.device) -> Iterator[Batch]:
    """A batch on `device` for each line of rows, read by workers if a GPU is waiting.

    They have to be forked, since one that started afresh would run the user's script again.
    """
    forks = device.type == "cuda" and sys.platform == "linux"
    workers = min(8, torch.get_num_threads(), len(tiles) // WORKERS_SHARE) if forks else 0
    loader: Any = DataLoader(
        tiles,  # type: ignore[arg-type]
        batch_size=None,
        sampler=(line.flatten().tolist() for line in lines),
        num_workers=workers,
        multiprocessing_context="fork" if workers else None,
        pin_memory=workers > 0,
        generator=torch.Generator(),  # or it would draw from the trainer's random numbers
    )
    for batch in loader:
        yield {key: value.to(device, non_blocking=True) for key, value in batch.items()}


class Streamed:
    """Tiles that are read from the cache as they are needed."""

    def __init__(self, tiles: Tiles, pool: Tensor) -> None:
        self.tiles, self.pool = tiles, pool

    def __len__(self) -> int:
        return len(self.pool)

    def fetch(self, rows: Tensor, device: torch.device) -> Iterator[Batch]:
        return read_tiles(self.tiles, (self.pool[line] for line in rows), device)


class Preloaded:
    """Tiles that are all moved to the device, though not until some are needed."""

    def __init__(self, tiles: Tiles, pool: Tensor) -> None:
        self.tiles, self.pool = tiles, pool

    def __len__(self) -> int:
        return len(self.pool)

    def fetch(self, rows: Tensor, device: torch.device) -> Iterator[Batch]:
        count, everything = len(self.tiles), Batch()
        lines = torch.arange(count).split(AT_ONCE)
        for line, batch in zip(lines, read_tiles(self.tiles, lines, device), strict=True):
            everything = everything or {
                k: v.new_empty(count, *v.shape[1:]) for k, v in batch.items()
            }
            for key, value in batch.items():
                everything[key][line] = value
        return Resident(everything, self.pool).fetch(rows, device)


def as_mixture(data: PoseDataset | Mixture) -> Mixture:
    """One dataset as a mixture in which it comes once an epoch. A mixture stays as it is."""
    return [(data, 1)] if isinstance(data, PoseDataset) else data


def data_settings(mixture: Mixture, augmentation: Any) -> dict[str, Any]:
    """What must not change about the data, if a run is to be resumed."""
    named = [(part.name, len(part), times) for part, times in mixture]
    return {"data": named, "augmentation": asdict(augmentation)}


def clip_rows(data: PoseDataset, frames: int) -> Tensor:
    """The rows [N, frames] of every run of consecutive frames. A still picture is repeated."""
    rows = torch.arange(len(data))
    if "frame" not in data.labels:
        return rows[:, None].expand(-1, frames)
    runs = (rows[:, None] + torch.arange(frames))[: max(0, len(data) - frames + 1)]
    runs = runs[(data.labels["frame"][runs].diff() == 1).all(-1)]
    if not len(runs):
        raise CourseError(f"No clip of {data.name} is {frames} frames long.")
    return runs


def tile_batches(
    mixture: Mixture,
    input_size: int,
    device: torch.device,
    stream: bool | None = None,
    frames: int = 1,
) -> Batches:
    """Batches, in clips of `frames`, from datasets that are each repeated some times an epoch."""
    datasets = [data for data, _ in mixture]
    context = torch.cat([d.spans[:, 1:].amax(1) / d.labels["box"][:, 2:].amax(1) for d in datasets])
    tiles = Tiles(datasets, round(input_size * max(1.15, float(context.median()))))
    return batches_of(tiles, [times for _, times in mixture], device, stream, frames)


def batches_of(
    tiles: Tiles,
    repeats: Sequence[int],
    device: torch.device,
    stream: bool | None = None,
    frames: int = 1,
) -> Batches:
    """Batches of tiles, in which each of their datasets comes so many times an epoch.

    They stream if asked to, or if they would take more than half the device's free memory.
    """
    rows = torch.arange(len(tiles)).split([len(data) for data in tiles.datasets])
    parts = zip(rows, tiles.datasets, repeats, strict=True)
    pool = torch.cat([own[clip_rows(data, frames)].repeat(times, 1) for own, data, times in parts])
    if stream is None:
        free = psutil.virtual_memory().available
        if device.type == "cuda":
            free = min(free, torch.cuda.mem_get_info(device)[0])
        stream = len(tiles) * tiles.side**2 * 3 > free / 2
    return (Streamed if stream else Preloaded)(tiles, pool)


def shuffled_rows(samples: int, batch_size: int, steps: int, seed: int) -> Tensor:
    """The rows [steps, batch size] of a whole run: shuffled epochs, end to end.

    A batch may straddle two epochs, so there is never a short one to upset BatchNorm.
    """
    generator = torch.Generator().manual_seed(seed)
    epochs = -(-steps * batch_size // samples)
    order = [torch.randperm(samples, generator=generator, dtype=torch.int32) for _ in range(epochs)]
    return torch.cat(order)[: steps * batch_size].view(steps, batch_size)

"""Decode (or render) a dataset once into an HDF5 file, and read samples back from it.

The labels of all samples are small, so they are kept in memory. Pixels stay on disk, end to end in
one array, and are read on demand: a dataset can be larger than memory.
"""

import glob
import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import overload

import h5py
import numpy as np
import torch
from torch import Tensor

from course_lib.errors import CourseError
from course_lib.files import cache_home, replacing
from course_lib.samples import JOINT_FIELDS, Sample
from course_lib.skeletons import CUSTOM, HAND, Skeleton, convert

FORMAT = 1


@dataclass(frozen=True, eq=False, repr=False)
class PoseDataset(Sequence[Sample]):
    """Samples by index. A slice or a list of indices gives a smaller dataset."""

    name: str
    skeleton: Skeleton
    #: Each tensor field of `Sample` except the image, stacked over samples
    labels: dict[str, Tensor]
    names: list[str]
    path: Path
    spans: Tensor  # [N, 3] where each image starts in the file, its height and its width

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        noun = {HAND.name: "hands", CUSTOM: "subjects"}.get(self.skeleton.name, "people")
        return f"<{self.name}: {len(self)} {noun}, {len(self.skeleton)} joints each>"

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice | list[int]) -> "PoseDataset": ...
    def __getitem__(self, index: int | slice | list[int]) -> "Sample | PoseDataset":
        if not isinstance(index, slice | list):
            return next(self.read([range(len(self))[index]]))
        rows = list(range(len(self))[index]) if isinstance(index, slice) else index
        labels = {key: value[rows] for key, value in self.labels.items()}
        names = [self.names[row] for row in rows]
        return replace(self, labels=labels, names=names, spans=self.spans[rows])

    def __iter__(self) -> Iterator[Sample]:
        return self.read(range(len(self)))

    def read(self, rows: Iterable[int]) -> Iterator[Sample]:
        """The samples at `rows`, with the file opened only once."""
        if not self.path.exists():
            raise CourseError(f"The cache of {self.name} was rebuilt or deleted. Load it again.")
        with h5py.File(self.path, locking=False) as file:
            pixels = file["pixels"]
            for row in rows:
                start, height, width = self.spans[row].tolist()
                flat = torch.from_numpy(pixels[start : start + height * width * 3])
                image = flat.view(height, width, 3).permute(2, 0, 1)
                labels = {key: value[row].clone() for key, value in self.labels.items()}
                yield Sample(self.names[row], self.skeleton, image, **labels)

    def with_skeleton(self, skeleton: Skeleton) -> "PoseDataset":
        """The same people with another skeleton's joints; those we lack are unlabelled."""
        labels = {
            key: convert(value, self.skeleton, skeleton, dim=1) if key in JOINT_FIELDS else value
            for key, value in self.labels.items()
        }
        return replace(self, skeleton=skeleton, labels=labels)


def digest(*parts: object) -> str:
    """A short name that changes whenever one of `parts` does."""
    return hashlib.sha256(repr((FORMAT, parts)).encode()).hexdigest()[:16]


def folder_state(folder: Path) -> list[tuple[str, int, int]]:
    """The name, size and modification time of everything under `folder`."""
    state = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir():
            state += folder_state(path)
        else:
            status = path.stat()
            state.append((path.name, status.st_size, status.st_mtime_ns))
    return state


def _write(path: Path, name: str, samples: Iterable[Sample]) -> None:
    names, spans, labels = [], [], []
    with replacing(path) as partial, h5py.File(partial, "w") as file:
        pixels = file.create_dataset("pixels", (0,), np.uint8, maxshape=(None,), chunks=(2**16,))
        for sample in samples:
            tensors = sample.tensors()
            image, start = tensors.pop("image").permute(1, 2, 0), len(pixels)
            pixels.resize((start + image.numel(),))
            pixels[start:] = image.flatten().numpy()
            names.append(sample.name)
            spans.append((start, *image.shape[:2]))
            labels.append(tensors)
        if not names:
            raise CourseError(f"{name} has no labelled person.")
        file["names"], file["spans"] = np.array(names, dtype=h5py.string_dtype()), spans
        for key in labels[0]:
            file[f"labels/{key}"] = torch.stack([row[key] for row in labels]).numpy()


def cached_file(
    name: str, suffix: str, write: Callable[[Path], None], identity: object, state: object
) -> Path:
    """A file in the cache, calling `write` only if there is no current one.

    `identity` says which data this is, and `state` what its source looks like now. When the state
    changes the file is made again and the old one is deleted.
    """
    stem = f"{name.replace(' ', '-')}-{digest(identity)}"
    path = cache_home() / f"{stem}-{digest(state)}{suffix}"
    if not path.exists():
        write(path)
        for stale in set(cache_home().glob(f"{glob.escape(stem)}-*{suffix}")) - {path}:
            stale.unlink(missing_ok=True)
    return path


def cached(
    name: str,
    skeleton: Skeleton,
    make: Callable[[], Iterable[Sample]],
    identity: object,
    state: object,
) -> PoseDataset:
    """The dataset that `make` produces, by way of `cached_file`."""
    path = cached_file(name, ".h5", lambda path: _write(path, name, make()), identity, state)
    with h5py.File(path, locking=False) as file:
        labels = {key: torch.from_numpy(value[:]) for key, value in file["labels"].items()}
        names, spans = list(file["names"].asstr()[:]), torch.from_numpy(file["spans"][:])
    return PoseDataset(name, skeleton, labels, names, path, spans)

"""What a label file says about one person, and how that becomes a `Sample`."""

import json
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from scipy.io import loadmat
from torch import Tensor
from tqdm.auto import tqdm

from course_lib import geometry
from course_lib.errors import CourseError, refuse_constant
from course_lib.images import read_image
from course_lib.samples import Sample
from course_lib.skeletons import Skeleton

#: A sample keeps this many times its box, which leaves room to zoom out and rotate,
CONTEXT = 1.5
#: and is shrunk if its box has more pixels a side than this.
LARGEST_BOX = 384
_EXTRAS = ("head_box", "area", "person_box", "frame", "xyz", "intrinsics")


@dataclass(frozen=True, eq=False)
class Annotation:
    """The fields of `Sample`, in pixels of the file at `path`. No box means the whole picture."""

    path: Path
    xy: Tensor
    labelled: Tensor
    visible: Tensor
    box: Tensor | None = None
    head_box: Tensor | None = None
    area: Tensor | None = None
    person_box: Tensor | None = None
    frame: Tensor | None = None
    xyz: Tensor | None = None
    intrinsics: Tensor | None = None
    upright: bool = False  # do the labels follow the picture's EXIF rotation?


def read_matlab(path: Path, key: str, **options: Any) -> Any:
    """One variable of a MATLAB file."""
    try:
        with path.open("rb") as file:
            return loadmat(file, **options)[key]
    except Exception as error:  # scipy raises half a dozen types for a damaged file
        raise CourseError(f"Cannot read {key!r} from {path}: {error!r}") from error


def read_json(path: Path) -> Any:
    """The contents of a JSON file, in which every number must be finite."""
    try:
        return json.loads(path.read_bytes(), parse_constant=refuse_constant)
    except ValueError as error:
        raise CourseError(f"Cannot read {path}: {error}.") from error


def read_numbers(path: Path) -> list[float]:
    """All the numbers in a text file, which has spaces or commas between them."""
    numbers: list[float] = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        try:
            numbers += map(float, line.replace(",", " ").split())
        except ValueError as error:
            raise CourseError(f"Cannot read line {number} of {path}: {error}.") from error
    return numbers


def from_matlab(xy: Any) -> Tensor:
    """Coordinates that count from 1, as MATLAB's do, in the course's pixels."""
    return torch.tensor(xy, dtype=torch.float32) - 1


def to_matlab(xy: Tensor) -> Tensor:
    """The inverse of `from_matlab`, for a dataset's own evaluation code."""
    return xy + 1


def with_pictures(people: list[Annotation]) -> list[Annotation]:
    """The people whose picture exists. Official sets lack a stray few; more means a broken copy."""
    missing = {path for path in {person.path for person in people} if not path.exists()}
    if len(missing) > len(people) / 2000:
        raise CourseError(f"{len(missing)} labelled pictures are missing, such as {min(missing)}.")
    if missing:
        warnings.warn(f"Skipping missing pictures: {sorted(p.name for p in missing)}", stacklevel=2)
    return [person for person in people if person.path not in missing]


def first_few(people: list[Annotation], limit: int | None) -> list[Annotation]:
    """The first `limit` people, or if they are frames of video, the first `limit` clips."""
    starts = [i for i, person in enumerate(people) if not person.frame]
    return people[: starts[limit]] if limit and limit < len(starts) else people


def decode(
    people: Sequence[Annotation], skeleton: Skeleton, title: str, largest: int = LARGEST_BOX
) -> Iterator[Sample]:
    """Read each picture once, and cut each person's surroundings out of it."""
    progress = tqdm(people, f"Decoding {title}", leave=False, delay=1)
    for (path, upright), group in groupby(progress, lambda person: (person.path, person.upright)):
        image = read_image(path, upright)
        for person in group:
            box = geometry.image_box(geometry.size_of(image)) if person.box is None else person.box
            xy = torch.where(person.labelled[:, None], person.xy, 0.0)
            masks = person.labelled, person.visible & person.labelled
            extras = {key: getattr(person, key) for key in _EXTRAS}
            sample = Sample(path.name, skeleton, image, xy, *masks, box, **extras)  # type: ignore[arg-type]
            factor = min(1.0, largest / float(box[2:].max()))
            region = geometry.square_box(box, CONTEXT)
            yield sample.with_image(*geometry.cut_out(image, region, factor))

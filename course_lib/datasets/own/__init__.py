"""Your own keypoints, of any skeleton: COCO JSON, YOLO-pose text or a CSV of points.

The path of the label file goes wherever a dataset's name does.
"""

import csv
import zlib
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from course_lib import geometry
from course_lib.datasets.annotation import Annotation, decode
from course_lib.datasets.cache import PoseDataset, cached, digest, folder_state
from course_lib.datasets.lsp import LSP_MARGIN
from course_lib.datasets.own.coco_json import read_coco_json
from course_lib.datasets.own.labels import Labels
from course_lib.datasets.own.points_csv import read_points_csv
from course_lib.datasets.own.yolo_yaml import image_roots, read_yolo_yaml
from course_lib.errors import CourseError
from course_lib.images import upright_size

READERS = {".json": read_coco_json, ".yaml": read_yolo_yaml, ".yml": read_yolo_yaml}
READERS |= {".csv": read_points_csv, ".tsv": read_points_csv}
SMALLEST = 4  # pixels that a subject's joints must span
MOST_MEGABYTES = 500  # of a label file, which is read whole


def is_label_file(name: str | Path) -> bool:
    return Path(name).suffix.lower() in READERS


def split_by_name(picture: Path) -> str:
    """Two tenths test and one tenth val. A picture keeps its split when others are added."""
    return {0: "test", 1: "test", 2: "val"}.get(zlib.crc32(bytes(Path(picture.name))) % 10, "train")


def _state(path: Path) -> str:
    """Changes whenever the labels do."""
    roots = image_roots(path) if READERS[path.suffix.lower()] is read_yolo_yaml else []
    folders = [folder_state(root / part) for root in roots for part in ("images", "labels")]
    return digest(path.read_bytes(), folders)


def _framed(subject: Annotation) -> Annotation:
    """With the tight box round its joints, and the crop that the subject finder would give it."""
    tight = geometry.box_around(subject.xy, subject.labelled)
    return replace(subject, person_box=tight, box=geometry.square_box(tight, LSP_MARGIN))


@lru_cache(4)
def _read(path: Path, state: str) -> Labels:
    try:
        labels = READERS[path.suffix.lower()](path)
    except KeyError as error:
        raise CourseError(f"Cannot read {path}: it has no {error}.") from error
    except (ValueError, TypeError, IndexError, AttributeError, csv.Error) as error:
        raise CourseError(f"Cannot read {path}: {str(error).rstrip('.')}.") from error
    if not labels.subjects:
        raise CourseError(f"{path} labels no subject.")
    framed = [_framed(one) for one in labels.subjects]
    kept = [one for one in framed if one.person_box[2:].max() >= SMALLEST]  # type: ignore[index]
    if not kept:
        raise CourseError(
            f"No subject in {path} has joints that lie {SMALLEST} pixels apart. Are they in pixels?"
        )
    size_of = cache(upright_size)
    for one in kept:
        whole = geometry.image_box(size_of(one.path))
        outside = (geometry.normalize(one.xy[one.labelled], whole).abs() > 0.5).any(-1)
        if outside.float().mean() > 0.5:
            raise CourseError(
                f"In {path}, most of a subject lies outside {one.path}. Was it resized?"
            )
    told = any(labels.splits.values())
    splits = {
        key: said or ("train" if told else split_by_name(key))
        for key, said in labels.splits.items()
    }
    return Labels(labels.skeleton, sorted(kept, key=lambda one: one.path), splits)


def read_labels(name: str | Path) -> Labels:
    """The subjects that can be used, each with its crop, and a split for every picture."""
    if not (path := Path(name).expanduser().absolute()).is_file():
        raise CourseError(f"There is no label file {path}.")
    if path.stat().st_size > MOST_MEGABYTES * 10**6:
        raise CourseError(f"{path} is over {MOST_MEGABYTES} MB. Split it into several files.")
    return _read(path, _state(path))


def load_own(name: str | Path, split: str, limit: int | None) -> PoseDataset:
    """One split. Its cache follows the labels and the pictures."""
    path, labels = Path(name).expanduser().absolute(), read_labels(name)
    subjects = [one for one in labels.subjects if labels.splits[one.path] == split][:limit]
    title = f"{path.stem[:60]} {split}"
    state = _state(path), [(one.path, one.path.stat().st_mtime_ns) for one in subjects]

    return cached(
        title,
        labels.skeleton,
        lambda: decode(subjects, labels.skeleton, title),
        (path, limit),
        state,
    )

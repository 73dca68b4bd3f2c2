"""Any skeleton in YOLO-pose text, with the data.yaml that describes it."""

from pathlib import Path
from typing import Any

import yaml

from course_lib.datasets.own.labels import Labels, skeleton_of, split_named
from course_lib.datasets.yolo_pose import read_yolo_pose
from course_lib.errors import CourseError


def image_roots(path: Path) -> list[Path]:
    """The folders that hold `images/` and `labels/`: the file's own, or one for each split."""
    candidates = [path.parent, *sorted(path.parent.iterdir())]
    return [f for f in candidates if (f / "images").is_dir() and (f / "labels").is_dir()]


def _split_of(picture: Path, path: Path, about: dict[str, Any]) -> str:
    """The first split whose folder in data.yaml holds the picture, or else one in its path."""
    for split in ("train", "val", "test"):
        folders = about.get(split) or []
        for folder in folders if isinstance(folders, list) else [folders]:
            if picture.is_relative_to(path.parent / str(folder).removeprefix("../")):
                return split
    names = picture.parent.relative_to(path.parent).parts
    return next(filter(None, map(split_named, names)), "")


def read_yolo_yaml(path: Path) -> Labels:
    """Uses its `kpt_shape`, and its `kpt_names` and `flip_idx` if it has them."""
    try:
        about = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise CourseError(str(error)) from error
    if not isinstance(about, dict):
        raise CourseError("it needs lines such as `kpt_shape: [17, 3]`")
    count = about["kpt_shape"][0]
    names = about.get("kpt_names") or [f"point_{row}" for row in range(count)]
    names = next(iter(names.values())) if isinstance(names, dict) else names  # by class
    if len(names) != count:
        raise CourseError(f"`kpt_shape` says {count} joints, but `kpt_names` has {len(names)}")
    mirror = about.get("flip_idx")
    told = mirror != list(range(count))  # tools write that when they have not been told
    skeleton = skeleton_of(names, mirror=mirror if told else None)
    if not (roots := image_roots(path)):
        raise CourseError("there are no images/ and labels/ beside it, or one folder down")
    subjects = [one for root in roots for one in read_yolo_pose(root, skeleton)]
    splits = {one.path: _split_of(one.path, path, about) for one in subjects}
    train, found = str(about.get("train") or ""), set(splits.values())
    if train and not train.endswith(".txt") and "train" not in found and "" in found:
        raise CourseError(f"`train` names {train}, but there is no labelled picture there")
    if any(splits.values()):  # then a folder that belongs to none is not part of the dataset
        subjects = [one for one in subjects if splits[one.path]]
    return Labels(skeleton, subjects, splits)

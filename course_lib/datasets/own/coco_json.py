"""Any skeleton in COCO's keypoint JSON, as CVAT, COCO Annotator and Roboflow export it."""

import json
from functools import cache
from pathlib import Path

import torch

from course_lib.datasets.annotation import Annotation
from course_lib.datasets.own.labels import Labels, Pictures, skeleton_of, split_named
from course_lib.errors import CourseError
from course_lib.images import upright_size


def read_coco_json(path: Path) -> Labels:
    """Flags are 0 for unlabelled, 1 for hidden and 2 for visible. Crowds are skipped."""
    content = json.loads(path.read_bytes())
    if not isinstance(content, dict) or "annotations" not in content:
        raise CourseError("it has no `annotations`. Export your labels in COCO's keypoint format")
    kinds = [kind for kind in content["categories"] if kind.get("keypoints")]
    if len({tuple(kind["keypoints"]) for kind in kinds}) != 1:
        raise CourseError("its `categories` must name one list of `keypoints`, and only one")
    bones = [(int(a), int(b)) for a, b in kinds[0].get("skeleton") or []]
    first = 0 if any(0 in bone for bone in bones) else 1  # COCO counts from 1, but not all tools do
    skeleton = skeleton_of(kinds[0]["keypoints"], [[a - first, b - first] for a, b in bones])
    images = {item["id"]: item for item in content["images"]}
    pictures, size_of, subjects = Pictures(path), cache(upright_size), []
    for number, item in enumerate(content["annotations"], 1):
        if item.get("iscrowd") or not item.get("keypoints"):
            continue
        try:
            table = torch.tensor(item["keypoints"], dtype=torch.float32).view(len(skeleton), 3)
            image = images[item["image_id"]]
        except (RuntimeError, TypeError, ValueError, KeyError) as error:
            raise CourseError(
                f"annotation {number} needs a known `image_id` and {3 * len(skeleton)} numbers"
            ) from error
        picture = pictures.find(image["file_name"] or "")
        said = image.get("width"), image.get("height")
        if all(said) and said != (size := size_of(picture)):
            raise CourseError(f"it labels {picture.name} at a size of {said}, but that is {size}")
        flags = table[:, 2] * table.isfinite().all(-1)
        subjects.append(Annotation(picture, table[:, :2], flags > 0, flags > 1, upright=True))
    split = split_named(path.stem) or split_named(path.parent.name)
    return Labels(skeleton, subjects, {one.path: split for one in subjects})

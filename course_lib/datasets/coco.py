"""COCO person keypoints."""

from pathlib import Path

import torch

from course_lib import geometry
from course_lib.datasets.annotation import Annotation, read_json

MARGIN = 1.25


def read_coco(folder: Path, split: str) -> list[Annotation]:
    """Flags are 0 for unlabelled, 1 for hidden and 2 for visible. Crowds are skipped."""
    labels = folder / "annotations" / f"person_keypoints_{split}2017.json"
    content = read_json(labels)
    paths = {item["id"]: folder / f"{split}2017" / item["file_name"] for item in content["images"]}
    people = []
    for person in sorted(content["annotations"], key=lambda person: person["image_id"]):
        if person.get("iscrowd") or not any(person["keypoints"][2::3]):
            continue
        table = torch.tensor(person["keypoints"], dtype=torch.float32).view(17, 3)
        xy, flags = table[:, :2], table[:, 2]
        box = geometry.square_box(geometry.box_from_corner(*person["bbox"]), MARGIN)
        path, area = paths[person["image_id"]], torch.tensor(float(person["area"]))
        people.append(Annotation(path, xy, flags > 0, flags == 2, box, area=area))
    return people

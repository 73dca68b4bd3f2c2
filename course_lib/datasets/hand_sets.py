"""The published datasets whose hands have all 21 joints. Each reader gives OpenPose's order."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from course_lib import cameras, geometry, hands
from course_lib.datasets.annotation import Annotation, read_json, read_matlab, read_numbers
from course_lib.datasets.pickled import read_dictionary
from course_lib.errors import CourseError

#: RHD lists each finger from its tip to its base.
RHD_ORDER = [0, *(base + step for base in range(1, 21, 4) for step in (3, 2, 1, 0))]
FEWEST_JOINTS = 11  # that must be in the picture, of a hand in RHD or CMU's sets
GE_SIDE = 256


def _floats(values: Any, *shape: int) -> Tensor:
    return torch.as_tensor(values, dtype=torch.float32).reshape(*shape)


def _hand(
    path: Path, xy: Tensor, labelled: Tensor | None = None, cropped: bool = False, **extras: Any
) -> Annotation:
    """One hand. A `cropped` one comes with its box, as its picture may hold other hands."""
    labelled = torch.ones(len(xy), dtype=torch.bool) if labelled is None else labelled
    box = hands.hand_box(xy, labelled)
    crop = hands.crop_box(box) if cropped else None
    return Annotation(
        path, xy, labelled, extras.pop("visible", labelled), crop, person_box=box, **extras
    )


def read_ge2019(folder: Path, split: str) -> list[Annotation]:
    """The real-world test set of Ge et al. Each picture is a crop, and its 3D is in centimetres."""
    root = folder / "real_world_testset"
    xyz = 10 * _floats(read_matlab(root / "pose_gt.mat", "pose_gt"), -1, 21, 3)
    names, lens, boxes = (
        read_matlab(root / "params.mat", key) for key in ("image_path", "cam_param", "bbox")
    )
    (fx, fy, cx, cy), (left, top, width, height) = (_floats(v, -1, 4).T for v in (lens, boxes))
    zoom_x, zoom_y, zero = GE_SIDE / width, GE_SIDE / height, torch.zeros_like(fx)
    intrinsics = geometry.affine(
        fx * zoom_x, zero, (cx - left) * zoom_x, zero, fy * zoom_y, (cy - top) * zoom_y
    )
    rows = zip(names, cameras.project(xyz, intrinsics), xyz, intrinsics, strict=True)
    return [
        _hand(root / name.strip(), xy, xyz=joints, intrinsics=k) for name, xy, joints, k in rows
    ]


def read_rhd(folder: Path, split: str) -> list[Annotation]:
    """Both hands of each picture, if enough of them is in it. Its 3D is in metres."""
    name, found = {"train": "training", "test": "evaluation"}[split], []
    for index, labels in sorted(read_dictionary(folder / name / f"anno_{name}.pickle").items()):
        path, intrinsics = folder / name / "color" / f"{index:05}.png", _floats(labels["K"], 3, 3)
        both = (_floats(labels[key], 2, 21, 3)[:, RHD_ORDER] for key in ("uv_vis", "xyz"))
        for table, xyz in zip(*both, strict=True):
            if table[:, 2].sum() >= FEWEST_JOINTS:
                extras = {"visible": table[:, 2] > 0, "xyz": 1000 * xyz, "intrinsics": intrinsics}
                found.append(_hand(path, table[:, :2], None, True, **extras))
    return found


def _cmu_tables(folder: Path, split: str) -> Iterator[tuple[Path, Any]]:
    for labels in sorted((folder / "hand_labels" / f"manual_{split}").glob("[!.]*.json")):
        yield labels.with_suffix(".jpg"), read_json(labels)["hand_pts"]
    panoptic = folder / "hand143_panopticdb"
    if split == "train" and panoptic.exists():
        entries = read_json(panoptic / "hands_v143_14817.json")["root"]
        for index, entry in enumerate(entries):
            yield panoptic / "imgs" / f"{index:08}.jpg", entry["joint_self"]


def read_cmu_hands(folder: Path, split: str) -> list[Annotation]:
    """2D only: the manually annotated pictures and, for training, those of the Panoptic Studio."""
    tables = ((path, _floats(table, 21, 3)) for path, table in _cmu_tables(folder, split))
    return [
        _hand(path, table[:, :2], table[:, 2] > 0, cropped=True)
        for path, table in tables
        if (table[:, 2] > 0).sum() >= FEWEST_JOINTS
    ]


def _numbers(path: Path, columns: int) -> Tensor:
    if len(numbers := read_numbers(path)) != 21 * columns:
        raise CourseError(f"{path} should hold {21 * columns} numbers, not {len(numbers)}.")
    return _floats(numbers, 21, columns)


def read_ganerated(folder: Path, split: str) -> list[Annotation]:
    """Rendered left hands, with and without objects. Its 3D is in millimetres."""
    found = []
    for path in sorted(folder.glob("data/*Object/*/[!.]*_color_composed.png")):
        stem = path.name.removesuffix("color_composed.png")
        xy = _numbers(path.with_name(f"{stem}joint2D.txt"), 2)
        found.append(
            _hand(path, xy, xyz=_numbers(path.with_name(f"{stem}joint_pos_global.txt"), 3))
        )
    return found


def read_freihand(folder: Path, split: str) -> list[Annotation]:
    """The training pictures show every pose four times over, in order. Its 3D is in metres."""
    name = {"train": "training", "test": "evaluation"}[split]
    xyz, intrinsics = (
        _floats(read_json(folder / f"{name}_{key}.json"), -1, rows, 3)
        for key, rows in (("xyz", 21), ("K", 3))
    )
    xy, found = cameras.project(xyz, intrinsics), []
    for path in sorted((folder / name / "rgb").glob("[!.]*.jpg")):
        row = int(path.stem) % len(xyz)
        found.append(_hand(path, xy[row], xyz=1000 * xyz[row], intrinsics=intrinsics[row]))
    return found

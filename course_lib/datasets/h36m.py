"""Human3.6M, for those who hold its licence: three layouts of poses, and three of cameras.

Its world has z up, and is turned on reading so that y is.
"""

import re
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import h5py
import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from course_lib import geometry
from course_lib.cameras import Camera
from course_lib.datasets.annotation import read_json
from course_lib.datasets.pickled import read_npz_dictionary
from course_lib.datasets.views import Views
from course_lib.errors import CourseError
from course_lib.skeletons import H36M, MPII

SUBJECTS = {"train": (1, 5, 6, 7, 8), "fit": (1, 5, 6, 7), "val": (8,), "test": (9, 11)}
CAMERAS = ("54138969", "55011271", "58860488", "60457274")
KEPT = [0, 1, 2, 3, 6, 7, 8, 12, 13, 14, 15, 17, 18, 19, 25, 26, 27]  # of its 32 joints
RENAMED = {"TakingPhoto": "Photo", "WalkingDog": "WalkDog"}  # as S1 has them
#: The MPII joints that the paper uses in place of these
FROM_MPII = {"spine": "thorax", "thorax": "neck", "head": "head_top"}
_Y_UP = torch.tensor([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])


def _tensor(values: Any) -> Tensor:
    return torch.from_numpy(np.asarray(values, dtype=np.float32))


def _camera_numbers(folder: Path, subject: int, index: int) -> list[Any]:
    """A camera's rotation, position, focal lengths, centre, and radial and tangential terms."""
    if (path := folder / "metadata.xml").exists():
        text = ElementTree.parse(path).findtext(".//w0", "")
        numbers = np.array(text.strip().strip("[]").split(), dtype=float).reshape(300)
        outer = numbers[:264].reshape(4, 11, 6)[index, subject - 1]
        inner = np.split(numbers[264:].reshape(4, 9)[index], [2, 4, 7])
        return [Rotation.from_euler("XYZ", outer[:3]).as_matrix(), outer[3:], *inner]
    if (path := folder / "cameras.h5").exists():
        with h5py.File(path) as file:
            group = file[f"subject{subject}/camera{index + 1}"]
            return [group["R"][:].T, *(group[key][:].ravel() for key in "Tfckp")]
    if (path := folder / "camera-parameters.json").exists():
        table = read_json(path)
        outer = table["extrinsics"][f"S{subject}"][CAMERAS[index]]
        inner = table["intrinsics"][CAMERAS[index]]
        rotation, matrix = np.array(outer["R"]), np.array(inner["calibration_matrix"])
        k1, k2, p1, p2, k3 = inner["distortion"]  # in OpenCV's order
        position = -rotation.T @ np.ravel(outer["t"])
        return [rotation, position, matrix.diagonal()[:2], matrix[:2, 2], [k1, k2, k3], [p1, p2]]
    raise CourseError(
        f"{folder} needs the cameras, as metadata.xml, cameras.h5 or camera-parameters.json."
    )


def read_cameras(folder: Path, subjects: tuple[int, ...]) -> Camera:
    """The four cameras of each subject in turn [4 × subjects]."""
    rows = [_camera_numbers(folder, s, index) for s in subjects for index in range(len(CAMERAS))]
    columns = [_tensor(column) for column in zip(*rows, strict=True)]
    if not all(column.isfinite().all() for column in columns):
        raise CourseError(f"A number is missing from the cameras in {folder}.")
    rotation, eye, focal, middle, radial, tangential = columns
    zero = torch.zeros(len(rows))
    intrinsics = geometry.affine(focal[:, 0], zero, middle[:, 0], zero, focal[:, 1], middle[:, 1])
    return Camera(rotation @ _Y_UP.T, eye @ _Y_UP.T, intrinsics, torch.cat([radial, tangential], 1))


def _canonical(take: str) -> str:
    """One name for a take, such as "Photo 1", however a layout spells it."""
    action, *number = re.split("[ _]", take)
    return " ".join([RENAMED.get(action, action), *number])


def _read_take(path: Path) -> np.ndarray:
    """The joints [T, 32, 3] in an HDF5 or a CDF file."""
    import cdflib  # which nothing else needs

    try:
        if path.suffix == ".cdf":
            return np.reshape(cdflib.CDF(path).varget("Pose"), (-1, 32, 3))
        with h5py.File(path) as file:
            return file["3D_positions"][:].T.reshape(-1, 32, 3)
    except (OSError, ValueError, KeyError) as error:
        raise CourseError(f"Cannot read the poses in {path}: {error}") from error


def _read_takes(folder: Path, subjects: tuple[int, ...]) -> Iterator[dict[str, Any]]:
    """For each subject, the joints [T, 32, 3] of each take, in millimetres."""
    archive = folder / "data_3d_h36m.npz"
    packed = read_npz_dictionary(archive, "positions_3d") if archive.exists() else {}
    for subject in (f"S{number}" for number in subjects):
        takes = {name: 1000 * metres for name, metres in packed.get(subject, {}).items()}
        for pattern in ("MyPoses/3D_positions/[!.]*.h5", "MyPoseFeatures/D3_Positions/[!.]*.cdf"):
            takes |= {path.stem: _read_take(path) for path in (folder / subject).glob(pattern)}
        if not takes:
            raise CourseError(
                f"{folder} has no poses of {subject}. data/README.md has the layouts."
            )
        yield {_canonical(name): poses for name, poses in takes.items()}


def _read_detections(path: Path) -> dict[tuple[str, str], Any]:
    """Each subject's and take's points [T, J, 2 or more] from the four cameras."""
    layout = read_npz_dictionary(path, "metadata").get("layout_name", "h36m")
    if layout not in ("h36m", "mpii"):
        raise CourseError(f"{path} has {layout}'s joints. It needs Human3.6M's 17 or MPII's 16.")
    subjects, found = read_npz_dictionary(path, "positions_2d"), {}
    for subject, takes in subjects.items():
        for take, views in takes.items():
            shapes = {np.shape(points)[1:] for points in views if points is not None}
            if len(views) != len(CAMERAS) or not shapes <= set(product((16, 17), (2, 3))):
                raise CourseError(
                    f"In {path}, {subject} {take} needs 4 arrays [frames, 16 or 17, 2]."
                )
            found[subject, _canonical(take)] = views
    if not found:
        raise CourseError(f"{path} holds no detections.")
    return found


def _as_h36m(points: Tensor) -> Tensor:
    """A detector's points [T, 17 or 16, 2] in the order of `H36M`. MPII has no nose."""
    if points.shape[1] == len(H36M):
        return points
    names = [FROM_MPII.get(joint, joint) for joint in H36M.joints]
    by_name = dict(zip(MPII.joints, points.unbind(1), strict=True))
    return torch.stack([by_name.get(name, torch.nan * points[:, 0]) for name in names], 1)


def read_h36m(folder: Path, split: str, detections: Path | None = None) -> Views:
    """Every frame of a split from all four cameras, with its true 2D or a file's detections."""
    subjects = SUBJECTS[split]
    rig, found = read_cameras(folder, subjects), detections and _read_detections(detections)
    rows, skipped = [], []
    for i, takes in enumerate(_read_takes(folder, subjects)):
        for take, poses in sorted(takes.items()):
            world = _tensor(poses)[:, KEPT] @ _Y_UP.T
            for index, camera in enumerate(CAMERAS):
                points = found.get((f"S{subjects[i]}", take), [None] * 4)[index] if found else world
                if points is None:
                    skipped.append(f"S{subjects[i]} {take}.{camera}")
                    continue
                frames = min(len(world), len(points))  # videos and capture stop at different times
                xy = _as_h36m(_tensor(points)[:frames, :, :2]) if found else None
                rows.append((take.split()[0], 4 * i + index, world[:frames], xy))
    if not rows:
        raise CourseError(f"{detections} has no detections of the {split} subjects.")
    if skipped:
        warnings.warn(f"Skipped, for want of detections: {', '.join(skipped)}", stacklevel=2)
    names, cameras, worlds, pixels = zip(*rows, strict=True)
    actions, lengths = tuple(sorted(set(names))), torch.tensor([len(world) for world in worlds])
    return Views(
        f"h36m {split}",
        torch.cat(worlds),
        rig,
        torch.tensor(cameras).repeat_interleave(lengths),
        actions,
        torch.tensor([actions.index(name) for name in names]).repeat_interleave(lengths),
        torch.cat(pixels) if found else None,
    )

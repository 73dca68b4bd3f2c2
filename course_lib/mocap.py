"""Motion capture in the ASF/AMC format of CMU and HDM05, and forward kinematics.

An ASF file describes a rig: a tree of bones at rest. An AMC file gives, for each frame, how far
each bone has turned. A bone's name stands for its *far* end, so "ltibia" is the left ankle.
Positions are in millimetres, in a world frame with y up.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from course_lib.errors import CourseError

MM_PER_INCH = 25.4


@dataclass(frozen=True, eq=False)
class Rig:
    """A tree of J bones. Bone 0 is the root, and a parent always comes before its children."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    offsets: Tensor  # [J, 3] from each bone's near end to its far end, at rest
    axes: Tensor  # [J, 3, 3] the frame in which each bone's angles are measured
    channels: tuple[tuple[str, ...], ...]  # what each bone's numbers in an AMC file mean
    mm_per_unit: float


@dataclass(frozen=True, eq=False)
class Motion:
    root: Tensor  # [T, 3] the root's position
    rotations: Tensor  # [T, J, 3, 3] each bone's turn from rest, relative to its parent


def _from_euler(degrees: np.ndarray) -> Tensor:
    """Turns about the fixed x, then y, then z axis [..., 3] as matrices [..., 3, 3]."""
    matrices = Rotation.from_euler("xyz", degrees.reshape(-1, 3), degrees=True).as_matrix()
    return torch.from_numpy(matrices).float().view(*degrees.shape, 3)


def _lines(path: Path) -> list[list[str]]:
    """The words of each line. Only comments, such as a Windows path, stray from ASCII."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    return [words for line in text.splitlines() if (words := line.partition("#")[0].split())]


def read_asf(path: str | Path) -> Rig:
    """Read a rig."""
    text = "\n".join(" ".join(words) for words in _lines(Path(path)))
    sections = dict(re.findall(r"^:(\w+)(.*?)(?=^:|\Z)", text, re.S | re.M))

    def table(block: str) -> dict[str, list[str]]:
        return {words[0]: words[1:] for line in block.splitlines() if (words := line.split())}

    try:
        units, root = table(sections["units"]), table(sections["root"])
        blocks = map(table, re.findall(r"^begin$(.*?)^end$", sections["bonedata"], re.S | re.M))
        bones = {bone["name"][0]: bone for bone in blocks}
        orders = {root["axis"][0], *(bone["axis"][3] for bone in bones.values())}
        if units["angle"] != ["deg"] or orders != {"XYZ"}:
            raise ValueError("only angles in degrees and in XYZ order are supported")
        children = table(sections["hierarchy"])
        tree = [("root", -1)]
        for index, (name, _) in enumerate(tree):  # the list grows as we walk down the tree
            tree += [(child, index) for child in children.pop(name, [])]
        names, parents = zip(*tree, strict=True)
        bones["root"] = {"axis": root["orientation"], "dof": root["order"]}
        bones["root"] |= {"direction": ["0"] * 3, "length": ["0"]}

        def numbers(key: str) -> np.ndarray:
            return np.array([bones[name][key][:3] for name in names], dtype=float)

        mm_per_unit = MM_PER_INCH / float(units["length"][0])
        offsets = torch.from_numpy(numbers("direction") * numbers("length") * mm_per_unit).float()
        channels = tuple(tuple(c.lower() for c in bones[name].get("dof", [])) for name in names)
        return Rig(names, parents, offsets, _from_euler(numbers("axis")), channels, mm_per_unit)
    except (KeyError, IndexError, ValueError) as error:
        raise CourseError(f"Cannot read {path} as an ASF file: {error!r}") from error


def read_amc(path: str | Path, rig: Rig, every: int = 1) -> Motion:
    """Read a clip that was recorded with `rig`.

    `every=4` turns 120 frames a second into 30. It goes by the file's own frame numbers, so a file
    that was thinned out already is not thinned again.
    """
    rows: dict[str, list[list[str]]] = {}
    numbers: list[int] = []
    for name, *words in _lines(Path(path)):
        if name.isdigit():
            numbers.append(int(name))
        elif not name.startswith(":"):
            rows.setdefault(name, []).append(words)
    frames = len(numbers)
    if not frames or set(rows) - set(rig.names):
        raise CourseError(f"{path} has no frames, or names bones that the rig does not have.")
    values = np.zeros((frames, len(rig.names), 6))
    for bone, (name, channels) in enumerate(zip(rig.names, rig.channels, strict=True)):
        try:
            columns = [("tx", "ty", "tz", "rx", "ry", "rz").index(c) for c in channels]
            table = np.array(rows.get(name, []), dtype=float).reshape(frames, len(channels))
        except ValueError as error:
            raise CourseError(
                f"{path}: {name} needs {len(channels)} numbers in each of {frames} frames ({error})"
            ) from error
        values[:, bone, columns] = table
    values = values[(np.array(numbers) - numbers[0]) % every == 0]
    root = torch.from_numpy(values[:, 0, :3] * rig.mm_per_unit).float()
    return Motion(root, rig.axes @ _from_euler(values[..., 3:]) @ rig.axes.mT)


def forward_kinematics(
    root: Tensor, rotations: Tensor, offsets: Tensor, parents: tuple[int, ...]
) -> tuple[Tensor, Tensor]:
    """Walk down the tree, turning each bone by its own rotation and by all its ancestors'.

    Takes the root [..., 3], rotations [..., J, 3, 3] and offsets [..., J, 3]. Gives the position
    [..., J, 3] of each bone's far end and the bone's orientation [..., J, 3, 3], in the world.
    """
    ends, frames = [root], [rotations[..., 0, :, :]]
    for bone, parent in enumerate(parents[1:], start=1):
        frames.append(frames[parent] @ rotations[..., bone, :, :])
        ends.append(ends[parent] + (frames[bone] @ offsets[..., bone, :, None])[..., 0])
    return torch.stack(ends, -2), torch.stack(frames, -3)

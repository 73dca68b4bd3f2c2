"""Motion as 17 joints: the real capture of CMU and HDM05, and the studio's imitation of it."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from course_lib import mocap
from course_lib.cameras import turn_about
from course_lib.errors import CourseError
from course_lib.skeletons import H36M
from course_lib.studio import motion
from course_lib.studio.dice import Dice

#: The bone that ends at each joint of `H36M`
ENDS = (
    *("root", "rhipjoint", "rfemur", "rtibia", "lhipjoint", "lfemur", "ltibia"),
    *("upperback", "lowerneck", "upperneck", "head"),
    *("lclavicle", "lhumerus", "lradius", "rclavicle", "rhumerus", "rradius"),
)
#: Only these subjects are read, because in the rest of CMU one person may have several numbers.
SUBJECTS = {
    "train": (*motion.TRAINING_SUBJECTS, "HDM_bd", "HDM_bk", "HDM_dg", "HDM_mm"),
    "val": ("03", "05", "HDM_dg"),
    "test": ("02", "49", "86", "127", "HDM_tr"),
}
SUBJECTS["fit"] = tuple(name for name in SUBJECTS["train"] if name not in SUBJECTS["val"])
#: The studio's seed, and its number of poses, for each split
STUDIO = {"train": (0, 20_000), "fit": (0, 20_000), "val": (1, 1000), "test": (2, 2500)}
ANKLE_HEIGHT = 75.0


def clip_names(home: Path, split: str) -> list[str]:
    """The clips in a split, from the folders `cmu` and `hdm05` of `home`."""
    return clips_of(home, SUBJECTS[split], split)


def clips_of(home: Path, subjects: tuple[str, ...], split: str) -> list[str]:
    """The clips of these subjects, who make up the named split and must all be there."""
    found = {path.stem for part in ("cmu", "hdm05") for path in (home / part).rglob("[!.]*.amc")}
    names = [n for n in sorted(found - set(motion.GLITCHY)) if motion.actor_of(n) in subjects]
    if absent := set(subjects) - set(map(motion.actor_of, names)):
        raise CourseError(
            f"{home} has no clips of {', '.join(sorted(absent))} in cmu/ or hdm05/, so the {split} "
            "split would be incomplete. data/README.md lists what is needed."
        )
    return names


def read_mocap(home: Path, split: str) -> Iterator[tuple[str, Tensor]]:
    """Each clip's action and poses [T, 17, 3], at 30 frames a second.

    HDM05's files name their action. CMU's do not, so there it is the subject.
    """
    files = {
        path.name: path for part in ("cmu", "hdm05") for path in (home / part).rglob("*.a[sm][fc]")
    }
    read_rig = cache(mocap.read_asf)
    for name in clip_names(home, split):
        actor = motion.actor_of(name)
        if f"{actor}.asf" not in files:
            raise CourseError(f"{name}.amc needs {actor}.asf, which is not in {home}.")
        rig = read_rig(files[f"{actor}.asf"])
        clip = mocap.read_amc(files[f"{name}.amc"], rig, every=4)
        ends, _ = mocap.forward_kinematics(clip.root, clip.rotations, rig.offsets, rig.parents)
        action = f"HDM05 {name.split('_')[2]}" if name.startswith("HDM_") else f"CMU {actor}"
        yield action, ends[:, [rig.names.index(bone) for bone in ENDS]]


def studio_poses(moves: mocap.Motion, dice: Dice) -> Tensor:
    """Poses [N, 17, 3] that stand on the floor, with a build and a heading from the dice."""
    model = motion.motion_model()
    offsets = model.offsets * dice.uniform(0.94, 1.06, 1, 1)
    ends, _ = mocap.forward_kinematics(moves.root, moves.rotations, offsets, model.parents)
    poses = ends[:, [motion.BONES.index(bone) for bone in ENDS]]
    poses = poses @ turn_about("y", dice.uniform(0, 2 * torch.pi)).mT
    lowest = poses[..., 1].amin(1)[:, None, None]
    return poses + (ANKLE_HEIGHT - lowest) * torch.tensor([0, 1, 0])


def studio_clip(frames: int, seed: int = 0) -> Tensor:
    """Continuous motion [T, 17, 3] on the spot, at 30 frames a second."""
    poses = studio_poses(motion.draw_clip(frames, (seed, 1)), Dice(frames, (seed, 2), shared=True))
    return poses - poses[:, :1] * torch.tensor([1, 0, 1])


def read_studio(split: str) -> Iterator[tuple[str, Tensor]]:
    """Unrelated poses from the studio's motion model. In place of actions they have postures."""
    seed, count = STUDIO[split]
    moves = motion.draw_poses(Dice(count // 4, (seed, 3)), each=4)
    poses = studio_poses(moves, Dice(count, (seed, 4)))
    at = dict(zip(H36M.joints, poses.unbind(1), strict=True))
    height = {joint: point[:, 1] for joint, point in at.items()}
    postures = {
        "low": height["pelvis"] < 750,
        "leaning": height["thorax"] - height["pelvis"]
        < 0.9 * (at["thorax"] - at["pelvis"]).norm(dim=1),
        "one foot up": (height["left_ankle"] - height["right_ankle"]).abs() > 200,
        "a hand up": height["left_wrist"].maximum(height["right_wrist"]) > height["thorax"],
        "upright": torch.ones(count, dtype=torch.bool),
    }
    first = torch.stack(list(postures.values())).int().argmax(0)
    return ((name, poses[first == i]) for i, name in enumerate(postures))

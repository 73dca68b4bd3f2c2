"""Skeletons as data. Joints are always matched by name, never by position in a list.

"left" and "right" are the person's own sides. Datasets that label sides as the viewer sees them
are named as if everybody faced the camera.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from course_lib.errors import CourseError

CUSTOM = "custom"  # the name of any skeleton that comes from a user's own labels


def opposite(joint: str) -> str:
    """The same joint on the other side of the body; a joint on the midline is its own opposite."""
    side, _, part = joint.partition("_")
    return {"left": f"right_{part}", "right": f"left_{part}"}.get(side, joint)


@dataclass(frozen=True)
class Skeleton:
    """An ordered list of named joints, and the bones that are drawn between them."""

    name: str
    joints: tuple[str, ...]
    bones: tuple[tuple[str, str], ...]
    #: Each joint's mirror image. None goes by "left_" and "right_", and () means "never mirror".
    opposites: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if len(set(self.joints)) != len(self.joints):
            raise CourseError(f"Skeleton {self.name!r} names a joint twice.")
        self.indices(joint for bone in self.bones for joint in bone)

    def __len__(self) -> int:
        return len(self.joints)

    def index(self, joint: str) -> int:
        """The row that holds `joint`."""
        if joint not in self.joints:
            raise CourseError(
                f"Skeleton {self.name!r} has no joint {joint!r}. It has: {', '.join(self.joints)}."
            )
        return self.joints.index(joint)

    def indices(self, joints: Iterable[str]) -> list[int]:
        """The rows that hold `joints`, in the order asked for."""
        return [self.index(joint) for joint in joints]

    def without(self, *joints: str) -> "Skeleton":
        """The same skeleton less some joints. A bone that led through one now skips it."""
        bones = list(self.bones)
        for joint in joints:
            self.index(joint)
            ends = [a if b == joint else b for a, b in bones if joint in (a, b)]
            bones = [bone for bone in bones if joint not in bone] + [(ends[0], e) for e in ends[1:]]
        kept = tuple(joint for joint in self.joints if joint not in joints)
        return Skeleton(f"{self.name}-{len(kept)}", kept, tuple(bones))

    @property
    def mirror_order(self) -> list[int]:
        """The permutation of rows that swaps left and right."""
        if self.opposites is None:
            return self.indices(opposite(joint) for joint in self.joints)
        return self.indices(self.opposites or self.joints)

    @property
    def can_mirror(self) -> bool:
        return self.opposites != ()


def convert(values: Tensor, source: Skeleton, target: Skeleton, dim: int = -2) -> Tensor:
    """Reorder the joint axis `dim` from one skeleton to another.

    A joint that `source` lacks becomes zero, which for a mask is False. So converting coordinates
    [..., K, 2] and their mask [..., K] (with `dim=-1`) leaves such a joint marked as unlabelled.
    """
    if values.shape[dim] != len(source):
        raise CourseError(
            f"Skeleton {source.name!r} has {len(source)} joints, "
            f"but axis {dim} of shape {tuple(values.shape)} has {values.shape[dim]}."
        )
    if not set(source.joints) & set(target.joints):
        raise CourseError(f"Skeletons {source.name!r} and {target.name!r} share no joint.")
    padded = torch.cat([values, torch.zeros_like(values.narrow(dim, 0, 1))], dim)
    rows = [source.index(j) if j in source.joints else len(source) for j in target.joints]
    return padded.index_select(dim, torch.tensor(rows, device=values.device))


def pick(points: Tensor, source: Skeleton, target: Skeleton) -> Tensor:
    """Points [..., K, D] in the joints of `target`, all of which `source` must have."""
    if points.ndim < 2 or points.shape[-2] != len(source):
        raise CourseError(
            f"Skeleton {source.name!r} has {len(source)} joints, "
            f"but these points have the shape {tuple(points.shape)}."
        )
    return torch.stack([points[..., row, :] for row in source.indices(target.joints)], -2)


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _pairs(text: str) -> tuple[str, ...]:
    return tuple(f"{side}_{part}" for part in text.split() for side in ("left", "right"))


def _both_sides(*bones: tuple[str, str]) -> tuple[tuple[str, str], ...]:
    return tuple(bone for a, b in bones for bone in ((a, b), (opposite(a), opposite(b))))


ARMS = _both_sides(("right_shoulder", "right_elbow"), ("right_elbow", "right_wrist"))
LEGS = _both_sides(("right_hip", "right_knee"), ("right_knee", "right_ankle"))
LIMBS = ARMS + LEGS
LIMB_JOINTS = _pairs("shoulder elbow wrist hip knee ankle")
_TRUNK = (
    ("right_shoulder", "left_shoulder"),
    ("right_hip", "left_hip"),
    *_both_sides(("right_shoulder", "right_hip")),
)
_LEG_JOINTS = _names("right_ankle right_knee right_hip left_hip left_knee left_ankle")
_ARM_JOINTS = _names("right_wrist right_elbow right_shoulder left_shoulder left_elbow left_wrist")

LSP = Skeleton(
    "lsp",
    (*_LEG_JOINTS, *_ARM_JOINTS, "neck", "head_top"),
    (
        *LIMBS,
        *_both_sides(("neck", "right_shoulder"), ("right_shoulder", "right_hip")),
        ("right_hip", "left_hip"),
        ("neck", "head_top"),
    ),
)
MPII = Skeleton(
    "mpii",
    (*_LEG_JOINTS, "pelvis", "thorax", "neck", "head_top", *_ARM_JOINTS),
    (
        *LIMBS,
        *_both_sides(("thorax", "right_shoulder"), ("pelvis", "right_hip")),
        ("pelvis", "thorax"),
        ("thorax", "neck"),
        ("neck", "head_top"),
    ),
)
#: Human3.6M's 17 joints. "thorax" is the base of the neck, and "nose" is also called "neck/nose".
#: Each bone is (parent, child), and parents come first.
H36M = Skeleton(
    "h36m",
    (
        *_names("pelvis right_hip right_knee right_ankle left_hip left_knee left_ankle"),
        *_names("spine thorax nose head left_shoulder left_elbow left_wrist"),
        *_names("right_shoulder right_elbow right_wrist"),
    ),
    (
        *_both_sides(("pelvis", "right_hip")),
        *LEGS,
        *(("pelvis", "spine"), ("spine", "thorax"), ("thorax", "nose"), ("nose", "head")),
        *_both_sides(("thorax", "right_shoulder")),
        *ARMS,
    ),
)
COCO = Skeleton(
    "coco",
    ("nose", *_pairs("eye ear"), *LIMB_JOINTS),
    (*LIMBS, *_TRUNK, *_both_sides(("nose", "right_eye"), ("right_eye", "right_ear"))),
)
FLIC = Skeleton(
    "flic",
    (
        *_names("left_shoulder left_elbow left_wrist right_shoulder right_elbow right_wrist"),
        *_pairs("hip eye"),
        "nose",
    ),
    (*ARMS, *_TRUNK, *_both_sides(("nose", "right_eye"))),
)
#: The first of each pair is usually listed as "left", but in the labels it is the right.
PENN_ACTION = Skeleton(
    "penn-action",
    ("head", *map(opposite, LIMB_JOINTS)),
    (*LIMBS, *_TRUNK, *_both_sides(("head", "right_shoulder"))),
)
BUFFY = Skeleton(
    "buffy",
    (*_ARM_JOINTS, "pelvis", "thorax", "neck", "head_top"),
    (*ARMS, ("pelvis", "thorax"), ("neck", "head_top")),
)
#: The four joints of each finger, from base to tip. An "mcp" is a knuckle.
FINGERS = {
    "thumb": _names("thumb_cmc thumb_mcp thumb_ip thumb_tip"),
    **{
        finger: tuple(f"{finger}_{joint}" for joint in ("mcp", "pip", "dip", "tip"))
        for finger in ("index", "middle", "ring", "little")
    },
}
#: Either hand, in OpenPose's order. Each bone is (parent, child), and parents come first.
HAND = Skeleton(
    "hand",
    ("wrist", *(joint for finger in FINGERS.values() for joint in finger)),
    tuple(bone for finger in FINGERS.values() for bone in pairwise(("wrist", *finger))),
)

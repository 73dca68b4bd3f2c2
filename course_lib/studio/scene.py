"""Set up scenes: people, props, light and camera. `render` turns them into pictures."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib import cameras, geometry
from course_lib.errors import CourseError
from course_lib.geometry import Size
from course_lib.mocap import Motion
from course_lib.studio.dice import Dice
from course_lib.studio.motion import draw_poses, rotation_matrices
from course_lib.studio.people import People, dress
from course_lib.studio.scenery import Backdrop, draw_backdrop, draw_props
from course_lib.studio.shapes import Shapes, cone, join

_UP = torch.tensor([0, 1.0, 0])


@dataclass(frozen=True)
class Shoot:
    """The studio's knobs. All but `size`, `mocap` and `speed` are shares of the pictures."""

    size: Size = (128, 128)
    occluders: float = 0.15  # something passes between the camera and a joint
    second_person: float = 0.1  # somebody else, off centre and unlabelled
    truncation: float = 0.0  # a close-up that cuts off the legs
    blur: float = 0.1  # camera shake
    mocap: tuple[str, ...] = ()  # clips of real motion capture to use, such as "02_01"
    speed: float = 1.0  # of a clip: at 2, a second of motion takes 15 frames and not 30
    shutter: float = 0.0  # a clip's exposure lasts most of a frame, so whatever moves is blurred
    passing: float = 0.0  # a clip's occluder, if it has one, crosses the picture

    def __post_init__(self) -> None:
        if min(self.size) < 16:
            raise CourseError(f"Studio pictures need at least 16 pixels a side, not {self.size}.")
        if not 0 < self.speed < torch.inf:
            raise CourseError(f"A clip's speed must be positive, not {self.speed}.")
        for knob in ("occluders", "second_person", "truncation", "blur", "shutter", "passing"):
            if not 0 <= getattr(self, knob) <= 1:
                raise CourseError(f"{knob} is a share of the pictures, so it lies in 0..1.")


@dataclass(frozen=True, eq=False)
class Scenes:
    """B scenes in a world whose floor is y = 0. Lengths are in millimetres."""

    joints: Tensor  # [B, K, 3] of the subject
    foreground: Shapes  # people and occluders
    props: Shapes
    backdrop: Backdrop
    eye: Tensor  # [B, 3]
    rotation: Tensor  # [B, 3, 3] world to camera
    intrinsics: Tensor  # [B, 3, 3]
    sun: Tensor  # [B, 3] unit vector towards the light
    light: Tensor  # [B, 2, 3] colour of the sun and of the ambient light
    shake: Tensor  # [B, 2] pixels that the camera moves during the exposure

    def __getitem__(self, scenes: slice) -> "Scenes":
        return Scenes(*(value[scenes] for value in vars(self).values()))


def _stand(motion: Motion, dice: Dice, place: Tensor) -> People:
    """Dress people, give them a height and a heading, and stand them at `place` [B, 3]."""
    root = motion.root - motion.root.mean(0)
    people = dress(Motion(root, motion.rotations), dice)
    turn = rotation_matrices(dice.uniform(-torch.pi, torch.pi, 1) * _UP)
    matrix = turn * dice.uniform(0.9, 1.08, 1, 1)
    joints = people.joints @ matrix.mT
    lowest = joints[..., 1].amin(1, keepdim=True)
    if root[:, 1].any():  # recorded motion knows when it is in the air
        lowest = lowest.quantile(0.1)
    shift = place + (75 - lowest) * _UP
    return People(people.shapes.moved(matrix, shift), joints + shift[:, None])


def _occluder(dice: Dice, joints: Tensor, eye: Tensor) -> Shapes:
    """A bar or a lump on the line from the camera to a random one of the joints [B, K, 3]."""
    target = joints[torch.arange(dice.count), dice.index(joints.shape[1])]
    centre = target.lerp(eye, 0.25)
    half = F.normalize(dice.normal(3) * torch.tensor([1, 1, 0.1]), dim=-1) * dice.uniform(
        20, 450, 1
    )
    radius = dice.uniform(50, 130)
    return cone(centre - half, centre + half, (radius, radius), dice.colour((0, 0.8), (0.2, 0.95)))


def _drift(dice: Dice, time: Tensor, shoot: Shoot) -> Tensor:
    """How far [B, 1, 3] a clip's occluder has passed its joint, at each time [B] in frames."""
    since = time - dice.uniform(0.3, 0.8) * time.max()
    pace = dice.chance(shoot.passing) * dice.pick([-1, 1]) * dice.uniform(120, 260)
    return (pace * since)[:, None, None] * torch.tensor([1, 0, 0])


def _frame(dice: Dice, xy: Tensor, shoot: Shoot, clip: bool) -> Tensor:
    """Intrinsics [B, 3, 3] that frame joints xy [B, K, 2], given on the plane z = 1."""
    box = geometry.box_around(xy, torch.ones(xy.shape[:2], dtype=torch.bool))
    aspect = torch.tensor(shoot.size) / max(shoot.size)
    centre, side = box[:, :2], (box[:, 2:] / aspect).amax(-1, keepdim=True)
    if clip:  # follow the subject smoothly, without zooming
        centre = F.avg_pool1d(F.pad(centre.T, (7, 7), "replicate"), 15, 1).T
        side = side.amax().expand_as(side)
    close_up = dice.chance(shoot.truncation, 1) * dice.uniform(0.35, 0.55, 1)
    centre = (
        centre - close_up * side * torch.tensor([0, 0.55]) + side * dice.uniform(-0.04, 0.04, 2)
    )
    side = side * dice.uniform(1.2, 1.42, 1) * (1 - close_up)
    return geometry.crop_matrix(torch.cat([centre, side * aspect], -1), shoot.size)


def set_up(motion: Motion, dice: Dice, shoot: Shoot, time: Tensor | None = None) -> Scenes:
    """A scene for each pose of `motion`. A clip has shared dice, and a `time` [B] in frames."""
    clip = time is not None
    subject = _stand(motion, dice, torch.zeros(dice.count, 3))
    roaming = (motion.root - motion.root.mean(0))[:, ::2].norm(dim=-1).amax().expand(dice.count)
    distance = roaming + dice.uniform(3200, 7000)
    eye = torch.stack([torch.zeros(dice.count), dice.uniform(600, 2100), distance], -1)
    roll = rotation_matrices(0.03 * dice.normal(1) * torch.tensor([0, 0, 1]))
    rotation = roll @ cameras.look_at(eye, 900 * _UP)
    seen = cameras.world_to_camera(subject.joints, rotation, eye)

    aside = dice.pick([-1, 1]) * dice.uniform(550, 1000)
    place = torch.stack([aside, torch.zeros_like(aside), dice.uniform(-1500, 300)], -1)
    bystander = _stand(draw_poses(dice), dice, place).shapes
    aim = subject.joints if time is None else subject.joints[:1].expand_as(seen)
    if time is not None and shoot.passing:
        aim = subject.joints[len(time) // 2] + _drift(dice, time, shoot)
    occluder = _occluder(dice, aim, eye)
    foreground = [
        subject.shapes,
        bystander.only_where(dice.chance(shoot.second_person)),
        occluder.only_where(dice.chance(shoot.occluders)),
    ]
    sun = torch.stack([dice.uniform(-1, 1), dice.uniform(0.7, 1.4), dice.uniform(-0.3, 1.2)], -1)
    warmth = 1 + dice.uniform(-0.04, 0.1, 1) * torch.tensor([1, 0, -1])
    strength, exposure = dice.uniform(0.35, 0.7, 1), dice.uniform(0.85, 1.15, 1, 1)
    return Scenes(
        joints=subject.joints,
        foreground=join(foreground),
        props=draw_props(dice, 6, roaming + 1800),
        backdrop=draw_backdrop(dice),
        eye=eye,
        rotation=rotation,
        intrinsics=_frame(dice, seen[..., :2] / seen[..., 2:], shoot, clip),
        sun=F.normalize(sun, dim=-1),
        light=torch.stack([strength * warmth, (1.12 - strength) / warmth], 1) * exposure,
        shake=dice.chance(shoot.blur, 1) * dice.uniform(-0.03, 0.03, 2) * max(shoot.size),
    )

"""Set up hands, clutter and light in front of a camera. Everything is in the camera's frame."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib import geometry
from course_lib.cameras import turn_about
from course_lib.errors import CourseError
from course_lib.geometry import Size
from course_lib.studio.dice import Dice, Range
from course_lib.studio.hands.anatomy import draw_build
from course_lib.studio.hands.flesh import flesh_out
from course_lib.studio.hands.gestures import draw_gestures
from course_lib.studio.people import draw_skin
from course_lib.studio.shapes import Shapes, cone, join

_Z = torch.tensor([0, 0, 1.0])


@dataclass(frozen=True)
class HandShoot:
    """The knobs of the hand studio. All but `size` and `span` are shares of the pictures."""

    size: Size = (160, 160)
    span: Range = (0.54, 0.62)  # of the joints, as a share of the picture's shorter side
    left: float = 0.5  # left hands
    holding: float = 0.15  # something is in the hand
    second_hand: float = 0.08  # another hand, beside it and unlabelled
    empty: float = 0.0  # no hand at all, so that no joint is labelled
    blur: float = 0.1  # camera shake

    def __post_init__(self) -> None:
        if min(self.size) < 16:
            raise CourseError(f"Studio pictures need at least 16 pixels a side, not {self.size}.")
        if not 0 < self.span[0] <= self.span[1] <= 1:
            raise CourseError(f"A span is (least, most), above 0 and up to 1, not {self.span}.")
        for knob in ("left", "holding", "second_hand", "empty", "blur"):
            if not 0 <= getattr(self, knob) <= 1:
                raise CourseError(f"{knob} is a share of the pictures, so it lies in 0..1.")


@dataclass(frozen=True, eq=False)
class Hands:
    """One hand in each of B scenes."""

    shapes: Shapes
    joints: Tensor  # [B, 21, 3] mm
    own_frame: Shapes  # the same shapes before they were placed, which the skin's marks follow

    def __getitem__(self, scenes: slice) -> "Hands":
        return Hands(*(value[scenes] for value in vars(self).values()))


@dataclass(frozen=True, eq=False)
class HandScenes:
    subject: Hands
    other: Hands
    present: Tensor  # [B] is the subject there?
    clutter: Shapes
    wall: Tensor  # [B, 3, 8, 8] patches of colour
    panels: Tensor  # [B, N, 9] centre, half size, angle, stripes and colour of things on the wall
    grain: Tensor  # [B, 1, 32, 32] noise, for the wall and the skin
    skin: Tensor  # [B, 3] how pale the palm is, how deep its lines are and how much it shines
    intrinsics: Tensor  # [B, 3, 3]
    sun: Tensor  # [B, 3] unit vector towards the light
    light: Tensor  # [B, 2, 3] colour of the sun and of the ambient light
    shake: Tensor  # [B, 2] pixels that the camera moves during the exposure

    def __getitem__(self, scenes: slice) -> "HandScenes":
        return HandScenes(*(value[scenes] for value in vars(self).values()))


def _attitude(dice: Dice) -> Tensor:
    """Rotations [B, 3, 3] that often show the palm or the back, and seldom the elbow."""
    flat_on = torch.pi * dice.chance(0.62) + 0.55 * dice.normal()
    twist = torch.where(dice.chance(0.6), flat_on, dice.uniform(-torch.pi, torch.pi))
    towards = (dice.normal() * dice.pick([0.25, 0.45, 0.7]) + 0.1).clamp(-0.9, 1.45)
    clock = torch.pi + 1.5 * dice.normal()  # y is down in a picture, so most hands point up
    return turn_about("z", clock) @ turn_about("x", -towards) @ turn_about("y", twist)


def _place(dice: Dice, shoot: HandShoot, skin: Tensor, centre: Tensor, there: Tensor) -> Hands:
    """Random hands with their middles at `centre` [B, 3]. A left hand is a mirrored right one."""
    build = draw_build(dice)
    gestures = draw_gestures(dice, build, dice.chance(shoot.holding))
    shapes = flesh_out(gestures, build, dice, skin)
    mirror = torch.where(dice.chance(shoot.left, 1, 1), torch.tensor([-1.0, 1, 1]), 1.0)
    matrix = _attitude(dice) * mirror * dice.uniform(0.88, 1.12, 1, 1)
    joints = gestures.joints @ matrix.mT
    shift = centre - joints.mean(1)
    return Hands(shapes.moved(matrix, shift).only_where(there), joints + shift[:, None], shapes)


def _clutter(dice: Dice, view: Tensor, behind: Tensor, skin: Tensor) -> Shapes:
    """Things in the box `view` [B, 4] of the plane z = 1. Some are the colour of a face."""
    parts, crowded = [], dice.uniform(0, 1.2)
    for _ in range(7):
        depth = behind * dice.uniform(1.6, 3, 1)
        place = view[:, :2] + view[:, 2:] * dice.uniform(-0.55, 0.55, 2)
        centre, side = F.pad(place, (0, 1), value=1.0) * depth, view[:, 2:].amin(1) * depth[:, 0]
        radius = (side * 0.02 * 12 ** dice.uniform(0, 1)).minimum(0.15 * depth[:, 0])
        half = dice.normal(3) * torch.tensor([1, 1, 0.05]) * (side * dice.uniform(0, 0.25))[:, None]
        fleshy = skin * dice.uniform(0.6, 1.1, 1)
        colour = torch.where(dice.chance(0.25, 1), fleshy, dice.colour((0, 0.8), (0.1, 0.95)))
        stripes = dice.chance(0.25) / (side * dice.uniform(0.04, 0.15))
        thing = cone(centre - half, centre + half, (radius, radius), colour, stripes=stripes)
        parts.append(thing.only_where(dice.uniform(0, 1) < crowded))
    return join(parts)


def _panels(dice: Dice, count: int = 10) -> Tensor:
    """Rectangles [B, count, 9] such as doors, shelves and blinds, in box units."""
    half = 0.012 * 30 ** dice.uniform(0, 1, count, 2)
    half = half * (dice.uniform(0, 1, count, 1) < dice.uniform(0, 1.4, 1, 1))
    angle = dice.uniform(-1, 1, 1, 1) + 0.15 * dice.normal(count, 1)
    stripes = dice.chance(0.25, count, 1) * dice.uniform(8, 30, count, 1)
    colour = dice.colour((0, 0.6), (0.05, 1), count)
    return torch.cat([dice.uniform(-0.5, 0.5, count, 2), half, angle, stripes, colour], -1)


def set_up(dice: Dice, shoot: HandShoot) -> HandScenes:
    """A scene for each row of the dice, framed so that all of the subject's joints are in view."""
    skin = draw_skin(dice).lerp(torch.tensor([0.72, 0.56, 0.5]), dice.uniform(0, 0.45, 1))
    skin = skin * (1 + 0.025 * dice.normal(3))
    distance, present = 380 * 3 ** dice.uniform(0, 1, 1), ~dice.chance(shoot.empty)
    subject = _place(dice, shoot, skin, distance * _Z, present)

    on_plane = subject.joints[..., :2] / subject.joints[..., 2:]
    tight = geometry.box_around(on_plane, torch.ones(on_plane.shape[:2], dtype=torch.bool))
    least, most = shoot.span
    span = least * (most / least) ** dice.uniform(0, 1, 1)
    extent = tight[:, 2:].amax(1, True) / span * torch.tensor(shoot.size) / min(shoot.size)
    room = (extent / 2 - 0.8 * tight[:, 2:].amax(1, True)).clamp(min=0)
    aside = room * dice.uniform(-1, 1, 2)
    view = torch.cat([tight[:, :2] + aside, extent], -1)

    away = F.normalize(aside + 0.01 * dice.normal(2), dim=-1) * dice.uniform(170, 260, 1)
    beside = F.pad(away, (0, 1)) + (distance + dice.uniform(60, 160, 1)) * _Z
    other = _place(dice, shoot, skin, beside, present & dice.chance(shoot.second_hand))

    paint = dice.colour((0, 0.35), (0.15, 1))[..., None, None]
    patches = dice.uniform(0, 0.14, 1, 1, 1) * (dice.normal(1, 8, 8) + 0.4 * dice.normal(3, 8, 8))
    sun = torch.stack([dice.uniform(-1, 1), dice.uniform(-1, 0.5), dice.uniform(-1.2, 0.1)], -1)
    warmth = 1 + dice.uniform(-0.08, 0.08, 1) * torch.tensor([1, 0, -1])
    strength, exposure = dice.uniform(0.2, 0.7, 1), dice.uniform(0.7, 1.2, 1, 1)
    return HandScenes(
        subject=subject,
        other=other,
        present=present,
        clutter=_clutter(dice, view, distance, skin),
        wall=paint + patches,
        panels=_panels(dice),
        grain=dice.normal(1, 32, 32),
        skin=dice.uniform(0, 1, 3),
        intrinsics=geometry.crop_matrix(view, shoot.size),
        sun=F.normalize(sun, dim=-1),
        light=torch.stack([strength * warmth, (1.15 - strength) / warmth], 1) * exposure,
        shake=dice.chance(shoot.blur, 1) * dice.uniform(-0.05, 0.05, 2) * span * min(shoot.size),
    )

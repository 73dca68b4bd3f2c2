"""What a hand is doing: signing, drifting between signs, or holding something."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib.studio.dice import Dice
from course_lib.studio.hands.anatomy import (
    FINGER_LIMITS,
    THUMB_LIMITS,
    Build,
    bend_fingers,
    bend_thumb,
)

#: Which fingers are curled, index first. A sign that is listed twice is twice as common.
_SIGNS = "0000 0000 0000 0000 1111 1111 1111 0111 0111 0011 0011 0001 1000 1000 0110 1110 0100 0010"
SIGNS = [tuple(map(int, sign)) for sign in (*_SIGNS.split(), "1100")]
#: How much of each finger's own curl (columns) shows in each finger (rows): they share tendons
COUPLING = torch.tensor([[92, 8, 0, 0], [7, 83, 10, 0], [0, 13, 74, 13], [0, 0, 12, 88]]) / 100
FAN = torch.tensor([1.0, 0.1, -0.65, -1.5])  # how far each finger turns when they all spread
THUMBS = 24  # that are tried for each hand
FLESH = 9.0  # mm from a finger's bone to its skin


@dataclass(frozen=True, eq=False)
class Gestures:
    """B right hands in their own frames."""

    angles: Tensor  # [B, 5, 4] thumb first
    fingers: Tensor  # [B, 5, 4, 3] joints, from base to tip
    frames: Tensor  # [B, 5, 3, 3, 3] of the bones
    grip: Tensor  # [B, 3] the centre of what is held
    radius: Tensor  # [B] its radius; 0 in an empty hand

    @property
    def joints(self) -> Tensor:
        """All 21 [B, 21, 3], from the wrist."""
        return F.pad(self.fingers.flatten(1, 2), (0, 0, 1, 0))


def finger_angles(dice: Dice, holding: Tensor) -> Tensor:
    """The angles [B, 4, 4] of the four fingers. They half close where `holding` [B]."""
    sign = dice.pick(SIGNS) * dice.uniform(0.65, 1.1, 1) + dice.uniform(-0.03, 0.1, 1)
    drifting = dice.uniform(0, 1, 1) ** 1.5 + dice.uniform(0, 0.3, 1) * dice.normal(4)
    curl = torch.where(dice.chance(0.6, 1), sign, drifting).clamp(0, 1.05)
    curl = torch.where(holding[:, None], dice.uniform(0.22, 0.46, 1).expand_as(curl), curl)
    # A fist bends every joint. A claw spares the knuckles, and a beak bends only them.
    claw = (0.3 * dice.normal(1) + 0.08 * dice.normal(4)).clamp(-0.8, 0.8) * ~holding[:, None]
    knuckle = 80 * (curl @ COUPLING.T) * (1 - claw) - 4 + 5 * dice.normal(1) + 4 * dice.normal(4)
    middle = 104 * curl * (1 + claw) + 3 + 4 * dice.normal(4)
    last = middle.clamp(max=108) * dice.uniform(0.35, 0.75, 1) + 3 * dice.normal(4)  # one tendon
    spread = FAN * dice.uniform(-2, 19, 1) + 2.5 * dice.normal(4)
    spread = spread * (1 - knuckle / 70).clamp(0, 1)  # bent knuckles lock sideways
    spread = spread - 5 * FAN * curl  # and curled fingers close in on the middle of the palm
    return torch.stack([spread, knuckle, middle, last], -1).clamp(*FINGER_LIMITS)


def _along(joints: Tensor) -> Tensor:
    """Fingers' joints [..., 4, 3] and the middles of their bones, as points [..., 7, 3]."""
    return torch.cat([joints, (joints[..., 1:, :] + joints[..., :-1, :]) / 2], -2)


def _largest_grip(fingers: Tensor) -> tuple[Tensor, Tensor]:
    """The centre [B, 3] and radius [B] of the largest bar across the palm that fits the fingers."""
    radii = torch.linspace(12, 36, 9)
    centres = torch.stack([0 * radii, 84 - 0.3 * radii, 12 + radii], -1)  # resting on the palm
    points = _along(fingers)[:, :3, [1, 2, 3, 5, 6]].flatten(1, 2)
    room = (points[:, :, None, 1:] - centres[:, 1:]).norm(dim=-1).amin(1) - FLESH + 2
    largest = ((room > radii).cumprod(1).sum(1) - 1).clamp(min=0)
    return centres[largest], radii[largest]


def draw_gestures(dice: Dice, build: Build, holding: Tensor) -> Gestures:
    """Pose the fingers, fit an object into them where `holding` [B], and find room for the thumb.

    Of many random thumbs we keep one that passes through nothing. In half of the hands it is the
    one that comes nearest to touching a finger, which makes pinches and closed fists.
    """
    angles = finger_angles(dice, holding)
    fingers, frames = bend_fingers(build, angles)
    grip, radius = _largest_grip(fingers)

    shares = dice.uniform(0, 1, THUMBS, 4)
    shares[..., 3] = shares[..., 3].lerp(shares[..., 2], 0.4)  # its two bends go together
    shares[:, 0, 1:] *= torch.tensor([0.6, 0.4, 0.45]) ** dice.chance(0.75, 1)  # often just open
    options = THUMB_LIMITS[0].lerp(THUMB_LIMITS[1], shares)
    thumbs, thumb_frames = bend_thumb(build, options)
    outer = _along(thumbs)[:, :, [2, 3, 5, 6]]  # [B, THUMBS, 4, 3]
    to_fingers = torch.cdist(outer, _along(fingers).flatten(1, 2)[:, None]).amin((2, 3))
    to_grip = (outer - grip[:, None, None])[..., 1:].norm(dim=-1).amin(2) - radius[:, None]
    over_palm = (outer[..., 0] < 25) & (outer[..., 1] < 90)
    overlap = (1.8 * FLESH - to_fingers).relu() + holding[:, None] * (FLESH - to_grip).relu()
    overlap = overlap + (over_palm * (2.4 * FLESH - outer[..., 2]).relu()).amax(2)
    rows = torch.arange(dice.count)
    finger = (angles[..., 2] + 40 * dice.normal(4) - 15 * torch.arange(4)).argmax(1)
    target = fingers[rows, finger, 3 - dice.chance(0.4).long()]
    reach = (thumbs[:, :, 3] - target[:, None]).norm(dim=-1)
    touching = (dice.chance(0.6) & (angles[rows, finger, 2] > 30))[:, None]
    best = (20 * overlap + torch.where(touching, reach, torch.arange(THUMBS))).argmin(1)
    return Gestures(
        torch.cat([options[rows, best, None], angles], 1),
        torch.cat([thumbs[rows, best, None], fingers], 1),
        torch.cat([thumb_frames[rows, best, None], frames], 1),
        grip,
        radius * holding,
    )

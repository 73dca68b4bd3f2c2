"""Put flesh, nails and a sleeve on the bones, and an object in the hand. See `anatomy` for axes."""

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib.studio.dice import Dice
from course_lib.studio.hands.anatomy import Build
from course_lib.studio.hands.gestures import Gestures
from course_lib.studio.shapes import Shapes, cone, ellipsoid, join

#: The radius in mm at the four joints of each finger, thumb first
RADII = torch.tensor(
    [
        [19, 13, 10.6, 8.6],
        [11.6, 9.8, 8.4, 7.2],
        [11.6, 10, 8.6, 7.4],
        [11, 9.4, 8.1, 7],
        [10.2, 8.4, 7.4, 6.4],
    ]
)
#: The first shapes of a hand are its finger bones, then come the palm and arm, and then the rest.
BONES, SKIN = 15, 26
_X = torch.tensor([1.0, 0, 0])


def _fingers(hands: Gestures, radii: Tensor, skin: Tensor) -> list[Shapes]:
    ends = hands.fingers[:, :, 1:].clone()
    ends[:, :, 2] -= 0.6 * radii[:, :, 3, None] * hands.frames[:, :, 2, :, 1]  # the tip is a cap
    return [
        cone(
            *(hands.fingers[:, f, b], ends[:, f, b], (radii[:, f, b], radii[:, f, b + 1]), skin),
            across=hands.frames[:, f, b, :, 0],
            depth=0.92,
        )
        for f in range(5)
        for b in range(3)
    ]


def _nails(hands: Gestures, radii: Tensor, colour: Tensor) -> list[Shapes]:
    nails = []
    for f in range(5):
        frame, radius = hands.frames[:, f, 2], radii[:, f, 3, None]
        centre = hands.fingers[:, f, 3] - radius * (0.75 * frame[..., 1] + 0.6 * frame[..., 2])
        nails.append(ellipsoid(centre, frame, radius * torch.tensor([0.72, 0.95, 0.44]), colour))
    return nails


def _palm(hands: Gestures, girth: Tensor, skin: Tensor) -> list[Shapes]:
    """Four long bones, the muscles at the heel of the hand, and the web of the thumb."""
    knuckles, thumb = hands.fingers[:, 1:, 0], hands.fingers[:, 0]
    across, squeeze = _X.expand_as(skin), torch.tensor([0.42, 0.16, 0])
    parts = [
        cone(
            *(knuckle * squeeze, knuckle * 0.95, (girth * 19, girth * width), skin),
            across=across,
            depth=0.8,
        )
        for knuckle, width in zip(knuckles.unbind(1), (15, 16.5, 16, 13), strict=True)
    ]
    pad, little = torch.tensor([0, 0, 1.0]), knuckles[:, 3]
    heel = little * torch.tensor([0.5, 0.33, 0]) + 9 * pad
    return [
        *parts,
        cone(heel, little * 0.82 + 4 * pad, (girth * 16, girth * 11), skin, across=across),
        cone(
            *(thumb[:, 0] * 0.5 + 9 * pad, thumb[:, 1].lerp(knuckles[:, 1], 0.2)),
            *((girth * 16, girth * 12), skin),
            across=across,
        ),
        cone(
            *(thumb[:, 1], knuckles[:, 0] * 0.8, (girth * 10, girth * 11), skin),
            across=knuckles[:, 0],
            depth=0.8,
        ),
        cone(
            *(knuckles[:, 0] + 3 * pad, little + 3 * pad, (girth * 11, girth * 9.5), skin),
            across=knuckles[:, 1] * torch.tensor([0, -1, 0]),
        ),
    ]


def _arm(dice: Dice, girth: Tensor, skin: Tensor) -> list[Shapes]:
    """Three lengths of forearm, bent at the wrist, and then a sleeve and perhaps a watch."""
    bend = torch.tensor([0.2, 0, 0.38]) * dice.normal(3).clamp(-2, 2)
    axis, across = F.normalize(bend - torch.tensor([0, 1, 0]), dim=-1), _X.expand_as(skin)

    def piece(start: float | Tensor, length: float, radii: Tensor, colour: Tensor) -> Shapes:
        ends = axis * start, axis * (start + length)
        return cone(*ends, (girth * radii[0], girth * radii[1]), colour, across=across, depth=0.74)

    widths = torch.tensor([27.0, 29, 37, 42])
    bare = [piece(70.0 * i - 4, 70, widths[i : i + 2], skin) for i in range(3)]
    cloth, strap = dice.colour((0, 0.8), (0.1, 0.95)), dice.colour((0, 0.6), (0.05, 0.8))
    cuff = torch.where(dice.chance(0.35, 1), dice.uniform(45, 130, 1), 230)
    sleeve = [piece(cuff + 220 * i, 220, torch.tensor([40, 52, 56])[i:], cloth) for i in range(2)]
    band = girth[:, None] * torch.tensor([33, 13, 26])
    z = F.normalize(torch.linalg.cross(across, axis), dim=-1)
    watch = ellipsoid(28 * axis, torch.stack([across, axis, z], -1), band, strap)
    return [*bare, *sleeve, watch.only_where(dice.chance(0.15))]


def _held(dice: Dice, hands: Gestures) -> Shapes:
    """A ball, a can or a handle, across the palm."""
    half = (dice.chance(0.7, 1) * dice.uniform(20, 85, 1) + 0.1) * (_X + 0.08 * dice.normal(3))
    centre = hands.grip + 0.3 * half * dice.uniform(-1, 1, 1)
    return cone(
        *(centre - half, centre + half, (hands.radius, hands.radius)),
        dice.colour((0, 0.9), (0.15, 1)),
        stripes=dice.chance(0.4) / dice.uniform(20, 70),
    )


def flesh_out(hands: Gestures, build: Build, dice: Dice, skin: Tensor) -> Shapes:
    """Each hand's shapes, in its own frame and in its colour of `skin` [B, 3]."""
    radii = RADII * build.girth[:, None, None]
    natural = skin.lerp(torch.tensor([0.98, 0.78, 0.76]), dice.uniform(0.2, 0.55, 1))
    nail = torch.where(dice.chance(0.08, 1), dice.colour((0.3, 1), (0.2, 1)), natural)
    return join(
        [
            *_fingers(hands, radii, skin),
            *_palm(hands, build.girth, skin),
            *_arm(dice, build.girth, skin),
            *_nails(hands, radii, nail),
            _held(dice, hands),
        ]
    )

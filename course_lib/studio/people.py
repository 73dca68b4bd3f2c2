"""Put flesh and clothes on a moving skeleton.

At rest a body faces +z with y up, so its left is +x. All sizes are in millimetres.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from course_lib.mocap import Motion, forward_kinematics
from course_lib.skeletons import MPII
from course_lib.studio.dice import Dice
from course_lib.studio.motion import BONES, motion_model
from course_lib.studio.shapes import Shapes, cone, ellipsoid, join

SKELETON = MPII
_FLESH = {"ankle": 95, "knee": 115, "hip": 190, "pelvis": 230, "thorax": 230, "neck": 170}
_FLESH |= {"top": 130, "shoulder": 130, "elbow": 95, "wrist": 80}
#: [K] A joint is visible if the surface in front of it is no further away than its own flesh.
FLESH = torch.tensor([_FLESH[joint.split("_")[-1]] for joint in SKELETON.joints])
_PALE, _TAN, _DARK = torch.tensor([[0.98, 0.8, 0.69], [0.8, 0.57, 0.4], [0.33, 0.21, 0.15]])
_HAIR = [(0.07, 0.06, 0.06), (0.13, 0.09, 0.07), (0.3, 0.18, 0.1), (0.5, 0.22, 0.1)]
_HAIR += [(0.8, 0.65, 0.36), (0.62, 0.62, 0.63), (0.09, 0.07, 0.06)]


@dataclass(frozen=True, eq=False)
class People:
    shapes: Shapes
    joints: Tensor  # [B, K, 3]


def draw_skin(dice: Dice) -> Tensor:
    """Colours [B, 3] of skin, from pale to dark."""
    tone = dice.uniform(-1, 1, 1)
    return _TAN + tone.abs() * (torch.where(tone > 0, _DARK, _PALE) - _TAN)


class _Body:
    """One posed body for each row of the dice, with its build and what it wears."""

    def __init__(self, motion: Motion, dice: Dice) -> None:
        model, self.dice = motion_model(), dice
        self.girth, self.curves = dice.uniform(0.88, 1.25), dice.uniform(0, 1)
        stretch = torch.ones(dice.count, len(BONES))
        for part in ("femur", "tibia", "humerus", "radius", "clavicle", "hipjoint"):
            pair = [BONES.index(side + part) for side in "lr"]
            stretch[:, pair] = dice.uniform(0.94, 1.06, 1) * (0.94 if part == "clavicle" else 1)
        offsets = model.offsets * stretch[..., None]
        offsets[:, [BONES.index("lclavicle"), BONES.index("rclavicle")], 1] -= 28  # drop the shrug
        ends, frames = forward_kinematics(motion.root, motion.rotations, offsets, model.parents)
        self.end = dict(zip(BONES, ends.unbind(1), strict=True))
        self.frame = dict(zip(BONES, frames.unbind(1), strict=True))

        self.skin = draw_skin(dice)
        self.shirt = dice.colour((0, 0.9), (0.25, 1))
        self.trousers = dice.colour((0, 0.7), (0.12, 0.75))
        self.shoes = dice.colour((0, 0.5), (0.08, 1))
        self.stripes = dice.chance(0.3) / dice.uniform(55, 130)
        self.sleeve = dice.pick([-0.3, 0.45, 0.55, 0.65, 1.4, 1.9])  # in limb segments
        self.trouser_leg = dice.pick([0.45, 0.7, 0.85, 1.5, 1.95, 1.95, 1.95])
        self.sock = dice.uniform(0.45, 1)

    def at(self, bone: str, x: float = 0, y: float = 0, z: float = 0) -> Tensor:
        """A point [B, 3] that is fixed to the far end of a bone."""
        return self.end[bone] + self.frame[bone] @ torch.tensor([x, y, z], dtype=torch.float32)

    def blob(
        self, bone: str, place: tuple[float, ...], radii: tuple[float, ...], colour: Tensor
    ) -> Shapes:
        """An ellipsoid that is fixed to the far end of a bone."""
        size = torch.tensor(radii, dtype=torch.float32).expand(self.dice.count, 3)
        return ellipsoid(self.at(bone, *place), self.frame[bone], size, colour.expand_as(size))

    def trunk(self) -> list[Shapes]:
        girth, left = self.girth.sqrt(), {b: frame[..., 0] for b, frame in self.frame.items()}
        hips, chest = girth * (150 + 14 * self.curves), girth * (160 - 18 * self.curves)
        waist, depth = self.girth * (132 - 12 * self.curves), 0.68 * girth
        seat, middle = self.at("root", 0, -45, 15), self.at("lowerback", 0, 10, 12)
        ribs = self.at("thorax", 0, -62, 12)
        cloth: dict[str, Any] = {"depth": depth, "stripes": self.stripes}
        badge = self.blob("thorax", (0, -75, 85), (62, 50, 48), self.dice.colour((0, 1), (0, 1)))
        return [
            cone(
                *(middle, seat, (waist, hips), self.shirt),
                **cloth,
                across=left["root"],
                hem=self.dice.uniform(0.45, 0.95),
                beyond=self.trousers,
            ),
            cone(middle, ribs, (waist, chest), self.shirt, across=left["upperback"], **cloth),
            badge.only_where(self.dice.chance(0.5)),
            cone(self.at("thorax", 0, 40), self.at("head", 0, -50, -8), (56, 46), self.skin),
        ]

    def head(self) -> list[Shapes]:
        dice, skin = self.dice, self.skin
        hair = dice.pick(_HAIR) * dice.uniform(0.8, 1.2, 1)
        style, cap = dice.index(6), dice.colour((0.2, 0.9), (0.2, 1))
        crown = torch.where(style[:, None] == 0, cap, hair)
        parts = [
            self.blob("head", (0, 8, 8), (78, 98, 94), skin),
            self.blob("head", (0, -45, 30), (62, 68, 66), skin),  # jaw
            self.blob("head", (0, -16, 99), (13, 24, 18), skin * 0.95),  # nose
            self.blob("head", (0, -60, 86), (24, 7, 11), skin * torch.tensor([0.72, 0.4, 0.42])),
            self.blob("head", (0, 34, -8), (85, 86, 100), crown),
            self.blob("head", (0, -8, -30), (74, 74, 72), hair),
            self.blob("head", (0, 58, 95), (66, 9, 72), cap).only_where(style == 0),
            self.blob("head", (0, -55, -38), (90, 120, 70), hair).only_where(style == 1),
            self.blob("head", (0, -20, -125), (32, 88, 34), hair).only_where(style == 2),
        ]
        for x in (-1, 1):
            parts += [
                self.blob("head", (33 * x, 10, 87), (15, 10, 9), torch.tensor([0.92, 0.9, 0.88])),
                self.blob("head", (33 * x, 10, 92), (9, 10, 7), torch.tensor([0.08, 0.06, 0.06])),
                self.blob("head", (34 * x, 30, 86), (21, 5, 9), hair * 0.7),
                self.blob("head", (79 * x, -8, 4), (10, 27, 17), skin * 0.95),
            ]
        return parts

    def limb(
        self, points: list[Tensor], radii: tuple[int, ...], cloth: Tensor, reach: Tensor
    ) -> list[Shapes]:
        """Two segments that swell a third of the way down, clothed for `reach` segments."""
        top, middle, bottom = points
        stations = [top, top.lerp(middle, 1 / 3), middle, middle.lerp(bottom, 1 / 3), bottom]
        along = [0, 1 / 3, 1, 4 / 3, 2]
        widths = [self.girth * r + 5 * (reach > a) for r, a in zip(radii, along, strict=True)]
        return [
            cone(
                *(stations[i], stations[i + 1], (widths[i], widths[i + 1]), cloth),
                hem=(reach - along[i]) / (along[i + 1] - along[i]),
                beyond=self.skin,
            )
            for i in range(4)
        ]

    def side(self, s: str) -> list[Shapes]:
        """The arm and leg on side "l" or "r"."""
        x, end, hand, foot = (1 if s == "l" else -1), self.end, s + "hand", s + "foot"
        arm = [end[s + bone] for bone in ("clavicle", "humerus", "wrist")]
        leg = [end[s + bone] for bone in ("hipjoint", "femur", "tibia")]
        heel, toes = self.at(foot, 0, 0, -140), self.at(foot, 0, -5, 45)
        shoulder = 58 * self.girth.sqrt(), 52 * self.girth
        sock_top = leg[1].lerp(leg[2], 0.85)
        return [
            cone(self.at("thorax", 45 * x, 36), arm[0], shoulder, self.shirt, stripes=self.stripes),
            *self.limb(arm, (48, 46, 35, 38, 25), self.shirt, self.sleeve),
            *self.limb(leg, (84, 78, 52, 55, 33), self.trousers, self.trouser_leg),
            cone(
                *(arm[2].lerp(end[hand], 0.8), self.at(hand, 75 * x, -12), (38, 33), self.skin),
                across=self.frame[hand][..., 2],
                depth=0.55,
            ),
            cone(
                self.at(hand, -10 * x, 0, 20), self.at(hand, 35 * x, -15, 52), (16, 11), self.skin
            ),
            cone(sock_top, heel, (40 * self.girth, 42), self.sock[:, None].expand(-1, 3)),
            cone(heel, toes, (48, 40), self.shoes, across=self.frame[foot][..., 0], depth=0.85),
        ]

    def joints(self) -> Tensor:
        """The labelled joints [B, K, 3]."""
        bones = {"ankle": "tibia", "knee": "femur", "hip": "hipjoint"}
        bones |= {"shoulder": "clavicle", "elbow": "humerus", "wrist": "wrist"}
        sides = ("left", "right")
        at = {f"{s}_{joint}": self.end[s[0] + bone] for joint, bone in bones.items() for s in sides}
        at["pelvis"] = (at["left_hip"] + at["right_hip"]) / 2
        at["thorax"] = (at["left_shoulder"] + at["right_shoulder"]) / 2
        at["neck"] = self.at("thorax", 0, 40).lerp(self.at("head", 0, -50, -8), 0.5)
        at["head_top"] = self.at("head", 0, 105)
        return torch.stack([at[joint] for joint in SKELETON.joints], 1)


def dress(motion: Motion, dice: Dice) -> People:
    """A person in each pose of `motion`, with a build, skin, hair and clothes from the dice."""
    body = _Body(motion, dice)
    shapes = join([*body.trunk(), *body.head(), *body.side("l"), *body.side("r")])
    return People(shapes, body.joints())

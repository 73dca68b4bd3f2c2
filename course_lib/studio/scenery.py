"""What stands behind the people: sky, skyline, floor and props."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib import geometry
from course_lib.geometry import Size
from course_lib.studio.dice import Dice
from course_lib.studio.shapes import Shapes, cone, ellipsoid, join

_FLOORS = [(0.3, 0.5, 0.2), (0.38, 0.55, 0.27), (0.7, 0.37, 0.27), (0.82, 0.72, 0.52)]
_FLOORS += [(0.45, 0.45, 0.47), (0.72, 0.53, 0.32), (0.25, 0.42, 0.6), (0.78, 0.78, 0.8)]


@dataclass(frozen=True, eq=False)
class Backdrop:
    """Small textures [B, C, h, w], which are wrapped round the scene."""

    floor: Tensor  # colour, in patches
    skyline: Tensor  # colour of the buildings or wall panels, then their height
    sky: Tensor  # colour
    lines: Tensor  # [B, 2] the spacing in mm and the strength of lines on the floor

    def __getitem__(self, scenes: slice) -> "Backdrop":
        return Backdrop(*(value[scenes] for value in vars(self).values()))


def draw_backdrop(dice: Dice) -> Backdrop:
    """A random place: a floor, a row of blocks along the horizon, and a sky or a far wall."""
    ground = dice.pick(_FLOORS) * dice.uniform(0.75, 1.15, 1) + 0.03 * dice.normal(3)
    floor = ground[..., None, None] * (
        1 + dice.uniform(0.02, 0.1, 1, 1, 1) * dice.normal(1, 32, 32)
    )
    blocks = dice.colour((0, 0.55), (0.25, 0.95), 24).mT.lerp(dice.uniform(0.2, 0.9, 1, 1), 0.3)
    heights = dice.uniform(0, 1, 1, 24) * dice.pick([0.03, 0.1, 0.25, 0.8])[:, None, None]
    blue, wall = (
        dice.colour((0.2, 0.6), (0.8, 1), hue=(0.54, 0.62)),
        dice.colour((0, 0.3), (0.3, 1)),
    )
    clouds = (0.15 + 0.2 * dice.normal(1, 8, 8)).clamp(0, 1)
    sky = torch.where(dice.chance(0.65, 1), blue, wall)[..., None, None].lerp(
        torch.ones(()), clouds
    )
    lines = torch.stack([dice.uniform(600, 2600), dice.chance(0.6) * dice.uniform(-0.3, 0.6)], -1)
    return Backdrop(floor, torch.cat([blocks, heights], 1)[:, :, None], sky, lines)


def _lookup(texture: Tensor, u: Tensor, v: Tensor, mode: str = "bilinear") -> Tensor:
    grid = torch.stack([u, v], -1)
    return F.grid_sample(texture, grid, mode, padding_mode="reflection", align_corners=False)


def paint_backdrop(
    backdrop: Backdrop, eye: Tensor, rotation: Tensor, intrinsics: Tensor, size: Size
) -> Tensor:
    """The empty scene [B, 3, H, W] from cameras at `eye` [B, 3], which look roughly along -z."""
    pixels = F.pad(geometry.pixel_grid(size), (0, 1), value=1.0).flatten(0, 1).T  # [3, H * W]
    rays = (rotation.mT @ geometry.invert(intrinsics) @ pixels).unflatten(-1, size[::-1])
    x, y, z = rays.unbind(1)  # each [B, H, W]
    eye_x, eye_y, eye_z = eye[..., None, None].unbind(1)
    reach = eye_y / (-y).clamp(min=1e-3)
    floor_x, floor_z = eye_x + reach * x, eye_z + reach * z
    floor = _lookup(backdrop.floor, floor_x / 5000, floor_z / 5000)
    spacing, strength = backdrop.lines[..., None, None].unbind(1)
    along, across = (0.9 * floor_x + 0.44 * floor_z) / spacing, floor_z - 0.5 * floor_x
    to_line = (along - along.round()).abs().minimum(((across / spacing) % 2 - 1).abs()) * spacing
    line = (2 - to_line / (18 + reach / 400)).clamp(0, 1) * (1.5 - reach / 10000).clamp(0, 1)
    floor = floor * (1 + strength * line)[:, None]

    bearing, elevation = x / z.abs(), (y / z.abs() * 16000 + eye_y) / 16000  # a wall 16 m away
    blocks = _lookup(backdrop.skyline, bearing * 0.8, torch.zeros_like(x), "nearest")
    windows = ((bearing * 48).floor() % 2) * ((elevation * 36).floor() % 2)
    wall = blocks[:, :3] * (1 - 0.14 * windows[:, None])
    sky = _lookup(backdrop.sky, bearing * 1.5, elevation * 4)
    far = torch.where(elevation[:, None] < blocks[:, 3:], wall, sky)
    return torch.where(elevation[:, None] < 0, floor, far)


def draw_props(dice: Dice, count: int, behind: Tensor) -> Shapes:
    """Trees, posts and balls, at least `behind` [B] mm behind the origin. Some look like limbs."""
    parts, up = [], torch.tensor([0, 1.0, 0])
    upright = torch.eye(3).expand(dice.count, 3, 3)
    for _ in range(count):
        back = behind + dice.uniform(0, 7000)
        side = dice.uniform(-0.45, 0.45) * (back + 5000)
        foot = torch.stack([side, torch.zeros_like(side), -back], -1)
        kind, colour = dice.index(4), dice.colour((0, 0.8), (0.2, 0.95))
        top = foot + up * dice.uniform(500, 2600, 1) + 150 * dice.normal(3)
        leaves = dice.colour((0.4, 0.8), (0.25, 0.6), hue=(0.17, 0.38))
        radius, ball = dice.uniform(30, 90), dice.uniform(90, 260, 1)
        parts += [
            cone(foot, top, (radius, 0.8 * radius), colour, stripes=dice.chance(0.3) / 500),
            ellipsoid(top, upright, dice.uniform(350, 650, 3), leaves),
            ellipsoid(foot + up * ball, upright, ball.expand(-1, 3), colour),
        ]
        present = kind < 2, kind == 0, kind == 2
        parts[-3:] = [part.only_where(mask) for part, mask in zip(parts[-3:], present, strict=True)]
    return join(parts)

"""Turn scenes of hands into labelled pictures."""

from collections.abc import Iterator
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib import cameras, geometry
from course_lib.geometry import Size
from course_lib.hands import hand_box
from course_lib.samples import Sample
from course_lib.skeletons import HAND
from course_lib.studio.dice import Dice
from course_lib.studio.hands.scene import HandScenes, HandShoot, set_up
from course_lib.studio.hands.skin import colours, light_up
from course_lib.studio.raycast import cast
from course_lib.studio.render import ROLL, in_view, shade, shake, soften
from course_lib.studio.shapes import join

PIXELS_AT_ONCE = 4 * 160 * 160
#: [21] A joint is visible if the surface in front of it is no further away than its own flesh.
FLESH = torch.tensor([38, 32, 22, 17, 14, *[24, 17, 15, 14] * 4])


def _wall(scenes: HandScenes, size: Size) -> Tensor:
    """The back of each scene [B, 3, H, W]."""
    images = F.interpolate(scenes.wall, size[::-1], mode="bicubic")
    uv = geometry.normalize(geometry.pixel_grid(size), geometry.image_box(size))
    for panel in scenes.panels[..., None, None].unbind(1):
        x, y, half_width, half_height, angle, stripes = panel[:, :6].unbind(1)
        u, v = uv[..., 0] - x, uv[..., 1] - y
        along, across = u * angle.cos() + v * angle.sin(), v * angle.cos() - u * angle.sin()
        inside = (along.abs() < half_width) & (across.abs() < half_height)
        inside &= (along * stripes) % 1 < 0.6
        images = images.lerp(panel[:, 6:], 0.85 * inside[:, None])
    return images * (1 + 0.025 * F.interpolate(scenes.grain, size[::-1], mode="bilinear"))


def _develop(scenes: HandScenes, size: Size) -> Iterator[Sample]:
    """Paint from back to front: the wall, out of focus, then the clutter, then the hands."""
    seen = cast(scenes.clutter, scenes.intrinsics, size)
    clutter = shade(scenes.clutter, seen, scenes.sun, scenes.light, 1)
    wall = F.interpolate(_wall(scenes, (size[0] // 2, size[1] // 2)), size[::-1], mode="bilinear")
    images = clutter[:, :3] + (1 - clutter[:, 3:]) * wall

    shapes = join([scenes.subject.shapes, scenes.other.shapes])
    hits = cast(shapes, scenes.intrinsics, size)
    colour = colours(shapes, join([scenes.subject.own_frame, scenes.other.own_frame]), hits, scenes)
    images = images.lerp(*light_up(shapes, hits, colour, scenes))
    images = images.lerp(soften(images), 0.75)  # as a lens would, which hides jagged edges

    xyz, labelled = scenes.subject.joints, scenes.present[:, None].expand(-1, len(HAND))
    xy = cameras.project(xyz, scenes.intrinsics)
    visible = labelled & in_view(xy, xyz, hits, FLESH)
    around = torch.where(scenes.present[:, None], hand_box(xy, labelled), 0.0)
    box = geometry.image_box(size)
    for i, image in enumerate(images):
        image = shake(image, scenes.shake[i]) if scenes.shake[i].any() else image
        image = (image.clamp(0, 1) * 255).round().byte()
        extras = {"xyz": xyz[i], "intrinsics": scenes.intrinsics[i], "person_box": around[i]}
        yield Sample("", HAND, image, xy[i], labelled[i], visible[i], box, **extras)


def photograph_hands(count: int, seed: int = 0, shoot: HandShoot | None = None) -> Iterator[Sample]:
    """`count` unrelated pictures of a hand, with exact 2D and 3D joints, visibility and camera."""
    shoot = shoot or HandShoot()
    step = max(1, PIXELS_AT_ONCE // (shoot.size[0] * shoot.size[1]))
    for first in range(0, count, ROLL):
        scenes, wanted = set_up(Dice(ROLL, (seed, first, 21)), shoot), min(ROLL, count - first)
        for start in range(0, wanted, step):
            samples = _develop(scenes[start : min(start + step, wanted)], shoot.size)
            for index, sample in enumerate(samples, first + start):
                yield replace(sample, name=f"hand-{seed}-{index}")

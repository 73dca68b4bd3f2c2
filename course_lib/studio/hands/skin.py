"""Make a heap of cones look like a hand: marks on the skin, smooth joins, and shade between."""

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib import geometry
from course_lib.studio.hands.flesh import BONES, SKIN
from course_lib.studio.hands.scene import HandScenes
from course_lib.studio.raycast import Hits, normals, per_hit
from course_lib.studio.shapes import Shapes

PALM = torch.tensor([0.96, 0.72, 0.66])[:, None]
#: The palm's three lines, as arcs of circles in the hand's own frame: x, y and radius in mm
LINES = ((42, 28, 41), (52, -25, 98), (-35, 150, 88))


def colours(shapes: Shapes, own_frame: Shapes, hits: Hits, scenes: HandScenes) -> Tensor:
    """The colour [3, N] at each hit. `own_frame` has the same shapes, each in its hand's frame."""
    per_scene = shapes.length.shape[1]
    part = hits.shape % per_scene % (per_scene // 2)  # there are two hands, laid out alike
    pale, lined, _ = per_hit(scenes.skin[:, None], hits.shape // per_scene)
    basis, base = per_hit(own_frame.basis, hits.shape), per_hit(shapes.colours, hits.shape)[0]
    x, y, z = hits.point
    u, v, w = per_hit(own_frame.origin, hits.shape) + (basis * hits.point).sum(1)

    finger, length = part < BONES, per_hit(shapes.length, hits.shape)
    inside = torch.where(finger & (part > 0), z / 6, w / 12).clamp(-0.5, 0.5) + 0.5
    skin = base.lerp(PALM, inside * (0.1 + 0.4 * pale) * (v / 15 + 1).clamp(0, 1))
    to_joint = (y - (part % 3 == 0) * 0.48 * length).abs()  # a finger leaves the palm halfway up
    to_line = torch.stack([(torch.hypot(u - a, v - b) - r).abs() for a, b, r in LINES]).amin(0)
    crease = (1 - torch.where(finger, to_joint, to_line.minimum((v + 4).abs())) / 1.8).relu()
    wrinkles = finger * (1 - y.abs() / 8).relu() * (0.6 + 0.4 * torch.sin(2 * y + x / 3))
    marks = (0.08 + 0.25 * lined) * (inside * crease + 0.6 * (1 - inside) * wrinkles)
    blotches = 0.03 * torch.sin(u / 5 + 2 * torch.sin(v / 9)) * torch.sin(v / 7 + w / 4)
    skin = skin * (1 - (marks + blotches) * torch.tensor([0.8, 1.1, 1.1])[:, None])
    striped = (y * per_hit(shapes.stripes, hits.shape)) % 1 > 0.6
    return torch.where(part < SKIN, skin, torch.where(striped, (base + 0.45) % 1, base))


def _blur(images: Tensor, shrink: int) -> Tensor:
    small = F.interpolate(images, scale_factor=1 / shrink, mode="bilinear", antialias=True)
    return F.interpolate(small, images.shape[-2:], mode="bilinear")


def _unit(vectors: Tensor) -> Tensor:
    return vectors * (vectors.square().sum(1, True) + 1e-9).rsqrt()


def light_up(
    shapes: Shapes, hits: Hits, colour: Tensor, scenes: HandScenes
) -> tuple[Tensor, Tensor]:
    """The lit hands [B, 3, H, W], and which pixels [B, 1, H, W] they cover.

    The light is worked out on the picture, and not in space. There, blurring the normals hides the
    seams between cones, and a pixel is in shade if its neighbours are nearer the camera.
    """
    batch, height, width = hits.depth.shape
    depth = hits.depth.view(-1)[hits.pixel][None]
    values = torch.cat([torch.ones_like(depth), colour, normals(shapes, hits), depth])
    layers = torch.zeros(8, batch * height * width).index_copy_(1, hits.pixel, values)
    layers = layers.view(8, batch, height, width).transpose(0, 1)
    cover, colour, normal, depth = layers.split([1, 3, 3, 1], 1)

    pixel = (scenes.subject.joints[:, 9, 2] / scenes.intrinsics[:, 0, 0]).view(-1, 1, 1, 1)  # mm
    soft = _blur(layers[:, [0, 4, 5, 6, 7]], 4)
    behind = depth - soft[:, 4:] / soft[:, :1].clamp(min=1e-3)
    smooth = (1.4 / pixel).clamp(max=0.85) * (1 - behind.abs() / 6).relu()
    normal = _unit(normal.lerp(_unit(soft[:, 1:4]), smooth))

    sun, size = scenes.sun[..., None, None], geometry.size_of(depth)
    nearness, shadow = cover * (3000 - depth), torch.zeros_like(depth)
    for reach in (9, 20, 36):  # mm along the ray towards the light
        xy = geometry.pixel_grid(size).view(1, -1, 2) + (reach * sun[:, :2] / pixel).view(-1, 1, 2)
        blocker = 3000 - geometry.sample_at(nearness, xy).view_as(depth)
        shadow += ((depth + reach * sun[:, 2:] - blocker - 2) / 14).clamp(0, 0.5)
    facing = (((normal * sun).sum(1, True) + 0.3) / 1.3).relu() * (1 - shadow).relu()
    open_to_sky = (0.6 - 0.1 * normal[:, 1:2] - 0.4 * normal[:, 2:]) * (1 - behind / 16).clamp(
        0.5, 1
    )
    direct, ambient = scenes.light[..., None, None].unbind(1)
    light = direct * facing + ambient * open_to_sky
    glow = (1 - light).relu() * light * torch.tensor([0.16, -0.04, -0.1])[:, None, None]  # of blood
    halfway = F.normalize(sun - torch.tensor([0, 0, 1])[:, None, None], dim=1)
    shine = (14 * (normal * halfway).sum(1, True) - 14).exp() * facing * direct
    return colour * (light + glow) + 0.3 * scenes.skin[:, 2, None, None, None] * shine, cover

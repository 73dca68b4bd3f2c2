"""Turn scenes into labelled pictures, as stills or as a clip."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib import cameras, geometry
from course_lib.errors import CourseError
from course_lib.geometry import Size
from course_lib.mocap import Motion
from course_lib.samples import Sample
from course_lib.studio import motion as motions
from course_lib.studio.dice import Dice
from course_lib.studio.people import FLESH, SKELETON
from course_lib.studio.raycast import Hits, cast, dot, normals, per_hit
from course_lib.studio.scene import Scenes, Shoot, set_up
from course_lib.studio.scenery import paint_backdrop
from course_lib.studio.shapes import Shapes, join

ROLL = 64  # stills are set up this many at a time, so picture i is the same however many you take
PIXELS_AT_ONCE = 8 * 128 * 128  # few enough for the work to stay in the processor's cache
FINE = 2  # people are sampled this many times per pixel each way, to smooth their edges
EXPOSURE = (-0.3, 0.0, 0.3)  # the moments, in frames, that a slow shutter adds together


def _look(shapes: Shapes, scenes: Scenes, size: Size, zoom: float) -> tuple[Shapes, Hits]:
    """Cast rays at world shapes, in a picture `zoom` times the size."""
    seen = shapes.moved(scenes.rotation, -(scenes.rotation @ scenes.eye[..., None])[..., 0])
    zoomed = round(size[0] * zoom), round(size[1] * zoom)
    intrinsics = geometry.crop_matrix(geometry.image_box(size), zoomed) @ scenes.intrinsics
    return seen, cast(seen, intrinsics, zoomed)


def shade(shapes: Shapes, hits: Hits, sun: Tensor, light: Tensor, fine: int) -> Tensor:
    """Colour times coverage, then coverage [B, 4, H, W], averaging `fine`² hits for each pixel.

    `sun` [B, 3] is in the camera's frame, and `light` [B, 2, 3] is as in `Scenes`.
    """
    batch, height, width = hits.depth.shape
    scene = hits.pixel // (height * width)
    x, y, z = hits.point
    clothed = y < per_hit(shapes.hem * shapes.length, hits.shape)
    before, after = per_hit(shapes.colours, hits.shape)
    stripe = (y * per_hit(shapes.stripes, hits.shape)) % 1 > 0.6
    folds = 1 + 0.035 * torch.sin(y / 14 + 2.5 * torch.sin(x / 31 + z / 23))
    colour = torch.where(clothed, torch.where(stripe, (before + 0.45) % 1, before) * folds, after)

    normal = normals(shapes, hits)
    sun = per_hit(sun[:, None], scene)
    direct, ambient = per_hit(light[:, None], scene)
    facing_sun = ((dot(normal, sun) + 0.2) / 1.2).clamp(min=0)
    open_to_sky = 0.72 - 0.18 * normal[1] - 0.3 * normal[2]  # darker underneath and at the edges
    lit = colour * (direct * facing_sun + ambient * open_to_sky) + 0.07 * facing_sun**6
    layer = torch.zeros(4, batch * height * width)
    layer.index_copy_(1, hits.pixel, F.pad(lit, (0, 0, 0, 1), value=1.0))
    return F.avg_pool2d(layer.view(4, batch, height, width), fine).transpose(0, 1)


def _shadows(scenes: Scenes, size: Size) -> Tensor:
    """How much sun [B, 1, H, W] the floor loses. A shadow is a shape squashed along the light."""
    squash = torch.eye(3).repeat(len(scenes.sun), 1, 1)
    squash[:, :, 1] -= 0.995 * scenes.sun / scenes.sun[:, 1:2]
    flat = join([scenes.foreground, scenes.props]).moved(squash, torch.zeros_like(scenes.sun))
    covered = _look(flat, scenes, size, 0.5)[1].depth.isfinite()[:, None].float()
    return F.interpolate(soften(covered), size[::-1], mode="bilinear")


def soften(images: Tensor) -> Tensor:
    """Blur images [..., H, W] by about a pixel."""
    padded = F.pad(images, (1, 1, 1, 1), "replicate")
    rows = padded[..., :-2, :] + 2 * padded[..., 1:-1, :] + padded[..., 2:, :]
    return (rows[..., :-2] + 2 * rows[..., 1:-1] + rows[..., 2:]) / 16


def shake(image: Tensor, streak: Tensor) -> Tensor:
    """Smear an image [3, H, W] along a streak [2] that is centred on each pixel."""
    size = geometry.size_of(image)
    steps = torch.linspace(-0.5, 0.5, 5)[:, None, None, None]
    xy = (geometry.pixel_grid(size) + steps * streak).clamp(min=0).minimum(torch.tensor(size) - 1)
    return geometry.sample_at(image[None], xy.view(1, -1, 2)).view(3, 5, *size[::-1]).mean(1)


def in_view(xy: Tensor, xyz: Tensor, hits: Hits, flesh: Tensor) -> Tensor:
    """Which joints [B, K], in the pixels of `hits`, lie under no more than their `flesh` [K]."""
    box = geometry.image_box(geometry.size_of(hits.depth))
    in_frame = (geometry.normalize(xy, box).abs() < 0.5).all(-1)
    column, row = (xy.round().long() * in_frame[..., None]).unbind(-1)
    surface = hits.depth[torch.arange(len(xy))[:, None], row, column]
    return in_frame & (xyz[..., 2] - surface < flesh)


def _develop(scenes: Scenes, size: Size) -> Iterator[Sample]:
    """Paint from back to front: backdrop, shadows, props slightly out of focus, then people."""
    images = paint_backdrop(scenes.backdrop, scenes.eye, scenes.rotation, scenes.intrinsics, size)
    images = images * (1 - 0.75 * scenes.light[:, 0, :, None, None] * _shadows(scenes, size))
    sun = (scenes.rotation @ scenes.sun[..., None])[..., 0]
    props = shade(*_look(scenes.props, scenes, size, 1), sun, scenes.light, 1)
    images = soften(props[:, :3] + (1 - props[:, 3:]) * images)
    shapes, hits = _look(scenes.foreground, scenes, size, FINE)
    people = shade(shapes, hits, sun, scenes.light, FINE)
    images = people[:, :3] + (1 - people[:, 3:]) * images

    xyz = cameras.world_to_camera(scenes.joints, scenes.rotation, scenes.eye)
    xy = cameras.project(xyz, scenes.intrinsics)
    box, visible = geometry.image_box(size), in_view(geometry.rescale(xy, FINE), xyz, hits, FLESH)
    for i, image in enumerate(images):
        image = shake(image, scenes.shake[i]) if scenes.shake[i].any() else image
        image = (image.clamp(0, 1) * 255).round().byte()
        labels = xy[i], torch.ones_like(visible[i]), visible[i], box
        yield Sample("", SKELETON, image, *labels, xyz=xyz[i], intrinsics=scenes.intrinsics[i])


def _shoot(scenes: Scenes, size: Size, names: list[str]) -> Iterator[Sample]:
    step = max(1, PIXELS_AT_ONCE // (size[0] * size[1]))
    for start in range(0, len(names), step):
        batch = names[start : start + step]
        samples = _develop(scenes[start : start + len(batch)], size)
        yield from (replace(sample, name=n) for sample, n in zip(samples, batch, strict=True))


def photograph(count: int, seed: int = 0, shoot: Shoot | None = None) -> Iterator[Sample]:
    """`count` unrelated pictures, each with exact 2D and 3D joints, visibility and camera."""
    shoot = shoot or Shoot()
    library = [motions.recorded(name).rotations for name in shoot.mocap]
    for first in range(0, count, ROLL):
        dice = Dice(ROLL, (seed, first))
        poses = motions.draw_poses(dice)
        if library:
            poses = Motion(poses.root, torch.cat(library)[dice.index(sum(map(len, library)))])
        names = [f"studio-{seed}-{i}" for i in range(first, min(first + ROLL, count))]
        yield from _shoot(set_up(poses, dice, shoot), shoot.size, names)


def _at_times(motion: Motion, times: Tensor) -> Motion:
    """The poses at `times` [N], in frames of `motion`. So close, matrices can be blended."""
    times = times.clamp(0, len(motion.root) - 1)
    before, after, share = times.floor().long(), times.ceil().long(), times % 1
    root = motion.root[before].lerp(motion.root[after], share[:, None])
    turns = motion.rotations[before].lerp(motion.rotations[after], share[:, None, None, None])
    return Motion(root, turns)


def film(
    frames: int, seed: int = 0, shoot: Shoot | None = None, motion: Motion | None = None
) -> Iterator[Sample]:
    """A clip of one person, who by default makes a random motion at 30 frames a second.

    With `shoot.mocap`, the seed picks one of those clips. Or give a `motion` of your own.
    """
    shoot, name = shoot or Shoot(), "The motion"
    needed = math.ceil((frames - 1) * shoot.speed) + 1
    if motion is None and shoot.mocap:
        clip = shoot.mocap[seed % len(shoot.mocap)]
        motion, name = motions.recorded(clip), f"Clip {clip}"
    motion = motion or motions.draw_clip(needed, (seed, 1))
    if len(motion.root) < needed:
        raise CourseError(f"{name} has {len(motion.root)} frames, not {needed}.")
    moments = EXPOSURE if Dice(1, (seed, 3)).chance(shoot.shutter) else (0.0,)
    time = (torch.arange(frames)[:, None] + torch.tensor(moments)).flatten()
    dice = Dice(len(time), (seed, 2), shared=True)
    scenes = set_up(_at_times(motion, time * shoot.speed), dice, shoot, time)
    shots = _shoot(scenes, shoot.size, [f"clip-{seed}-{round(t)}" for t in time.tolist()])
    return (_expose(list(islice(shots, len(moments))), frame) for frame in range(frames))


def _expose(shots: list[Sample], frame: int) -> Sample:
    """One frame, as the mean of the moments in its exposure, labelled as at the middle one."""
    image = torch.stack([shot.image for shot in shots]).float().mean(0).round().byte()
    return replace(shots[len(shots) // 2], image=image, frame=torch.tensor(frame))

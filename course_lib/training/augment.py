"""Random crops, mirrors and colours for a whole batch at once, on the device that holds it."""

from dataclasses import dataclass

import torch
from torch import Tensor

from course_lib import geometry, moving
from course_lib.errors import CourseError
from course_lib.skeletons import Skeleton

_UPPER_BODY = ("head_top", "nose", "shoulder", "elbow", "hip")


@dataclass(frozen=True)
class Augmentation:
    """The defaults are the hourglass paper's. Normal draws are clipped at two deviations."""

    margin: float = 1.0  # the typical side of a crop, in sides of the sample's box
    zoom: float = 0.25  # deviation of the side, in octaves
    shift: float = 0.0  # deviation of the centre, in sides
    degrees: float = 30.0  # deviation of the rotation,
    rotated: float = 0.4  # for this share of the crops
    mirrored: float = 0.5  # share
    tint: float = 0.4  # each channel is scaled by 1 ± this
    lighting: float = 0.0  # and so are brightness, contrast and saturation
    covered: float = 0.0  # share of crops with a rectangle painted over them
    careless: float = 0.0  # share of crops with three times the zoom and shift
    close_ups: float = 0.0  # share of crops that show only the upper body


@dataclass(frozen=True)
class ClipAugmentation(Augmentation):
    """The frames of a clip share one random crop and one set of colours, and these then move."""

    frames: int = 8
    swaying: float = 0.8  # share of clips in which the camera sways
    passing: float = 0.5  # share in which a patch passes in front of it

    def __post_init__(self) -> None:
        if self.frames < 1:
            raise CourseError(f"A clip needs at least 1 frame, not {self.frames}.")


def augment(
    tiles: Tensor,
    xy: Tensor,
    labelled: Tensor,
    box: Tensor,
    skeleton: Skeleton,
    size: int,
    how: Augmentation,
) -> tuple[Tensor, Tensor, Tensor]:
    """A random crop [B, 3, size, size] in 0..1 from each uint8 tile, with its xy and labelled.

    Takes tiles [B, 3, T, T], and joints xy [B, K, 2] and boxes [B, 4] in the tiles' pixels. For
    a `ClipAugmentation`, the B tiles are the frames of clips, end to end.
    """
    return augment_with_map(tiles, xy, labelled, box, skeleton, size, how)[:3]


def recolour(images: Tensor, how: Augmentation, frames: int = 1) -> Tensor:
    """Images [B, 3, H, W] in 0..255 as 0..1, in random colours that `frames` in a row share."""

    def around_one(spread: float, channels: int = 1) -> Tensor:
        draws = torch.rand(len(images) // frames, channels, 1, 1, device=images.device)
        return 1 + spread * (2 * draws.repeat_interleave(frames, 0) - 1)

    if how.lighting:
        grey = images.mean(1, keepdim=True)
        images = grey.lerp(images, around_one(how.lighting))
        images = grey.mean((2, 3), keepdim=True).lerp(images, around_one(how.lighting))
    return (images * (around_one(how.tint, 3) * around_one(how.lighting) / 255)).clamp_(0, 1)


def augment_with_map(
    tiles: Tensor,
    xy: Tensor,
    labelled: Tensor,
    box: Tensor,
    skeleton: Skeleton,
    size: int,
    how: Augmentation,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """What `augment` gives, and then the map [B, 3, 3] from each tile to its crop."""
    frames = how.frames if isinstance(how, ClipAugmentation) else 1
    clips = len(tiles) // frames

    def shared(draws: Tensor) -> Tensor:
        return draws.repeat_interleave(frames, 0)

    def normal(*shape: int) -> Tensor:
        return shared(torch.randn(clips, *shape, device=tiles.device).clamp(-2, 2))

    def uniform(*shape: int) -> Tensor:
        return shared(torch.rand(clips, *shape, device=tiles.device))

    slack = 1 + 2 * (uniform(1) < how.careless)
    side = box[:, 2:].amax(-1, keepdim=True) * how.margin * 2 ** (slack * how.zoom * normal(1))
    centre = box[:, :2]
    if how.close_ups:
        upper = [k for k, joint in enumerate(skeleton.joints) if joint.endswith(_UPPER_BODY)]
        known = torch.stack([labelled[:, k] for k in upper], 1)
        chest = geometry.box_around(torch.stack([xy[:, k] for k in upper], 1), known)[:, :2]
        chest = shared(chest[::frames])  # a crop that followed it would give its motion away
        in_view = (chest - centre).norm(dim=-1, keepdim=True) < side  # and not NaN
        close = (uniform(1) < how.close_ups) & in_view
        centre = torch.where(close, chest, centre)
        side = torch.where(close, side * (0.45 + 0.25 * uniform(1)), side)
    centre = centre + slack * how.shift * side * normal(2)
    degrees = how.degrees * normal() * (uniform() < how.rotated)
    if isinstance(how, ClipAugmentation):
        path = moving.sway(uniform(moving.SWAY_DRAWS)[::frames], frames)
        shift, zoom, turn = (values.flatten(0, 1) for values in path)
        sways = uniform(1) < how.swaying
        centre, side = centre + sways * side * shift, side * zoom[:, None] ** sways
        degrees = degrees + sways[:, 0] * turn
    # A box of negative width is read from right to left, which mirrors the crop for free.
    mirror = uniform(1) < how.mirrored * skeleton.can_mirror
    window = torch.cat([centre, torch.where(mirror, -side, side), side], -1)
    matrix = geometry.crop_matrix(window, (size, size), degrees)
    images = geometry.warp(tiles, matrix, (size, size))
    xy = geometry.transform(xy, matrix)
    xy = torch.where(mirror[..., None], geometry.swap_sides(xy, skeleton, -2), xy)
    labelled = torch.where(mirror, geometry.swap_sides(labelled, skeleton, -1), labelled)

    images = recolour(images, how, frames)
    if how.covered:
        steps = torch.linspace(0, 1, size, device=tiles.device)
        reach = (0.05 + 0.1 * uniform(2, 1)) * (uniform(1, 1) < how.covered)
        across, down = ((steps - 0.15 - 0.7 * uniform(2, 1)).abs() < reach).unbind(1)
        patch = down[:, None, :, None] & across[:, None, None, :]
        images = torch.where(patch, uniform(3, 1, 1), images)
    if isinstance(how, ClipAugmentation):
        draws = uniform(moving.PATCH_DRAWS)[::frames]
        patched = moving.paint_patch(images.unflatten(0, (clips, frames)), draws).flatten(0, 1)
        images = torch.where(uniform(1, 1, 1) < how.passing, patched, images)
    return images.contiguous(memory_format=torch.channels_last), xy, labelled, matrix

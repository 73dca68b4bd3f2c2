"""Boxes, crops and mirrors.

**The pixel convention**, for the whole course: x runs right, y runs down, and the *centre* of the
top-left pixel is (0, 0). So `image[..., y, x]` is the pixel at (x, y), and an image W pixels wide
covers x from -0.5 to W - 0.5.

Images are [..., 3, H, W]. Points are [..., K, 2], as (x, y). A size is (width, height). A box is
[..., 4], as (centre x, centre y, width, height). A map between frames is a [..., 3, 3] matrix
that acts on columns (x, y, 1), so `b @ a` does `a` first.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib.skeletons import Skeleton

Size = tuple[int, int]


def size_of(image: Tensor) -> Size:
    """The (width, height) of an image or heatmap [..., H, W]."""
    return image.shape[-1], image.shape[-2]


def box_from_corner(x: float, y: float, width: float, height: float) -> Tensor:
    """The box [4] that starts with the whole of pixel (x, y), as in an image editor."""
    return torch.tensor([x + (width - 1) / 2, y + (height - 1) / 2, width, height]).float()


def image_box(size: Size) -> Tensor:
    """The box [4] that covers a whole image."""
    return box_from_corner(0, 0, *size)


def whole_box(images: Tensor) -> Tensor:
    """`image_box` for images [..., H, W], made on their device, as a CUDA graph needs."""
    size = torch.stack([torch.full((), float(n), device=images.device) for n in size_of(images)])
    return torch.cat([(size - 1) / 2, size])


def box_around(xy: Tensor, mask: Tensor) -> Tensor:
    """The tightest box [..., 4] round the points xy [..., K, 2] where mask [..., K] is True."""
    low = torch.where(mask[..., None], xy, torch.inf).amin(-2)
    high = torch.where(mask[..., None], xy, -torch.inf).amax(-2)
    return torch.cat([(low + high) / 2, high - low], -1)


def square_box(box: Tensor, margin: float | Tensor = 1.0) -> Tensor:
    """The square [..., 4] with the same centre, and `margin` times the longer side."""
    side = box[..., 2:].amax(-1) * margin
    return torch.stack([box[..., 0], box[..., 1], side, side], -1)


def windows(size: Size, fraction: float) -> Tensor:
    """Squares [N, 4], `fraction` of a picture's longer side, that cover it and overlap by half."""
    side = fraction * max(size)
    centres = []
    for length in size:
        room = max(0.0, length - 0.8 * side)
        steps = math.ceil(room / (0.5 * side))
        centres.append((length - 1) / 2 + torch.linspace(-room / 2, room / 2, steps + 1))
    grid = torch.cartesian_prod(*centres)
    return torch.cat([grid, torch.full_like(grid, side)], -1)


def normalize(xy: Tensor, box: Tensor) -> Tensor:
    """Pixels [..., K, 2] to box units, in which the box [..., 4] spans -0.5 to 0.5."""
    centre, size = box[..., None, :2], box[..., None, 2:]
    return (xy - centre) / size


def denormalize(uv: Tensor, box: Tensor) -> Tensor:
    """Box units [..., K, 2] back to pixels: the inverse of `normalize`."""
    centre, size = box[..., None, :2], box[..., None, 2:]
    return uv * size + centre


def rescale(xy: Tensor, factor: float | Tensor) -> Tensor:
    """Where points [..., 2] land when their image is resized by `factor`.

    Resizing keeps the image's corner in place, and the corner is at -0.5, not at 0.
    """
    return (xy + 0.5) * factor - 0.5


def affine(*entries: Tensor) -> Tensor:
    """The matrices [..., 3, 3] whose top two rows are the six `entries`, each [...]."""
    zero = torch.zeros_like(entries[0])
    return torch.stack([*entries, zero, zero, zero + 1], -1).unflatten(-1, (3, 3))


def crop_matrix(box: Tensor, size: Size, degrees: Tensor | None = None) -> Tensor:
    """The map [..., 3, 3] from image pixels to the pixels of a crop that shows `box` [..., 4].

    Positive `degrees` [...] turn the picture clockwise about the centre of the box.
    """
    cx, cy, box_width, box_height = box.unbind(-1)
    angle = torch.zeros_like(cx) if degrees is None else torch.deg2rad(degrees)
    zoom_x, zoom_y = size[0] / box_width, size[1] / box_height
    a, b = zoom_x * angle.cos(), -zoom_x * angle.sin()
    c, d = zoom_y * angle.sin(), zoom_y * angle.cos()
    # The last column is whatever shift puts the box's centre on the crop's centre.
    shift_x = (size[0] - 1) / 2 - (a * cx + b * cy)
    shift_y = (size[1] - 1) / 2 - (c * cx + d * cy)
    return affine(a, b, shift_x, c, d, shift_y)


def invert(matrix: Tensor) -> Tensor:
    """The inverse of affine maps [..., 3, 3]. `torch.linalg.inv` would make a GPU wait."""
    a, b, x, c, d, y = matrix[..., :2, :].flatten(-2).unbind(-1)
    det = a * d - b * c
    return affine(*(entry / det for entry in (d, -b, b * y - d * x, -c, a, c * x - a * y)))


def transform(xy: Tensor, matrix: Tensor) -> Tensor:
    """Apply affine maps [..., 3, 3] to points [..., K, 2]."""
    return xy @ matrix[..., :2, :2].mT + matrix[..., None, :2, 2]


def transform_box(box: Tensor, matrix: Tensor) -> Tensor:
    """Apply maps [..., 3, 3] that only shift and zoom to boxes [..., 4]."""
    centre = transform(box[..., None, :2], matrix)[..., 0, :]
    return torch.cat([centre, box[..., 2:] * matrix.diagonal(0, -2, -1)[..., :2]], -1)


def pixel_grid(size: Size, device: torch.device | None = None) -> Tensor:
    """The coordinates [H, W, 2] of every pixel centre."""
    x, y = (torch.arange(n, device=device, dtype=torch.float32) for n in size)
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)


def sample_at(images: Tensor, xy: Tensor) -> Tensor:
    """Read images [B, C, H, W] bilinearly at pixels xy [B, N, 2], giving [B, C, N]; 0 outside."""
    width, height = size_of(images)
    grid = torch.stack([(2 * xy[..., 0] + 1) / width, (2 * xy[..., 1] + 1) / height], -1) - 1
    return F.grid_sample(images.float(), grid[:, None], align_corners=False)[:, :, 0]


def warp(images: Tensor, matrix: Tensor, size: Size) -> Tensor:
    """Resample images [B, C, H, W] through maps [B, 3, 3], into float crops [B, C, h, w].

    It works backwards: each pixel of the crop asks where in the image it came from.
    """
    crop_pixels = pixel_grid(size, images.device).flatten(0, 1)  # [h * w, 2]
    image_pixels = transform(crop_pixels, invert(matrix))  # [B, h * w, 2]
    return sample_at(images, image_pixels).unflatten(-1, (size[1], size[0]))


def resize(image: Tensor, factor: float) -> tuple[Tensor, Tensor]:
    """Resize an image [C, H, W] without aliasing. Also gives the map [3, 3] to its new pixels."""
    width, height = (max(1, round(side * factor)) for side in size_of(image))
    resized = F.interpolate(image[None], (height, width), mode="bilinear", antialias=True)[0]
    return resized, crop_matrix(image_box(size_of(image)), (width, height))


def cut_out(image: Tensor, box: Tensor, factor: float) -> tuple[Tensor, Tensor]:
    """The part of an image [C, H, W] that a box [4] touches, resized by `factor`.

    Also gives the map [3, 3] from the image's pixels to the part's.
    """
    last = torch.tensor(size_of(image)) - 1
    left, top = (box[:2] - box[2:] / 2).floor().clamp(min=0).minimum(last).int().tolist()
    right, bottom = (box[:2] + box[2:] / 2).ceil().clamp(min=0).minimum(last).int().tolist()
    part, zoom = resize(image[:, top : bottom + 1, left : right + 1], factor)
    return part, zoom @ torch.tensor([[1.0, 0, -left], [0, 1, -top], [0, 0, 1]])


def crop(image: Tensor, boxes: Tensor, size: Size) -> Tensor:
    """Crops [B, 3, h, w] in 0..1 of boxes [B, 4] from one uint8 image [3, H, W] of any size.

    `warp` reads four pixels for each it writes, so on a large photo it would skip most of them.
    This shrinks the photo properly first. `crop_matrix(boxes, size)` maps points to the crops.
    """
    crops = []
    for box, matrix in zip(boxes, crop_matrix(boxes, size), strict=True):
        zoom = float(matrix.diagonal()[:2].max())
        part, to_part = cut_out(image, square_box(box, 1.05), min(1.0, 1.25 * zoom))
        crops.append(warp(part[None], (matrix @ invert(to_part))[None], size))
    return torch.cat(crops) / 255


def mirror_joints(
    xy: Tensor, mask: Tensor, width: int, skeleton: Skeleton
) -> tuple[Tensor, Tensor]:
    """The labels xy [..., K, 2] and their mask [..., K] that go with `image.flip(-1)`."""
    mirrored = torch.stack([width - 1 - xy[..., 0], xy[..., 1]], -1)
    return swap_sides(mirrored, skeleton, -2), swap_sides(mask, skeleton, -1)


def swap_sides(values: Tensor, skeleton: Skeleton, dim: int) -> Tensor:
    """Exchange left and right along the joint axis `dim`.

    Indexing with the list would copy it to the GPU each time, which a CUDA graph cannot replay.
    """
    rows = values.unbind(dim)
    return torch.stack([rows[i] for i in skeleton.mirror_order], dim)


def as_seen_by_observer(xy: Tensor, skeleton: Skeleton) -> Tensor:
    """Rename the sides of poses [..., K, 2] that face away, as observer-centric datasets do."""
    left, right = (xy[..., skeleton.index(f"{side}_shoulder"), :] for side in ("left", "right"))
    hips = ["pelvis"] if "pelvis" in skeleton.joints else ["left_hip", "right_hip"]
    across, down = left - right, xy[..., skeleton.indices(hips), :].mean(-2) - (left + right) / 2
    faces_away = across[..., 0] * down[..., 1] < across[..., 1] * down[..., 0]
    return torch.where(faces_away[..., None, None], swap_sides(xy, skeleton, -2), xy)


def limbs_by_position(xy: Tensor, skeleton: Skeleton) -> Tensor:
    """Rename poses [..., K, 2] as Image Parse does: the arm nearer the picture's left is "right".

    So is the leg, whichever arm it goes with. A limb's place is the mean x of its three joints.
    """
    swapped = swap_sides(xy, skeleton, -2)
    for parts in (("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle")):
        limb = torch.tensor([joint.endswith(parts) for joint in skeleton.joints], device=xy.device)
        right = skeleton.indices(f"right_{part}" for part in parts)
        crossed = (xy - swapped)[..., right, 0].sum(-1) > 0
        xy = torch.where(crossed[..., None, None] & limb[:, None], swapped, xy)
    return xy

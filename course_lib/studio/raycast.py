"""Cast a ray through each pixel, and find the nearest shape that it meets.

Trying every shape at every pixel wastes nearly all the work, since a forearm covers a hundredth of
the picture. So each shape is tried only at the pixels of its own bounding rectangle, and all those
(pixel, shape) pairs of a batch form one long list. Vectors in that list are [3, N], not [N, 3],
which lets the processor work on many at once.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from course_lib import cameras, geometry
from course_lib.geometry import Size
from course_lib.studio.shapes import Shapes

NEAREST = 100.0  # mm; a shape that comes closer to the camera than this is not drawn


@dataclass(frozen=True, eq=False)
class Hits:
    """The N pixels of a batch that see a shape."""

    pixel: Tensor  # [N] index into the flattened [B, H, W]
    shape: Tensor  # [N] index into the flattened [B, P]
    point: Tensor  # [3, N] where the ray lands, in the shape's own frame
    depth: Tensor  # [B, H, W] z of the nearest surface in mm; infinite where there is none


def per_hit(values: Tensor, shape: Tensor) -> Tensor:
    """Look up values [B, P, ...] for each of N flattened shape indices, as [..., N]."""
    table = values.flatten(0, 1).movedim(0, -1)
    rows = table.reshape(-1, table.shape[-1]).contiguous()
    return rows.gather(1, shape.expand(len(rows), -1)).view(*table.shape[:-1], len(shape))


def dot(a: Tensor, b: Tensor) -> Tensor:
    """Dot products [N] of vectors [3, N]."""
    return (a[0] * b[0]).addcmul_(a[1], b[1]).addcmul_(a[2], b[2])


def _pairs(shapes: Shapes, intrinsics: Tensor, size: Size) -> tuple[Tensor, Tensor, Tensor]:
    """The shape index, x and y [N] of every pixel of every shape's bounding rectangle."""
    far_end = shapes.origin + shapes.basis[..., 1] * shapes.length[..., None]
    ends = torch.stack([shapes.origin, far_end], 2)  # [B, P, 2, 3]
    reach = shapes.radii[..., None] * shapes.basis.norm(dim=-1)[:, :, None]
    signs = torch.tensor([[-1, -1, -1], [-1, -1, 1], [1, 1, -1], [1, 1, 1]])
    corners = (ends[..., None, :] + signs * reach[..., None, :]).flatten(2, 3)  # [B, P, 8, 3]
    xy = cameras.project(corners, intrinsics[:, None])
    low = xy.amin(2).ceil().clamp(min=0)
    high = xy.amax(2).floor().minimum(torch.tensor(size) - 1)
    drawn = (corners[..., 2].amin(2) > NEAREST) & (shapes.radii[..., 0] > 0)
    extent = torch.where(drawn[..., None], high - low + 1, 0).clamp(min=0).long().flatten(0, 1)
    # First one entry for each row of each rectangle, then one for each pixel of each row.
    row_shape, row = _expand(extent[:, 1])
    pixel_row, column = _expand(extent[row_shape, 0])
    left, top = low.flatten(0, 1).long()[row_shape].unbind(-1)
    shape, x, y = (v.index_select(0, pixel_row) for v in (row_shape, left, top + row))
    return shape, x + column, y


def _expand(counts: Tensor) -> tuple[Tensor, Tensor]:
    """Counts (2, 3) give owners (0, 0, 1, 1, 1) and positions (0, 1, 0, 1, 2)."""
    owner = torch.repeat_interleave(counts)
    return owner, torch.arange(len(owner)) - (counts.cumsum(0) - counts).index_select(0, owner)


def _first_root(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """Where a t² + 2 b t + c turns negative; infinite if it never does."""
    discriminant = b * b - a * c
    return torch.where(discriminant >= 0, (-b - discriminant.abs().sqrt()) / a, torch.inf)


def intersect(origin: Tensor, ray: Tensor, length: Tensor, radii: Tensor) -> Tensor:
    """The t [N] at which origin + t ray [3, N] enters each rounded cone, in the cone's frame."""
    # Start from the ray's nearest approach: squares of metres would drown a fingertip in float32.
    ray_ray = dot(ray, ray)
    start = -dot(origin, ray) / ray_ray
    origin = origin + start * ray
    distance, y, dy = dot(origin, origin), origin[1], ray[1]
    near, far = radii
    first_cap = _first_root(ray_ray, torch.zeros(()), distance - near * near)
    last_cap = _first_root(ray_ray, -length * dy, distance + length * (length - 2 * y) - far * far)
    # The side is where cos² (x² + z²) = (near - y sin)², between the circles that touch the caps.
    sin = (near - far) / length
    cos2, lean = 1 - sin * sin, near * sin - y
    side = _first_root(
        cos2 * ray_ray - dy * dy, dy * lean, cos2 * (distance - near * near) - lean * lean
    )
    height = y + side * dy
    side = torch.where((height > near * sin) & (height < length + far * sin), side, torch.inf)
    return start + side.minimum(first_cap).minimum(last_cap)


def cast(shapes: Shapes, intrinsics: Tensor, size: Size) -> Hits:
    """What cameras with intrinsics [B, 3, 3] see of shapes that are given in their own frames."""
    batch, per_scene = shapes.length.shape
    shape, x, y = _pairs(shapes, intrinsics, size)
    to_local = torch.linalg.inv(shapes.basis)
    eye = per_hit(-(to_local @ shapes.origin[..., None])[..., 0], shape)
    pixel_to_ray = per_hit(to_local @ geometry.invert(intrinsics)[:, None], shape)  # [3, 3, N]
    ray = pixel_to_ray[:, 2].addcmul(pixel_to_ray[:, 0], x.float())
    ray = ray.addcmul_(pixel_to_ray[:, 1], y.float())  # z = 1 in the camera's frame, so t is depth
    t = intersect(eye, ray, per_hit(shapes.length, shape), per_hit(shapes.radii, shape))

    first_row = (torch.arange(batch) * size[1]).repeat_interleave(per_scene)
    pixel = (first_row.index_select(0, shape) + y) * size[0] + x
    depth = torch.full((batch * size[1] * size[0],), torch.inf).scatter_reduce_(0, pixel, t, "amin")
    won = ((t == depth.index_select(0, pixel)) & (t < torch.inf)).nonzero()[:, 0]
    point = eye.addcmul(t, ray).gather(1, won.expand(3, -1))
    return Hits(pixel[won], shape[won], point, depth.view(batch, size[1], size[0]))


def normals(shapes: Shapes, hits: Hits) -> Tensor:
    """The unit normal [3, N] at each hit, in the camera's frame."""
    length, (near, far) = per_hit(shapes.length, hits.shape), per_hit(shapes.radii, hits.shape)
    x, y, z = hits.point
    sin = ((near - far) / length).clamp(-0.99, 0.99)
    on_axis = (y - torch.hypot(x, z) * sin * (1 - sin * sin).rsqrt()).clamp(min=0).minimum(length)
    to_camera = per_hit(torch.linalg.inv(shapes.basis).mT, hits.shape)
    normal = to_camera[:, 0] * x + to_camera[:, 1] * (y - on_axis) + to_camera[:, 2] * z
    return normal * dot(normal, normal).rsqrt()

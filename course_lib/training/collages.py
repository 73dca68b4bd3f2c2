"""Scenes for the detector to learn from: one picture, with smaller ones pasted over it.

A dataset of hands has one large hand in each picture. A collage has none, one or several, of any
size and anywhere. Shapes: B scenes, made of `LAYERS` pictures each.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib import geometry
from course_lib.boxes import area, intersection
from course_lib.hands import hand_box
from course_lib.training.augment import Augmentation, recolour
from course_lib.training.batches import Batch

LAYERS = 3
GROUND, PASTED = (0.9, 1.5), (0.27, 0.75)  # a picture's longer side, in sides of the scene
SMALLEST = 9  # pixels. A hand with a shorter box is left for the detector to overlook.


def _placement(box: Tensor, size: int, ground: bool, how: Augmentation) -> Tensor:
    """Random maps [B, 3, 3] that put the pictures in `box` [B, 4] of their tiles into a scene."""
    (least, most), draws = GROUND if ground else PASTED, torch.rand(5, len(box), device=box.device)
    share = least * (most / least) ** draws[0]
    side = box[:, 2:].amax(-1) / share  # of the scene, in the tile's pixels
    degrees = how.degrees * torch.randn_like(side).clamp(-2, 2) * (draws[1] < how.rotated)
    window = torch.stack(
        [*box[:, :2].T, torch.where(draws[2] < how.mirrored, -side, side), side], 1
    )
    matrix = geometry.crop_matrix(window, (size, size), degrees)
    matrix[:, :2, 2] += size * (0.3 if ground else 0.8) * (draws[3:].T - 0.5)
    return matrix


def _paste(
    tiles: Tensor, box: Tensor, matrix: Tensor, size: int, halve: bool
) -> tuple[Tensor, Tensor]:
    """Tiles as they appear in a scene [B, 3, size, size], and the pixels that their boxes cover."""
    if halve:  # first, or shrinking them would skip most of their pixels
        half = geometry.crop_matrix(geometry.whole_box(tiles), (tiles.shape[-1] // 2,) * 2)
        box, matrix = geometry.transform_box(box, half), matrix @ geometry.invert(half)
        tiles = F.avg_pool2d(tiles.contiguous().float(), 2)
    steps = torch.arange(tiles.shape[-1], device=tiles.device)
    across, down = ((steps - box[:, :2, None]).abs() < box[:, 2:, None] / 2).unbind(1)
    mask = down[:, None, :, None] & across[:, None, None, :]
    warped = geometry.warp(torch.cat([tiles, mask], 1), matrix, (size, size))
    return warped[:, :3], warped[:, 3:] > 0.5


def collage(batch: Batch, size: int, how: Augmentation) -> tuple[Tensor, Tensor, Tensor]:
    """Scenes [B, 3, size, size] in 0..1, with boxes [B, LAYERS, 4] and which are `present`.

    It takes LAYERS × B of `Tiles`' tiles. A picture that would hide an earlier hand is left out.
    """
    scenes = torch.zeros((), device=batch["tiles"].device)
    boxes: list[Tensor] = []
    present: list[Tensor] = []
    for layer in range(LAYERS):
        own = {key: value[layer::LAYERS] for key, value in batch.items()}
        tiles, matrix = (
            own["tiles"].permute(0, 3, 1, 2),
            _placement(own["box"], size, not layer, how),
        )
        pictures, inside = _paste(tiles, own["box"], matrix, size, halve=layer > 0)

        shown = torch.rand(len(tiles), device=matrix.device) < (0.8 if layer else 1)
        reach = (matrix[:, :2, :2].abs() @ own["box"][:, 2:, None])[..., 0]
        cover = torch.cat([geometry.transform(own["box"][:, None, :2], matrix)[:, 0], reach], -1)
        for box, there in zip(boxes, present, strict=True):
            shown &= ~there | (area(intersection(box, cover)) < 0.2 * area(box))
        scenes = torch.where(inside & shown.view(-1, 1, 1, 1), pictures, scenes)

        whole = hand_box(geometry.transform(own["xy"], matrix), own["labelled"])
        boxes.append(intersection(whole, geometry.whole_box(pictures)).nan_to_num(0, 0, 0))
        enough = (area(boxes[-1]) > 0.35 * area(whole)) & (boxes[-1][:, 2:].amax(-1) > SMALLEST)
        present.append(shown & own["labelled"].any(-1) & enough)
    images = recolour(scenes, how).contiguous(memory_format=torch.channels_last)
    return images, torch.stack(boxes, 1), torch.stack(present, 1)

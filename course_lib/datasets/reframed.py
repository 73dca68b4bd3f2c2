"""Tight pictures of one subject, reframed as ordinary photographs are: smaller, or cut short."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import torch

from course_lib import geometry
from course_lib.samples import Sample

SHARES = (0.35, 1.0)  # a pasted picture's longer side, in shorter sides of its scene
BELOW_HIPS = 0.1  # where a picture is cut, in torsos. The hips stay, as they are PCK's yardstick.


def paste_into(pictures: Sequence[Sample], scenes: Sequence[Sample]) -> Iterator[Sample]:
    """Each picture, whole, at a random size and place in one of the `scenes`, which take turns."""
    generator = torch.Generator().manual_seed(0)
    for row, sample in enumerate(pictures):
        scene, draws = scenes[row % len(scenes)].image.clone(), torch.rand(3, generator=generator)
        size, (least, most) = geometry.size_of(scene), SHARES
        side = min(size) * least * (most / least) ** float(draws[0])
        small, matrix = geometry.resize(sample.image, side / max(geometry.size_of(sample.image)))
        width, height = geometry.size_of(small)
        matrix[:2, 2] += (
            corner := (draws[1:] * (torch.tensor(size) - torch.tensor([width, height]))).int()
        )
        left, top = corner.tolist()
        scene[:, top : top + height, left : left + width] = small
        moved = sample.with_image(scene, matrix)
        yield replace(moved, box=geometry.image_box(size), to_source=torch.eye(3))


def cut_at_waist(pictures: Iterable[Sample]) -> Iterator[Sample]:
    """The pictures of upright people, down to their hips. Joints below that are unlabelled."""
    for sample in pictures:
        hips = sample.xy[sample.skeleton.indices(["left_hip", "right_hip"])]
        trunk = hips.mean(0) - sample.xy[sample.skeleton.index("neck")]
        if trunk[1] <= 2 * trunk[0].abs():
            continue
        image = sample.image[:, : int(hips[:, 1].max() + BELOW_HIPS * trunk.norm()) + 1]
        inside = sample.xy[:, 1] < image.shape[1] - 0.5
        yield replace(
            sample,
            image=image,
            labelled=sample.labelled & inside,
            visible=sample.visible & inside,
            box=geometry.image_box(geometry.size_of(image)),
        )

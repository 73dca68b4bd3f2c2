"""A test for hand detectors: pictures of one large hand, shrunk and pasted into other photos."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch

from course_lib import geometry
from course_lib.samples import Sample

SHARES = (0.35, 1.0)  # a pasted picture's longer side, in shorter sides of its scene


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

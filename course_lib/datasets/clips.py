"""Video datasets that the course makes itself. Each is its clips' frames, end to end.

A sample's `frame` counts from 0 in each clip, which is all that marks where one ends.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import torch
from tqdm.auto import tqdm

from course_lib import geometry, moving
from course_lib.datasets.cache import PoseDataset
from course_lib.datasets.captured import clips_of
from course_lib.errors import CourseError
from course_lib.files import data_home
from course_lib.mocap import Motion
from course_lib.samples import Sample
from course_lib.studio import Shoot, film, motion

#: Each split's first seed, its number of clips, and the frames in each
FILMED = {"train": (0, 1000, 8), "val": (10**6, 40, 16), "test": (2 * 10**6, 200, 16)}
#: CMU only, so that HDM05's share-alike terms stay out of the pictures
CAST = {"val": ("03", "05"), "test": ("02", "49", "86", "127")}
CAST["train"] = tuple(name for name in motion.TRAINING_SUBJECTS if name not in CAST["val"])
SHOOT = Shoot(occluders=0.7, blur=0.15, speed=2.0, shutter=0.5, passing=0.85)
MOVING_FRAMES, MOVING_SIDE = 12, 144


def clips_in(data: PoseDataset) -> list[PoseDataset]:
    """Each clip of a video dataset, as a dataset of its frames."""
    if "frame" not in data.labels:
        raise CourseError(f"{data.name} holds still pictures, and not clips.")
    breaks = (data.labels["frame"].diff() != 1).nonzero().flatten() + 1
    return [data[start:end] for start, end in pairwise([0, *breaks.tolist(), len(data)])]


def film_split(split: str, limit: int | None, real_motion: bool) -> Iterator[Sample]:
    """Studio clips at 15 frames a second. Real motion is a random moment of a random subject."""
    first, count, frames = FILMED[split]
    needed, read = round(frames * SHOOT.speed) + 1, cache(motion.recorded)
    names = clips_of(data_home(), CAST[split], split) if real_motion else []
    for seed in tqdm(range(first, first + (limit or count)), "Filming", leave=False, delay=1):
        moves, dice = None, np.random.default_rng(seed)
        if real_motion:
            actor = dice.choice(CAST[split])
            own = dice.permutation([name for name in names if motion.actor_of(name) == actor])
            whole = next((clip for clip in map(read, own) if len(clip.root) >= needed), None)
            if whole is None:
                raise CourseError(f"No clip of CMU subject {actor} lasts {needed / 30:.1f} s.")
            start = dice.integers(len(whole.root) - needed + 1)
            moves = Motion(whole.root[start:], whole.rotations[start:])
        yield from film(frames, seed, SHOOT, moves)


def set_moving(stills: PoseDataset) -> Iterator[Sample]:
    """A clip of each picture, under a swaying camera and behind a passing patch."""
    size, frames = (MOVING_SIDE, MOVING_SIDE), MOVING_FRAMES
    whole = geometry.image_box(size)
    for seed, still in enumerate(tqdm(stills, "Moving", leave=False, delay=1)):
        draws = np.random.default_rng(seed).random((1, moving.SWAY_DRAWS + moving.PATCH_DRAWS))
        path, patch = torch.from_numpy(draws).float().split(moving.SWAY_DRAWS, 1)
        shift, zoom, degrees = (values[0] for values in moving.sway(path, frames))
        side = still.box[2:].max()
        small, to_small = geometry.resize(still.image, min(1.0, 1.25 * MOVING_SIDE / float(side)))
        boxes = torch.cat([still.box[:2] + side * shift, (side * zoom)[:, None].expand(-1, 2)], -1)
        matrix = geometry.crop_matrix(boxes, size, degrees)
        crops = geometry.warp(
            small.expand(frames, -1, -1, -1), matrix @ geometry.invert(to_small), size
        )
        images = (moving.paint_patch(crops[None] / 255, patch)[0] * 255).round().byte()
        xy = geometry.transform(still.xy, matrix)
        hidden = moving.under_patch(patch, geometry.normalize(xy, whole)[None], frames)[0]
        for t in range(frames):
            yield replace(
                still,
                name=f"{still.name}-{t}",
                image=images[t],
                xy=xy[t],
                visible=still.visible & ~hidden[t],
                box=whole,
                to_source=still.to_source @ geometry.invert(matrix[t]),
                frame=torch.tensor(t),
            )

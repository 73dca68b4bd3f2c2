"""The data that a lifter learns from: poses in the world, and the cameras that see them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from course_lib import cameras
from course_lib.cameras import Camera

AZIMUTHS = (45, 135, 225, 315)


@dataclass(frozen=True, eq=False, repr=False)
class Views:
    """N pairs of a pose in the joints of `H36M` and a camera. Indexing gives fewer of them.

    The views of one clip through one camera are next to each other, in order of time.
    """

    name: str
    world: Tensor  # [N, 17, 3] mm, y up
    rig: Camera  # [C]
    camera: Tensor  # [N] which of the rig
    actions: tuple[str, ...]
    action: Tensor  # [N] which of the actions
    detected: Tensor | None = None  # [N, 17, 2] pixels from a detector; NaN for a joint it lacks

    def __len__(self) -> int:
        return len(self.world)

    def __repr__(self) -> str:
        return f"<{self.name}: {len(self)} views of a pose>"

    def __getitem__(self, rows: slice | Tensor | list[int]) -> "Views":
        detected = None if self.detected is None else self.detected[rows]
        chosen = {key: getattr(self, key)[rows] for key in ("world", "camera", "action")}
        return replace(self, detected=detected, **chosen)

    def thinned(self, count: int | None) -> "Views":
        """At most `count` views, spread evenly over them all."""
        if count is None or count >= len(self):
            return self
        return self[torch.arange(count) * len(self) // count]


def from_four_sides(name: str, clips: Sequence[tuple[str, Tensor]]) -> Views:
    """The course's protocol, for clips that are each an action's name and its poses [T, 17, 3].

    Every pose is moved onto the vertical axis at its own height, and seen by four cameras round it.
    """
    actions = tuple(sorted({action for action, _ in clips}))
    world = torch.cat([poses for _, poses in clips])
    world = world - world[:, :1] * torch.tensor([1, 0, 1])
    action = torch.cat([torch.full((len(poses),), actions.index(a)) for a, poses in clips])
    rig, sides = cameras.orbit(torch.tensor(AZIMUTHS)), len(AZIMUTHS)
    camera = torch.arange(sides).repeat_interleave(len(world))
    return Views(name, world.repeat(sides, 1, 1), rig, camera, actions, action.repeat(sides))

"""Figures for the lessons on hands: a detector's boxes, maps of vectors, and signals on a graph."""

from typing import Any

import torch
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from torch import Tensor

from course_lib.drawing import colour_of
from course_lib.skeletons import HAND
from course_lib.viz.plots import INK

BOX = "#5cff5c"


def draw_boxes(
    ax: Axes, boxes: Tensor, scores: Tensor | None = None, colour: str = BOX, width: float = 1.8
) -> None:
    """Outline boxes [N, 4], each with its score [N] in its corner if there are any."""
    edge = [withStroke(linewidth=width + 1.2, foreground=INK, alpha=0.6)]
    for row, (x, y, w, h) in enumerate(boxes.tolist()):
        corner = x - w / 2, y - h / 2
        ax.add_patch(Rectangle(corner, w, h, fill=False, ec=colour, lw=width, path_effects=edge))
        if scores is not None:
            label = {"fc": colour, "ec": "none", "pad": 1}
            ax.text(*corner, f"{scores[row]:.2f}", size=8, va="top", bbox=label, clip_on=True)


def draw_vectors(ax: Axes, vectors: Tensor, at: Tensor, title: str = "") -> None:
    """A map of 3D vectors [3, h, w]: x and y as arrows, z as colour, and a ring `at` [2]."""
    x, y, z = vectors.detach().float().cpu()
    ax.imshow(z, "coolwarm_r", vmin=-1, vmax=1)
    ax.quiver(x, y, angles="xy", scale_units="xy", scale=1, color=INK, width=0.006, pivot="middle")
    ax.plot(*at.tolist(), "o", ms=24, mfc="none", mec="black", mew=1.5)
    ax.set_title(title, fontsize=10)
    ax.set_axis_off()


def flat_hand() -> Tensor:
    """Where to draw the 21 joints [21, 2] of an open hand, with y up."""
    turns = torch.deg2rad(torch.tensor([58.0, 20, 0, -19, -39]))
    reaches = torch.tensor(
        [
            [4.0, 7, 10, 12.5],
            [9, 13, 16, 18.5],
            [9, 13.5, 17, 20],
            [9, 13, 16, 18.5],
            [8.5, 11.5, 14, 16.3],
        ]
    )
    fingers = reaches[..., None] * torch.stack([turns.sin(), turns.cos()], -1)[:, None]
    return torch.cat([torch.zeros(1, 2), fingers.flatten(0, 1)])


def draw_signal(
    ax: Axes, values: Tensor | None, title: str = "", reach: float | None = None
) -> None:
    """One number [21] on each joint of a flat hand: red above zero, and blue below.

    Colours saturate at `reach`, by default the largest value. With None it numbers the joints.
    """
    places = flat_hand()
    for bone in HAND.bones:
        colour = colour_of(*bone) if values is None else "0.7"
        ax.plot(*places[HAND.indices(bone)].T, color=colour, lw=2.5, zorder=1)
    style: dict[str, Any] = {"s": 190, "edgecolors": INK, "zorder": 2, "c": "white"}
    if values is None:
        for row, (x, y) in enumerate(places.tolist()):
            ax.text(x, y, str(row), ha="center", va="center", size=8)
    else:
        reach = reach or float(values.abs().max())
        style |= {"c": values.tolist(), "cmap": "RdBu_r", "vmin": -reach, "vmax": reach, "s": 130}
    ax.scatter(*places.T, **style)
    ax.set(xlim=(-12, 12.5), ylim=(-1.5, 21.5), aspect=1)
    ax.set_title(title, fontsize=10)
    ax.set_axis_off()

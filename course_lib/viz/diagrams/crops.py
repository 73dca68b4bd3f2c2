"""Pixels, crops and metrics."""

from typing import Any

import torch
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from torch import Tensor

from course_lib import geometry
from course_lib.samples import Sample
from course_lib.viz.plots import ACCENT, INK, draw_box, draw_image, draw_pose, panels


def pixel_convention() -> Figure:
    """Pixel centres sit on integers, so a point moves by more than a factor when we resize."""
    figure, axes = panels(2, size=(4.4, 3.5))
    for ax, factor in zip(axes, (1, 2), strict=True):
        width, height = 4 * factor, 3 * factor
        shade = torch.zeros(height, width)
        shade[factor : 2 * factor, 2 * factor : 3 * factor] = 1
        ax.imshow(shade, "Blues", vmin=0, vmax=3)
        ax.vlines(torch.arange(width + 1) - 0.5, -0.5, height - 0.5, "0.7", linewidth=1)
        ax.hlines(torch.arange(height + 1) - 0.5, -0.5, width - 0.5, "0.7", linewidth=1)
        ax.plot(*geometry.pixel_grid((width, height)).flatten(0, 1).T, ".", color="0.55", ms=4)
        x, y = geometry.rescale(torch.tensor([2.0, 1.0]), factor).tolist()
        ax.plot(x, y, "o", color=ACCENT, ms=9)
        tag: dict[str, Any] = {"backgroundcolor": "white", "va": "center"}
        ax.text(x, y + 0.75 * factor, f"({x:g}, {y:g})", color=ACCENT, ha="center", **tag)
        ax.plot(-0.5, -0.5, "s", color=INK, clip_on=False)
        ax.text(-0.5 + 0.15 * factor, -0.5 + 0.2 * factor, "corner (−0.5, −0.5)", size=9, **tag)
        ax.set(xticks=range(width), yticks=range(height), xlabel="x", ylabel="y")
        ax.set_title(
            "a 4×3 image" if factor == 1 else "the same image, twice the size", fontsize=10
        )
    return figure


def crop_steps(sample: Sample, box: Tensor, degrees: float, side: int = 96) -> Figure:
    """The moves that make up a crop, each shown on the whole picture."""
    figure, axes = panels(4, size=(2.5, 3.2))
    reach, size = round(0.85 * max(geometry.size_of(sample.image))), (side, side)
    angle, turn_only = torch.tensor(float(degrees)), torch.cat([box[:2], torch.ones(2)])
    final = geometry.crop_matrix(box, size, angle)
    steps = {
        "1. choose a box": torch.eye(3),
        "2. move its centre to (0, 0)": geometry.crop_matrix(turn_only, (1, 1)),
        "3. turn about (0, 0)": geometry.crop_matrix(turn_only, (1, 1), angle),
        "4. zoom, and move to the crop": final,
    }
    to_canvas = torch.tensor([[1.0, 0, reach], [0, 1, reach], [0, 0, 1]])
    canvas = (3 * reach, 3 * reach)
    rgba = torch.cat([sample.image / 255, torch.ones_like(sample.image[:1])])[None]
    for ax, (title, matrix) in zip(axes, steps.items(), strict=True):
        moved = geometry.warp(rgba, (to_canvas @ matrix)[None], canvas)[0].clamp(0, 1)
        low, high = -reach - 0.5, 2 * reach - 0.5
        ax.imshow(moved.permute(1, 2, 0), extent=(low, high, high, low))
        draw_box(ax, final @ geometry.invert(matrix), size)
        ax.axhline(0, color=INK, linewidth=0.8)
        ax.axvline(0, color=INK, linewidth=0.8)
        ax.set(xlim=(-0.7 * reach, reach), ylim=(1.2 * reach, -0.8 * reach))
        ax.set_title(title, fontsize=10)
        ax.set_axis_off()
    return figure


def tolerances(sample: Sample, radii: dict[str, Tensor]) -> Figure:
    """A panel for each metric, with a circle of the radius [K] that it forgives at each joint."""
    figure, axes = panels(len(radii), size=(2.5, 2.8))
    for ax, (title, radius) in zip(axes, radii.items(), strict=True):
        draw_image(ax, 0.45 + 0.55 * sample.image / 255, title)
        draw_pose(ax, sample.xy, sample.skeleton, sample.labelled, ghost=True)
        for (x, y), r in zip(sample.xy.tolist(), radius.tolist(), strict=True):
            if r > 0:
                ax.add_patch(Circle((x, y), r, fc=(ACCENT, 0.22), ec=ACCENT, zorder=3))
    return figure

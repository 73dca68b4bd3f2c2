"""Diagrams of the ideas and architectures in the lessons."""

from collections.abc import Sequence
from typing import Any

import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyBboxPatch
from torch import Tensor

from course_lib import geometry
from course_lib.samples import Sample
from course_lib.viz.plots import ACCENT, INK, draw_box, draw_heatmap, draw_image, draw_pose, panels

BLUE, SAND, GREEN, ROSE = "#cfe5fb", "#fdeccb", "#d8f0cf", "#fbd5e1"
Point = tuple[float, float]


def _canvas(width: float, height: float) -> tuple[Figure, Axes]:
    """Blank axes in which one unit is one inch."""
    figure = Figure(figsize=(width, height), dpi=90)
    ax = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
    ax.set_axis_off()
    return figure, ax


def _label(ax: Axes, at: Point, text: str, size: int = 9, colour: str = INK) -> None:
    ax.text(*at, text, ha="center", va="center", fontsize=size, color=colour, zorder=4)


def _block(ax: Axes, at: Point, size: Point, text: str, colour: str) -> None:
    corner = at[0] - size[0] / 2, at[1] - size[1] / 2
    style = "round,pad=0,rounding_size=0.05"
    ax.add_patch(FancyBboxPatch(corner, *size, boxstyle=style, fc=colour, ec=INK, zorder=3))
    _label(ax, at, text)


def _plus(ax: Axes, at: Point) -> None:
    ax.add_patch(Circle(at, 0.13, fc="white", ec=INK, zorder=3))
    _label(ax, at, "+", 12)


def _arrow(ax: Axes, *path: Point, colour: str = INK) -> None:
    """Straight segments through `path`, with a head on the last."""
    ax.plot(*zip(*path[:-1], strict=True), color=colour, linewidth=1.2)
    style = {"arrowstyle": "-|>", "color": colour, "lw": 1.2, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", path[-1], path[-2], arrowprops=style)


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


def residual_module(channels: int = 256) -> Figure:
    """Three convolutions, and a skip round them."""
    figure, ax = _canvas(9, 2.3)
    half, y = channels // 2, 0.95
    steps = [("1×1", half, "narrow"), ("3×3", half, "look around"), ("1×1", channels, "widen")]
    _label(ax, (0.5, y), f"{channels}\nchannels")
    edge = 0.9
    for x, (kernel, outputs, job) in zip((2.3, 4.2, 6.1), steps, strict=True):
        _arrow(ax, (edge, y), (x - 0.75, y))
        text = f"BN, ReLU\n{kernel} conv to {outputs}"
        _block(ax, (x, y), (1.5, 0.6 if outputs == half else 1.0), text, BLUE)
        _label(ax, (x, 0.22), job)
        edge = x + 0.75
    _arrow(ax, (edge, y), (7.37, y))
    _plus(ax, (7.5, y))
    _arrow(ax, (1.15, y), (1.15, 1.85), (7.5, 1.85), (7.5, y + 0.13), colour=ACCENT)
    _label(ax, (4.2, 2.03), "skip: the input, unchanged", colour=ACCENT)
    _arrow(ax, (7.63, y), (8.05, y))
    _label(ax, (8.5, y), f"{channels}\nchannels")
    return figure


def hourglass_module(side: int = 64, depth: int = 4) -> Figure:
    """An hourglass unrolled, with one row for each resolution."""
    figure, ax = _canvas(10, 0.85 * depth + 1.2)
    top, middle, block = 0.85 * depth + 0.75, 5.4, (0.6, 0.36)
    left, right = 1.3, 9.5  # where the row above branches, and where it adds
    _arrow(ax, (0.85, top), (left, top))
    for level in range(depth + 1):
        y, cells = top - 0.85 * level, side // 2**level
        _label(ax, (0.42, y), f"{cells}×{cells}")
        if level:
            _arrow(ax, (left, y + 0.85), (left, y), (left + 0.15, y))
            _block(ax, (left + 0.45, y), block, "down", SAND)
            _block(ax, (right - 0.45, y), block, "up", GREEN)
            _arrow(ax, (right - 0.15, y), (right, y), (right, y + 0.72))
            _label(ax, (left - 0.2, y + 0.42), "pool", 8)
            _label(ax, (right + 0.17, y + 0.42), "×2", 8)
            ax.plot([left + 0.75, left + 0.88], [y, y], color=INK, linewidth=1.2)
            ax.plot([right - 1.0, right - 0.75], [y, y], color=INK, linewidth=1.2)
            left, right = left + 0.88, right - 0.93
        colour = ACCENT if level < depth else INK
        ax.plot([left, right], [y, y], color=colour, linewidth=1.2)
        _block(ax, (middle, y), block, *(("keep", ROSE) if level < depth else ("inner", BLUE)))
        if level < depth:
            _plus(ax, (right, y))
    _arrow(ax, (9.63, top), (9.95, top))
    _label(ax, (middle, 0.25), "every box is one residual module")
    return figure


def whole_network() -> Figure:
    """From a crop to heatmaps, through two stacks."""
    figure, ax = _canvas(10, 2.9)
    y, low = 1.75, 0.6
    _block(ax, (0.5, y), (0.8, 0.8), "crop", "white")
    _block(ax, (1.6, y), (0.7, 0.6), "stem", SAND)
    for start, end in [
        (0.9, 1.25),
        (1.95, 2.5),
        (4.0, 4.25),
        (5.15, 5.62),
        (5.88, 6.3),
        (7.8, 8.05),
    ]:
        _arrow(ax, (start, y), (end, y))
    for x in (3.25, 7.05):
        shape: Any = [(-0.75, 0.5), (0, 0.14), (0.75, 0.5), (0.75, -0.5), (0, -0.14), (-0.75, -0.5)]
        ax.fill(*zip(*((x + dx, y + dy) for dx, dy in shape), strict=True), fc=BLUE, ec=INK)
        _label(ax, (x, y), "hourglass")
        _block(ax, (x + 1.45, y), (0.9, 0.6), "features", BLUE)
        _arrow(ax, (x + 1.45, y - 0.3), (x + 1.45, low + 0.22))
        _block(ax, (x + 1.45, low), (0.95, 0.44), "heatmaps", GREEN)
        _arrow(ax, (x + 0.97, low), (x + 0.55, low), colour=ACCENT)
        _label(ax, (x + 0.33, low), "loss", colour=ACCENT)
    _plus(ax, (5.75, y))
    _arrow(ax, (2.2, y), (2.2, 2.6), (5.75, 2.6), (5.75, y + 0.13))
    _arrow(ax, (5.18, low), (5.75, low), (5.75, y - 0.13))
    _arrow(ax, (8.98, low), (9.25, low))
    _label(ax, (9.6, low), "decode")
    return figure


def flip_test(image: Tensor, maps: Sequence[Tensor], joint: str, other: str) -> Figure:
    """Three maps [h, w]: a joint's, its opposite's in the mirrored crop, and the two combined."""
    figure, axes = panels(4, size=(2.4, 2.8))
    plain, mirrored, combined = maps
    steps = [
        (image, plain, f"1. the crop:\nits {joint} map"),
        (image.flip(-1), mirrored, f"2. the mirrored crop:\nits {other} map"),
        (image, mirrored.flip(-1), "3. that map,\nmirrored back"),
        (image, combined, "4. maps 1 and 3\ncombined"),
    ]
    for ax, step in zip(axes, steps, strict=True):
        draw_heatmap(ax, *step)
    return figure

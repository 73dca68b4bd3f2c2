"""The hourglass, from one residual module to many stacks."""

from collections.abc import Mapping, Sequence

import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor

from course_lib.viz.diagrams.canvas import (
    BLUE,
    GREEN,
    ROSE,
    SAND,
    Point,
    arrow,
    canvas,
    label,
    plus,
    tile,
)
from course_lib.viz.plots import ACCENT, INK, draw_heatmap, panels


def residual_module(channels: int = 256) -> Figure:
    """Three convolutions, and a skip round them."""
    figure, ax = canvas(9, 2.3)
    half, y = channels // 2, 0.95
    steps = [("1×1", half, "narrow"), ("3×3", half, "look around"), ("1×1", channels, "widen")]
    label(ax, (0.5, y), f"{channels}\nchannels")
    edge = 0.9
    for x, (kernel, outputs, job) in zip((2.3, 4.2, 6.1), steps, strict=True):
        arrow(ax, (edge, y), (x - 0.75, y))
        text = f"BN, ReLU\n{kernel} conv to {outputs}"
        tile(ax, (x, y), (1.5, 0.6 if outputs == half else 1.0), text, BLUE)
        label(ax, (x, 0.22), job)
        edge = x + 0.75
    arrow(ax, (edge, y), (7.37, y))
    plus(ax, (7.5, y))
    arrow(ax, (1.15, y), (1.15, 1.85), (7.5, 1.85), (7.5, y + 0.13), colour=ACCENT)
    label(ax, (4.2, 2.03), "skip: the input, unchanged", colour=ACCENT)
    arrow(ax, (7.63, y), (8.05, y))
    label(ax, (8.5, y), f"{channels}\nchannels")
    return figure


def hourglass_module(side: int = 64, depth: int = 4) -> Figure:
    """An hourglass unrolled, with one row for each resolution."""
    figure, ax = canvas(10, 0.85 * depth + 1.2)
    top, middle, block = 0.85 * depth + 0.75, 5.4, (0.6, 0.36)
    left, right = 1.3, 9.5  # where the row above branches, and where it adds
    arrow(ax, (0.85, top), (left, top))
    for level in range(depth + 1):
        y, cells = top - 0.85 * level, side // 2**level
        label(ax, (0.42, y), f"{cells}×{cells}")
        if level:
            arrow(ax, (left, y + 0.85), (left, y), (left + 0.15, y))
            tile(ax, (left + 0.45, y), block, "down", SAND)
            tile(ax, (right - 0.45, y), block, "up", GREEN)
            arrow(ax, (right - 0.15, y), (right, y), (right, y + 0.72))
            label(ax, (left - 0.2, y + 0.42), "pool", 8)
            label(ax, (right + 0.17, y + 0.42), "×2", 8)
            ax.plot([left + 0.75, left + 0.88], [y, y], color=INK, linewidth=1.2)
            ax.plot([right - 1.0, right - 0.75], [y, y], color=INK, linewidth=1.2)
            left, right = left + 0.88, right - 0.93
        colour = ACCENT if level < depth else INK
        ax.plot([left, right], [y, y], color=colour, linewidth=1.2)
        tile(ax, (middle, y), block, *(("keep", ROSE) if level < depth else ("inner", BLUE)))
        if level < depth:
            plus(ax, (right, y))
    arrow(ax, (9.63, top), (9.95, top))
    label(ax, (middle, 0.25), "every box is one residual module")
    return figure


def _bow_tie(ax: Axes, at: Point, size: Point) -> None:
    """The outline of an hourglass, lying on its side."""
    x, y = [-1, 0, 1, 1, 0, -1], [1, 0.28, 1, -1, -0.28, -1]
    outline = torch.tensor(at) + torch.tensor([x, y]).T * torch.tensor(size) / 2
    ax.fill(*outline.T.tolist(), fc=BLUE, ec=INK, zorder=2)


def whole_network() -> Figure:
    """From a crop to heatmaps, through two stacks."""
    figure, ax = canvas(10, 2.9)
    y, low = 1.75, 0.6
    tile(ax, (0.5, y), (0.8, 0.8), "crop", "white")
    tile(ax, (1.6, y), (0.7, 0.6), "stem", SAND)
    for start, end in [
        (0.9, 1.25),
        (1.95, 2.5),
        (4.0, 4.25),
        (5.15, 5.62),
        (5.88, 6.3),
        (7.8, 8.05),
    ]:
        arrow(ax, (start, y), (end, y))
    for x in (3.25, 7.05):
        _bow_tie(ax, (x, y), (1.5, 1.0))
        label(ax, (x, y), "hourglass")
        tile(ax, (x + 1.45, y), (0.9, 0.6), "features", BLUE)
        arrow(ax, (x + 1.45, y - 0.3), (x + 1.45, low + 0.22))
        tile(ax, (x + 1.45, low), (0.95, 0.44), "heatmaps", GREEN)
        arrow(ax, (x + 0.97, low), (x + 0.55, low), colour=ACCENT)
        label(ax, (x + 0.33, low), "loss", colour=ACCENT)
    plus(ax, (5.75, y))
    arrow(ax, (2.2, y), (2.2, 2.6), (5.75, 2.6), (5.75, y + 0.13))
    arrow(ax, (5.18, low), (5.75, low), (5.75, y - 0.13))
    arrow(ax, (8.98, low), (9.25, low))
    label(ax, (9.6, low), "decode")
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


def between_stacks() -> Figure:
    """The three things that are added up to make the next stack's input."""
    figure, ax = canvas(9.4, 3.1)
    y, low, join = 1.9, 0.75, 7.3
    label(ax, (0.25, y), "x", 12)
    arrow(ax, (0.4, y), (1.1, y))
    _bow_tie(ax, (1.85, y), (1.5, 0.9))
    label(ax, (1.85, y), "stack")
    arrow(ax, (2.6, y), (3.1, y))
    for height, name, colour, link in [
        (y, "features", BLUE, "pass_features"),
        (low, "maps", GREEN, "pass_maps"),
    ]:
        tile(ax, (3.7, height), (1.2, 0.5), name, colour)
        arrow(ax, (4.3, height), (5.0, height))
        tile(ax, (5.7, height), (1.4, 0.5), f"{link}\n1×1 conv", SAND)
    arrow(ax, (3.7, y - 0.25), (3.7, low + 0.25))
    label(ax, (4.3, 1.33), "head, 1×1 conv", 8)
    arrow(ax, (3.1, low), (2.5, low), colour=ACCENT)
    label(ax, (2.2, low), "loss", colour=ACCENT)
    arrow(ax, (6.4, y), (join - 0.13, y))
    arrow(ax, (6.4, low), (join, low), (join, y - 0.13))
    arrow(ax, (0.7, y), (0.7, 2.7), (join, 2.7), (join, y + 0.13))
    label(ax, (4, 2.88), "what this stack was given")
    label(ax, (6.85, y + 0.18), "its notes", 8)
    label(ax, (6.85, low + 0.18), "its answer", 8)
    plus(ax, (join, y))
    arrow(ax, (join + 0.13, y), (7.95, y))
    label(ax, (8.6, y), "x for the\nnext stack")
    return figure


def stack_layouts(layouts: Mapping[str, tuple[int, bool]]) -> Figure:
    """Networks of one size, each as (how many stacks, whether it is supervised on the way)."""
    figure, ax = canvas(9.4, 0.95 * len(layouts) + 0.1)
    for row, (name, (stacks, supervised)) in enumerate([*layouts.items()][::-1]):
        y, width = 0.95 * row + 0.68, 6.8 / stacks
        label(ax, (1.1, y), f"{name}\n{8 // stacks} at each position")
        ax.plot([2.2, 9.1], [y, y], color=INK, linewidth=1.2, zorder=1)
        losses = [2.2 + width * (stack + 1) for stack in range(stacks)]
        for end in losses:
            _bow_tie(ax, (end - width / 2, y), (width - 0.2, 0.56))
        inside = [7.0, 8.0] if stacks == 1 else []
        for x in (inside + losses) if supervised else losses[-1:]:
            arrow(ax, (x, y - (0.2 if x in inside else 0)), (x, y - 0.42), colour=ACCENT)
            label(ax, (x, y - 0.52), "loss", 8, ACCENT)
    return figure


def new_heads() -> Figure:
    """The two paths from one stack to the next, before and after a change of skeleton."""
    figure, ax = canvas(10, 2.5)
    for left, title, direct, head, onward, colour in (
        (0.0, "as it was trained", "A", "W\nold joints", "B", BLUE),
        (5.1, "ready for your joints", "A + BW", "new\nhead", "0", ROSE),
    ):
        label(ax, (left + 2.4, 2.3), title, 11)
        tile(ax, (left + 0.55, 1.6), (0.9, 0.6), "stack 1", GREEN)
        tile(ax, (left + 2.2, 1.6), (0.9, 0.6), direct, BLUE)
        tile(ax, (left + 1.65, 0.55), (0.9, 0.6), head, colour)
        tile(ax, (left + 2.75, 0.55), (0.6, 0.6), onward, colour)
        tile(ax, (left + 4.3, 1.6), (0.9, 0.6), "stack 2", GREEN)
        plus(ax, (left + 3.4, 1.6))
        for start, end in ((1.0, 1.75), (2.65, 3.27), (3.53, 3.85)):
            arrow(ax, (left + start, 1.6), (left + end, 1.6))
        arrow(ax, (left + 0.55, 1.3), (left + 0.55, 0.55), (left + 1.2, 0.55))
        arrow(ax, (left + 2.1, 0.55), (left + 2.45, 0.55))
        arrow(ax, (left + 3.05, 0.55), (left + 3.4, 0.55), (left + 3.4, 1.47))
    return figure

"""Chained predictions, over joints and over time."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from course_lib.viz.diagrams.canvas import BLUE, GREEN, ROSE, SAND, arrow, canvas, label, plus, tile
from course_lib.viz.plots import ACCENT


def joint_chain() -> Figure:
    """The picture is read once. Each step then hears of every answer before its own."""
    figure, ax = canvas(10, 3.7)
    tile(ax, (0.5, 0.55), (0.8, 0.7), "picture", "white")
    arrow(ax, (0.9, 0.55), (1.15, 0.55))
    tile(ax, (1.6, 0.55), (0.9, 0.7), "encoder", BLUE)
    steps = {"1": "neck", "2": "head top", "3": "right shoulder", "K": "left wrist"}
    places, top = (3.0, 4.9, 6.8, 9.3), 3.3
    for i, (x, (t, joint)) in enumerate(zip(places, steps.items(), strict=True)):
        arrow(ax, (places[i - 1] + 0.35 if i else 2.05, 0.55), (x - 0.35, 0.55))
        tile(ax, (x, 0.55), (0.7, 0.6), f"$h_{t}$", SAND)
        arrow(ax, (x, 0.85), (x, 1.15))
        tile(ax, (x, 1.4), (0.95, 0.5), f"decoder {t}", BLUE)
        arrow(ax, (x, 1.65), (x, 1.95))
        tile(ax, (x, 2.2), (1.1, 0.5), f"{joint}\n$P_{t}$", GREEN)
        if t != "K":
            arrow(ax, (x, 2.45), (x, 2.68), colour=ACCENT)
            tile(ax, (x, 2.85), (0.7, 0.34), f"$e(y_{t})$", ROSE)
            ax.plot([x, x], [3.02, top], color=ACCENT, linewidth=1.2)
        if i:
            path = (places[0], top), (x - 0.85, top), (x - 0.85, 0.75), (x - 0.35, 0.75)
            arrow(ax, *path, colour=ACCENT)
    ax.text(7.85, 0.55, " … ", ha="center", va="center", backgroundcolor="white", zorder=4)
    label(ax, (5.7, top + 0.2), "each chosen place is told to all later steps", colour=ACCENT)
    return figure


def deception_decoder() -> Figure:
    """Two towers, each the sum of three transposed convolutions."""
    figure, ax = canvas(10, 2.7)
    y = 1.55
    tile(ax, (0.45, y), (0.6, 0.5), "$h_t$", SAND)
    arrow(ax, (0.75, y), (1.0, y))
    tile(ax, (1.3, y), (0.6, 0.5), "1×1", BLUE)
    for x in (1.6, 4.7):
        for offset, side in ((0.75, 2), (0, 4), (-0.75, 6)):
            arrow(ax, (x, y), (x + 0.2, y), (x + 0.2, y + offset), (x + 0.45, y + offset))
            tile(ax, (x + 1.05, y + offset), (1.2, 0.5), f"{side}×{side}\ntransposed", BLUE)
            end = (
                [(x + 2.0, y + offset), (x + 2.0, y + 0.17 * offset)] if offset else [(x + 1.87, y)]
            )
            arrow(ax, (x + 1.65, y + offset), *end)
        plus(ax, (x + 2.0, y))
        arrow(ax, (x + 2.13, y), (x + 2.4, y))
        tile(ax, (x + 2.75, y), (0.7, 0.5), "BN,\nReLU", "white")
    arrow(ax, (7.8, y), (8.05, y))
    tile(ax, (8.35, y), (0.6, 0.5), "3×3", BLUE)
    arrow(ax, (8.65, y), (8.9, y))
    tile(ax, (9.4, y), (1.0, 1.0), "logits", GREEN)
    shapes = {0.45: "16×16×64", 1.3: "16×16×32", 4.35: "32×32×32", 7.45: "64×64×32", 9.4: "64×64"}
    for x, shape in shapes.items():
        label(ax, (x, 0.22), shape, 8)
    return figure


def _frames(ax: Axes, left: float, recurrent: bool, horizon: int) -> None:
    places = [left + 0.98 * t for t in range(3)]
    for t, x in enumerate(places):
        for y, text, colour in ((0.35, "X", "white"), (1.25, "h", SAND), (2.15, "y", GREEN)):
            tile(ax, (x, y), (0.46, 0.42), f"${text}_{t + 1}$", colour)
        arrow(ax, (x, 0.56), (x, 1.04))
        arrow(ax, (x, 1.46), (x, 1.94))
        if recurrent and t:
            arrow(ax, (places[t - 1] + 0.23, 1.2), (x - 0.23, 1.2))
        for lag in range(1, min(t, horizon) + 1):
            start = places[t - lag] + 0.23, 1.94 + 0.12 * lag
            arrow(ax, start, (x - 0.23, 1.26 + 0.1 * lag), colour=ACCENT)


def three_ways_through_time() -> Figure:
    """A per-frame network, an RNN and the chain, each unrolled over three frames."""
    figure, ax = canvas(10, 2.95)
    designs = {"Per frame": (False, 0), "RNN: keep the state": (True, 0)}
    designs["Chain: keep the answers too"] = True, 2
    for i, (title, design) in enumerate(designs.items()):
        _frames(ax, 0.6 + 3.4 * i, *design)
        label(ax, (1.58 + 3.4 * i, 2.7), title, 11)
    return figure


def memory_register() -> Figure:
    """One frame's step, with a horizon of three."""
    figure, ax = canvas(10, 3.4)
    before = ("$h_{t-1}$", "$e(y_{t-1})$", "$e(y_{t-2})$", "$e(y_{t-3})$")
    after = ("$h_t$", "$e(y_t)$", "$e(y_{t-1})$", "$e(y_{t-2})$")
    for i, (old, new) in enumerate(zip(before, after, strict=True)):
        y, colour = 2.7 - 0.6 * i, ROSE if i else SAND
        tile(ax, (0.7, y), (1.0, 0.44), old, colour)
        tile(ax, (9.3, y), (1.0, 0.44), new, colour)
        arrow(ax, (1.2, y), (1.7, y))
    label(ax, (1.45, 2.85), "÷ rms", 8)
    label(ax, (0.7, 3.2), "memory in", 10)
    label(ax, (9.3, 3.2), "memory out", 10)
    tile(ax, (2.1, 1.8), (0.8, 2.3), "one\n3×3\nconv", BLUE)
    arrow(ax, (2.5, 2.1), (3.17, 2.1))
    plus(ax, (3.3, 2.1))
    tile(ax, (3.3, 0.3), (0.9, 0.44), "frame $t$", "white")
    arrow(ax, (3.3, 0.52), (3.3, 0.95))
    tile(ax, (3.3, 1.2), (0.9, 0.5), "encoder", BLUE)
    arrow(ax, (3.3, 1.45), (3.3, 1.97))
    steps = {4.15: ("ReLU", "white"), 5.45: ("decoder", BLUE), 6.7: ("pose $y_t$", GREEN)}
    edge = 3.43
    for x, (text, colour) in (steps | {7.9: ("embed", BLUE)}).items():
        arrow(ax, (edge, 2.1), (x - 0.42, 2.1))
        tile(ax, (x, 2.1), (0.84, 0.5), text, colour)
        edge = x + 0.42
    arrow(ax, (edge, 2.1), (8.8, 2.1), colour=ACCENT)
    arrow(ax, (4.15, 2.35), (4.15, 2.7), (8.8, 2.7))
    for y in (1.5, 0.9):
        arrow(ax, (8.3, y), (8.8, y), colour=ACCENT)
    label(
        ax,
        (7.0, 1.2),
        "the earlier poses move down a place,\nand the oldest is dropped",
        colour=ACCENT,
    )
    return figure

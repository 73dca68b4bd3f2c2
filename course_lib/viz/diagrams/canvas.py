"""Boxes, arrows and labels, placed in inches."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyBboxPatch

from course_lib.viz.plots import INK

BLUE, SAND, GREEN, ROSE = "#cfe5fb", "#fdeccb", "#d8f0cf", "#fbd5e1"
Point = tuple[float, float]


def canvas(width: float, height: float) -> tuple[Figure, Axes]:
    """Blank axes in which one unit is one inch."""
    figure = Figure(figsize=(width, height), dpi=90)
    ax = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
    ax.set_axis_off()
    return figure, ax


def label(ax: Axes, at: Point, text: str, size: int = 9, colour: str = INK) -> None:
    ax.text(*at, text, ha="center", va="center", fontsize=size, color=colour, zorder=4)


def tile(ax: Axes, at: Point, size: Point, text: str, colour: str) -> None:
    corner = at[0] - size[0] / 2, at[1] - size[1] / 2
    style = "round,pad=0,rounding_size=0.05"
    ax.add_patch(FancyBboxPatch(corner, *size, boxstyle=style, fc=colour, ec=INK, zorder=3))
    label(ax, at, text)


def plus(ax: Axes, at: Point) -> None:
    ax.add_patch(Circle(at, 0.13, fc="white", ec=INK, zorder=3))
    label(ax, at, "+", 12)


def arrow(ax: Axes, *path: Point, colour: str = INK) -> None:
    """Straight segments through `path`, with a head on the last."""
    ax.plot(*zip(*path[:-1], strict=True), color=colour, linewidth=1.2)
    style = {"arrowstyle": "-|>", "color": colour, "lw": 1.2, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", path[-1], path[-2], arrowprops=style)

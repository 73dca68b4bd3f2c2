"""Cameras, the lifter, and the map of the course."""

from matplotlib.figure import Figure

from course_lib.viz.diagrams.canvas import BLUE, GREEN, ROSE, SAND, arrow, canvas, label, plus, tile
from course_lib.viz.plots import ACCENT, INK, SERIES


def pinhole() -> Figure:
    """A camera from above: points on one ray share a pixel."""
    figure, ax = canvas(9, 3.0)
    eye, plane, slope = (0.7, 0.7), 2.5, 0.24
    arrow(ax, eye, (8.8, 0.7))
    label(ax, (8.35, 0.5), "z, forward")
    ax.plot([plane, plane], [0.3, 2.3], color=INK, linewidth=3)
    label(ax, (plane, 2.5), "the picture")
    ax.plot([0.7, 8.6], [0.7, 0.7 + slope * 7.9], "--", color=ACCENT, linewidth=1.2)
    for x, name in ((4.3, "X = 500, Z = 2500"), (7.9, "X = 1000, Z = 5000")):
        y = 0.7 + slope * (x - 0.7)
        ax.plot([x, x], [0.7, y], color=SERIES[0], linewidth=1.2)
        ax.plot(x, y, "o", color=SERIES[0], markersize=9)
        label(ax, (x - 0.45, y + 0.3), name, colour=SERIES[0])
    ax.plot(plane, 0.7 + slope * (plane - 0.7), "o", color=ACCENT, markersize=9)
    label(ax, (1.85, 1.42), "one pixel:\nf · X / Z", colour=ACCENT)
    ax.plot(*eye, "o", color=INK, markersize=7)
    label(ax, (0.7, 0.42), "the eye")
    label(ax, (1.6, 0.52), "f")
    return figure


def lifter_layers() -> Figure:
    """The paper's network, with one of its two blocks opened up."""
    figure, ax = canvas(10, 2.7)
    y = 1.15
    steps = [
        (0.5, "16 joints\nin pixels", "white"),
        (1.65, "standardise", ROSE),
        (2.8, "unit\n32 → 1024", BLUE),
        (4.15, "unit", BLUE),
        (5.3, "unit", BLUE),
        (7.2, "linear\n1024 → 48", SAND),
        (8.35, "undo\nstandardising", ROSE),
        (9.5, "16 joints\nin mm", GREEN),
    ]
    for i, (x, text, colour) in enumerate(steps):
        tile(ax, (x, y), (0.92, 0.7), text, colour)
        if i:
            arrow(ax, (steps[i - 1][0] + 0.46, y), (x - 0.46, y))
    plus(ax, (6.2, y))
    arrow(ax, (3.45, y), (3.45, 1.85), (6.2, 1.85), (6.2, y + 0.13), colour=ACCENT)
    ax.plot([3.38, 3.38, 6.45, 6.45], [2.1, 2.2, 2.2, 2.1], color=INK, linewidth=1)
    label(ax, (4.9, 2.4), "a block, of which there are two")
    label(ax, (4.3, 0.4), "a unit is: linear, batch normalisation, ReLU, dropout")
    return figure


def photo_to_space() -> Figure:
    """The two halves of the pipeline, and what each one learns from."""
    figure, ax = canvas(10, 2.3)
    steps = [
        ("photograph", "white"),
        ("hourglass", BLUE),
        ("14 joints\nand scores", GREEN),
        ("forget place\nand size", ROSE),
        ("lifter", SAND),
        ("14 joints\nin 3D", GREEN),
    ]
    for i, (text, colour) in enumerate(steps):
        x = 0.75 + 1.7 * i
        tile(ax, (x, 1.7), (1.2, 0.7), text, colour)
        if i:
            arrow(ax, (x - 1.1, 1.7), (x - 0.6, 1.7))
    for x, text in (
        (2.45, "learns from photographs,\nwhich have no 3D"),
        (7.55, "learns from motion capture,\nwhich has no photographs"),
    ):
        arrow(ax, (x, 0.85), (x, 1.35), colour=ACCENT)
        label(ax, (x, 0.55), text, colour=ACCENT)
    return figure

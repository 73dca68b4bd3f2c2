"""Where numbers lie in memory, who waits for whom, and how processes share a batch."""

from matplotlib.figure import Figure

from course_lib.viz.diagrams.canvas import BLUE, GREEN, ROSE, SAND, arrow, canvas, label, tile
from course_lib.viz.plots import ACCENT


def memory_layouts() -> Figure:
    """Four pixels of three channels, in the two orders in which they can be stored."""
    figure, ax = canvas(10, 2.2)
    colours = dict(zip("RGB", (ROSE, GREEN, BLUE), strict=True))
    orders = {
        "channels first": [(channel, pixel) for channel in "RGB" for pixel in range(4)],
        "channels last": [(channel, pixel) for pixel in range(4) for channel in "RGB"],
    }
    for y, (name, order) in zip((1.75, 0.75), orders.items(), strict=True):
        label(ax, (0.85, y), name, 11)
        for place, (channel, pixel) in enumerate(order):
            x = 2.1 + 0.66 * place
            tile(ax, (x, y), (0.6, 0.5), f"{channel}{pixel}", colours[channel])
            if pixel == 1:
                ax.plot([x - 0.28, x + 0.28], [y - 0.34] * 2, color=ACCENT, linewidth=3)
    label(ax, (5.7, 0.15), "underlined: what a 1×1 convolution reads to make pixel 1", 9, ACCENT)
    return figure


def launch_timeline() -> Figure:
    """Six small kernels that are launched one by one, and then as a graph."""
    figure, ax = canvas(10, 3.0)
    for y, name in ((2.25, "one by\none"), (0.85, "as a\ngraph")):
        label(ax, (0.45, y), name, 11)
        label(ax, (1.35, y + 0.25), "Python")
        label(ax, (1.35, y - 0.25), "GPU")
    for i in range(6):
        tile(ax, (2.4 + 1.25 * i, 2.5), (1.2, 0.36), f"launch {i + 1}", SAND)
        tile(ax, (3.2 + 1.25 * i, 2.0), (0.36, 0.36), str(i + 1), BLUE)
        tile(ax, (3.2 + 0.39 * i, 0.6), (0.36, 0.36), str(i + 1), BLUE)
    tile(ax, (2.4, 1.1), (1.2, 0.36), "replay", SAND)
    label(ax, (7.0, 0.6), "the same work, with no gaps", 9, ACCENT)
    arrow(ax, (1.8, 0.15), (9.2, 0.15))
    label(ax, (9.5, 0.15), "time")
    return figure


def shared_batch() -> Figure:
    """Two processes with a copy of the model each, whose gradients are averaged."""
    figure, ax = canvas(10, 2.2)
    tile(ax, (0.8, 1.1), (1.3, 0.7), "a batch\nof 16", "white")
    tile(ax, (7.0, 1.1), (1.3, 0.7), "average\n(all-reduce)", ROSE)
    for rank, y in enumerate((1.75, 0.45)):
        edge = 1.1 + 0.25 * (y - 1.1)
        arrow(ax, (1.45, edge), (2.15, y))
        tile(ax, (2.9, y), (1.5, 0.7), f"process {rank}:\n8 pictures", BLUE)
        arrow(ax, (3.65, y), (4.2, y))
        tile(ax, (4.95, y), (1.5, 0.7), "its own\ngradient", SAND)
        arrow(ax, (5.7, y), (6.35, edge))
        arrow(ax, (7.65, edge), (8.3, y))
        tile(ax, (9.05, y), (1.5, 0.7), "the same step\non its own copy", GREEN)
    return figure

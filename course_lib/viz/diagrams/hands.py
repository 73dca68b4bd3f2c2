"""The hand pipeline, and each of its three networks."""

from itertools import pairwise

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from course_lib.viz.diagrams.canvas import BLUE, GREEN, ROSE, SAND, arrow, canvas, label, plus, tile
from course_lib.viz.plots import ACCENT, INK, SERIES


def hand_pipeline(lesson: int) -> Figure:
    """From a photograph to a 3D hand, with one `lesson`'s part picked out."""
    figure, ax = canvas(10, 1.6)
    parts = {10: "detector", 11: "three kinds\nof map", 12: "graph\nnetwork"}
    between = ["a whole\nphotograph", "a crop for\neach hand", "2D joints and a\ncoarse 3D pose"]
    for column, text in enumerate([*between, "a refined\n3D pose"]):
        label(ax, (0.6 + 2.93 * column, 0.7), text)
    for column, (number, text) in enumerate(parts.items()):
        x = 2.06 + 2.93 * column
        tile(ax, (x, 0.7), (1.1, 0.8), text, ROSE if number == lesson else "0.94")
        label(ax, (x, 1.3), f"lesson {number}", colour=ACCENT if number == lesson else "0.45")
        arrow(ax, (x - 0.88, 0.7), (x - 0.55, 0.7))
        arrow(ax, (x + 0.55, 0.7), (x + 0.88, 0.7))
    return figure


def anchored_box() -> Figure:
    """One cell's offer: a centre inside the cell, and a size that is a multiple of its anchor's."""
    figure, ax = canvas(8.4, 3.5)
    for i in range(6):
        ax.plot([0.3 + 0.8 * i] * 2, [0.1, 3.3], color="0.8", lw=1)
    for i in range(5):
        ax.plot([0.3, 4.3], [0.1 + 0.8 * i] * 2, color="0.8", lw=1)
    ax.add_patch(Rectangle((1.9, 1.7), 0.8, 0.8, fc=SAND, ec=INK))
    x, y = 2.5, 1.9
    ax.add_patch(Rectangle((x - 0.5, y - 0.75), 1, 1.5, fill=False, ec=SERIES[0], ls="--", lw=1.6))
    ax.add_patch(Rectangle((x - 1, y - 0.9), 2, 1.8, fill=False, ec=ACCENT, lw=2))
    arrow(ax, (1.9, 2.5), (x, y))
    ax.plot(x, y, "o", color=ACCENT)
    notes = {
        "The cell that holds the centre answers.\nTwo sigmoids say where in it that is.": INK,
        "The anchor is a first guess at the size.": SERIES[0],
        "The box is the anchor, stretched\nby two exponentials.": ACCENT,
    }
    for row, (text, colour) in enumerate(notes.items()):
        label(ax, (6.4, 2.6 - 0.85 * row), text, 10, colour)
    return figure


def detector_layers() -> Figure:
    """YOLOv3's trunk, neck and heads, with the grids of a 416-pixel picture."""
    figure, ax = canvas(9.6, 3.9)
    rows = [(8, "smallest"), (16, "middle"), (32, "largest")]
    label(ax, (1.3, 3.72), "picture, 416×416")
    arrow(ax, (1.3, 3.58), (1.3, 3.25))
    for row, (stride, anchors) in enumerate(rows):
        y, side = 2.95 - 1.2 * row, 416 // stride
        tile(ax, (1.3, y), (1.9 - 0.3 * row, 0.6), f"trunk, stride {stride}", BLUE)
        tile(ax, (4.0, y), (1.2, 0.6), "neck", GREEN)
        tile(ax, (5.9, y), (1.0, 0.6), "head", SAND)
        label(ax, (8.2, y), f"{side}×{side} cells × 3 offers,\nfrom the three {anchors} anchors")
        for start, end in ((2.25 - 0.15 * row, 3.4), (4.6, 5.4), (6.4, 6.95)):
            arrow(ax, (start, y), (end, y))
        if row:
            arrow(ax, (1.3, y + 0.9), (1.3, y + 0.3))
            arrow(ax, (4.0, y + 0.3), (4.0, y + 0.9), colour=ACCENT)
            label(ax, (4.85, y + 0.6), "enlarge, and join", colour=ACCENT)
    return figure


def map_cascade() -> Figure:
    """The three heads, each of which takes all that came before. Channels are the paper's."""
    figure, ax = canvas(10, 3.0)
    tile(ax, (0.85, 2.2), (1.4, 0.8), "features 256,\nand x and y", BLUE)
    heads = [
        ("heat", 258, "21 maps:\nwhere in the picture?", ROSE),
        ("delta", 279, "21 × 3 maps:\nwhich way is the bone?", GREEN),
        ("location", 342, "21 × 3 maps:\nwhere in space?", SAND),
    ]
    arrow(ax, (1.55, 2.2), (7.9, 2.2), (7.9, 1.65))
    for column, (name, channels, gives, colour) in enumerate(heads):
        x = 2.5 + 2.7 * column
        tile(ax, (x, 1.35), (1.4, 0.6), f"{name} head", colour)
        label(ax, (x, 2.42), f"{channels} channels")
        label(ax, (x, 0.4), gives)
        arrow(ax, (x, 1.05), (x, 0.68))
        if column < 2:
            arrow(ax, (x, 2.2), (x, 1.65))
            arrow(ax, (x + 0.7, 1.35), (x + 1.35, 1.35), (x + 1.35, 2.2), colour=ACCENT)
            label(ax, (x + 1.6, 1.8), "join", colour=ACCENT)
    return figure


def one_finger() -> Figure:
    """A graph of three joints, each with a loop, and each edge's weight after normalising."""
    figure, ax = canvas(7, 2.3)
    places = [1.2, 3.5, 5.8]
    for a, b in pairwise(places):
        ax.plot([a, b], [0.9, 0.9], color=INK, lw=2)
        label(ax, ((a + b) / 2, 1.1), "1 / √(2·3) = 0.41", 10, ACCENT)
    for x, name, degree in zip(places, ("base", "middle", "tip"), (2, 3, 2), strict=True):
        ax.plot(x, 1.35, "o", ms=34, mfc="none", mec=INK, mew=2)
        tile(ax, (x, 0.9), (0.8, 0.5), name, GREEN)
        label(ax, (x, 1.85), f"1 / {degree}", 10, ACCENT)
        label(ax, (x, 0.4), f"degree {degree}, with its loop")
    return figure


def progressive_blocks() -> Figure:
    """Three graph blocks, each fed by one level of features and by everything before it."""
    figure, ax = canvas(10, 4.0)
    tile(ax, (0.9, 0.6), (1.4, 0.6), "coarse 3D pose", SAND)
    tile(ax, (0.9, 2.0), (1.4, 0.6), "embed, with\nthe 2D joints", "0.94")
    arrow(ax, (0.9, 0.9), (0.9, 1.7))
    for column, (name, weight) in enumerate((("coarse", 0.3), ("middle", 0.5), ("fine", 1))):
        x = 3.2 + 2.4 * column
        tile(ax, (x, 3.5), (1.7, 0.6), f"{name} features,\nread at the joints", BLUE)
        tile(ax, (x, 2.0), (1.3, 0.6), f"graph block {column + 1}", GREEN)
        plus(ax, (x, 0.6))
        arrow(ax, (x, 3.2), (x, 2.3))
        arrow(ax, (x, 1.7), (x, 0.73))
        arrow(ax, (x - (1.75 if column else 1.6), 2.0), (x - 0.65, 2.0))
        arrow(ax, (x - (2.27 if column else 1.6), 0.6), (x - 0.13, 0.6))
        label(ax, (x + 0.48, 1.25), "correction")
        label(ax, (x, 0.22), f"level {column + 1}: loss × {weight}", colour=ACCENT)
    for start, end, height in ((1.2, 5.2, 2.6), (1.0, 7.7, 2.9), (3.6, 7.5, 2.75)):
        arrow(ax, (start, 2.3), (start, height), (end, height), (end, 2.3), colour=SERIES[0])
    label(ax, (9.1, 2.7), "dense\nconnections", colour=SERIES[0])
    arrow(ax, (8.13, 0.6), (8.9, 0.6))
    label(ax, (9.4, 0.6), "the answer")
    return figure

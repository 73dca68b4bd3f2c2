"""DeepPose and its cascade."""

import torch
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from course_lib import geometry
from course_lib.samples import Sample
from course_lib.viz.diagrams.canvas import BLUE, GREEN, SAND, arrow, canvas, label, plus, tile
from course_lib.viz.plots import ACCENT, INK, SERIES, draw_box, draw_image, draw_pose, panels


def round_trip(sample: Sample) -> Figure:
    """From a picture into the units of a box, and back."""
    figure, axes = panels(4, size=(2.5, 2.7))
    around = geometry.box_around(sample.xy, sample.labelled)
    box, size = geometry.square_box(around, 1.15), (96, 96)
    pale = 0.45 + 0.55 * sample.image / 255
    draw_image(axes[0], sample.image, "1. a picture and a box")
    draw_image(axes[1], geometry.crop(sample.image, box[None], size)[0], "2. the network's input")
    draw_pose(axes[2], geometry.normalize(sample.xy, box), sample.skeleton, sample.labelled)
    ticks = [-0.5, 0, 0.5]
    axes[2].set(xlim=(-0.5, 0.5), ylim=(0.5, -0.5), xticks=ticks, yticks=ticks, aspect=1)
    axes[2].set_title("3. its output, in box units", fontsize=10)
    axes[2].grid(color="0.88")
    axes[2].spines[:].set(visible=True, color=ACCENT, linewidth=2)
    draw_image(axes[3], pale, "4. back in pixels")
    draw_pose(axes[3], sample.xy, sample.skeleton, sample.labelled)
    for ax in (axes[0], axes[3]):
        draw_box(ax, geometry.crop_matrix(box, size), size)
    return figure


def alexnet_layers() -> Figure:
    """The paper's network, with the shape that each layer gives."""
    figure, ax = canvas(10, 3.0)
    layers = [
        ("crop", "220×220\n×3", 2.0, "white"),
        ("11×11\nconv, LRN,\npool", "27×27\n×96", 1.5, BLUE),
        ("5×5\nconv, LRN,\npool", "13×13\n×256", 1.15, BLUE),
        ("3×3\nconv", "13×13\n×384", 1.15, BLUE),
        ("3×3\nconv", "13×13\n×384", 1.15, BLUE),
        ("3×3\nconv, pool", "6×6\n×256", 0.75, BLUE),
        ("linear", "4096", 1.8, SAND),
        ("linear", "4096", 1.8, SAND),
        ("linear", "14×2", 0.45, GREEN),
    ]
    for i, (name, shape, height, colour) in enumerate(layers):
        x = 0.55 + 1.11 * i
        tile(ax, (x, 1.55), (0.86, height), name, colour)
        label(ax, (x, 0.25), shape, 8)
        if i:
            arrow(ax, (x - 0.68, 1.55), (x - 0.43, 1.55))
    for first, last, text in [(1, 5, "what is where"), (6, 8, "everything with everything")]:
        left, right = 0.12 + 1.11 * first, 0.98 + 1.11 * last
        ax.plot([left, left, right, right], [2.55, 2.65, 2.65, 2.55], color=ACCENT, linewidth=1)
        label(ax, ((left + right) / 2, 2.82), text, colour=ACCENT)
    return figure


def cascade_stages() -> Figure:
    """One look at the whole person, then close looks at each joint."""
    figure, ax = canvas(10, 2.9)
    y, top = 1.35, 2.55
    tile(ax, (0.5, y), (0.8, 0.8), "picture", "white")
    arrow(ax, (0.9, y), (1.2, y))
    tile(ax, (1.65, y), (0.9, 0.7), "stage 1", BLUE)
    label(ax, (1.65, 0.72), "whole person,\ncoarsely", 8)
    arrow(ax, (2.1, y), (2.35, y))
    for stage, x in enumerate((2.65, 6.1, 9.55), 1):
        tile(ax, (x, y), (0.6, 0.44), f"pose {stage}", GREEN)
    for stage, x in ((2, 2.65), (3, 6.1)):
        arrow(ax, (x + 0.3, y), (x + 0.55, y))
        for depth in (0.12, 0.06, 0):
            tile(
                ax, (x + 0.85 + depth, y + depth), (0.6, 0.6), "" if depth else "14\ncrops", "white"
            )
        arrow(ax, (0.5, y + 0.4), (0.5, top), (x + 0.95, top), (x + 0.95, y + 0.42), colour=ACCENT)
        arrow(ax, (x + 1.27, y), (x + 1.5, y))
        tile(ax, (x + 1.95, y), (0.9, 0.7), f"stage {stage}", SAND)
        label(ax, (x + 1.95, y + 0.62), "a step for\neach joint", 8)
        arrow(ax, (x + 2.4, y), (x + 2.62, y))
        plus(ax, (x + 2.75, y))
        arrow(ax, (x, y - 0.22), (x, 0.45), (x + 2.75, 0.45), (x + 2.75, y - 0.13))
        arrow(ax, (x + 2.88, y), (x + 3.15, y))
    label(ax, (3.8, top + 0.17), "every crop is cut from the picture itself", colour=ACCENT)
    return figure


def simulated_crop(sample: Sample, joint: str) -> Figure:
    """How one training example for a refiner is made."""
    figure, axes = panels(3, size=(3.0, 3.2))
    truth, side = sample.xy[sample.skeleton.index(joint)], 0.36 * float(sample.box[2:].max())
    guess = truth + side * torch.tensor([0.26, -0.17])
    box, size = torch.cat([guess, torch.tensor([side, side])]), (96, 96)
    to_crop = geometry.crop_matrix(box, size)
    draw_image(axes[0], sample.image, "1. draw an error, δ")
    spread = Ellipse(
        (float(truth[0]), float(truth[1])),
        0.9 * side,
        0.7 * side,
        fc=(SERIES[0], 0.3),
        ec=SERIES[0],
    )
    axes[0].add_patch(spread)
    draw_image(axes[1], sample.image, "2. centre a crop on truth + δ")
    draw_box(axes[1], to_crop, size)
    draw_image(axes[2], geometry.crop(sample.image, box[None], size)[0], "3. the target: −δ / side")
    both = torch.stack([truth, guess])
    inside = geometry.transform(both, to_crop)
    for ax, (true, guessed) in zip(axes, [both, both, inside], strict=True):
        ax.plot(*true.tolist(), "o", mfc="white", mec=INK, ms=7)
        ax.plot(*guessed.tolist(), "X", mfc=ACCENT, mec="white", ms=9)
    style = {"arrowstyle": "-|>", "color": ACCENT, "lw": 2, "shrinkA": 5, "shrinkB": 4}
    axes[0].annotate("", guess.tolist(), truth.tolist(), arrowprops=style)
    axes[2].annotate("", inside[0].tolist(), inside[1].tolist(), arrowprops=style)
    return figure

"""Matplotlib building blocks. Axes are in the course's pixels: `imshow` shares its convention."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from matplotlib.patheffects import withStroke
from torch import Tensor

from course_lib import geometry
from course_lib.drawing import colour_of
from course_lib.skeletons import Skeleton
from course_lib.training import History

INK, ACCENT = "#26303d", "#d6336c"
#: No orange or blue, which mean sides. The green is light and the red dark, for colour-blind eyes.
SERIES = ["#7048e8", "#20c997", "#a61e4d", "#747c85"]


def panels(
    columns: int = 1, rows: int = 1, size: tuple[float, float] = (2.8, 2.9)
) -> tuple[Figure, list[Any]]:
    """A figure and a flat list of its axes, each `size` inches."""
    figure = Figure(figsize=(columns * size[0], rows * size[1]), dpi=90, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_prop_cycle(color=SERIES)
    return figure, axes


def draw_image(ax: Axes, image: Tensor, title: str = "") -> None:
    """An image [3, H, W], either uint8 or floats in 0..1."""
    pixels = (image.clamp(0, 1) if image.is_floating_point() else image).detach().cpu()
    ax.imshow(pixels.permute(1, 2, 0).numpy(), interpolation="bilinear")
    ax.set_title(title, fontsize=10)
    ax.set_autoscale_on(False)
    ax.set_axis_off()


def draw_pose(
    ax: Axes,
    xy: Tensor,
    skeleton: Skeleton,
    labelled: Tensor | None = None,
    visible: Tensor | None = None,
    ghost: bool = False,
) -> None:
    """Joints [K, 2]: right orange, left blue, hidden ones black. A `ghost` is thin and white."""
    shown = [True] * len(skeleton) if labelled is None else labelled.tolist()
    points = xy.detach().cpu()
    outline = [withStroke(linewidth=2.2 if ghost else 3.4, foreground=INK, alpha=0.6)]
    for bone in skeleton.bones:
        ends = skeleton.indices(bone)
        if shown[ends[0]] and shown[ends[1]]:
            colour, width = ("white", 1.0) if ghost else (colour_of(*bone), 2.2)
            ax.plot(*points[ends].T.tolist(), color=colour, lw=width, path_effects=outline)
    for row, joint in enumerate(() if ghost else skeleton.joints):
        if shown[row]:
            face = "white" if visible is None or visible[row] else "black"
            ax.plot(*points[row].tolist(), "o", ms=4.5, mfc=face, mec=colour_of(joint), zorder=3)


def draw_box(ax: Axes, matrix: Tensor, size: geometry.Size, colour: str = ACCENT) -> None:
    """Outline the part of an image that a crop of `size` shows, given the map [3, 3] to it."""
    unit = torch.tensor([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
    corners = geometry.denormalize(unit, geometry.image_box(size))
    outline = geometry.transform(corners, geometry.invert(matrix))
    ax.add_patch(Polygon(outline.numpy(), fill=False, edgecolor=colour, linewidth=2))


def draw_heatmap(ax: Axes, image: Tensor, heatmap: Tensor, title: str = "") -> None:
    """A heatmap [h, w] glowing over its dimmed image [3, H, W], scaled to its own peak."""
    scaled = image.float().cpu() / (1 if image.is_floating_point() else 255)
    draw_image(ax, 0.1 + 0.5 * scaled.mean(0).expand(3, -1, -1), title)
    heat = heatmap.detach().float().cpu().clamp(min=0).numpy()
    heat = heat / max(heat.max(), 1e-12)
    width, height = geometry.size_of(image)
    extent = (-0.5, width - 0.5, height - 0.5, -0.5)
    opacity = (2.5 * heat).clip(0, 1)
    ax.imshow(heat, "plasma", alpha=opacity, extent=extent, vmin=0, vmax=1, interpolation="bicubic")


def draw_grid(ax: Axes, values: Tensor, title: str = "") -> None:
    """A small map [H, W] of values in 0..1, with all but the tiniest written in their cells."""
    values = values.detach().float().cpu()
    ax.imshow(values.numpy(), "Purples", vmin=0, vmax=1.2)
    for y, x in (values.abs() >= 0.005).nonzero().tolist():
        text = f"{values[y, x]:.2f}".removeprefix("0")
        colour = "white" if values[y, x] > 0.7 else INK
        ax.text(x, y, text, ha="center", va="center", fontsize=8, color=colour)
    ax.set(xticks=range(values.shape[1]), yticks=range(values.shape[0]), xlabel="x", ylabel="y")
    ax.spines[:].set_visible(True)
    ax.set_title(title, fontsize=10)


def gallery(
    images: Sequence[Tensor] | Tensor,
    poses: Sequence[Tensor] | Tensor,
    skeleton: Skeleton,
    *,
    truth: Sequence[Tensor] | Tensor | None = None,
    labelled: Tensor | None = None,
    visible: Tensor | None = None,
    titles: Sequence[str] = (),
    columns: int = 4,
) -> Figure:
    """Images with a pose [K, 2] on each, over the truth in white. The masks describe the labels."""
    columns = min(columns, len(images))
    figure, axes = panels(columns, -(-len(images) // columns), (2.4, 2.6 if titles else 2.4))
    for ax in axes:
        ax.set_axis_off()
    for i, (ax, image) in enumerate(zip(axes, images, strict=False)):
        known, seen = (None if mask is None else mask[i] for mask in (labelled, visible))
        draw_image(ax, image, titles[i] if titles else "")
        if truth is not None:
            draw_pose(ax, truth[i], skeleton, known, ghost=True)
        draw_pose(ax, poses[i], skeleton, known if truth is None else None, seen)
    return figure


def draw_profiles(profiles: Mapping[str, Mapping[str, float]]) -> Figure:
    """A bar for each loop, divided into the milliseconds of its phases."""
    figure, (ax,) = panels(size=(9, 1.1 + 0.38 * len(profiles)))
    totals = torch.zeros(len(profiles))
    for phase in next(iter(profiles.values())):
        times = torch.tensor([profile[phase] for profile in profiles.values()])
        bars = ax.barh(list(profiles), times.tolist(), 0.65, totals.tolist(), label=phase, ec="w")
        totals += times
    ax.bar_label(bars, [f"{t:.0f} ms, {totals[0] / t:.1f}×" for t in totals], padding=5)
    ax.set(xlabel="milliseconds in one step", xlim=(0, 1.18 * float(totals.max())))
    ax.invert_yaxis()
    figure.legend(loc="outside upper right", ncols=4, frameon=False)
    return figure


def learning_curve(history: History) -> Figure:
    """The loss at each step with its running mean, and the validation scores if there are any."""
    figure, axes = panels(2 if history.scores else 1, size=(4.4, 2.8))
    losses = torch.tensor(history.losses)
    window = max(1, len(losses) // 40)
    axes[0].plot(losses, color=INK, alpha=0.25, linewidth=0.8)
    smooth = losses.unfold(0, window, 1).mean(1)
    axes[0].plot(torch.arange(len(smooth)) + (window - 1) / 2, smooth, color=INK)
    axes[0].set(xlabel="step", ylabel="training loss")
    if history.scores:
        axes[1].plot(list(history.scores), list(history.scores.values()), "o-", color=ACCENT)
        axes[1].set(xlabel="step", ylabel=f"validation {history.metric}")
        axes[1].set(xlim=(0, None), ylim=(0, 1.08 * max(history.scores.values()) + 1))
    return figure

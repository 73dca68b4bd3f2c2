"""Figures of a claim's recorded result. Every seed is drawn, so that the spread is never hidden."""

from collections.abc import Sequence

import torch
from matplotlib.axes import Axes

from course_lib.experiments.records import Record
from course_lib.viz.plots import ACCENT, INK, panels
from course_lib.viz.views import show


def draw_seeds(ax: Axes, record: Record) -> None:
    """A row for each variant, with a dot for each seed and a bar at their mean."""
    for row, series in enumerate(record.variants.values()):
        ax.plot(series.values, [row] * len(series.values), "o", color=INK, alpha=0.45, ms=6)
        ax.plot(series.mean, row, "|", color=ACCENT, ms=16, markeredgewidth=2.5)
        beside = ax.get_yaxis_transform()
        ax.text(1.02, row, str(series), transform=beside, va="center", fontsize=9)
    ax.set_yticks(range(len(record.variants)), list(record.variants))
    ax.set(xlabel=record.metric, ylim=(len(record.variants) - 0.5, -0.5))
    ax.set_title(f"{record.claim}\n{record.source}", fontsize=10)
    ax.grid(axis="y", color="0.92")
    ax.margins(x=0.12)
    ax.locator_params(axis="x", nbins=6)


def draw_curves(ax: Axes, record: Record, labels: Sequence[str] = ()) -> None:
    """The curves of some variants, or of all that have one: the mean, in a band of all seeds."""
    for label in labels or [label for label, series in record.variants.items() if series.x]:
        series = record.variants[label]
        y = torch.tensor(series.y)
        style = "o-" if len(series.x) < 10 else "-"
        (line,) = ax.plot(series.x, y.mean(0), style, label=label)
        ax.fill_between(series.x, y.amin(0), y.amax(0), color=line.get_color(), alpha=0.2, lw=0)
    ax.locator_params(axis="x", nbins=6)
    if len(ax.lines) > 1:
        ax.legend(frameon=False, fontsize=9)


def report(record: Record, xlabel: str = "", ylabel: str = "", curves: Sequence[str] = ()) -> None:
    """Show a result and print its verdict. With an `xlabel`, its curves go beside it."""
    height = max(3.0 if xlabel else 0, 1.15 + 0.36 * len(record.variants))
    figure, axes = panels(2 if xlabel else 1, size=(4.9 if xlabel else 7, height))
    draw_seeds(axes[0], record)
    if xlabel:
        draw_curves(axes[1], record, curves)
        axes[1].set(xlabel=xlabel, ylabel=ylabel or record.metric)
    show(figure)
    print(f"{record.statement}: {record.verdict}.")
    for comparison in record.comparisons():
        print(f"  {comparison}.")

"""Figures, diagrams and interactive views. Everything reaches the page through `show`."""

from course_lib.viz.plots import (
    draw_box,
    draw_grid,
    draw_heatmap,
    draw_image,
    draw_pose,
    gallery,
    learning_curve,
    panels,
)
from course_lib.viz.records import draw_curves, draw_seeds, report
from course_lib.viz.views import Table, explore, show, skeleton_3d

__all__ = [
    "Table",
    "draw_box",
    "draw_curves",
    "draw_grid",
    "draw_heatmap",
    "draw_image",
    "draw_pose",
    "draw_seeds",
    "explore",
    "gallery",
    "learning_curve",
    "panels",
    "report",
    "show",
    "skeleton_3d",
]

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
from course_lib.viz.views import Table, explore, show, skeleton_3d

__all__ = [
    "Table",
    "draw_box",
    "draw_grid",
    "draw_heatmap",
    "draw_image",
    "draw_pose",
    "explore",
    "gallery",
    "learning_curve",
    "panels",
    "show",
    "skeleton_3d",
]

"""Figures, diagrams and interactive views. Everything reaches the page through `show`."""

from course_lib.viz.hands import draw_boxes, draw_signal, draw_vectors
from course_lib.viz.labels import draw_labels
from course_lib.viz.plots import (
    draw_box,
    draw_grid,
    draw_heatmap,
    draw_image,
    draw_pose,
    draw_profiles,
    gallery,
    learning_curve,
    panels,
)
from course_lib.viz.records import draw_curves, draw_seeds, report
from course_lib.viz.space import draw_lifted, draw_picture, draw_pose_3d, mixed_panels, skeleton_3d
from course_lib.viz.upload import photo_button
from course_lib.viz.views import Table, explore, show

__all__ = [
    "Table",
    "draw_box",
    "draw_boxes",
    "draw_curves",
    "draw_grid",
    "draw_heatmap",
    "draw_image",
    "draw_labels",
    "draw_lifted",
    "draw_picture",
    "draw_pose",
    "draw_pose_3d",
    "draw_profiles",
    "draw_seeds",
    "draw_signal",
    "draw_vectors",
    "explore",
    "gallery",
    "learning_curve",
    "mixed_panels",
    "panels",
    "photo_button",
    "report",
    "show",
    "skeleton_3d",
]

"""Diagrams of the ideas and architectures in the lessons."""

from course_lib.viz.diagrams.crops import crop_steps, pixel_convention, tolerances
from course_lib.viz.diagrams.deeppose import (
    alexnet_layers,
    cascade_stages,
    round_trip,
    simulated_crop,
)
from course_lib.viz.diagrams.hourglass import (
    between_stacks,
    flip_test,
    hourglass_module,
    residual_module,
    stack_layouts,
    whole_network,
)
from course_lib.viz.diagrams.lifter import course_map, lifter_layers, photo_to_space, pinhole

__all__ = [
    "alexnet_layers",
    "between_stacks",
    "cascade_stages",
    "course_map",
    "crop_steps",
    "flip_test",
    "hourglass_module",
    "lifter_layers",
    "photo_to_space",
    "pinhole",
    "pixel_convention",
    "residual_module",
    "round_trip",
    "simulated_crop",
    "stack_layouts",
    "tolerances",
    "whole_network",
]

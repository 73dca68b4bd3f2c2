"""Diagrams of the ideas and architectures in the lessons."""

from course_lib.viz.diagrams.chained import (
    deception_decoder,
    joint_chain,
    memory_register,
    three_ways_through_time,
)
from course_lib.viz.diagrams.crops import crop_steps, pixel_convention, tolerances
from course_lib.viz.diagrams.deeppose import (
    alexnet_layers,
    cascade_stages,
    round_trip,
    simulated_crop,
)
from course_lib.viz.diagrams.hands import (
    anchored_box,
    detector_layers,
    hand_pipeline,
    map_cascade,
    one_finger,
    progressive_blocks,
)
from course_lib.viz.diagrams.hourglass import (
    between_stacks,
    flip_test,
    hourglass_module,
    new_heads,
    residual_module,
    stack_layouts,
    whole_network,
)
from course_lib.viz.diagrams.lifter import lifter_layers, photo_to_space, pinhole
from course_lib.viz.diagrams.overview import course_map, labelling_loop
from course_lib.viz.diagrams.speed import launch_timeline, memory_layouts, shared_batch

__all__ = [
    "alexnet_layers",
    "anchored_box",
    "between_stacks",
    "cascade_stages",
    "course_map",
    "crop_steps",
    "deception_decoder",
    "detector_layers",
    "flip_test",
    "hand_pipeline",
    "hourglass_module",
    "joint_chain",
    "labelling_loop",
    "launch_timeline",
    "lifter_layers",
    "map_cascade",
    "memory_layouts",
    "memory_register",
    "new_heads",
    "one_finger",
    "photo_to_space",
    "pinhole",
    "pixel_convention",
    "progressive_blocks",
    "residual_module",
    "round_trip",
    "shared_batch",
    "simulated_crop",
    "stack_layouts",
    "three_ways_through_time",
    "tolerances",
    "whole_network",
]

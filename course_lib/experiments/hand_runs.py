"""The training runs behind the claims about hands. All are of the `quick` size."""

from dataclasses import replace

from course_lib.experiments.recipes import DETECTOR_RECIPES, HAND_RECIPES
from course_lib.experiments.runs import Run
from course_lib.models.hand_detector import detector_config
from course_lib.models.hand_gcn import hand_gcn_config
from course_lib.models.hand_maps import hand_maps_config

#: Each of its collages is made of three pictures.
DETECTOR = Run(
    *("detector", detector_config("quick"), 6e-3, 16, 0.5),
    DETECTOR_RECIPES["quick"].augmentation,
    learns_from="collages",
)
MAPS = Run(
    *("hand-maps", hand_maps_config("quick"), 6e-3),
    augmentation=HAND_RECIPES["quick"].augmentation,
    learns_from="hands",
)
NO_DELTA = replace(MAPS, name="hand-maps-no-delta", config=hand_maps_config("quick", delta=False))
STUDIO_ONLY = replace(MAPS, name="hand-maps-studio-only", learns_from="studio hands")
GCN = replace(MAPS, name="hand-gcn", config=hand_gcn_config("quick"))

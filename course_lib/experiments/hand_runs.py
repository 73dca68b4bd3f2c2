"""The training runs behind the claims about hands."""

from dataclasses import replace
from typing import Any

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
#: From scratch, a pose network learns no more of 3D in 51,200 samples than the mean pose holds.
#: So these are a smaller `course` size, which starts from ImageNet.
_SMALLER: dict[str, Any] = {"input_size": 96, "trunk": "light-mobilenet", "channels": 48}
MAPS = Run(
    *("hand-maps", hand_maps_config("course", **_SMALLER), 4e-3),
    augmentation=HAND_RECIPES["quick"].augmentation,
    learns_from="hands",
    pretrained=True,
)
NO_DELTA = replace(MAPS, name="hand-maps-no-delta", config=replace(MAPS.config, delta=False))
STUDIO_ONLY = replace(MAPS, name="hand-maps-studio-only", learns_from="studio hands")
GCN = replace(MAPS, name="hand-gcn", config=hand_gcn_config("course", width=64, **_SMALLER))

"""One trainer for every model. `fit` trains an image model on datasets; `train` is the loop."""

from course_lib.training.augment import Augmentation, ClipAugmentation
from course_lib.training.fit import fit
from course_lib.training.loop import History, TrainingDiverged, train
from course_lib.training.optimizers import Schedule

__all__ = [
    "Augmentation",
    "ClipAugmentation",
    "History",
    "Schedule",
    "TrainingDiverged",
    "fit",
    "train",
]

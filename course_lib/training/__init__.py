"""One trainer for every model. `fit` trains an image model on datasets; `train` is the loop."""

from course_lib.training.augment import Augmentation
from course_lib.training.fit import fit
from course_lib.training.loop import History, TrainingDiverged, train
from course_lib.training.optimizers import Schedule

__all__ = ["Augmentation", "History", "Schedule", "TrainingDiverged", "fit", "train"]

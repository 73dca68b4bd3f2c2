"""From pictures to poses: `Predictor` for tensors, `predict` for files, `evaluate` for datasets."""

from course_lib.inference.evaluation import evaluate
from course_lib.inference.hands import HandPredictor
from course_lib.inference.media import predict
from course_lib.inference.predictor import Pose, Predictor

__all__ = ["HandPredictor", "Pose", "Predictor", "evaluate", "predict"]

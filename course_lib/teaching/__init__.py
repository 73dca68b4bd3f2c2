"""What lessons call: `set_up` at the top, and `check` after each exercise."""

from course_lib.teaching.checks import check
from course_lib.teaching.hand_lessons import (
    DetectionLesson,
    HandLesson,
    set_up_detection,
    set_up_hands,
)
from course_lib.teaching.lesson import (
    Lesson,
    LiftingLesson,
    VideoLesson,
    set_up,
    set_up_lifting,
    set_up_video,
)
from course_lib.teaching.own_lesson import OwnLesson, set_up_own

__all__ = [
    "DetectionLesson",
    "HandLesson",
    "Lesson",
    "LiftingLesson",
    "OwnLesson",
    "VideoLesson",
    "check",
    "set_up",
    "set_up_detection",
    "set_up_hands",
    "set_up_lifting",
    "set_up_own",
    "set_up_video",
]

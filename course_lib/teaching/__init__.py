"""What lessons call: `set_up` at the top, and `check` after each exercise."""

from course_lib.teaching.checks import check
from course_lib.teaching.lesson import Lesson, LiftingLesson, set_up, set_up_lifting

__all__ = ["Lesson", "LiftingLesson", "check", "set_up", "set_up_lifting"]

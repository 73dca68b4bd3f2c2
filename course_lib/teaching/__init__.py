"""What lessons call: `set_up` at the top, and `check` after each exercise."""

from course_lib.teaching.checks import check
from course_lib.teaching.lesson import Lesson, set_up

__all__ = ["Lesson", "check", "set_up"]

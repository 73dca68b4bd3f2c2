"""The studio: a small ray caster that photographs imaginary people, with exact labels."""

from course_lib.studio.render import film, photograph
from course_lib.studio.scene import Shoot

__all__ = ["Shoot", "film", "photograph"]

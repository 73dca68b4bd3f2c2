"""The studio's hands: the same ray caster, close up."""

from course_lib.studio.hands.render import photograph_hands
from course_lib.studio.hands.scene import HandShoot

__all__ = ["HandShoot", "photograph_hands"]

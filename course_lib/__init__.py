"""Reference code for Pose Course. Conventions are in `course_lib.geometry`."""

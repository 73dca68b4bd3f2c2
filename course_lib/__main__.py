"""`python -m course_lib` is `pose-course`."""

from course_lib.cli import main

main()

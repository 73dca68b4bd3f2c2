"""The one exception that means "your input, not our bug"."""


class CourseError(ValueError):
    """Bad input. The message names the cause, and the command line prints it as it is."""

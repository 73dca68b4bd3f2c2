"""For instructors: `assignments.assign` sets homework, and `gradebook.grade` marks it."""

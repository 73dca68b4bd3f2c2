"""The cases behind `check`: a module for each lesson, each with a list named EXERCISES.

Targets are worked by hand, or follow from how a random input was built. None calls the solution.
"""

"""Recipes and benchmarks: the runs behind the course's weights and figures."""

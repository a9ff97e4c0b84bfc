"""Design files, and the schedules of trials that they describe."""

from conation.tasks.design import Design, builtin_designs, load_design, parse_design

__all__ = ["Design", "builtin_designs", "load_design", "parse_design"]

"""Experiments: design files, tasks written in Python, and the schedules that they describe."""

from conation.tasks.design import Design
from conation.tasks.design_file import parse_design
from conation.tasks.loading import builtin_designs, load_design

__all__ = ["Design", "builtin_designs", "load_design", "parse_design"]

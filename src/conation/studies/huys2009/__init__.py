"""The figures of Huys & Dayan (2009), recomputed. All observations in them are simulated.

Each function returns one tidy table. Actions and outcomes are numbered from 1, as in the article.
"""

from conation.studies.huys2009.consequences import figure_3, figure_4, figure_5, figure_6
from conation.studies.huys2009.notions import figure_1, figure_2
from conation.studies.huys2009.supplement import exploration_depth, recovery
from conation.studies.huys2009.transfer import figure_8

__all__ = [
    "exploration_depth",
    "figure_1",
    "figure_2",
    "figure_3",
    "figure_4",
    "figure_5",
    "figure_6",
    "figure_8",
    "recovery",
]

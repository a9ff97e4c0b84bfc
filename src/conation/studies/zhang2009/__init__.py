"""The figures and arguments of Zhang et al. (2009), recomputed.

The recordings of its Figs 2 to 4 are not public. Ours are simulated, and are held only to the
direction of each effect.
"""

from conation.studies.claims import Item
from conation.studies.zhang2009 import claims, equations, experiments

ITEMS = {
    "figure_1": Item(lambda _: equations.figure_1(), claims.figure_1),
    "rank_order": Item(lambda _: equations.rank_order(), claims.rank_order),
    "equation_4": Item(lambda _: equations.equation_4(), claims.equation_4),
    "figure_2": Item(experiments.figure_2, claims.figure_2),
    "taste_aversion": Item(experiments.taste_aversion, claims.taste_aversion),
    "serial_cues": Item(experiments.serial_cues, claims.serial_cues),
    "figure_3": Item(experiments.figure_3, claims.figure_3),
    "irrational_wanting": Item(experiments.irrational_wanting, claims.irrational_wanting),
    "figure_4": Item(experiments.figure_4, claims.figure_4),
    "rivals": Item(experiments.rivals, claims.rivals),
}

"""The figures of Huys & Dayan (2009), recomputed. All observations in them are simulated.

Each item is one tidy table. Actions and outcomes are numbered from 1, as in the article.
"""

from conation.studies.claims import Item
from conation.studies.huys2009 import (
    claims,
    consequences,
    helplessness,
    helplessness_claims,
    notions,
    supplement,
    transfer,
)

ITEMS = {
    "figure_1": Item(lambda _: notions.figure_1(), claims.figure_1),
    "equation_2": Item(lambda _: consequences.equation_2(), claims.equation_2),
    "figure_2": Item(notions.figure_2, claims.figure_2),
    "figure_3": Item(lambda _: consequences.figure_3(), claims.figure_3),
    "figure_4": Item(consequences.figure_4, claims.figure_4),
    "figure_5": Item(consequences.figure_5, claims.figure_5),
    "figure_6": Item(lambda _: consequences.figure_6(), claims.figure_6),
    "figure_7": Item(helplessness.figure_7, helplessness_claims.figure_7),
    "figure_8": Item(transfer.figure_8, claims.figure_8),
    "shock_size": Item(helplessness.shock_size, helplessness_claims.shock_size),
    "valence": Item(helplessness.valence, helplessness_claims.valence),
    "chronic_stress": Item(helplessness.chronic_stress, helplessness_claims.chronic_stress),
    "unveiling": Item(helplessness.unveiling, helplessness_claims.unveiling),
    "recovery": Item(supplement.recovery, claims.recovery),
    "exploration_depth": Item(lambda _: supplement.exploration_depth(), claims.exploration_depth),
}

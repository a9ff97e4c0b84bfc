"""What a column of measurements shows of itself: its kind, its ends, and which way it runs."""

import numpy as np
import pandas as pd

from conation.core.lanes import rooms
from conation.core.trials import Trials

_LEAST_PILE = 0.005
_SURELY = 5.0
"""A t statistic over rows. It is high because one subject's rows are not independent."""


def could_be_counts(responses: np.ndarray) -> bool:
    """Whole numbers, none below zero, and more than a yes or no."""
    return is_whole(responses) and responses.min() >= 0 and responses.max() > 1


def is_whole(responses: np.ndarray) -> bool:
    return bool((responses == np.floor(responses)).all())


def piled_ends(measured: np.ndarray, subject: np.ndarray) -> tuple[float | None, float | None]:
    """The lowest and the highest value, if responses pile up there. A few slips may lie beyond.

    A subject who gives one value throughout may be a broken recording, and makes no pile.
    """
    varies = pd.Series(measured).groupby(subject).transform("std") > 0
    values, ties = np.unique(measured[varies & ~np.isnan(measured)], return_counts=True)
    least = max(3, _LEAST_PILE * ties.sum())
    slips = np.minimum(ties / 10, least - 1)
    floors = values[(ties >= least) & (ties.cumsum() - ties <= slips)]
    ceilings = values[(ties >= least) & (ties.sum() - ties.cumsum() <= slips)]
    ends = min(floors.tolist(), default=None), max(ceilings.tolist(), default=None)
    return (None, None) if len(values) < 3 or ends[0] == ends[1] else ends


def direction(measured: np.ndarray, trials: Trials) -> int:
    """1 if subjects surely respond more to better cues, −1 if less, and otherwise 0.

    It is judged by ranks within each subject, in the first state that has any responses.
    """
    rows = ~np.isnan(measured)
    if not rows.any():
        return 0
    rows &= trials.state == trials.state[rows].min()
    worth = pd.Series(trials.reward).where(~trials.probe | (trials.reward != 0))
    table = pd.DataFrame({"worth": worth.groupby(rooms(trials)).transform("mean").fillna(0)})[rows]
    subject = trials.subject[rows]
    table["rank"] = pd.Series(measured[rows], table.index).groupby(subject).rank(pct=True)
    table -= table.groupby(subject).transform("mean")
    products = (table["worth"] * table["rank"]).round(12)
    side = np.sign(products.sum())
    sure = abs(products.sum()) > _SURELY * np.sqrt((products**2).sum())
    agree = np.sign(products.groupby(subject).sum()).mean() * side > 0.5
    return int(side) if sure and agree else 0


def follows_duration(measured: np.ndarray, trials: Trials) -> bool:
    """Whether responses to a cue grow with the length of the period, wherever that varies."""
    rows = ~np.isnan(measured)
    table = pd.DataFrame({"duration": trials.duration, "response": measured})[rows].rank()
    table -= table.groupby(rooms(trials)[rows]).transform("mean")
    products = table["duration"] * table["response"]
    return not products.any() or products.sum() > 2 * np.sqrt((products**2).sum())

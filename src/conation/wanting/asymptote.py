"""What a learner would remember after long training on a subject's own trials."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from conation.core.errors import InputError
from conation.core.parameters import Array
from conation.core.trials import NOTHING, Trials

_STEPS_AHEAD = 8
_MOST_ENTRIES = 100_000_000


class Asymptote(NamedTuple):
    """Each has a first axis of environments, counted through all subjects.

    Attributes:
        reward, chance: R and P: (environments, cues, outcomes).
        follows: p(next cue | cue): (environments, cues, cues), or no cues if no trial has steps.
        ahead: The reward that is expected 1, 2, … steps later: (environments, steps, cues).
    """

    reward: Array
    chance: Array
    follows: Array
    ahead: Array


def training(trials: Trials, first_state: bool) -> np.ndarray:
    """In each environment, the rows from the first outcome to the last, so not those of extinction.

    Probes count only where nothing else has an outcome. With `first_state`, the rows end where the
    state next changes.
    """
    room = trials.environment
    followed = trials.outcome != NOTHING
    teaches = np.bincount(room, followed & ~trials.probe) > 0
    rows = ~trials.probe | ~teaches[room]
    trial = pd.Series(np.cumsum(~np.roll(trials.continues, 1)))
    paired = trial.where(followed & rows)
    if first_state:
        stretch = pd.Series(np.cumsum(np.diff(trials.state, prepend=-1) != 0))
        earliest = stretch.where(paired.notna()).groupby(room).transform("min")
        paired = paired.where(stretch == earliest)
    first, last = (paired.groupby(room).transform(end) for end in ("min", "max"))
    return rows & trial.between(first, last).to_numpy()


def asymptote(trials: Trials, rows: np.ndarray, worth: np.ndarray, outcomes: int) -> Asymptote:
    """Where the delta rule would settle if these rows were repeated for ever.

    `worth` is what each row's outcome teaches. With `outcomes` of 1, all are pooled.
    """
    stimuli = trials.layout.stimuli.astype(float)
    room = trials.environment
    shape = int(room[-1]) + 1, len(stimuli)
    cues = stimuli.shape[1] * trials.continues.any()
    compounds = stimuli.sum(axis=1).max() > 1
    if shape[0] * shape[1] * max(outcomes, cues, stimuli.shape[1] * compounds) > _MOST_ENTRIES:
        raise InputError(
            f"{trials.source} has {shape[0]:,} environments and {shape[1] - 1:,} stimuli, which is "
            "too many to work out what each cue predicts. Merge cues with `recode`, or split it."
        )
    cell = room[rows], trials.stimulus[rows]
    count = np.zeros((*shape, 1))
    np.add.at(count, cell, 1)
    # Elements share what their compounds predict: least squares, of least norm, as from zero.
    sharing = np.linalg.pinv(np.sqrt(count) * stimuli) if compounds else None

    def settled(targets: np.ndarray) -> np.ndarray:
        totals = np.zeros((*shape, targets.shape[1]))
        np.add.at(totals, cell, targets)
        if sharing is None:
            return stimuli.T @ (totals / count.clip(1))
        return sharing @ (totals / np.sqrt(count.clip(1)))

    outcome = trials.outcome[rows, None]
    followed = outcome != NOTHING if outcomes == 1 else outcome == np.arange(1, outcomes + 1)
    reward = settled(followed * worth[rows, None])
    following = np.where(trials.continues, np.roll(trials.stimulus, -1), NOTHING)[rows]
    follows = settled(stimuli[following, :cues])[:, :cues]
    ahead = [reward[:, :cues].sum(axis=-1, keepdims=True)]
    for _ in range(_STEPS_AHEAD):
        ahead.append(follows @ ahead[-1])
    return Asymptote(reward, settled(1.0 * followed), follows, np.stack(ahead[1:], axis=1)[..., 0])

"""Patterns that a model ought to reproduce, measured alike in real and simulated behaviour."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from conation.core.lanes import rooms
from conation.core.trials import MISSED, Trials

_MOST_LEVELS = 24
_STAGES = ("first fifth", "second fifth", "third fifth", "fourth fifth", "last fifth")


class Pattern(NamedTuple):
    """A mean over the rows in each of some levels.

    Attributes:
        level: Each row's index into `levels`, or -1 to leave it out.
        target: For choices, the action in each row whose share is measured.
        contrast: If not empty, what to call the second level less the first.
    """

    name: str
    levels: tuple[str, ...]
    level: np.ndarray
    target: np.ndarray | None = None
    contrast: str = ""


def choice_patterns(trials: Trials, usual: np.ndarray) -> Iterator[Pattern]:
    """Each looks only at earlier rows. `usual` is the mean reward of each stimulus."""
    room = rooms(trials)
    actions = trials.layout.actions
    taught = (trials.action != MISSED) & ~trials.probe
    surprise = trials.reward - usual[trials.stimulus]
    last = pd.DataFrame({"action": trials.action, "surprise": surprise}).where(pd.Series(taught))
    last = last.groupby(room).shift()
    repeated = last["action"].fillna(MISSED).to_numpy(int)
    level = np.where(repeated == MISSED, -1, last["surprise"] > 0)
    levels = ("after a worse outcome", "after a better outcome")
    yield Pattern("repeating the last choice", levels, level, repeated, "better less worse")

    chosen = (trials.action[:, None] == np.arange(len(actions))) & taught[:, None]
    seen = np.hstack([chosen, chosen * surprise[:, None]])
    count, total = np.hsplit(pd.DataFrame(seen).groupby(room).cumsum().to_numpy() - seen, 2)
    mean = np.round(total / np.maximum(count, 1), 9)
    clear = (mean == mean.max(axis=1, keepdims=True)).sum(axis=1) == 1
    yield Pattern(
        "choosing what has paid best",
        _STAGES,
        np.where(clear, _stage(room), -1),
        mean.argmax(axis=1),
    )

    names = stimulus_names(trials)
    if len(names) * (len(actions) - 1) <= _MOST_LEVELS:
        for index, action in enumerate(actions[:1] if len(actions) == 2 else actions):
            yield Pattern(f"choosing {action}", names, trials.stimulus, np.full(len(trials), index))


def response_patterns(trials: Trials, column: str) -> Iterator[Pattern]:
    """The mean of a measured column by cue and state, and over time in each state."""
    names = stimulus_names(trials)
    states = trials.layout.states
    if len(names) * len(states) <= 2 * _MOST_LEVELS:
        levels = tuple(f"{name}, {state}" if state else name for name in names for state in states)
        yield Pattern(
            f"{column} by cue", levels, trials.stimulus.astype(int) * len(states) + trials.state
        )
    stage = _stage(trials.subject.astype(np.int64) * len(states) + trials.state)
    for index, state in enumerate(states[: _MOST_LEVELS // len(_STAGES)]):
        name = f"{column} over time, {state}" if state else f"{column} over time"
        yield Pattern(name, _STAGES, np.where(trials.state == index, stage, -1))


def _stage(stretch: np.ndarray) -> np.ndarray:
    grouped = pd.Series(stretch).groupby(stretch)
    return (len(_STAGES) * grouped.cumcount() // grouped.transform("size")).to_numpy()


def stimulus_names(trials: Trials) -> tuple[str, ...]:
    cues = np.array(trials.layout.cues, str)
    nothing = "no cue" if len(cues) else "all trials"
    return tuple("+".join(cues[held]) or nothing for held in trials.layout.stimuli)

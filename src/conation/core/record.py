"""A table's rows as the arrays that one model reads, packed into lanes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from conation.core.compiling import padded_size
from conation.core.errors import InputError
from conation.core.lanes import Lanes, rooms
from conation.core.model import Event, History, Model, Situation
from conation.core.parameters import Array
from conation.core.trials import MISSED, NOTHING, Trials

MOST_ENTRIES = 400_000_000
"""Of the masks over cues and actions, and of the counts that planners start from."""


class Step(NamedTuple):
    """One step of every lane. In a `Record`, each array has a first axis of steps.

    Attributes:
        enters: True where a new environment or stretch begins; None if that never happens.
        probe: True where the row teaches nothing; None if there are no such rows.
    """

    situation: Situation
    event: Event
    enters: Array
    probe: Array


class Record(NamedTuple):
    """A table as one model reads it.

    Attributes:
        measured: (steps, lanes) for each measured column, with 0 where it is missing.
        scored: (steps, lanes) for each response's column, true where it has a likelihood term.
        tables: What a learner that plans by "table" looks its plans up in, or its `past`.
    """

    steps: Step
    measured: dict[str, Array]
    scored: dict[str, Array]
    tables: Any

    @property
    def shape(self) -> tuple[int, int]:
        """Steps and lanes."""
        return next(iter(self.scored.values())).shape


def one_hot(codes: np.ndarray, size: int) -> np.ndarray:
    """(..., lanes) to (..., size, lanes). A negative code marks nothing."""
    return codes[..., None, :] == np.arange(size)[:, None]


def _pack_steps(model: Model, trials: Trials, lanes: Lanes) -> Step:
    """Everything but the planning."""
    layout = trials.layout
    stimuli = layout.stimuli[:, :0] if model.learner.scope == "cue" else layout.stimuli
    _check_size(trials, lanes.row.size * (2 * stimuli.shape[1] + 3 * len(layout.actions)))

    def masks(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
        return np.moveaxis(table.T.take(lanes.pack(codes), axis=1), 0, 1)

    def flags(marked: np.ndarray) -> np.ndarray | None:
        return lanes.pack(marked) & lanes.filled if marked.any() else None

    following = np.broadcast_to(NOTHING, len(trials))
    if trials.continues.any():
        following = np.where(trials.continues, np.roll(trials.stimulus, -1), NOTHING)
    action = lanes.pack(trials.action)
    enters = flags(lanes.starts)
    situation = Situation(
        cue=masks(stimuli, trials.stimulus),
        stimulus=lanes.pack(trials.stimulus),
        state=lanes.pack(trials.state),
        available=masks(layout.offers, trials.offer),
        previous=one_hot(_previous_actions(action, enters), len(layout.actions)),
        notes={name: lanes.pack(note) for name, note in model.annotate(trials).items()},
    )
    event = Event(
        action=one_hot(action, len(layout.actions)),
        outcome=lanes.pack(trials.outcome),
        reward=lanes.pack(trials.reward),
        next_cue=masks(stimuli, following),
    )
    return Step(situation, event, enters, flags(trials.probe))


def pack_record(model: Model, trials: Trials, lanes: Lanes) -> Record:
    steps = _pack_steps(model, trials, lanes)
    tables = None
    learner = model.learner
    situation = steps.situation
    event = steps.event
    if learner.plans == "table":
        tables, entry = tabulated(learner.plan, _histories(trials)[0], trials.menu)
        tables = padded(tables)
        situation = situation._replace(entry=lanes.pack(entry))
    elif learner.plans == "row":
        planned, reviewed = (
            _by_row(trials, lanes, *tabulated(ask, history, trials.menu))
            for ask, history in zip((learner.plan, learner.review), _histories(trials), strict=True)
        )
        situation = situation._replace(tables=planned)
        event = event._replace(tables=reviewed)
    elif (past := learner.past(trials)) is not None:
        tables = padded(past)
        situation = situation._replace(entry=lanes.pack(trials.environment))
    steps = steps._replace(situation=situation, event=event)
    measured = {
        rule.observes: np.nan_to_num(lanes.pack(trials.measured(rule.observes)), copy=False)
        for rule in model.measurements
    }
    scored = {
        rule.observes: lanes.pack(rule.scored(trials)) & lanes.filled for rule in model.responses
    }
    return Record(steps, measured, scored, tables)


def _previous_actions(action: np.ndarray, enters: np.ndarray | None) -> np.ndarray:
    """The last action in each cell's stretch. A missed response leaves it as it was."""
    if enters is not None:
        action = np.broadcast_to(action, enters.shape)
    previous = np.full_like(action, MISSED)
    for step in range(1, len(action)):
        last = np.where(action[step - 1] == MISSED, previous[step - 1], action[step - 1])
        previous[step] = last if enters is None else np.where(enters[step], MISSED, last)
    return previous


def _histories(trials: Trials) -> tuple[History, History]:
    """The state of each row before its outcome, and after."""
    layout = trials.layout
    shape = len(trials), len(layout.actions), len(layout.outcomes)
    _check_size(trials, 8 * shape[0] * shape[1] * shape[2])
    taught = np.flatnonzero((trials.action != MISSED) & ~trials.probe)
    seen = np.zeros(shape, np.int32)
    seen[taught, trials.action[taught], trials.outcome[taught]] = 1
    counts = pd.DataFrame(seen.reshape(len(seen), -1)).groupby(rooms(trials)).cumsum()
    after = counts.to_numpy().reshape(shape)
    before = History(
        after - seen, layout.offers[trials.offer], trials.remaining, layout.worths[trials.menu]
    )
    return before, before.leading_to(after)


def tabulated(
    ask: Callable[[History], Any], history: History, menu: np.ndarray
) -> tuple[Any, np.ndarray]:
    """The answers for the distinct states, and each row's index into them."""
    counts = history.counts.reshape(len(menu), -1)
    keys = pd.DataFrame(np.column_stack([counts, history.available, history.remaining, menu]))
    entry = keys.groupby(list(keys), sort=False).ngroup().to_numpy(np.int32)
    first = np.unique(entry, return_index=True)[1]
    return ask(History(*(part[first] for part in history))), entry


def padded(tables: Any, least: int = 1) -> Any:
    """To one of a few sizes, so that compiled code is reused."""

    def pad(table: np.ndarray) -> np.ndarray:
        extra = padded_size(max(len(table), least), steps=1) - len(table)
        return np.pad(table, [(0, extra)] + [(0, 0)] * (table.ndim - 1))

    return jax.tree.map(pad, tables)


def _by_row(trials: Trials, lanes: Lanes, tables: Any, entry: np.ndarray) -> Any:
    each = sum(table[0].nbytes for table in jax.tree.leaves(tables))
    _check_size(trials, lanes.row.size * each // 3)
    entries = lanes.pack(entry)
    return jax.tree.map(
        lambda table: np.ascontiguousarray(np.moveaxis(table[entries], 1, -1)), tables
    )


def _check_size(trials: Trials, entries: int) -> None:
    if entries > MOST_ENTRIES:
        layout = trials.layout
        raise InputError(
            f"{trials.source}: {len(trials):,} rows with {len(layout.cues):,} cues, "
            f"{len(layout.actions):,} actions and {len(layout.outcomes) - 1:,} outcomes are "
            f"{entries / MOST_ENTRIES:.1f} times what this model can hold. Check that those "
            "columns hold labels, or use fewer rows."
        )

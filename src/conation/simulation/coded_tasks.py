"""Tasks as a simulation steps them: in a table's codes, with independent stretches side by side.

`ScheduledTask` steps through rows that were laid out in advance, by a design file or by a real
table. `WrittenTask` steps a task written in Python, and writes each row as it comes.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from conation.core.errors import InputError
from conation.core.lanes import Lanes, lay_out
from conation.core.model import Model
from conation.core.task import Feedback, Task, Trial
from conation.core.trials import MISSED, NOTHING, Trials
from conation.core.users_code import users_code
from conation.simulation.agent import CodedTrial

Consequences = Callable[[np.ndarray, np.ndarray], Feedback]
"""From rows, and the actions taken on them, to outcomes and rewards."""


class CodedTask(Task):
    """A task whose trials are `CodedTrial`s, with one entry for each lane.

    Attributes:
        trials: The table that it fills in.
        lanes: The row of that table in each cell.
    """

    trials: Trials
    lanes: Lanes


class _Progress(NamedTuple):
    """The step that has been reached, and which actions each lane has tried in its room."""

    time: int
    tried: np.ndarray


class ScheduledTask(CodedTask):
    """The model chooses on every row that is neither forced nor missed in `trials`.

    `shown` is as in `conation.core.schedule.World`, if any actions appear one by one.
    """

    def __init__(
        self,
        model: Model,
        trials: Trials,
        lanes: Lanes,
        consequences: Consequences,
        shown: np.ndarray | None = None,
    ) -> None:
        self.trials = trials
        self.lanes = lanes
        self.length = len(lanes.row)
        self._consequences = consequences
        self._shown = shown
        self._notes = model.annotate(trials)
        self._following = np.where(trials.continues, np.roll(trials.stimulus, -1), NOTHING)

    def init(self, subjects: int, rng: np.random.Generator) -> tuple[_Progress, CodedTrial]:
        shape = len(self.trials.layout.actions), self.lanes.row.shape[1]
        progress = _Progress(0, np.zeros(shape, dtype=bool))
        return progress, self._trial(progress)

    def step(
        self, memory: _Progress, action: np.ndarray, rng: np.random.Generator
    ) -> tuple[_Progress, Feedback, CodedTrial | None]:
        feedback = self._consequences(self.lanes.row[memory.time], action)
        time = memory.time + 1
        if time == self.length:
            return memory, feedback, None
        tried = memory.tried | (action == np.arange(len(memory.tried))[:, None])
        progress = _Progress(time, tried & ~self._enters(time))
        return progress, feedback, self._trial(progress)

    def _enters(self, time: int) -> np.ndarray:
        return self.lanes.starts[self.lanes.row[time]] & self.lanes.filled[time]

    def _trial(self, progress: _Progress) -> CodedTrial:
        trials = self.trials
        rows = self.lanes.row[progress.time]
        present = self.lanes.filled[progress.time]
        available = trials.layout.offers.T.take(trials.offer[rows], axis=1)
        if self._shown is not None:
            shown = self._shown[rows]
            unveiled = np.maximum(shown, progress.tried.sum(axis=0) + 1)
            available &= (np.arange(len(available))[:, None] < unveiled) | (shown == 0)
        given = np.where(present, trials.action[rows], MISSED)
        return CodedTrial(
            stimulus=trials.stimulus[rows],
            state=trials.state[rows],
            available=available,
            menu=trials.menu[rows],
            remaining=trials.remaining[rows],
            enters=self._enters(progress.time),
            probe=trials.probe[rows] | ~present,
            free=(given != MISSED) & ~trials.forced[rows],
            given=given,
            present=present,
            next_stimulus=self._following[rows],
            notes={name: note[rows] for name, note in self._notes.items()},
        )


class WrittenTask(CodedTask):
    """A user's task. `template` is a table of the right size that has every one of its labels.

    Where the learner is written for a single cue, each cue of each subject has a lane, and on each
    step only the lane of the cue that is shown has a trial.
    """

    def __init__(self, model: Model, template: Trials, task: Task) -> None:
        self.length = task.length
        self._model = model
        self._task = task
        layout = template.layout
        written = ("stimulus", "state", "action", "outcome", "reward", "remaining")
        flags = ("new_environment", "forced", "probe")
        copies: dict[str, Any] = {n: np.array(getattr(template, n)) for n in written + flags}
        self.trials = replace(template, **copies)

        def codes(names: Any, known: Any) -> np.ndarray:
            return pd.Index(known).get_indexer(pd.Index(list(names)))

        self._action = codes(task.actions, layout.actions)
        self._outcome = codes(task.outcomes, layout.outcomes).clip(NOTHING)
        self._state = codes(task.states or [""], layout.states)
        # The template shows the cues in turn.
        self._stimulus = template.stimulus[: len(task.cues) or 1].copy()
        self._cue_lanes = len(self._stimulus) if model.learner.scope == "cue" else 1
        by_subject = lay_out(template, "subject")
        row = np.tile(by_subject.row[: task.length], self._cue_lanes)
        self.lanes = replace(by_subject, row=row, filled=np.zeros(row.shape, dtype=bool), even=0)

    def init(self, subjects: int, rng: np.random.Generator) -> tuple[Any, CodedTrial]:
        result = self._call(self._task.init, subjects, rng)
        if not (isinstance(result, tuple) and len(result) == 2):
            raise self._error("`init` must return its memory and the first Trial")
        return (0, result[0]), self._coded(0, result[1])

    def step(
        self, memory: Any, action: np.ndarray, rng: np.random.Generator
    ) -> tuple[Any, Feedback, CodedTrial | None]:
        time, own = memory
        trials = self.trials
        rows = self._rows(time)
        taken = action.reshape(self._cue_lanes, -1).max(axis=0)
        result = self._call(self._task.step, own, np.argsort(self._action)[taken], rng)
        if not (isinstance(result, tuple) and len(result) == 3 and isinstance(result[1], Feedback)):
            raise self._error("`step` must return its memory, a Feedback and the next Trial")
        own, feedback, trial = result
        outcome = self._outcome[self._index(feedback.outcome, "outcome", len(self._outcome))]
        trials.action[rows] = taken
        trials.outcome[rows] = outcome
        worth = trials.layout.worths[0, outcome]
        trials.reward[rows] = (
            worth if feedback.reward is None else self._each(feedback.reward, "reward")
        )
        by_lane = self.lanes.row[time]
        following = self._coded(time + 1, trial) if time + 1 < self.length else None
        return (time + 1, own), Feedback(trials.outcome[by_lane], trials.reward[by_lane]), following

    def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        place = f"{type(self._task).__name__}.{method.__name__}"
        own = method.__module__ != Task.__module__
        with users_code([method.__code__.co_filename] * own, place):
            return method(*arguments)

    def _rows(self, time: int) -> np.ndarray:
        return self.lanes.row[time, : self.lanes.subjects]

    def _coded(self, time: int, trial: Trial) -> CodedTrial:
        """Write a trial into the table, and hand it to the lanes."""
        if not isinstance(trial, Trial):
            raise self._error(f"a Trial belongs last in what is returned, not {trial!r:.60}")
        trials = self.trials
        rows = self._rows(time)
        cue = self._index(trial.cue, "cue", len(self._stimulus))
        forced = self._index(trial.forced, "forced", len(self._action), -1)
        available = self._available(trial, forced)
        trials.stimulus[rows] = self._stimulus[cue]
        trials.state[rows] = self._state[self._index(trial.state, "state", len(self._state))]
        trials.remaining[rows] = self._index(trial.remaining, "remaining", 2**31)
        enters = self._each(trial.new_environment, "new_environment").astype(bool) & (time > 0)
        trials.new_environment[rows] = enters | (time == 0)
        trials.probe[rows] = self._each(trial.probe, "probe")
        trials.forced[rows] = forced >= 0

        lanes = self.lanes.row[time]
        own_cue = np.repeat(np.arange(self._cue_lanes), len(rows))
        present = (np.tile(cue, self._cue_lanes) == own_cue) | (self._cue_lanes == 1)
        self.lanes.filled[time] = present
        given = np.tile(np.where(forced >= 0, self._action[forced], MISSED), self._cue_lanes)
        return CodedTrial(
            stimulus=np.where(present, trials.stimulus[lanes], self._stimulus[own_cue]),
            state=trials.state[lanes],
            available=np.tile(available[:, np.argsort(self._action)].T, self._cue_lanes),
            menu=trials.menu[lanes],
            remaining=trials.remaining[lanes],
            enters=np.tile(enters, self._cue_lanes),
            probe=trials.probe[lanes] | ~present,
            free=present & (given == MISSED),
            given=np.where(present, given, MISSED),
            present=present,
            next_stimulus=np.full(len(lanes), NOTHING),
            # A note depends only on its row and those before it, which are written by now.
            notes={name: note[lanes] for name, note in self._model.annotate(trials).items()},
        )

    def _available(self, trial: Trial, forced: np.ndarray) -> np.ndarray:
        available = self._each(trial.available, "available", len(self._action)).astype(bool)
        offered = available[np.arange(len(forced)), forced] | (forced < 0)
        if not (available.any(axis=1) & offered).all():
            raise self._error("some action must be available, and a forced one must be among them")
        return available

    def _each(self, values: Any, name: str, *more: int) -> np.ndarray:
        shape = (self.lanes.subjects, *more)
        try:
            return np.broadcast_to(values, shape)
        except ValueError:
            raise self._error(f"{name} has the shape {np.shape(values)}, not {shape}") from None

    def _index(self, values: Any, name: str, size: int, least: int = 0) -> np.ndarray:
        index = self._each(values, name)
        if index.dtype.kind not in "iub" or index.min() < least or index.max() >= size:
            raise self._error(f"{name} must be a whole number from {least} to {size - 1}")
        return index.astype(int)

    def _error(self, problem: str) -> InputError:
        return InputError(f"{type(self._task).__name__}: {problem}.")

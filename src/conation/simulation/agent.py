"""A model that takes one trial at a time, by the same `before` and `after` that a replay takes."""

from typing import Any, NamedTuple

import jax
import numpy as np

from conation.core.compiling import compiled
from conation.core.loop import Setting, across, after, before, probabilities, values_at
from conation.core.model import Event, History, Model, Signals, Situation
from conation.core.record import Step, one_hot, padded, tabulated
from conation.core.trials import MISSED, Layout

_MANY_LANES = 1024
"""Among more than this, so many are in the same state that it pays to find the distinct ones."""


class CodedTrial(NamedTuple):
    """A `Trial` in the codes of a `Layout`. Each field is (lanes,), but for `available`.

    Attributes:
        available: (actions, lanes).
        menu: An index into the layout's worths.
        enters: A new environment begins.
        given: The action that is imposed; `MISSED` for no response; ignored where `free`.
        present: False in a lane that has no trial at this step.
        next_stimulus: The one that follows within the trial.
        notes: What the model's `annotate` gave for the row.
    """

    stimulus: np.ndarray
    state: np.ndarray
    available: np.ndarray
    menu: np.ndarray
    remaining: np.ndarray
    enters: np.ndarray
    probe: np.ndarray
    free: np.ndarray
    given: np.ndarray
    present: np.ndarray
    next_stimulus: np.ndarray
    notes: dict[str, np.ndarray]


@compiled
def _begin(model: Model, setting: Setting, step: Step) -> Any:
    lanes = step.situation.previous.shape[1]
    values = values_at(model, setting, lanes)(setting.varying)
    return across(model.learner.init(values, step.situation), lanes)


@compiled
def _evaluate(model: Model, setting: Setting, memory: Any, step: Step) -> tuple[Any, Signals]:
    assert model.choice
    lanes = step.situation.previous.shape[1]
    values = values_at(model, setting, lanes)(setting.varying)
    memory, signals = before(model, values, memory, step)
    distribution = model.choice.distribution(values, signals, step.situation)
    signals["probability"] = probabilities(distribution, step.situation)
    return across((memory, signals), lanes)


@compiled
def _learn(model: Model, setting: Setting, memory: Any, step: Step) -> tuple[Any, Signals]:
    lanes = step.situation.previous.shape[1]
    values = values_at(model, setting, lanes)(setting.varying)
    return across(after(model, values, memory, step), lanes)


class Agent:
    """A configured model's memory in each lane. Call `evaluate` and `learn` in turn.

    It does not care who chooses: the actions may be drawn from it, or come from a person.
    """

    def __init__(self, model: Model, layout: Layout, lanes: int) -> None:
        self._model = model
        self._layout = layout
        self._lane = np.arange(lanes)
        self._cues = layout.stimuli[:, :0] if model.learner.scope == "cue" else layout.stimuli
        self._memory: Any = None
        self._previous = np.full(lanes, MISSED)
        room = len(layout.stimuli), len(layout.actions), len(layout.outcomes)
        self._counts = np.zeros((lanes, *(room if model.learner.plans else (0,))), np.int32)

    def evaluate(self, trial: CodedTrial, setting: Setting) -> Signals:
        """The signals before the choice, with each action's `probability`.

        `setting.varying` holds this trial's value, in each lane, of the parameters that vary.
        """
        self._previous[trial.enters] = MISSED
        self._counts[trial.enters] = 0
        situation = Situation(
            cue=self._cues.T.take(trial.stimulus, axis=1),
            stimulus=trial.stimulus,
            state=trial.state,
            available=trial.available,
            previous=one_hot(self._previous, len(self._layout.actions)),
            notes=trial.notes,
        )
        if self._model.learner.plans:
            seen = self._counts[self._lane, trial.stimulus] * trial.present[:, None, None]
            worths = self._layout.worths[trial.menu]
            self._history = History(seen, trial.available.T, trial.remaining, worths)
            situation = self._planned(situation, trial.menu)
        self._trial = trial
        self._setting = setting
        self._step = Step(situation, Event(None, None, None, None), trial.enters, trial.probe)
        if self._memory is None:
            self._memory = _begin(self._model, setting, self._step)
        self._memory, signals = _evaluate(self._model, setting, self._memory, self._step)
        return signals

    def learn(self, action: np.ndarray, outcome: np.ndarray, reward: np.ndarray) -> Signals:
        """Take in what happened on the trial last evaluated, and give the signals that follow."""
        trial = self._trial
        taken = one_hot(action, len(self._layout.actions))
        event = Event(taken, outcome, reward, self._cues.T.take(trial.next_stimulus, axis=1))
        if self._model.learner.plans:
            taught = (action != MISSED) & ~trial.probe
            self._counts[self._lane, trial.stimulus, action, outcome] += taught
            seen = self._history.counts
            seen[self._lane, action, outcome] += taught
            reviewed = self._model.learner.review(self._history.leading_to(seen))
            event = event._replace(tables=_lanes_last(reviewed))
        step = self._step._replace(event=event)
        self._memory, signals = _learn(self._model, self._setting, self._memory, step)
        self._previous = np.where(action == MISSED, self._previous, action)
        return signals

    def _planned(self, situation: Situation, menu: np.ndarray) -> Situation:
        plan = self._model.learner.plan
        if self._model.learner.plans == "row":
            return situation._replace(entry=self._lane, tables=_lanes_last(plan(self._history)))
        if len(menu) <= _MANY_LANES:
            return situation._replace(entry=self._lane, tables=plan(self._history))
        tables, entry = tabulated(plan, self._history, menu)
        return situation._replace(entry=entry, tables=padded(tables, _MANY_LANES))


def _lanes_last(tables: Any) -> Any:
    return jax.tree.map(lambda table: np.moveaxis(table, 0, -1), tables)

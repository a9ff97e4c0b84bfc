"""Simulate choices step by step, by the same `before` and `after` that a replay takes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from conation.core.compiling import compiled
from conation.core.distributions import draw_index
from conation.core.lanes import Lanes
from conation.core.loop import Setting, across, after, before, probabilities, values_at
from conation.core.model import History, Model, Signals, Situation
from conation.core.record import Step, one_hot, pack_steps, padded, tabulated
from conation.core.trials import MISSED, Trials

Consequences = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From rows and the actions taken on them to outcomes and rewards."""

_MANY_LANES = 1024
"""Among more than this, so many are in the same state that it pays to find the distinct ones."""


class Played(NamedTuple):
    """One entry a row, in time order. `available` is (rows, actions)."""

    action: np.ndarray
    outcome: np.ndarray
    reward: np.ndarray
    available: np.ndarray
    signals: dict[str, np.ndarray]


@compiled
def _choose(model: Model, setting: Setting, memory: Any, step: Step) -> tuple[Any, Signals]:
    lanes = step.situation.previous.shape[1]
    values = values_at(model, setting, lanes)(setting.varying)
    memory, signals = before(model, values, memory, step)
    distribution = model.response.distribution(values, signals, step.situation)
    signals["probability"] = probabilities(distribution, step.situation)
    return across((memory, signals), lanes)


@compiled
def _learn(model: Model, setting: Setting, memory: Any, step: Step) -> tuple[Any, Signals]:
    lanes = step.situation.previous.shape[1]
    values = values_at(model, setting, lanes)(setting.varying)
    return across(after(model, values, memory, step), lanes)


@compiled
def _begin(model: Model, setting: Setting, step: Step) -> Any:
    lanes = step.situation.previous.shape[1]
    values = values_at(model, setting, lanes)(setting.varying)
    return across(model.learner.init(values, step.situation), lanes)


def _lanes_last(tables: Any) -> Any:
    return jax.tree.map(lambda table: np.moveaxis(table, 0, -1), tables)


def _planned(model: Model, situation: Situation, history: History, menu: np.ndarray) -> Situation:
    plan, by_row = model.learner.plan, model.learner.plans == "row"
    if by_row or len(menu) <= _MANY_LANES:
        tables = _lanes_last(plan(history)) if by_row else plan(history)
        return situation._replace(entry=np.arange(len(menu)), tables=tables)
    tables, entry = tabulated(plan, history, menu)
    return situation._replace(entry=entry, tables=padded(tables, _MANY_LANES))


def play(
    model: Model,
    setting: Setting,
    trials: Trials,
    lanes: Lanes,
    world: Consequences,
    uniforms: np.ndarray,
    shown: np.ndarray,
) -> Played:
    """Let the model choose on every row that is neither forced nor missed in `trials`.

    Args:
        uniforms: (rows,), the random numbers that decide the choices.
        shown: (rows,), as in `conation.core.schedule.World`.
    """
    layout, steps = trials.layout, pack_steps(model, trials, lanes)
    actions, lane = len(layout.actions), np.arange(lanes.row.shape[1])
    previous, tried = np.full(len(lane), MISSED), np.zeros((actions, len(lane)), bool)
    room_shape = (len(layout.stimuli), actions, len(layout.outcomes))
    counts = np.zeros((len(lane), *(room_shape if model.learner.plans else (0,))), np.int32)
    memory, played = None, []
    for time, rows in enumerate(lanes.row):
        step, varying = jax.tree.map(lambda leaf, time=time: leaf[time], (steps, setting.varying))
        now = Setting(setting.steady, varying)
        if step.enters is not None:
            previous[step.enters], tried[:, step.enters], counts[step.enters] = MISSED, False, 0
        unveiled = np.arange(actions)[:, None] < np.maximum(shown[rows], tried.sum(axis=0) + 1)
        available = step.situation.available & (unveiled | (shown[rows] == 0))
        situation = step.situation._replace(
            available=available, previous=one_hot(previous, actions)
        )
        if model.learner.plans:
            seen = counts[lane, trials.stimulus[rows]] * lanes.filled[time, :, None, None]
            worths = layout.worths[trials.menu[rows]]
            history = History(seen, available.T, trials.remaining[rows], worths)
            situation = _planned(model, situation, history, trials.menu[rows])
        step = step._replace(situation=situation)
        memory, early = _choose(model, now, _begin(model, now, step) if time == 0 else memory, step)

        action = trials.action[rows].astype(int)
        free = (action != MISSED) & ~trials.forced[rows]
        action[free] = draw_index(early["probability"], uniforms[rows])[free]
        outcome, reward = world(rows, action)
        event = step.event._replace(action=one_hot(action, actions), outcome=outcome, reward=reward)
        if model.learner.plans:
            taught = (action != MISSED) & ~trials.probe[rows] & lanes.filled[time]
            counts[lane, trials.stimulus[rows], action, outcome] += taught
            seen[lane, action, outcome] += taught
            event = event._replace(
                tables=_lanes_last(model.learner.review(history.leading_to(seen)))
            )
        memory, late = _learn(model, now, memory, step._replace(event=event))
        previous, tried = np.where(action == MISSED, previous, action), tried | event.action
        played.append(Played(action, outcome, reward, available, early | late))
    return jax.tree.map(lambda *cells: lanes.unpack(np.stack(cells)), *played)

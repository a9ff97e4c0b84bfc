"""The one simulator: choices are drawn as a task steps, and measurements once those are known."""

from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np

from conation.core.arithmetic import draw_index
from conation.core.lanes import Lanes
from conation.core.loop import Setting
from conation.core.model import Model, Signals
from conation.core.trials import Trials
from conation.simulation.agent import Agent
from conation.simulation.coded_tasks import CodedTask
from conation.simulation.measuring import draw_measurements


class Behaviour(NamedTuple):
    """What simulated subjects did, with one entry a row in time order.

    Attributes:
        trials: The table, with their actions and what followed.
        available: (rows, actions), or None if nothing was chosen.
        measured: The responses that were drawn, by column.
    """

    trials: Trials
    signals: Signals
    available: np.ndarray | None
    measured: dict[str, np.ndarray]


def choose(
    model: Model, setting: Setting, task: CodedTask, uniforms: np.ndarray, rng: np.random.Generator
) -> Behaviour:
    """Step a task to its end. `uniforms` holds the random number that decides each row's choice.

    `setting.varying` is packed by the task's lanes.
    """
    lanes = task.lanes
    agent = Agent(model, task.trials.layout, lanes.row.shape[1])
    memory, trial = task.init(lanes.subjects, rng)
    steps = []
    for time, rows in enumerate(lanes.row):
        varying = {name: value[time] for name, value in setting.varying.items()}
        early = agent.evaluate(trial, Setting(setting.steady, varying))
        drawn = draw_index(early["probability"], uniforms[rows])
        action = np.where(trial.free, drawn, trial.given)
        available = trial.available
        memory, feedback, trial = task.step(memory, action, rng)
        outcome, reward = map(np.asarray, feedback)
        late = agent.learn(action, outcome, reward)
        steps.append((action, outcome, reward, available, early | late))
    action, outcome, reward, available, signals = jax.tree.map(
        lambda *cells: lanes.unpack(np.stack(cells)), *steps
    )
    trials = replace(task.trials, action=action, outcome=outcome, reward=reward)
    return Behaviour(trials, signals, available, {})


def measure(
    model: Model, setting: Setting, behaviour: Behaviour, lanes: Lanes, rng: np.random.Generator
) -> Behaviour:
    """Add the model's measured responses, if it has any. `setting` is packed by `lanes`."""
    if not model.measurements:
        return behaviour
    trials = behaviour.trials
    if behaviour.available is not None:  # What was on offer may have depended on the choices.
        offers, offer = np.unique(behaviour.available, axis=0, return_inverse=True)
        trials = replace(trials, layout=replace(trials.layout, offers=offers), offer=offer)
    measured, signals = draw_measurements(model, setting, trials, lanes, rng)
    return behaviour._replace(signals=behaviour.signals | signals, measured=measured)


def unchosen(trials: Trials) -> Behaviour:
    """A table whose choices, if it has any, are already made, before anything is measured."""
    return Behaviour(trials, {}, None, {})

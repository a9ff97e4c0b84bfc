"""The habitual rival of the control models."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import jax.numpy as jnp
import numpy as np

from conation.core.lanes import rooms
from conation.core.model import Event, Learner, Signals, Situation, Values
from conation.core.parameters import LEARNING_RATE, Array, Parameter
from conation.core.trials import Trials


@dataclass(frozen=True)
class QLearning(Learner):
    """Q[a] += learning_rate · (reward − Q[a]), from the mean of the possible worths.

    Each stimulus has its own values. With a sensitivity for each valence, rewards and punishments
    are weighted before they are learned.
    """

    stimuli: tuple[int, ...] = (0,)

    def configure(self, trials: Trials, named: Collection[str]) -> Self:
        return replace(self, stimuli=trials.stimuli)

    def parameters(self, trials: Trials) -> list[Parameter]:
        return [LEARNING_RATE]

    def annotate(self, trials: Trials) -> dict[str, np.ndarray]:
        """What is possible when a cue is first met. Cues in one environment may differ in this."""
        worths = trials.layout.worths
        menu = np.zeros(1, int)
        if len(worths) > 1:
            _, first, room = np.unique(rooms(trials), return_index=True, return_inverse=True)
            menu = trials.menu[first][room]
        gains, losses = (np.nanmean(side(worths, 0), axis=1) for side in (np.maximum, np.minimum))
        notes = {"gains": gains[menu], "losses": losses[menu]}
        return {name: np.broadcast_to(note, len(trials)) for name, note in notes.items()}

    def init(self, values: Values, situation: Situation) -> Array:
        """How far each Q has moved from its start: (stimuli, actions, lanes)."""
        return jnp.zeros((len(self.stimuli), len(situation.available), 1))

    def evaluate(self, values: Values, memory: Array, situation: Situation) -> Signals:
        moved = jnp.where(situation.shows(self.stimuli)[:, None], memory, 0.0).sum(axis=0)
        return {"q": _start(values, situation) + moved}

    def update(
        self, values: Values, memory: Array, situation: Situation, event: Event
    ) -> tuple[Array, Signals]:
        felt = _felt(values, jnp.maximum(event.reward, 0), jnp.minimum(event.reward, 0))
        taught = situation.shows(self.stimuli)[:, None] & event.action
        errors = jnp.where(taught, felt - _start(values, situation) - memory, 0.0)
        learned = memory + values["learning_rate"] * errors
        return learned, {"prediction_error": errors.sum(axis=(0, 1))}


def _start(values: Values, situation: Situation) -> Array:
    return _felt(values, situation.notes["gains"], situation.notes["losses"])


def _felt(values: Values, gain: Array, loss: Array) -> Array:
    return (
        values.get("sensitivity[reward]", 1.0) * gain
        + values.get("sensitivity[punishment]", 1.0) * loss
    )

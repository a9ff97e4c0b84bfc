"""The habitual rival of the control models."""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np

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

    def configure(self, trials: Trials, named: Any) -> "QLearning":
        return QLearning(trials.stimuli)

    def parameters(self, trials: Trials) -> list[Parameter]:
        return [LEARNING_RATE]

    def annotate(self, trials: Trials) -> dict[str, np.ndarray]:
        worths = trials.layout.worths
        menu = trials.menu if len(worths) > 1 else 0
        gains, losses = (np.nanmean(side(worths, 0), axis=1) for side in (np.maximum, np.minimum))
        notes = {"gains": gains[menu], "losses": losses[menu]}
        return {name: np.broadcast_to(note, len(trials)) for name, note in notes.items()}

    def init(self, values: Values, situation: Situation) -> Array:
        start = _felt(values, situation.notes["gains"], situation.notes["losses"])
        return start + jnp.zeros((len(self.stimuli), len(situation.available), 1))

    def evaluate(self, values: Values, memory: Array, situation: Situation) -> Signals:
        return {"q": jnp.where(situation.shows(self.stimuli)[:, None], memory, 0.0).sum(axis=0)}

    def update(
        self, values: Values, memory: Array, situation: Situation, event: Event
    ) -> tuple[Array, Signals]:
        felt = _felt(values, jnp.maximum(event.reward, 0), jnp.minimum(event.reward, 0))
        errors = jnp.where(
            situation.shows(self.stimuli)[:, None] & event.action, felt - memory, 0.0
        )
        learned = memory + values["learning_rate"] * errors
        return learned, {"prediction_error": errors.sum(axis=(0, 1))}


def _felt(values: Values, gain: Array, loss: Array) -> Array:
    return (
        values.get("sensitivity[reward]", 1.0) * gain
        + values.get("sensitivity[punishment]", 1.0) * loss
    )

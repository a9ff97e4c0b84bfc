"""A task as a pair of functions: `init` sets the first trial, and `step` answers an action."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from conation.core.schedule import Truth


class Trial(NamedTuple):
    """What subjects meet on one trial. Each field is (subjects,), or one value for them all.

    Attributes:
        cue: An index into the task's `cues`.
        state: An index into the task's `states`.
        available: The actions on offer: (subjects, actions), or (actions,), or True for all.
        new_environment: Subjects are told that this is a new room, and start again on its actions.
            Leave it false when only the contingencies change.
        remaining: The choices that subjects know to be left in the room, this one included; 0 if
            they do not know.
        forced: The index of the action that is imposed, or −1 for a free choice.
        probe: The choice is scored, but teaches nothing.
    """

    cue: ArrayLike = 0
    state: ArrayLike = 0
    available: ArrayLike = True
    new_environment: ArrayLike = False
    remaining: ArrayLike = 0
    forced: ArrayLike = -1
    probe: ArrayLike = False


class Feedback(NamedTuple):
    """What follows an action.

    Attributes:
        outcome: (subjects,), an index into the task's `outcomes`.
        reward: (subjects,). By default, the outcome's worth.
    """

    outcome: ArrayLike
    reward: ArrayLike | None = None


class Task:
    """An experiment in which what comes next may depend on what the subject has done.

    Subclass it, and write `init` and `step` for all subjects at once, in NumPy. Keep whatever must
    be remembered in the `memory` that they return, and draw random numbers only from `rng`.

    Attributes:
        actions: Their names.
        outcomes: The worth of each outcome that subjects know to be possible. One may be called
            `"nothing"`.
        length: The trials that each subject gets.
        cues: The names of the stimuli, if there are any. `"tone+light"` is a compound.
        states: The bodily states, if there are any, with the reference first.
        parameters: The population to simulate, by parameter, where it is not the model's own.
    """

    actions: Sequence[str] = ()
    outcomes: Mapping[str, float] = {}
    length: int = 0
    cues: Sequence[str] = ()
    states: Sequence[str] = ()
    parameters: Mapping[str, Truth] = {}

    def init(self, subjects: int, rng: np.random.Generator) -> tuple[Any, Any]:
        """The task's memory, and the first `Trial`."""
        raise NotImplementedError

    def step(
        self, memory: Any, action: np.ndarray, rng: np.random.Generator
    ) -> tuple[Any, Feedback, Any]:
        """The new memory, the `Feedback` on each subject's action, and the next `Trial`.

        `action` is (subjects,), an index into `actions`. The trial after the last is ignored.
        """
        raise NotImplementedError

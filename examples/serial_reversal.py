"""A task written in Python: the levers reverse whenever a rat has mastered them.

conation simulate examples/serial_reversal.py:task --model q-learning
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from conation import Feedback, Task, Trial


@dataclass(frozen=True)
class SerialReversal(Task):
    """Two levers, paying 80% and 20%, that change places after a run of good choices."""

    actions: ClassVar = ("left", "right")
    outcomes: ClassVar = {"nothing": 0.0, "pellet": 1.0}
    length: int = 200
    criterion: int = 8

    def init(self, subjects, rng):
        good = rng.integers(2, size=subjects)
        run = np.zeros(subjects, dtype=int)
        return (good, run), Trial()

    def step(self, memory, action, rng):
        good, run = memory
        correct = action == good
        paid = rng.random(len(action)) < np.where(correct, 0.8, 0.2)
        run = np.where(correct, run + 1, 0)
        mastered = run == self.criterion
        good = np.where(mastered, 1 - good, good)
        run = np.where(mastered, 0, run)
        # The next trial is not a new environment, so the rat carries its values into it.
        return (good, run), Feedback(outcome=paid), Trial()


task = SerialReversal()

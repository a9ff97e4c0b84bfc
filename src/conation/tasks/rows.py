"""The kinds of row that a phase can give, and the order in which they come."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Row(NamedTuple):
    """One kind of row. A schedule is an array of indices into a short list of these.

    Attributes:
        outcome: None in a design with choices, where the world decides.
        time: From the onset of the trial's first cue to the start of this step.
        trial_cues: That first cue, which tells the periods around it apart.
        action: The action, if it is forced.
        menu: The outcomes known to be possible.
        shown: As in `World`.
    """

    cues: tuple[str, ...]
    probe: bool
    step: int = 1
    outcome: str | None = None
    duration: float | None = None
    time: float = 0.0
    trial_cues: tuple[str, ...] = ()
    horizon: int | None = None
    available: tuple[str, ...] = ()
    action: str | None = None
    menu: tuple[str, ...] = ()
    shown: int = 0


def arranged(
    block: np.ndarray, copies: Sequence[int], shuffle: bool, rng: np.random.Generator
) -> np.ndarray:
    """(*copies, len(block)): copies of `block`, each shuffled afresh or all as listed."""
    tiled = np.tile(block, (*copies, 1))
    if shuffle and block.min() != block.max():
        rng.permuted(tiled, axis=-1, out=tiled)
    return tiled

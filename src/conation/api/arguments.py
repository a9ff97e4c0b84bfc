"""What the public functions do alike with their arguments."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from conation.core.errors import InputError


def listed(given: Any) -> list[Any]:
    """One item may stand for a list of them."""
    return list(given) if isinstance(given, list | tuple) else [given]


def generator(seed: int | Sequence[int], *purpose: str) -> np.random.Generator:
    """A stream of its own for each purpose, so that one model's result ignores the others."""
    seeds = listed(seed)
    if not all(isinstance(part, int | np.integer) and part >= 0 for part in seeds):
        raise InputError(f"The seed is {seed!r}. Give a whole number, 0 or more.")
    return np.random.default_rng([*seeds, *"/".join(purpose).encode()])

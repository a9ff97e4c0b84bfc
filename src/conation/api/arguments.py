"""What the public functions do alike with their arguments."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from conation.core.errors import InputError
from conation.core.progress import log
from conation.core.trials import Trials
from conation.files.description import describe
from conation.files.trial_table import read_trials

_READING = ("recode", "derive", "drop", "reference_state", "outcomes", "covariates")


def listed(given: Any) -> list[Any]:
    """One item may stand for a list of them."""
    return list(given) if isinstance(given, list | tuple) else [given]


def generator(seed: int | Sequence[int], *purpose: str) -> np.random.Generator:
    """A stream of its own for each purpose, so that one model's result ignores the others."""
    seeds = listed(seed)
    if not all(isinstance(part, int | np.integer) and part >= 0 for part in seeds):
        raise InputError(f"The seed is {seed!r}. Give a whole number, 0 or more.")
    return np.random.default_rng([*seeds, *"/".join(purpose).encode()])


def read_given_table(given: Mapping[str, Any]) -> Trials:
    """The table that a public function was given, by all its arguments. Says what was read."""
    trials = read_trials(
        given["table"], columns=given["column"], **{name: given.get(name) for name in _READING}
    )
    for line in describe(trials):
        log.info(line)
    return trials

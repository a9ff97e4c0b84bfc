"""`conation.models`: each model's parameters and options."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from conation.catalogue.builtin import MODELS, find_model
from conation.catalogue.options import options_of
from conation.core.model import Model
from conation.core.trials import Trials
from conation.files.trial_table import read_trials
from conation.population.priors import describe_prior

# Parameters and priors depend on the table. This one has unit rewards and standardised responses.
_EXAMPLE = {
    "subject": ["1", "1"],
    "cue": ["CUE", "CUE"],
    "state": ["REFERENCE", "STATE"],
    "action": ["go", "nogo"],
    "outcome": ["OUTCOME", None],
    "reward": [1.0, 0.0],
    "response": [1.0, -1.0],
}


def models(name: str | Model | None = None) -> pd.DataFrame:
    """One row for each parameter and each option of every built-in model, or of the one named.

    `location` and `spread` are the priors, on the `link` scale, for a table whose largest reward
    is 1 and whose responses have mean 0 and SD 1. They scale with a real table's units.

    Args:
        name: A built-in name, `path/to/file.py:name` or a `Model`; None for every built-in one.
    """
    trials = read_trials(pd.DataFrame(_EXAMPLE))
    chosen = MODELS.values() if name is None else [find_model(name)]
    return pd.DataFrame(
        {
            "model": model.name,
            "explains": explained(model),
            "about": model.about,
            **row,
        }
        for model in chosen
        for row in _rows(model, trials)
    )


def explained(model: Model) -> str:
    """What a model explains, in words."""
    words = {"action": "choices", "response": "a response"}
    return " and ".join(words.get(rule.observes, rule.observes) for rule in model.responses)


def _rows(model: Model, trials: Trials) -> Iterator[dict[str, Any]]:
    for parameter in model.for_fitting(trials).parameters(trials):
        yield {
            "kind": "parameter",
            "name": parameter.name,
            "symbol": parameter.symbol,
            "range": parameter.range,
            "default": parameter.default,
            "link": parameter.link.name,
            "location": describe_prior(parameter.location),
            "spread": describe_prior(parameter.spread, half=True),
            "meaning": parameter.about,
        }
    for name, value, about in options_of(model):
        yield {"kind": "option", "name": name, "default": value, "meaning": about}

"""What the public functions do alike with their arguments."""

import json
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from conation.api.signals import OPTIONS
from conation.core.errors import InputError
from conation.core.model import Model
from conation.core.progress import log
from conation.core.trials import Trials
from conation.files.tables import TableSource, source_digest
from conation.files.trial_table import describe, read_trials
from conation.models.catalogue import find_model
from conation.models.options import check_options, with_options

FilePath = str | PathLike[str]
Models = str | Model | Sequence[str | Model]
Item = TypeVar("Item")

_READING = ("recode", "derive", "drop", "reference_state", "outcomes", "covariates")
_FILES = ("table", "outcomes", "covariates", "parameters")


def listed(given: Item | Sequence[Item]) -> list[Item]:
    """One item may stand for a list of them."""
    return list(given) if isinstance(given, list | tuple) else [given]  # type: ignore[list-item]


def find_models(
    names: Models, option: Mapping[str, Any] | None, defaults: Mapping[str, Any] = {}
) -> list[Model]:
    """The named models, each with those of the options that it has."""
    models = [find_model(name) for name in listed(names)]
    if not models:
        raise InputError("Name a model with --model. `conation models` lists them.")
    if len({model.name for model in models}) < len(models):
        raise InputError(
            "A model is named twice. Give each once, and each of your own its own name."
        )
    check_options(option or {}, models)
    return [with_options(model, {**defaults, **(option or {})}) for model in models]


def as_simulated(
    models: list[Model], trials: Trials, option: Mapping[str, Any] | None
) -> list[Model]:
    """The models with the options that a simulated table was made with, unless given anew."""
    if OPTIONS not in trials.frame:
        return models
    text = str(trials.frame[OPTIONS].iloc[0])
    try:
        recorded = dict(json.loads(text))
    except (ValueError, TypeError):
        raise InputError(
            f"{trials.source}: {OPTIONS} is {text!r:.60}. Remove that column."
        ) from None
    log.info(f"The table was simulated with the options {text}, which hold unless given anew.")
    return [with_options(model, {**recorded, **(option or {})}) for model in models]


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


def input_files(given: Mapping[str, Any]) -> dict[str, TableSource]:
    return {name: given[name] for name in _FILES if given.get(name) is not None}


def run_record(command: str, given: Mapping[str, Any], models: Iterable[Model]) -> dict[str, Any]:
    """What run.json says of any command that runs models."""
    files = input_files(given)
    settings = {
        name: value for name, value in given.items() if value is not None and name not in files
    }
    inputs = {
        name: {
            "name": "a data frame" if isinstance(source, pd.DataFrame) else str(source),
            "sha256": source_digest(source),
        }
        for name, source in files.items()
    }
    names = [model.name for model in models]
    return {
        "command": command,
        "seed": given.get("seed"),
        "settings": settings | {"model": names},
        "inputs": inputs,
    }

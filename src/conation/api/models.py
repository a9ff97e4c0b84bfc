"""The models that a public function was asked for."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from conation.api.arguments import listed
from conation.api.signals import OPTIONS
from conation.catalogue.builtin import find_model
from conation.catalogue.options import check_options, with_options
from conation.core.errors import InputError
from conation.core.model import Model
from conation.core.progress import log
from conation.core.trials import Trials

Models = str | Model | Sequence[str | Model]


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


def stated_options(trials: Trials, option: Mapping[str, Any] | None) -> dict[str, Any]:
    """The options that were given, over those that a simulated table was made with."""
    if OPTIONS not in trials.frame:
        return dict(option or {})
    text = str(trials.frame[OPTIONS].iloc[0])
    try:
        recorded = dict(json.loads(text))
    except (ValueError, TypeError):
        raise InputError(
            f"{trials.source}: {OPTIONS} is {text!r:.60}. Remove that column."
        ) from None
    log.info(f"The table was simulated with the options {text}, which hold unless given anew.")
    return {**recorded, **(option or {})}

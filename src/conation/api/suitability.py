"""Whether what the user said of a table is all that the models need, and all of it needed."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from conation.catalogue.builtin import MODELS
from conation.catalogue.options import options_of
from conation.core.errors import InputError, listing
from conation.core.model import Model
from conation.core.trials import Trials

SHORT_ROOM = 12
"""In a room of this many choices or fewer, people can see the end, and plan towards it."""


def refuse_unused_columns(
    models: Sequence[Model], trials: Trials, formulas: Sequence[str] = ()
) -> None:
    """Refuse a `--column` for a role that neither a configured model nor a formula reads."""
    named = set(re.findall(r"\w+", " ".join(formulas).casefold()))
    ignored = set.intersection(*(_ignored_roles(model, trials) for model in models)) - named
    for role in trials.origin.get("column") or {}:
        if (role := role.strip().casefold()) in ignored and role in trials.columns:
            raise InputError(
                f"{trials.source}: --column {role}={trials.columns[role]} has no effect, since "
                f"{listing(model.name for model in models)} would not use the {role}. Leave that "
                "setting out, or choose a model that uses it; `conation models` describes each."
            )


def _ignored_roles(model: Model, trials: Trials) -> set[str]:
    built_in = {type(part) for own in MODELS.values() for part in own.parts}
    if not set(map(type, model.parts)) <= built_in:
        return set()  # A user's own model may read any column.
    ignored = set() if model.choice else {"action", "available", "forced"}
    if not model.measurements:
        ignored |= {"response", "cutoff"}
    if not any(rule.family.per_duration for rule in model.measurements):
        ignored.add("duration")
    if not model.learner.plans:
        ignored.add("horizon")
    if not model.measurements and not any(
        parameter.state for parameter in model.parameters(trials)
    ):
        ignored |= {"state", "hedonic"}
    return ignored


def short_rooms(trials: Trials) -> np.ndarray:
    """The first row of each short room that has no horizon, if such rooms are the usual ones."""
    starts = np.flatnonzero(trials.new_environment)
    choices = np.add.reduceat(~trials.continues, starts, dtype=np.int64)
    open_ended = trials.remaining[starts] == 0
    short = open_ended & (choices <= SHORT_ROOM) & (choices > 1)
    return starts[short & (2 * short.sum() >= open_ended.sum())]


def require_lookahead(models: Sequence[Model], trials: Trials, option: Mapping[str, Any]) -> None:
    """Refuse to guess how far subjects plan in short rooms, since χ makes up for a wrong guess."""
    planners = [
        model.name
        for model in models
        if any(name == "depth" and value is None for name, value, _ in options_of(model))
    ]
    if planners and "depth" not in option and len(starts := short_rooms(trials)):
        ends = np.append(trials.new_environment[starts[0] + 1 :], True)
        length = int(ends.argmax()) + 1
        raise InputError(
            f"{trials.place(starts[0])}: this environment has {length} choices and no horizon, and "
            f"how far subjects look ahead changes what {listing(planners)} finds. If they knew how "
            f"many choices they had, add a horizon column, or give --fill horizon={length}. If "
            "they did not, give --option depth=1."
        )


def without_unfittable(trials: Trials, models: Sequence[Model]) -> tuple[Trials, dict[str, str]]:
    """Subjects whose response never varies keep their rows, with that response not measured.

    Also gives the reason for each.
    """
    aside: dict[str, str] = {}
    fittable = trials
    for rule in (rule for model in models for rule in model.measurements):
        column = rule.observes
        found = rule.unfittable(trials)
        if not found:
            continue
        aside |= {name: why.replace("response", column) for name, why in found.items()}
        kept = ~np.isin(trials.subjects, list(found))[trials.subject]
        values = np.where(kept, fittable.measured(column), np.nan)
        if np.isnan(values).all():
            raise InputError(
                f"{trials.source}: no subject's {column} varies. Check the {column} column."
            )
        fittable = fittable.with_measured({column: values})
    return fittable, aside

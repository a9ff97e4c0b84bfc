"""`conation.specify`, and the step from models and a table to what a fit works on."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, Unpack

import numpy as np

from conation.api.arguments import listed
from conation.api.models import Models, stated_options
from conation.api.reading import read_trials
from conation.api.result import Fit
from conation.api.variants import Candidate, Wishes, candidates
from conation.catalogue.builtin import MODELS, find_model
from conation.catalogue.listing import explained
from conation.catalogue.specification import (
    Bound,
    Specification,
    specification_of,
    specifications_in,
)
from conation.core.errors import InputError, listing, unknown
from conation.core.model import Model
from conation.core.parameters import by_parameter, check_names
from conation.core.task import Task
from conation.core.trials import Trials
from conation.files.destination import read_run
from conation.files.reading import Reading
from conation.files.settings import REQUIRED, accepts_settings
from conation.files.sources import FilePath, TableSource
from conation.population.building import Hierarchy, build_population, check_reference
from conation.population.population import Population
from conation.population.priors import with_priors

if TYPE_CHECKING:
    from conation.tasks import Design

Specified: TypeAlias = Specification | Fit | FilePath
"""A specification, a fit, or the folder of a fit."""


class Prepared(NamedTuple):
    """One model, ready to be fitted. `trials` is the table in the model's codes."""

    model: Model
    trials: Trials
    population: Population
    specification: Specification


@accepts_settings
def specify(
    table: "TableSource | Trials | Design | Task" = REQUIRED,
    model: str | Model = REQUIRED,
    *,
    formula: str | Sequence[str] = (),
    prior: Mapping[str, Any] | None = None,
    set: Mapping[str, float] | None = None,
    option: Mapping[str, Any] | None = None,
    reference: Mapping[str, str | float] | None = None,
    careless: bool = True,
    correlated: bool = False,
    settings: FilePath | None = None,
    **reading: Unpack[Reading],
) -> Specification:
    """Freeze a model's codes, scales, priors and formulas, without fitting it.

    Args:
        table: A table, or a design from `conation.tasks.load_design`. A design has no responses
            yet, so the priors of a measured one then suit values near 1.
        model: A built-in name, `path/to/file.py:name`, or a `Model`.
        formula, prior, set, option, reference, careless, correlated: As for `fit`.
        settings, reading: The same.
    """
    from conation.api.simulator import designed_trials
    from conation.tasks import Design, load_design

    if isinstance(table, Design | Task):
        design = load_design(table)
        schedule = design.schedule(12 * len(design.groups), np.random.default_rng(0))
        trials, _ = designed_trials(schedule)
        options = {**schedule.options, **(option or {})}
    else:
        trials = read_trials(table, **reading)
        options = stated_options(trials, option)
    chosen = [each.with_options(options) for each in candidates(model, {}, option or {})]
    if len(chosen) > 1:
        raise InputError("specify takes one model. Call it once for each.")
    hierarchy = Hierarchy(careless, correlated, reference or {})
    return prepared_anew(chosen, trials, Wishes.of(formula, prior, set), hierarchy)[0].specification


def prepared_anew(
    chosen: Sequence[Candidate], trials: Trials, shared: Wishes, hierarchy: Hierarchy
) -> list[Prepared]:
    """Each model made for the table. All are checked before any is run."""
    wishes = [each.own.over(shared) for each in chosen]
    models = [
        each.model.for_fitting(trials, said.named)
        for each, said in zip(chosen, wishes, strict=True)
    ]
    parameters = [model.parameters(trials) for model in models]
    _check_names(shared, [parameter for own in parameters for parameter in own], "--")
    found = []
    for each, said, model, own in zip(chosen, wishes, models, parameters, strict=True):
        _check_names(each.own, own, f"--variant {model.name}.")
        bound = Bound(model, trials, with_priors(own, said.priors))
        population = build_population(
            model, bound.parameters, trials, said.formulas, said.fixed, hierarchy
        )
        formulas = by_parameter(dict(said.formulas), bound.parameters)
        frozen = specification_of(bound, each.base, population, formulas)
        found.append(Prepared(model, trials, population, frozen))
    check_reference(hierarchy.reference, [each.population for each in found])
    return found


def populations(
    models: Sequence[Model],
    trials: Trials,
    formulas: Sequence[str],
    prior: Mapping[str, Any],
    fixed: Mapping[str, float],
    hierarchy: Hierarchy,
) -> list[tuple[Model, Population]]:
    """Each model configured for the table, with its population, as a fit with no variants has."""
    require_comparable(models, trials)
    chosen = [Candidate.plain(model) for model in models]
    prepared = prepared_anew(chosen, trials, Wishes.of(list(formulas), prior, fixed), hierarchy)
    return [(each.model, each.population) for each in prepared]


def _check_names(wishes: Wishes, parameters: list[Any], flag: str) -> None:
    for key, names in ("formula", wishes.formulas), ("prior", wishes.priors), ("set", wishes.fixed):
        check_names(names, parameters, flag + key)


def bound_as_specified(
    model: Models, specification: Specified, trials: Trials
) -> list[tuple[Bound, Specification]]:
    """The models that are named, or all if none is, each as it was specified."""
    known = _specifications(specification)
    found = []
    for each in listed(model) or list(known):
        if isinstance(each, str) and each in known:
            frozen = known[each]
            # Results never say where a user's own code is, so that opening them runs none.
            found.append((frozen.bind(_built_in(frozen), trials), frozen))
            continue
        own = find_model(each)
        matching = [frozen for frozen in known.values() if frozen.model == own.name]
        if not matching:
            raise unknown("model", own.name, known, "The specification")
        found += [(frozen.bind(own, trials), frozen) for frozen in matching]
    return found


def _built_in(frozen: Specification) -> Model:
    if frozen.model not in MODELS:
        raise InputError(
            f"{frozen.label} is a model of your own. Give its code, as --model file.py:NAME."
        )
    return MODELS[frozen.model]


def _specifications(given: Specified) -> dict[str, Specification]:
    if isinstance(given, Specification):
        return {given.label: given}
    if isinstance(given, Fit):
        run: Any = given.run
    elif isinstance(given, str | PathLike):
        run = read_run(Path(given).expanduser())
    else:
        run = None
    if not run or run.get("command") != "fit":
        raise InputError(f"--specification {given!s:.80} is not a fit, or the folder of one.")
    return specifications_in(run)


def require_comparable(models: Sequence[Model], trials: Trials) -> None:
    """Every model must have something to explain, and all must explain the same."""
    if len({frozenset(rule.observes for rule in model.responses) for model in models}) > 1:
        each = [f"{model.name} explains {explained(model)}" for model in models]
        raise InputError(
            f"{'; '.join(each)}. So their evidence cannot be compared. Fit the kinds separately."
        )
    for model in models:
        for rule in model.responses:
            trials.require(rule.observes, f"that is what {model.name} explains")
            if not rule.scored(trials).any():
                raise InputError(
                    f"{trials.source}: every {rule.observes} is empty or forced. Nothing can be "
                    "fitted."
                )


def require_same_measure(models: Sequence[Model]) -> None:
    """A probability and a density are in different units, so their evidence is too."""
    for rule in models[0].measurements:
        own = {
            model.name: each
            for model in models
            for each in model.measurements
            if each.observes == rule.observes
        }
        if len({getattr(each, "censored", False) for each in own.values()}) > 1:
            raise InputError(
                f"Only some of the models take the {rule.observes} as censored, so their evidence "
                "cannot be compared. Give --option censored=false, or fit them separately."
            )
        discrete = [name for name, each in own.items() if each.family.discrete]
        if 0 < len(discrete) < len(models):
            raise InputError(
                f"{listing(discrete)} gives each {rule.observes} a probability, and another model "
                "gives it a density, so their evidence cannot be compared. Fit them separately."
            )

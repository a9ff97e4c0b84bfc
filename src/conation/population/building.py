"""From a model's parameters, and what the user said of them, to its population."""

from collections.abc import Mapping
from typing import Any

from conation.core.errors import InputError
from conation.core.parameters import Parameter, by_parameter, matching
from conation.core.trials import Trials
from conation.population.formulas import Coordinate, coordinates_of
from conation.population.population import Population

MOST_COORDINATES = 40
MOST_UNKNOWNS = 30_000


def build_population(
    parameters: list[Parameter],
    trials: Trials,
    formulas: Mapping[str, str],
    fixed: Mapping[str, Any],
) -> tuple[Population, dict[str, dict[str, Any]]]:
    """The population, and the coding of each free parameter's terms.

    `formulas` and `fixed` are by name or family; those of other models are passed over.
    """
    terms = by_parameter(dict(formulas), parameters)
    given = by_parameter(dict(fixed), parameters)
    coordinates = []
    values = {}
    codings = {}
    for parameter in parameters:
        name = parameter.name
        held = "--set fixes it" if name in given else parameter.inert
        for left in {name, parameter.family} & formulas.keys():
            if held and all(p.name in given or p.inert for p in matching(left, parameters)):
                raise InputError(
                    f"{left} has a formula, but is not fitted: {held}. Remove the formula."
                )
        if held:
            values[name] = parameter.checked(given.get(name, parameter.default), "--set")
        elif parameter.refusal and given.keys().isdisjoint(parameter.anchors):
            raise InputError(f"{trials.source}: cannot fit {name}: {parameter.refusal}.")
        else:
            own, codings[name] = coordinates_of(
                parameter, terms.get(name), trials, trials.covariate
            )
            coordinates += own
    if not coordinates:
        raise InputError(
            "Every parameter is fixed, so there is nothing to fit. Use `conation replay`."
        )
    return _population(coordinates, values, trials), codings


def frozen_population(
    parameters: list[Parameter],
    trials: Trials,
    formulas: Mapping[str, str],
    codings: Mapping[str, dict[str, Any]],
    fixed: Mapping[str, float],
) -> Population:
    """A population that was built for another table, for the subjects of this one."""
    coordinates = []
    for parameter in parameters:
        if (coding := codings.get(parameter.name)) is not None:
            terms = formulas.get(parameter.name)
            coordinates += coordinates_of(parameter, terms, trials, trials.covariate, coding)[0]
    return _population(coordinates, dict(fixed), trials)


def _population(
    coordinates: list[Coordinate], fixed: dict[str, float], trials: Trials
) -> Population:
    if len(coordinates) > MOST_COORDINATES:
        raise InputError(
            f"Each subject would have {len(coordinates)} parameters and slopes; the limit is "
            f"{MOST_COORDINATES}. Fix some with --set, or shorten the formulas."
        )
    if len(coordinates) * len(trials.subjects) > MOST_UNKNOWNS:
        raise InputError(
            f"{trials.source} has {len(trials.subjects):,} subjects; with {len(coordinates)} "
            f"parameters each, the limit is {MOST_UNKNOWNS // len(coordinates):,}. Fit fewer."
        )
    return Population(coordinates, fixed)

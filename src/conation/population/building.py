"""From a model's parameters, and what the user said of them, to its population."""

from collections.abc import Mapping
from typing import Any

from conation.core.errors import InputError
from conation.core.parameters import Parameter, by_parameter, matching
from conation.core.trials import Trials
from conation.population.formulas import Column, coordinates_of
from conation.population.population import Population

MOST_COORDINATES = 40
MOST_UNKNOWNS = 30_000


def build_population(
    parameters: list[Parameter],
    trials: Trials,
    column: Column,
    formulas: dict[str, str],
    fixed: Mapping[str, Any],
) -> Population:
    """`formulas` and `fixed` are by name or family; those of other models are passed over."""
    terms, given = by_parameter(formulas, parameters), by_parameter(dict(fixed), parameters)
    coordinates, values = [], {}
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
            coordinates += coordinates_of(parameter, terms.get(name), trials, column)[0]
    if not coordinates:
        raise InputError(
            "Every parameter is fixed, so there is nothing to fit. Use `conation replay`."
        )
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
    return Population(coordinates, values)

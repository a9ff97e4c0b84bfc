"""From a model's parameters, and what the user said of them, to its population."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from conation.core.errors import InputError, listing
from conation.core.model import Model
from conation.core.parameters import Parameter, by_parameter, matching
from conation.core.trials import Trials
from conation.population.careless import careless_evidence
from conation.population.population import Population
from conation.population.regression import Regression, regression_of

MOST_CORRELATED = 20
MOST_COORDINATES = 40
MOST_UNKNOWNS = 30_000


@dataclass(frozen=True)
class Hierarchy:
    """What the user said of the population as a whole, as in `conation.fit`."""

    careless: bool = True
    correlated: bool = False
    reference: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.reference, Mapping):
            raise InputError(
                f"reference is {self.reference!r:.60}. Give a dict: {{COLUMN: LEVEL}}."
            )


def build_population(
    model: Model,
    parameters: list[Parameter],
    trials: Trials,
    formulas: Mapping[str, str],
    fixed: Mapping[str, Any],
    hierarchy: Hierarchy,
) -> Population:
    """`formulas` and `fixed` are by name or family; those of other models are passed over."""
    terms = by_parameter(dict(formulas), parameters)
    given = by_parameter(dict(fixed), parameters)
    regressions = []
    values = {}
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
            regressions.append(
                regression_of(parameter, terms.get(name), trials, hierarchy.reference)
            )
    if not regressions:
        raise InputError(
            "Every parameter is fixed, so there is nothing to fit. Use `conation replay`."
        )
    return assembled(model, regressions, values, trials, hierarchy)


def check_reference(reference: Mapping[str, Any], populations: list[Population]) -> None:
    """Refuse a reference for a column that no formula takes as labels."""
    labelled = {
        key.removeprefix("levels of ").strip("`")
        for population in populations
        for regression in population.regressions
        for key in regression.coding["constants"]
        if key.startswith("levels of ")
    }
    for name in reference:
        if str(name).casefold() not in map(str.casefold, labelled):
            others = f" Those that are: {listing(sorted(labelled))}." if labelled else ""
            raise InputError(
                f"--reference {name}: no formula takes that column as labels.{others} If its "
                f"levels are numbers, write C({name}) in the formula."
            )


def assembled(
    model: Model,
    regressions: list[Regression],
    fixed: dict[str, float],
    trials: Trials,
    hierarchy: Hierarchy,
) -> Population:
    """The population of these parameters, if it is within the limits."""
    coordinates = [coordinate for each in regressions for coordinate in each.coordinates]
    if hierarchy.correlated and len(coordinates) > MOST_CORRELATED:
        raise InputError(
            f"--correlated: each subject would have {len(coordinates)} parameters and slopes; the "
            f"limit is {MOST_CORRELATED}. Fix some with --set, or shorten the formulas."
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
    careless = careless_evidence(model, trials) if hierarchy.careless else None
    return Population(regressions, fixed, hierarchy.correlated, careless)

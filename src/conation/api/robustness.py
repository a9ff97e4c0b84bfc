"""A model's effects again, by the quick method, under assumptions that a reviewer may prefer."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from conation.api.arguments import generator
from conation.api.specify import Prepared
from conation.core.errors import InputError
from conation.core.progress import progress_bar
from conation.inference.estimate import Estimate, estimate
from conation.population.building import MOST_UNKNOWNS, Hierarchy
from conation.population.population import Population
from conation.population.regression import regression_of
from conation.report.effects import ANY_PARAMETER, NOBODY_CARELESS

MOST_COORDINATES = 16
"""With more numbers for each subject, the quick method is slow and seldom converges."""


def robustness(
    prepared: Prepared, found: Estimate, hierarchy: Hierarchy, seed: int
) -> dict[str, pd.DataFrame | None]:
    """The table of effects under each assumption that applies; None where it is too large."""
    tables: dict[str, pd.DataFrame | None] = {}
    for assumption, population in _alternatives(prepared, found, hierarchy):
        size = len(population.coordinates)
        if size > MOST_COORDINATES or size * len(prepared.trials.subjects) > MOST_UNKNOWNS:
            tables[assumption] = None
            continue
        rng = generator(seed, prepared.model.name, assumption)
        with progress_bar(f"{prepared.model.name}, if {assumption}") as update:
            again = estimate(
                prepared.model, prepared.trials, population, rng, "laplace", update=update
            )
        tables[assumption] = again.effects.assign(converged=again.converged)
    return tables


def _alternatives(
    prepared: Prepared, found: Estimate, hierarchy: Hierarchy
) -> Iterator[tuple[str, Population]]:
    population = prepared.population
    if found.draws.careless.sum() > 0.5:
        yield NOBODY_CARELESS, replace(population, careless_evidence=None)
    formulas = prepared.specification.formulas
    everything = " + ".join(f"({terms})" for terms in dict.fromkeys(formulas.values()))
    regressions = []
    for own in population.regressions:
        wider = own
        # A κ cannot follow a column that is constant in its state.
        with suppress(InputError):
            wider = regression_of(own.parameter, everything, prepared.trials, hierarchy.reference)
        regressions.append(wider if len(wider.terms) > len(own.terms) else own)
    if regressions != population.regressions:
        yield ANY_PARAMETER, replace(population, regressions=regressions, correlated=False)

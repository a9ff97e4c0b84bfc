"""From `chi ~ diagnosis + age` to the terms of a parameter's population."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from conation.core.errors import InputError
from conation.core.parameters import Parameter
from conation.core.trials import Trials
from conation.population.formula_rows import Column, Rows

LOCATION = "location"


@dataclass(frozen=True, eq=False)
class Coordinate:
    """One number that each subject has: a parameter's level, or its slope on a column that varies
    within subjects. Its mean is a regression on the terms that vary only between them.

    Attributes:
        slope: The name of that column, or "" for the level.
        rows: The column's value in each row; None for the level.
        terms: Each term's value for each subject, the constant first.
        units: The size of a typical change in each term's column, which scales its prior.
        informed: The subjects whose own data bear on this number.
    """

    parameter: Parameter
    slope: str
    rows: np.ndarray | None
    informed: np.ndarray
    terms: dict[str, np.ndarray] = field(default_factory=dict)
    units: dict[str, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.parameter.name}:{self.slope}" if self.slope else self.parameter.name


def split_formulas(formulas: Sequence[str]) -> dict[str, str]:
    """The right-hand side for each parameter or family that is named on the left."""
    sides: dict[str, str] = {}
    for formula in formulas:
        name, tilde, terms = (part.strip() for part in str(formula).partition("~"))
        if not (name and tilde and terms):
            raise InputError(
                f'--formula {formula!r}: write PARAMETER ~ TERMS, as in "chi ~ group".'
            )
        if name in sides:
            raise InputError(f"--formula: {name} has two formulas. Join their terms with +.")
        sides[name] = terms
    return sides


def coordinates_of(
    parameter: Parameter, terms: str | None, trials: Trials, column: Column
) -> list[Coordinate]:
    """The level, then a slope for each column that cannot be had from those before it."""
    subjects = len(trials.subjects)
    acts = np.ones(len(trials), bool)
    if parameter.state is not None:
        acts = trials.state == trials.layout.states.index(parameter.state)

    def by_subject(values: np.ndarray) -> np.ndarray:
        return np.bincount(trials.subject, values * acts, subjects)

    informed = by_subject(acts) > 0
    found = [Coordinate(parameter, "", None, informed, {LOCATION: np.ones(subjects)})]
    if terms is None:
        return found
    # formulaic is slow to import, so only a fit with a formula waits for it.
    from conation.population.formula_matrix import design_matrix

    try:
        matrix = design_matrix(terms, Rows(trials, column, acts))
    except InputError as error:
        raise InputError(f"--formula '{parameter.name} ~ {terms[:200]}': {error}") from None
    for term, acting in matrix.items():
        values = np.zeros(len(trials))
        values[acts] = acting
        tiny = 1e-9 * abs(values).max()
        for coordinate in found:
            base = acts if coordinate.rows is None else coordinate.rows
            factor = by_subject(values * base) / np.maximum(by_subject(base * base), 1e-300)
            if (abs(values - factor[trials.subject] * base) <= tiny).all():
                break
        else:
            mean = by_subject(values) / np.maximum(by_subject(acts), 1)
            varies = by_subject(abs(values - mean[trials.subject]) > tiny) > 0
            coordinate, factor = (
                Coordinate(parameter, term, values * acts, varies),
                np.ones(subjects),
            )
            found.append(coordinate)
        if coordinate is found[0]:
            # Centred, so that the location is that of the typical subject.
            factor = (factor - factor[informed].mean()) * informed
        coordinate.terms[term] = factor
        levels = np.unique(values[acts])
        coordinate.units[term] = float(
            np.ptp(levels) if len(levels) == 2 else 2 * values[acts].std()
        )
    return found

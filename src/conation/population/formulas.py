"""From `chi ~ diagnosis + age` to the terms of a parameter's population."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from conation.core.errors import InputError
from conation.core.parameters import Parameter
from conation.core.trials import Trials
from conation.population.formula_rows import Column, FormulaRows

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
    parameter: Parameter,
    terms: str | None,
    trials: Trials,
    column: Column,
    coding: dict[str, Any] | None = None,
) -> tuple[list[Coordinate], dict[str, Any]]:
    """A parameter's level, then a slope for each column that cannot be had from those before it.

    Args:
        terms: The right-hand side of the parameter's formula, if it has one.
        column: Reads a column of `trials`.
        coding: What an earlier call returned for the same parameter and terms. Then nothing is
            learnt from `trials`, and each row gets the values that it would have in that cohort.

    Returns:
        The coordinates, and the coding: every constant that was taken from the cohort, in a form
        that JSON holds exactly.
    """
    acts = np.ones(len(trials), bool)
    if parameter.state is not None:
        acts = (np.array(trials.layout.states) == parameter.state)[trials.state]
    constants = {} if coding is None else coding["constants"]
    rows = FormulaRows(trials, column, acts, constants, frozen=coding is not None)
    informed = _subject_sums(acts, rows) > 0
    level = Coordinate(parameter, "", None, informed, {LOCATION: np.ones(len(informed))})
    coordinates = {"": level}
    if terms is None:
        return [level], {"constants": constants, "terms": []}
    # formulaic is slow to import, so only a fit with a formula waits for it.
    from conation.population.formula_matrix import design_matrix

    try:
        matrix = design_matrix(terms, rows) if acts.any() else {}
        if coding is None:
            coding = {"constants": constants, "terms": _code_terms(matrix, rows)}
        for term in coding["terms"]:
            values = _in_all_rows(matrix[term["name"]] if matrix else 0.0, rows)
            _add_term(coordinates, term, values, rows)
    except InputError as error:
        raise InputError(f"--formula '{parameter.name} ~ {terms[:200]}': {error}") from None
    return list(coordinates.values()), coding


def _code_terms(matrix: dict[str, np.ndarray], rows: FormulaRows) -> list[dict[str, Any]]:
    """Of each term: the slope that it belongs to ("" for the level), its centre and its unit.

    A term belongs to the first coordinate whose column it is a multiple of within every subject,
    up to a tolerance for rounding. If there is none, it is a slope of its own.
    """
    bases = {"": rows.acts}
    informed = _subject_sums(rows.acts, rows) > 0
    terms = []
    for name, acting in matrix.items():
        values = _in_all_rows(acting, rows)
        tolerance = 1e-9 * float(abs(acting).max())
        for slope in bases:
            factor, residual = _regress(values, bases[slope], rows)
            if (residual <= tolerance).all():
                break
        else:
            slope = name
            bases[name] = values
        # Centred, so that the location is that of the typical subject.
        centre = 0.0 if slope else float(factor[informed].mean())
        levels = np.unique(acting)
        unit = float(np.ptp(levels) if len(levels) == 2 else 2 * acting.std())
        terms.append(
            {"name": name, "slope": slope, "centre": centre, "unit": unit, "tolerance": tolerance}
        )
    return terms


def _add_term(
    coordinates: dict[str, Coordinate], term: dict[str, Any], values: np.ndarray, rows: FormulaRows
) -> None:
    """Put a coded term into its coordinate, which is made first if the term is a slope."""
    name = term["name"]
    slope = term["slope"]
    level = coordinates[""]
    if slope == name:
        _, deviation = _regress(values, rows.acts, rows)
        varies = _subject_sums(deviation > term["tolerance"], rows) > 0
        coordinates[slope] = Coordinate(level.parameter, slope, values, varies)
        factor = np.ones(len(varies))
    else:
        base = coordinates[slope].rows
        factor, residual = _regress(values, rows.acts if base is None else base, rows)
        if (residual > term["tolerance"]).any():
            subject = rows.trials.subjects[rows.trials.subject[residual.argmax()]]
            was = f"a fixed multiple of {slope}" if slope else "constant"
            raise InputError(
                f"{name} was {was} within each subject of the cohort, but varies within subject "
                f"{subject}. Give that subject one value of each column that describes subjects."
            )
        factor = (factor - term["centre"]) * level.informed
    coordinates[slope].terms[name] = factor
    coordinates[slope].units[name] = term["unit"]


def _regress(
    values: np.ndarray, base: np.ndarray, rows: FormulaRows
) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's least-squares multiple of `base`, and each row's absolute residual."""
    squares = np.maximum(_subject_sums(base * base, rows), 1e-300)
    factor = _subject_sums(values * base, rows) / squares
    return factor, abs(values - factor[rows.trials.subject] * base)


def _subject_sums(values: np.ndarray, rows: FormulaRows) -> np.ndarray:
    return np.bincount(rows.trials.subject, values, len(rows.trials.subjects))


def _in_all_rows(acting: np.ndarray | float, rows: FormulaRows) -> np.ndarray:
    """Zero where the parameter does not act."""
    values = np.zeros(len(rows.acts))
    values[rows.acts] = acting
    return values

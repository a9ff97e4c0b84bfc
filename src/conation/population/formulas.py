"""The terms of a formula, sorted into each subject's own numbers and the means of those."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from conation.core.errors import InputError
from conation.core.parameters import Parameter
from conation.population.formula_rows import FormulaRows

LOCATION = "location"


@dataclass(frozen=True, eq=False)
class Coordinate:
    """One number that each subject has: a parameter's level, its value in one sitting, or its slope
    on a column that varies within subjects.

    Attributes:
        term: The name of that column, or of any sitting but the first; otherwise "".
        rows: What the number is multiplied by in each row; None for a level.
        informed: The subjects whose own data bear on this number.
        sitting: As in "day=3", if it is a value in one sitting.
    """

    parameter: Parameter
    term: str
    rows: np.ndarray | None
    informed: np.ndarray
    sitting: str = ""

    @property
    def is_slope(self) -> bool:
        return bool(self.term) and not self.sitting

    @property
    def name(self) -> str:
        if self.sitting:
            return f"{self.parameter.name}[{self.sitting}]"
        return f"{self.parameter.name}:{self.term}" if self.term else self.parameter.name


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


def code_terms(matrix: dict[str, np.ndarray], rows: FormulaRows) -> list[dict[str, Any]]:
    """Of each term: the slope that it belongs to ("" for the level), and its centre.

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
        terms.append({"name": name, "slope": slope, "centre": centre, "tolerance": tolerance})
    return terms


def coordinates_and_terms(
    parameter: Parameter,
    terms: list[dict[str, Any]],
    columns: dict[str, np.ndarray],
    rows: FormulaRows,
) -> tuple[list[Coordinate], dict[str, np.ndarray]]:
    """The level and the slopes, and what each coded term adds to their means in each subject."""
    informed = _subject_sums(rows.acts, rows) > 0
    coordinates = {"": Coordinate(parameter, "", None, informed)}
    factors = {LOCATION: ("", np.ones(len(informed)))}
    for term in terms:
        name = term["name"]
        values = _in_all_rows(columns.get(name, 0.0), rows)
        if term["slope"] == name:
            _, deviation = _regress(values, rows.acts, rows)
            varies = _subject_sums(deviation > term["tolerance"], rows) > 0
            coordinates[name] = Coordinate(parameter, name, values, varies)
            factors[name] = name, np.ones(len(varies))
        else:
            multiple = _multiple(term, values, coordinates[term["slope"]], rows)
            factors[name] = term["slope"], (multiple - term["centre"]) * informed
    design = {
        name: np.outer([slope == own for slope in coordinates], factor)
        for name, (own, factor) in factors.items()
    }
    return list(coordinates.values()), design


def with_sittings(
    coordinates: list[Coordinate],
    design: dict[str, np.ndarray],
    sittings: dict[str, Any],
    rows: FormulaRows,
) -> tuple[list[Coordinate], dict[str, np.ndarray]]:
    """A value in each sitting, in place of the first sitting's level and the others' slopes."""
    count = len(sittings["labels"])
    later: list[Any] = [coordinate.rows for coordinate in coordinates[1:count]]
    cells: list[Coordinate] = []
    for label, within in zip(
        sittings["labels"], [rows.acts - np.sum(later, 0), *later], strict=True
    ):
        name = f"{sittings['column']}={label}"
        came = _subject_sums(within, rows) > 0
        term = name if cells else ""
        cells.append(replace(coordinates[0], term=term, rows=within, informed=came, sitting=name))
    adding_level = np.eye(len(coordinates))
    adding_level[:count, 0] = 1
    return cells + coordinates[count:], {name: adding_level @ own for name, own in design.items()}


def _multiple(
    term: dict[str, Any], values: np.ndarray, base: Coordinate, rows: FormulaRows
) -> np.ndarray:
    """How many times its coordinate's column a term is, in each subject."""
    factor, residual = _regress(values, rows.acts if base.rows is None else base.rows, rows)
    if (residual > term["tolerance"]).any():
        subject = rows.trials.subjects[rows.trials.subject[residual.argmax()]]
        was = f"a fixed multiple of {base.term}" if base.term else "constant"
        raise InputError(
            f"{term['name']} was {was} within each subject of the cohort, but varies within "
            f"subject {subject}. Give them one value of each column that describes subjects."
        )
    return factor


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

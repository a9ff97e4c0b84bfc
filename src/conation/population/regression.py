"""From `chi ~ diagnosis + age` to the population of one parameter."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from conation.core.errors import InputError
from conation.core.parameters import Parameter
from conation.core.trials import Trials
from conation.population.formula_rows import FormulaRows
from conation.population.formulas import (
    Coordinate,
    code_terms,
    coordinates_and_terms,
    with_sittings,
)

if TYPE_CHECKING:
    from conation.population.formula_matrix import DesignMatrix

Coding = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Regression:
    """One parameter's numbers in each subject, and how their means and spreads follow its formula.

    Attributes:
        terms: For each coefficient, what it adds to the means: (coordinates, subjects).
        coding: All that was taken from the cohort, in a form that JSON holds exactly. With a
            formula it has `average`, each term's mean over the cohort; `standardising` and
            `basis`, from the reference grid; `groups`, if the formula has any; and `effects`.
    """

    parameter: Parameter
    coordinates: list[Coordinate]
    terms: dict[str, np.ndarray]
    coding: Coding = field(repr=False)

    @property
    def basis(self) -> np.ndarray:
        """From the subject's mean and uncorrelated contrasts, which the spreads and correlations
        describe, to their coordinates."""
        return np.array(self.coding.get("basis", [[1.0]]))

    @property
    def group_terms(self) -> list[str]:
        """The terms that tell groups of subjects apart. Spreads follow these too."""
        return self.coding.get("groups", {}).get("terms", [])

    @property
    def subject_terms(self) -> list[str]:
        """The terms that are constant within subjects. They come first in `standardising`."""
        return [own["name"] for own in self.coding["terms"] if not own["slope"]]

    def shown(self, term: str) -> str:
        """A term as results name it. A sitting's change from the first has the sitting's name."""
        slopes = [own["name"] for own in self.coding["terms"] if own["slope"] == own["name"]]
        return dict(zip(slopes, (c.term for c in self.coordinates[1:]), strict=True)).get(
            term, term
        )


def regression_of(
    parameter: Parameter,
    terms: str | None,
    trials: Trials,
    reference: Mapping[str, str] | None = None,
    coding: Coding | None = None,
) -> Regression:
    """A parameter's level, then a slope for each column that cannot be had from those before it.

    Args:
        terms: The right-hand side of the parameter's formula, if it has one.
        reference: For columns of labels, the level that the others are compared with.
        coding: That of an earlier result for the same parameter and terms. Then nothing is learnt
            from `trials`, and each row gets the values that it would have in that cohort.
    """
    acts = np.ones(len(trials), bool)
    if parameter.state is not None:
        acts = (np.array(trials.layout.states) == parameter.state)[trials.state]
    frozen = coding is not None
    coding = coding or {"constants": {}, "terms": [], "sittings": _sittings(trials, acts)}
    levels = {str(name).casefold(): level for name, level in (reference or {}).items()}
    rows = FormulaRows(trials, acts, coding["constants"], frozen, levels)
    text = " + ".join(filter(None, [coding["sittings"].get("factor"), terms and f"({terms})"]))
    columns: dict[str, np.ndarray] = {}
    try:
        if text and acts.any():
            # formulaic is slow to import, so only a fit with a formula waits for it.
            from conation.population.formula_matrix import DesignMatrix

            matrix = DesignMatrix(text if coding["sittings"] else str(terms), rows)
            columns = matrix.columns
            if columns and not frozen:
                coding |= _coding(matrix, rows, bool(coding["sittings"]))
        coordinates, design = coordinates_and_terms(parameter, coding["terms"], columns, rows)
    except InputError as error:
        place = f"--formula '{parameter.name} ~ {terms[:200]}'" if terms else "--retest"
        raise InputError(f"{place}: {error}") from None
    if coding["sittings"]:
        coordinates, design = with_sittings(coordinates, design, coding["sittings"], rows)
    return Regression(parameter, coordinates, design, coding)


def _sittings(trials: Trials, acts: np.ndarray) -> dict[str, Any]:
    """The factor that gives a parameter a value in each sitting, if it acts in several."""
    if not trials.retest or len(np.unique(trials.sitting[acts])) < 2:
        return {}
    name = trials.retest if trials.retest.isidentifier() else f"`{trials.retest}`"
    is_number = isinstance(trials.covariate(trials.retest), np.ndarray)
    return {"factor": f"C({name})" if is_number else name}


def _coding(matrix: "DesignMatrix", rows: FormulaRows, retest: bool) -> Coding:
    terms = code_terms(matrix.columns, rows)
    grid = matrix.grid()
    slopes = [term["name"] for term in terms if term["slope"] == term["name"]]
    terms.sort(key=lambda term: ["", *slopes].index(term["slope"]))
    names = [term["name"] for term in terms]
    base = np.ones((len(grid.columns[names[0]]), 1))
    found: Coding = {}
    if retest:
        later = [name for name in grid.columns if grid.crossed[name] == (0,)]
        if slopes[: len(later)] != later:
            raise InputError(f"too few subjects have several values of {rows.trials.retest}.")
        slopes = slopes[len(later) :]
        cells = np.column_stack([grid.columns[name] for name in later])
        base = np.hstack([base - cells.sum(axis=1, keepdims=True), cells])
        sitting = grid.axes[0].variable
        labels = [sitting.label(level) for level in sitting.reference_first()]
        factor = _sittings(rows.trials, rows.acts)
        found["sittings"] = factor | {"column": rows.trials.retest, "labels": labels}
    groups = [
        term["name"]
        for term in terms
        if not term["slope"] and all(grid.axes[k].levels for k in grid.crossed[term["name"]])
    ]
    if groups:
        centres = {term["name"]: term["centre"] for term in terms}
        axes = [grid.axes[k] for k in sorted({k for name in groups for k in grid.crossed[name]})]
        found["groups"] = {
            "terms": groups,
            "standardising": grid.standardising(groups).tolist(),
            "cells": {
                label: [float(matrix.columns[name][row] - centres[name]) for name in groups]
                for label, row in _cells(axes, rows).items()
            },
        }
    return found | {
        "terms": terms,
        "average": [rows.mean(matrix.columns[t["name"]]) - t["centre"] for t in terms],
        "standardising": grid.standardising(names).tolist(),
        "basis": grid.canonical_basis(base, slopes).tolist(),
        "effects": grid.effects(),
    }


def _cells(axes: list[Any], rows: FormulaRows) -> dict[str, int]:
    """Each combination of levels that some subject has, with a row that has it."""
    first_rows = np.unique(rows.subject, return_index=True)[1]
    cells = {
        ", ".join(f"{axis.variable.name} = {axis.variable.level_at(row)}" for axis in axes): row
        for row in first_rows.tolist()
    }
    return dict(sorted(cells.items()))

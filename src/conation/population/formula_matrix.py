"""The design matrix of a formula: its terms, coded as columns that can be told apart."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from formulaic import SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser.types import Factor, Term

from conation.core.errors import InputError
from conation.population.formula_factors import Variable, variable_of
from conation.population.formula_grid import Axis, Grid
from conation.population.formula_rows import FormulaRows
from conation.population.formula_terms import MOST_TERMS, TOO_MANY_TERMS, not_allowed, read_terms

# Priors and sums of squares need the square of a term, and of its inverse, to be finite.
_LARGEST = 1e100


class DesignMatrix:
    """A right-hand side on a table's rows. formulaic codes and multiplies its variables, whose
    values it only looks up.

    Numbers are measured from an origin that does not depend on their units. A column that a term
    uses without the term below it, as `dose` in `drug:dose`, keeps its own zero, which is then
    part of the model.

    Attributes:
        columns: By name, without the intercept.
    """

    def __init__(self, text: str, rows: FormulaRows) -> None:
        self._rows = rows
        self._variables: dict[str, Variable] = {}
        with _in_our_words():
            self._formula = self._read(text)
            values = [variable.values for variable in self._variables.values()]
            columns, self._crossed = self._evaluate(values, len(rows.subject))
        self.columns = _checked(columns, rows)

    def grid(self) -> Grid:
        axes = [Axis.of(variable, self._rows) for variable in self._variables.values()]
        sizes = [len(axis.points) for axis in axes]
        if prod(sizes) > 2**MOST_TERMS:
            raise InputError(TOO_MANY_TERMS)
        places = np.indices(sizes).reshape(len(axes), -1)
        values = [axis.points[place] for axis, place in zip(axes, places, strict=True)]
        columns, _ = self._evaluate(values, prod(sizes))
        return Grid(axes, dict(columns), dict(zip(self.columns, self._crossed, strict=True)))

    def _read(self, text: str) -> SimpleFormula:
        formula, factors = read_terms(text)
        crossed = {frozenset(f.expr for f in term.factors if f.expr != "1") for term in formula}
        lookups = {}
        widths = {}
        for placeholder, (name, node) in factors.items():
            if any(placeholder in term for term in crossed):
                from_origin = all(term - {placeholder} in crossed for term in crossed)
                # The placeholder keeps apart two factors of one name, and a column called 1.
                key = f"\0{placeholder}\0{name}"
                lookups[placeholder] = Factor(key, eval_method="lookup")
                self._variables[key] = variable_of(node, name, self._rows, from_origin)
                widths[placeholder] = self._variables[key].width
        if any(prod(widths.get(factor, 1) for factor in term) > 4 * MOST_TERMS for term in crossed):
            raise InputError(TOO_MANY_TERMS)
        return SimpleFormula(
            [Term(lookups.get(f.expr, f) for f in term.factors) for term in formula]
        )

    def _evaluate(
        self, values: list[Any], length: int
    ) -> tuple[list[tuple[str, np.ndarray]], list[tuple[int, ...]]]:
        """The named columns at these values of the variables, and the variables of each column."""
        keys = list(self._variables)
        context = {
            key: self._variables[key].looked_up(own) for key, own in zip(keys, values, strict=True)
        }
        matrix = self._formula.get_model_matrix(
            pd.DataFrame(index=range(length)), context, output="numpy", na_action="ignore"
        )
        names = [re.sub(r"\0x\d+\0", "", name) for name in matrix.model_spec.column_names]
        crossed = [
            tuple(keys.index(factor.expr) for factor in term.factors if factor.expr in keys)
            for term, places in matrix.model_spec.term_indices.items()
            for _ in places
        ]
        return list(zip(names, np.asarray(matrix, float).T, strict=True))[1:], crossed[1:]


@contextmanager
def _in_our_words() -> Iterator[None]:
    """Whatever goes wrong in reading a formula is bad input."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError:
        raise
    except (RecursionError, MemoryError):
        raise InputError("it is nested too deeply. Shorten it.") from None
    except (
        FormulaicError,
        SyntaxError,
        ValueError,
        TypeError,
        LookupError,
        OverflowError,
    ) as error:
        cause = str(getattr(error, "msg", error)).partition("\n")[0].rstrip(".")
        # formulaic knows the factors only by their placeholders, which would confuse.
        raise not_allowed(re.sub(r" between `.*", "", cause)) from None


def _checked(columns: list[tuple[str, np.ndarray]], rows: FormulaRows) -> dict[str, np.ndarray]:
    if len(columns) > MOST_TERMS:
        raise InputError(f"it has {len(columns)} terms; the limit is {MOST_TERMS}. Merge levels.")
    matrix: dict[str, np.ndarray] = {}
    for name, values in columns:
        if re.match(r"location\Z|spread(:|\Z)", name):
            raise InputError("results keep the terms location and spread. Rename that column.")
        if name in matrix:
            raise InputError(f"two terms would be called {name}. Rename a column.")
        smallest = 0 if rows.frozen else 1 / _LARGEST
        if values.any() and not smallest < abs(values).max() < _LARGEST:
            raise InputError(f"{name} is too large or too small to compute with. Change its units.")
        matrix[name] = values
    if not rows.frozen:
        _require_full_rank(matrix, rows)
    return matrix


def _require_full_rank(matrix: dict[str, np.ndarray], rows: FormulaRows) -> None:
    names = ["the intercept", *matrix]
    values = np.column_stack([np.ones(len(rows.subject)), *matrix.values()])
    scaled = values / np.maximum(np.linalg.norm(values, axis=0), 1e-300)
    new = np.abs(np.diag(np.linalg.qr(scaled, mode="r"))) > 1e-8
    if len(new) < len(names) or not new.all():
        where = "" if rows.acts.all() else " in the rows where the parameter acts"
        raise InputError(
            f"{names[int(np.append(new, False).argmin())]} cannot be told from the terms before "
            f"it{where}. Remove one of them."
        )

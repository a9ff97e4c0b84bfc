"""The design matrix of a formula: its terms, coded as columns that can be told apart."""

import re
from math import prod

import numpy as np
import pandas as pd
from formulaic import SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser.types import Factor, Term

from conation.core.errors import InputError
from conation.population.formula_factors import factor_of
from conation.population.formula_rows import FormulaRows
from conation.population.formula_terms import MOST_TERMS, TOO_MANY_TERMS, not_allowed, read_terms

# Priors and sums of squares need the square of a term, and of its inverse, to be finite.
_LARGEST = 1e100


def design_matrix(text: str, rows: FormulaRows) -> dict[str, np.ndarray]:
    """The columns of a right-hand side by name, without the intercept."""
    try:
        with np.errstate(all="ignore"):
            columns = _columns(text, rows)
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


def _columns(text: str, rows: FormulaRows) -> list[tuple[str, np.ndarray]]:
    """formulaic codes and multiplies the factors, whose values it only looks up.

    Priors apply where the other terms are zero, so numbers are measured from an origin that does
    not depend on their units. A column that a term uses without the term below it, as `dose` in
    `drug:dose`, keeps its own zero, which is then part of the model.
    """
    formula, factors = read_terms(text)
    crossed = {frozenset(f.expr for f in term.factors if f.expr != "1") for term in formula}
    lookups = {}
    values = {}
    widths = {}
    for placeholder, (name, node) in factors.items():
        if any(placeholder in term for term in crossed):
            from_origin = all(term - {placeholder} in crossed for term in crossed)
            # The placeholder keeps apart two factors of one name, and a column called 1.
            key = f"\0{placeholder}\0{name}"
            lookups[placeholder] = Factor(key, eval_method="lookup")
            values[key], widths[placeholder] = factor_of(node, rows, from_origin)
    if any(prod(widths.get(factor, 1) for factor in term) > 4 * MOST_TERMS for term in crossed):
        raise InputError(TOO_MANY_TERMS)
    terms = [Term(lookups.get(f.expr, f) for f in term.factors) for term in formula]
    matrix = SimpleFormula(terms).get_model_matrix(
        pd.DataFrame(index=range(len(rows.subject))), values, output="numpy", na_action="ignore"
    )
    names = [re.sub(r"\0x\d+\0", "", name) for name in matrix.model_spec.column_names]
    return list(zip(names, np.asarray(matrix, float).T, strict=True))[1:]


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

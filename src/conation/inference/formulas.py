"""From `chi ~ diagnosis + age` to the terms of a parameter's population."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from conation.core.errors import InputError
from conation.core.parameters import Parameter
from conation.core.trials import Trials

MOST_TERMS = 16
LOCATION = "location"

Column = Callable[[str], np.ndarray | pd.Categorical]
"""A column of the table by name, in time order: numbers, or labels."""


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
        name, tilde, terms = (part.strip() for part in formula.partition("~"))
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
    place = f"--formula '{parameter.name} ~ {terms}'"
    for term, values in _columns(terms, trials, column, acts, place).items():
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


def _columns(
    terms: str, trials: Trials, column: Column, acts: np.ndarray, place: str
) -> dict[str, np.ndarray]:
    """The design matrix without its intercept; zero in the rows where the parameter is idle."""
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    if {"|", "~"} & set("".join(terms.split("`")[::2])):
        raise InputError(
            f"{place}: | and a second ~ are not needed. Every subject already has their own level, "
            "and their own slope on each column that varies within subjects."
        )
    try:
        formula = Formula(terms)
        data = {
            str(name): _complete(str(name), trials, column, acts)
            for name in formula.required_variables
            if name.Role.CALLABLE not in name.roles
        }
        matrix = _matrix(formula, pd.DataFrame(data, index=range(acts.sum())), trials.subject[acts])
        names, values = list(matrix.columns), matrix.to_numpy(float)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except (FormulaicError, SyntaxError, ValueError, AttributeError) as error:
        raise InputError(
            f"{place}: {str(error).splitlines()[0]} Join columns with +, * or :, and put "
            "backticks around a name with spaces."
        ) from None
    if names[:1] != ["Intercept"]:
        raise InputError(f"{place}: the intercept is the typical subject, so it cannot be removed.")
    if {LOCATION, "spread"} & set(names):
        raise InputError(
            f"{place}: results keep the terms location and spread. Rename that column."
        )
    if len(names) > MOST_TERMS + 1:
        raise InputError(
            f"{place} has {len(names) - 1} terms; the limit is {MOST_TERMS}. Merge levels."
        )
    if not np.isfinite(values).all():
        raise InputError(f"{place} gives values that are not finite. Check its transformations.")
    _require_full_rank(names, values, place, bool(acts.all()))
    whole = np.zeros((len(names), len(trials)))
    whole[:, acts] = values.T
    return dict(zip(names[1:], whole[1:], strict=True))


def _matrix(formula: Any, data: pd.DataFrame, subject: np.ndarray) -> pd.DataFrame:
    """Numbers are measured from their mean over subjects or, if there are two, from the lower.

    Priors apply where the other terms are zero, so the origin of a column's units would otherwise
    change the result. A column that a term uses without the term below it, as `dose` in
    `drug:dose`, keeps its own zero, which is then part of the model.
    """
    from formulaic import SimpleFormula
    from formulaic.parser.types import Factor, Term

    def evaluated(terms: Iterable[Term]) -> Any:
        with np.errstate(all="ignore"):
            return SimpleFormula(terms).get_model_matrix(
                data, context={"sqrt": np.sqrt}, na_action="ignore"
            )

    crossed = {frozenset(f for f in term.factors if f.expr != "1") for term in formula}
    shifted = {}
    for factor in frozenset().union(*crossed):
        alone = evaluated([Term([factor])])
        numeric = list(alone.columns) == [factor.expr]
        if numeric and all(term - {factor} in crossed for term in crossed):
            values = alone[factor.expr].astype(float)
            origin = (
                values.min() if values.nunique() == 2 else values.groupby(subject).mean().mean()
            )
            shifted[factor.expr] = values - origin
    # Under names of their own, since another factor may be a function of the same column.
    data = data.assign(**{f"\0{name}": values for name, values in shifted.items()})
    looked_up = {name: Factor(f"\0{name}", eval_method="lookup") for name in shifted}
    matrix = evaluated([Term([looked_up.get(f.expr, f) for f in term.factors]) for term in formula])
    return pd.DataFrame(
        matrix.to_numpy(float), columns=[c.replace("\0", "") for c in matrix.columns]
    )


def _complete(
    name: str, trials: Trials, column: Column, acts: np.ndarray
) -> np.ndarray | pd.Categorical:
    values = column(name)[acts]
    labelled = isinstance(values, pd.Categorical)
    missing = np.asarray(values == "" if labelled else np.isnan(values))
    if missing.any():
        row = int(np.flatnonzero(acts)[missing.argmax()])
        raise InputError(f"{trials.place(row)}: {name} is empty. Fill it in, or drop that subject.")
    if (values == values[0]).all():
        raise InputError(
            f"{name} is {values[0]} in every row where the parameter acts, so it has no effect to "
            "estimate. If the states already stand for these conditions, compare their own "
            "parameters, or make them one state with --column state=HEADER."
        )
    if not isinstance(values, pd.Categorical):
        return values
    values = values.remove_unused_categories()
    if len(values.categories) > MOST_TERMS + 1:
        raise InputError(
            f"{name} is text with {len(values.categories):,} different values; the limit is "
            f"{MOST_TERMS + 1}. If it should hold numbers, correct the cells that do not."
        )
    return values.reorder_categories(sorted(values.categories))


def _require_full_rank(names: list[str], values: np.ndarray, place: str, everywhere: bool) -> None:
    scaled = values / np.maximum(np.linalg.norm(values, axis=0), 1e-300)
    new = np.abs(np.diag(np.linalg.qr(scaled, mode="r"))) > 1e-8
    if len(new) < len(names) or not new.all():
        where = "" if everywhere else " in the rows where the parameter acts"
        raise InputError(
            f"{place}: {names[int(np.append(new, False).argmin())]} cannot be told from the terms "
            f"before it{where}. Remove one of them."
        )

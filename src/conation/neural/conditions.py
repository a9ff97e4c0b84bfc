"""Conditions: their labels and order, and the trials that come first in each."""

from collections.abc import Sequence

import pandas as pd

from conation.core.errors import InputError, listing, unknown

MOST_CONDITIONS = 8
_USUAL_REFERENCES = (
    *("baseline", "before", "control", "naive", "no", "none", "normal", "off"),
    *("placebo", "pre", "saline", "sham", "vehicle"),
)


def label_conditions(
    table: pd.DataFrame, factors: Sequence[str], references: Sequence[str]
) -> tuple[pd.Series, pd.DataFrame]:
    """Each row's condition, and the factors' levels indexed by condition, the reference first.

    The order never depends on the order of rows, as it sets the sign of every rotation.
    """
    if not factors:
        return label_conditions(table.assign(condition="all"), ["condition"], references)
    levels = table[list(factors)].drop_duplicates()
    if len(levels) > MOST_CONDITIONS:
        raise InputError(
            f"{listing(factors)} gives {len(levels)} conditions; at most {MOST_CONDITIONS} can be "
            "compared. Keep the rows that you need, or choose other columns with --factor."
        )
    known = pd.unique(levels.to_numpy().ravel())
    for reference in references:
        if reference not in known:
            raise unknown("reference", reference, known)
    levels = levels.sort_values(list(factors), key=lambda level: _ranks(level, references))
    levels.index = pd.Index(_joined(levels))
    return _joined(table[list(factors)]), levels


def _joined(levels: pd.DataFrame) -> pd.Series:
    first, *rest = (levels[factor] for factor in levels)
    return (first.str.cat(rest, sep=" + ") if rest else first).rename(None)


def _ranks(level: pd.Series, references: Sequence[str]) -> pd.Series:
    keys = pd.DataFrame(
        {
            "not_named": ~level.isin(references),
            "not_usual": ~level.str.casefold().isin(_USUAL_REFERENCES),
            "dose": pd.to_numeric(level, errors="coerce"),
            "label": level,
        }
    )
    return keys.groupby(list(keys), dropna=False).ngroup()


def among_first(
    table: pd.DataFrame, keys: Sequence[str], order: pd.Series, first: int | None
) -> pd.DataFrame:
    """The rows that are among the `first` by `order`, for each of `keys` and each condition."""
    if first is None:
        return table
    ranks = order.groupby([table[key] for key in (*keys, "condition")]).rank(method="first")
    return table[ranks <= first]

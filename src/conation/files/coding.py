"""Cues, states and actions as codes, with the names that the codes stand for."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from conation.core.errors import InputError, listing, unknown
from conation.core.trials import MISSED
from conation.files import cells
from conation.files.roles import Roles, check_case

LIMITS = {
    "subjects": 100_000,
    "cues": 2_000,
    "combinations of cues": 20_000,
    "states": 1_000,
    "actions": 1_000,
    "sets of available actions": 20_000,
    "named outcomes": 2_000,
    "sets of worths": 20_000,
}

# A plus joins two names only if a name follows it, so `CS+` is one cue and `CS++tone` is two.
_JOIN = re.compile(r"(?<=\S)\s*\+\s*(?=[^\s+_)\]/-])")


def check_count(source: str, what: str, count: int) -> None:
    """Refuse more of something than `LIMITS` allows."""
    if count > LIMITS[what]:
        raise InputError(
            f"{source} has {count:,} {what}, and the limit is {LIMITS[what]:,}. "
            "Check that the right column is used, or split the table."
        )


def constant(value: float, rows: int, dtype: type = np.int32) -> np.ndarray:
    """One value on every row, taking no memory."""
    return np.broadcast_to(np.array(value, dtype=dtype), rows)


def spread(values: Sequence[int], labels: pd.Categorical) -> np.ndarray:
    """A code for each category, as a code for each row."""
    if len(set(values)) == 1:
        return constant(values[0], len(labels))
    return np.array(values, dtype=np.int32).take(labels.codes)


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    """Distinct names, numbers first, in an order that does not depend on that of the rows."""

    def key(name: str) -> tuple[float, str]:
        return float(name) if re.fullmatch(r"-?\d+(\.\d+)?", name) else np.inf, name

    return tuple(sorted(set(names) - {""}, key=key))


def _elements(roles: Roles, role: str, labels: pd.Categorical) -> list[frozenset[str]]:
    """The names joined by "+" in each category."""
    names = [_JOIN.split(label) if label else [] for label in labels.categories.tolist()]
    check_case(roles.table, roles.headers[role][0], labels, names)
    return [frozenset(group) for group in names]


def _membership(
    sets: Sequence[frozenset[str]], names: Sequence[str]
) -> tuple[np.ndarray, list[int]]:
    """The distinct sets as rows of a matrix over `names`, and the row of each set."""
    column = {name: index for index, name in enumerate(names)}
    members = [tuple(sorted(column[name] for name in group)) for group in sets]
    row = {group: index for index, group in enumerate(sorted(set(members)))}
    matrix = np.zeros((len(row), len(names)), dtype=bool)
    for group, index in row.items():
        matrix[index, list(group)] = True
    return matrix, [row[group] for group in members]


def code_cues(
    roles: Roles, labels: pd.Categorical
) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """The cues, the stimuli that they make up, and each row's stimulus."""
    check_count(roles.table.source, "combinations of cues", len(labels.categories))
    sets = _elements(roles, "cue", labels) if "cue" in roles else [frozenset[str]()]
    cues = in_order(name for group in sets for name in group)
    check_count(roles.table.source, "cues", len(cues))
    stimuli, rows = _membership([frozenset(), *sets], cues)
    return cues, stimuli, spread(rows[1:], labels)


def code_states(
    source: str, labels: pd.Categorical, first_rows: np.ndarray, reference: str | None
) -> tuple[tuple[str, ...], np.ndarray]:
    """The states, reference first, and each row's state. An empty cell is the reference."""
    names = labels.categories.tolist()
    check_count(source, "states", len(names))
    if reference is None:
        opening = in_order(first := set(labels[first_rows].unique()))
        if len(opening) > 1 and "" not in first:
            raise InputError(
                f"{source}: subjects start in different states ({listing(opening)}). Name the one "
                "in which kappa is 1 with --reference-state STATE."
            )
        reference = "" if "" in first else opening[0]
    elif names == [""]:
        raise InputError(
            f"{source} has no states, so {reference!r} cannot be the reference state. "
            "Name their column with --column state=HEADER."
        )
    else:
        spelled = {name.casefold(): name for name in names}
        reference = spelled.get(str(reference).strip().casefold(), str(reference))
        if reference not in names and "" not in names:
            raise unknown("reference state", reference, names, source)
    states = (reference, *in_order(set(names) - {reference}))
    return states, spread([states.index(name or reference) for name in names], labels)


def code_actions(
    roles: Roles, chosen: pd.Categorical, available: pd.Categorical
) -> tuple[tuple[str, ...], np.ndarray, np.ndarray, np.ndarray]:
    """The actions, the offers that they make up, and each row's action and offer."""
    source = roles.table.source
    check_count(source, "actions", len(chosen.categories))
    check_count(source, "sets of available actions", len(available.categories))
    sets = _elements(roles, "available", available) if "available" in roles else [frozenset[str]()]
    sets = [frozenset(map(cells.plain, group)) for group in sets]
    offered = {name for group in sets for name in group}
    names = _without_missing([cells.plain(name) for name in chosen.categories], offered)
    actions = in_order([*names, *offered])
    check_count(source, "actions", len(actions))
    offers, rows = _membership([group or frozenset(actions) for group in sets], actions)
    action = spread([actions.index(name) if name else MISSED for name in names], chosen)
    offer = spread(rows, available)
    if any(names) and not offers.all():
        wrong = (action != MISSED) & ~offers[offer, action]
        roles.refuse(
            wrong, "action", "That is not among the row's available actions. Add it there."
        )
    return actions, offers, action, offer


def _without_missing(names: list[str], offered: set[str]) -> list[str]:
    """R and MATLAB write a missed response as NA or NaN, which must not become an action."""
    marks = {name for name in names if name.lower() in cells.MISSING} - offered
    others = {*names, *offered} - marks
    is_label = len(others) < 2 and not all(name.isdigit() for name in others)
    return names if is_label else ["" if name in marks else name for name in names]

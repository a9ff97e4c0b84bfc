"""Cues, states and actions as codes, with the names that the codes stand for."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from conation.core.errors import InputError, flag, listing, unknown
from conation.core.trials import MISSED
from conation.files import cells
from conation.files.roles import Roles, check_case
from conation.files.strays import refuse_coded_labels, refuse_strays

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
    if "cue" in roles:
        refuse_coded_labels(roles.table, roles.headers["cue"][-1], labels)
        refuse_strays(roles, "cue", labels, sets)
    stimuli, rows = _membership([frozenset(), *sets], cues)
    return cues, stimuli, spread(rows[1:], labels)


def code_states(
    roles: Roles, labels: pd.Categorical, first_rows: np.ndarray, reference: str | None
) -> tuple[tuple[str, ...], np.ndarray]:
    """The states, reference first, and each row's state.

    Empty cells are the reference state only if the user gives it a name that no other cell has.
    """
    source = roles.table.source
    names = labels.categories.tolist()
    check_count(source, "states", len(names))
    if names == [""]:
        if reference is not None:
            raise InputError(
                f"{source} has no states, so {reference!r} cannot be the reference state. "
                "Name their column with --column state=HEADER."
            )
        return ("",), constant(0, len(labels))
    if reference is not None:
        spelled = {name.casefold(): name for name in names}
        reference = spelled.get(str(reference).strip().casefold(), str(reference))
    named = "" in names and reference is not None and reference not in names
    for header in roles.headers["state"]:
        gaps = np.asarray(roles.table.recorded(header) == "")
        roles.table.refuse(
            gaps & (labels != "") if named else gaps,
            header,
            "If each state is typed once and holds until the next, give "
            f"{flag('fill-down', header)}. If such cells are a state of their own, name it with "
            f"{flag('fill', f'{header}=NAME')}.",
        )
    refuse_coded_labels(roles.table, roles.headers["state"][-1], labels)
    refuse_strays(roles, "state", labels)
    if reference is None:
        reference, *others = in_order(labels[first_rows].unique())
        if others:
            raise InputError(
                f"{source}: subjects start in different states ({listing([reference, *others])}). "
                "Name the one in which kappa is 1 with --reference-state STATE."
            )
    elif reference not in names and "" not in names:
        raise unknown("reference state", reference, names, source)
    states = (reference, *in_order(set(names) - {reference}))
    return states, spread([states.index(name or reference) for name in names], labels)


class Actions(NamedTuple):
    """The fields of `Layout` and `Trials` that concern actions, with rows in input order.

    `offered` holds the actions that the `available` column names, and `labels` each row's action.
    """

    names: tuple[str, ...]
    offers: np.ndarray
    action: np.ndarray
    offer: np.ndarray
    offered: frozenset[str]
    labels: pd.Categorical


def code_actions(roles: Roles, available: pd.Categorical) -> Actions:
    """The actions, the offers that they make up, and each row's action and offer."""
    source = roles.table.source
    check_count(source, "sets of available actions", len(available.categories))
    sets = _elements(roles, "available", available) if "available" in roles else [frozenset[str]()]
    sets = [frozenset(map(cells.plain, group)) for group in sets]
    offered = frozenset[str]().union(*sets)
    # An action on offer is real, even if it is called None.
    chosen = labels_of(roles.accepting("action", offered), "action")
    check_count(source, "actions", len(chosen.categories))
    chosen = cells.renamed(chosen, [cells.plain(name) for name in chosen.categories])
    names = chosen.categories.tolist()
    actions = in_order([*names, *offered])
    check_count(source, "actions", len(actions))
    if offered:
        refuse_strays(roles, "available", available, sets, known=[""])
    if not offered.issuperset(filter(None, names)):
        table = roles.accepting("action", offered).table
        refuse_coded_labels(table, roles.headers["action"][0], chosen, small=True)
        refuse_strays(roles, "action", chosen, known=["", *offered])
    offers, rows = _membership([group or frozenset(actions) for group in sets], actions)
    action = spread([actions.index(name) if name else MISSED for name in names], chosen)
    offer = spread(rows, available)
    if any(names) and not offers.all():
        wrong = (action != MISSED) & ~offers[offer, action]
        roles.refuse(
            wrong, "action", "That is not among the row's available actions. Add it there."
        )
    return Actions(actions, offers, action, offer, offered, chosen)


def labels_of(roles: Roles, role: str) -> pd.Categorical:
    """A role's labels, which are all "" if the table lacks it."""
    if role in roles:
        return roles.labels(role)
    codes = constant(0, len(roles.table), np.int8)
    return pd.Categorical.from_codes(codes, pd.Index([""]), validate=False)

"""The time order of a trial table's rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from conation.core.errors import InputError, listing
from conation.files.cells import run_starts
from conation.files.roles import KEYS, Roles

_NO_GAPS = "Fill it in on every row, or drop the row."


@dataclass(frozen=True, eq=False)
class Timeline:
    """Rows by subject and then in time order.

    Attributes:
        order: The input position of each row, or None if they came in order.
        keys: For each key that the table has, numbers in input order that tell its values apart.
        shown: The same keys as they are to be written out.
        subjects: The ids, in order of first appearance.
    """

    order: np.ndarray | None
    keys: dict[str, np.ndarray]
    shown: dict[str, np.ndarray | pd.Categorical]
    subjects: tuple[str, ...]

    def sort(self, values: np.ndarray) -> np.ndarray:
        """Values given in input order, put in time order."""
        return values if self.order is None else values[self.order]

    def starts(self, *roles: str) -> np.ndarray:
        """In time order, true on a subject's first row and wherever one of `roles` changes."""
        return _starts([self.sort(self.keys[r]) for r in ("subject", *roles) if r in self.keys])


def timeline(roles: Roles) -> Timeline:
    """Read the keys and order the rows by them. Two rows with the same keys are an error."""
    labels = roles.labels("subject")
    _refuse_empty(roles, "subject", labels)
    appearing = pd.unique(labels.codes[run_starts(labels.codes)])
    rank = np.argsort(appearing).astype(np.int32)
    in_order = (rank[1:] > rank[:-1]).all()
    keys = {"subject": labels.codes.astype(np.int32) if in_order else rank.take(labels.codes)}
    shown: dict[str, np.ndarray | pd.Categorical] = {"subject": labels}
    for role in KEYS[1:]:
        key = _key(roles, role, keys["subject"]) if role in roles else None
        if key is not None:
            shown[role] = key
            keys[role] = key.codes if isinstance(key, pd.Categorical) else key
    if "step" in keys and "trial" not in keys:
        raise InputError(
            f"{roles.table.source} has steps but no trial column to say which belong together. "
            "Name it with --column trial=HEADER."
        )
    texts = {role for role in KEYS[1:] if isinstance(shown.get(role), pd.Categorical)}
    order = None if _in_order(keys, texts) else _sorted(keys, texts)
    line = Timeline(order, keys, shown, tuple(labels.categories.to_numpy()[appearing]))
    if order is not None and "trial" in keys:
        _refuse_repeats(roles, line, order)
    return line


def _refuse_empty(roles: Roles, role: str, labels: pd.Categorical) -> None:
    if "" in labels.categories:
        roles.refuse(labels == "", role, _NO_GAPS)


def _key(roles: Roles, role: str, subject: np.ndarray) -> np.ndarray | pd.Categorical | None:
    """A key as numbers to sort by, or as labels if it is text; None if it is empty throughout."""
    table, headers = roles.table, roles.headers[role]
    if role in ("session", "environment") and not all(map(table.is_numeric, headers)):
        labels = roles.labels(role)
        _refuse_empty(roles, role, labels)
        return labels
    parts = []
    for header in headers:
        if header != headers[-1] and not table.is_numeric(header):
            parts.append(_least(np.arange(len(table)), [subject, table.labels(header).codes]))
        elif (numbers := _counter(roles, role, header)) is not None:
            parts.append(numbers)
    if len(parts) < 2:
        return parts[0] if parts else None
    order = np.lexsort(parts[::-1])
    rank = np.empty(len(order), dtype=np.int64)
    rank[order] = np.cumsum(_starts([part[order] for part in parts]))
    return rank


def _counter(roles: Roles, role: str, header: str) -> np.ndarray | None:
    column = roles.table.frame[header]
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
        return column.to_numpy()
    numbers = roles.table.numbers(header)
    missing = np.isnan(numbers)
    if missing.all():
        return None
    if role == "step":
        numbers = np.where(missing, np.nanmin(numbers), numbers)
    else:
        roles.table.refuse(missing, header, _NO_GAPS)
    whole = (numbers == np.floor(numbers)).all() and np.abs(numbers).max() < 2**53
    return numbers.astype(np.int64) if whole else numbers


def _starts(keys: list[np.ndarray]) -> np.ndarray:
    starts = run_starts(keys[0])
    for key in keys[1:]:
        starts |= run_starts(key)
    return starts


def _in_order(keys: dict[str, np.ndarray], texts: set[str]) -> bool:
    """Whether rows are in order already, found by sorting only the ends of each stretch."""
    starts = _starts([keys[role] for role in KEYS[:3] if role in keys])
    if "trial" in keys:
        trial = keys["trial"]
        later = trial[1:] > trial[:-1]
        if "step" in keys:
            later |= (trial[1:] == trial[:-1]) & (keys["step"][1:] > keys["step"][:-1])
        if not (later | starts[1:]).all():
            return False
    ends = np.flatnonzero(starts | np.roll(starts, -1))
    order = _sorted({role: key[ends] for role, key in keys.items()}, texts)
    return bool((order[1:] > order[:-1]).all())


def _sorted(keys: dict[str, np.ndarray], texts: set[str]) -> np.ndarray:
    position = np.arange(len(keys["subject"]))
    trial = keys.get("trial", position)
    ranks = [keys["subject"]]
    for role in ("session", "environment"):
        if role in texts:
            within = [*ranks, keys[role]]
            first = _least(position, within)
            restarts = _least(first, [*ranks, trial]) != first
            runs_on = _least(~restarts, ranks)
            # Where trials run on they alone order environments, so that one can be returned to.
            by_trial = _least(trial, within) if role == "session" else 0
            ranks.append(np.where(runs_on, by_trial, first))
        elif role in keys:
            ranks.append(keys[role])
    ranks += [keys[role] for role in ("trial", "step") if role in keys]
    return np.lexsort(ranks[::-1])


def _least(values: np.ndarray, by: list[np.ndarray]) -> np.ndarray:
    """For each row, the least of `values` among the rows that agree with it on `by`."""
    return pd.Series(values).groupby(by, sort=False).transform("min").to_numpy()


def _refuse_repeats(roles: Roles, line: Timeline, order: np.ndarray) -> None:
    starts = line.starts(*KEYS[1:])
    if starts.all():
        return
    repeat = int(starts.argmin())
    first, second = order[repeat - 1], order[repeat]
    table = roles.table
    headers = [header for role in line.keys for header in roles.headers[role]]
    values = listing(f"{header} {table.frame[header].iloc[first]}" for header in headers)
    raise InputError(
        f"{table.source}, lines {table.lines[first]} and {table.lines[second]}: two rows have "
        f"{values}. Remove one. If trial numbers restart, name the column that tells the rows "
        "apart, as in --column trial=run,trial."
    )

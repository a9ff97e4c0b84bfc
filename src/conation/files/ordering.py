"""The time order of a trial table's rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from conation.core.errors import InputError, flag, listing, unknown
from conation.files import cells
from conation.files.blocks import Blocks
from conation.files.missing_codes import refuse_codes
from conation.files.reading import texts
from conation.files.roles import KEYS, Roles, distinct
from conation.files.sheets import folded, quoted
from conation.files.strays import refuse_stray_subjects, refuse_twins
from conation.files.tables import Table

_TRIAL_NUMBERS = re.compile(
    r"(i|n|num|number|block|session|total|overall|global|current)?trials?"
    r"(n|no|nr|nb|num|number|index|idx|id|count|counter|order)?((in|within)[a-z]+)?"
    r"|.*(thisn|thistrialn)"
)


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

    def unsort(self, values: np.ndarray) -> np.ndarray:
        """Values given in time order, put in input order."""
        return values if self.order is None else values[np.argsort(self.order)]

    def starts(self, *roles: str) -> np.ndarray:
        """In time order, true on a subject's first row and wherever one of `roles` changes."""
        keys = [self.keys[role] for role in ("subject", *roles) if role in self.keys]
        return cells.any_starts([self.sort(key) for key in keys])


@dataclass(frozen=True, eq=False)
class _Key:
    """One key column: numbers, or codes with their `names`. `given` is what --order said of it."""

    header: str
    value: np.ndarray
    names: pd.Index | None
    given: Sequence[str]

    def ranks(
        self,
        table: Table,
        within: Sequence[np.ndarray],
        trial: np.ndarray | None,
        returnable: bool = False,
    ) -> np.ndarray:
        """For each row, a number that puts its label in time order. See `Blocks`."""
        blocks = Blocks(table, self.header, self.value, self.names, within, trial, returnable)
        return blocks.ranks(self.given)


def timeline(roles: Roles, order: Mapping[str, object]) -> Timeline:
    """Read the keys and order the rows by them. Two rows with the same keys are an error.

    `order` holds the order of a column's labels, by its header or its role.
    """
    table = roles.table
    labels, subject, subjects = _subjects(roles)
    given = _given(roles, order)
    columns = {role: _columns(roles, role, given) for role in KEYS[1:]}
    keys = {"subject": subject}
    shown: dict[str, np.ndarray | pd.Categorical] = {"subject": labels}
    if columns["step"] and not columns["trial"]:
        raise InputError(
            f"{table.source} has steps but no trial column to say which belong together. "
            "Name it with --column trial=HEADER."
        )

    for role in "trial", "step":
        if columns[role]:
            *runs, counter = columns[role]
            within = [subject, *(key.value for key in columns["session"])]
            parts = [
                run.ranks(table, within, counter.value)
                if run.given or run.names is not None
                else run.value
                for run in runs
            ]
            keys[role] = shown[role] = _ranked_together([*parts, counter.value])

    sort_by = [subject]
    within = [subject]
    for role in "session", "environment":
        for key in columns[role]:
            sort_by.append(key.ranks(table, within, keys.get("trial"), role == "environment"))
            within = [*within, key.value]
        if columns[role]:
            keys[role] = _ranked_together([key.value for key in columns[role]])
            numeric = all(key.names is None for key in columns[role])
            shown[role] = keys[role] if numeric else roles.labels(role)
    sort_by += [keys[role] for role in ("trial", "step") if role in keys]

    in_order, ties = _compare_neighbours(sort_by)
    line = Timeline(None if in_order else np.lexsort(sort_by[::-1]), keys, shown, subjects)
    if "trial" not in keys:
        _refuse_unused_numbers(roles, line)
    elif ties or not in_order:
        _refuse_repeats(roles, line)
    return line


def _subjects(roles: Roles) -> tuple[pd.Categorical, np.ndarray, tuple[str, ...]]:
    """Each row's id, the same as an index, and the ids in order of first appearance."""
    labels = roles.labels("subject")
    if "" in labels.categories:
        _refuse_gaps(roles.table, roles.headers["subject"][-1], labels == "", "subject")
    starts = np.flatnonzero(cells.run_starts(labels.codes))
    counts = np.bincount(labels.codes[starts], np.diff(starts, append=len(labels)))
    refuse_stray_subjects(roles, labels, counts.astype(np.int64))
    appearing = pd.unique(labels.codes[starts])
    rank = np.argsort(appearing).astype(np.int32)
    in_order = (rank[1:] > rank[:-1]).all()
    codes = labels.codes.astype(np.int32) if in_order else rank.take(labels.codes)
    return labels, codes, tuple(labels.categories.to_numpy()[appearing])


def _given(roles: Roles, order: Mapping[str, object]) -> dict[str, list[str]]:
    """What --order says, by header."""
    headers: dict[str, str] = {}
    for role in KEYS[1:4]:
        ordered = roles.headers.get(role, ())[: -1 if role == "trial" else None]
        headers |= {folded(header): header for header in ordered}
        if len(ordered) == 1:
            headers[role] = ordered[0]
    given = {}
    for name, labels in order.items():
        if folded(name) not in headers:
            place = "--order takes the column of sessions, environments or runs"
            raise unknown("column", name, dict.fromkeys(headers.values()), place)
        listed = labels.split(",") if isinstance(labels, str) else texts(labels)
        given[headers[folded(name)]] = [label.strip() for label in listed]
    return given


def _columns(roles: Roles, role: str, given: Mapping[str, Sequence[str]]) -> list[_Key]:
    """A role's columns, less any that is empty throughout."""
    table = roles.table
    headers = roles.headers.get(role, ())
    found = []
    for header in headers:
        counter = role in ("trial", "step") and header == headers[-1]
        own = given.get(header, ())
        kind = table.frame[header].dtype
        if not own and isinstance(kind, pd.CategoricalDtype) and kind.ordered:
            own = cells.trimmed(kind.categories).to_pylist()
        if counter or table.is_numeric(header):
            if (numbers := _numbers(table, header, role)) is not None:
                if role != "step":
                    refuse_codes(table, header, numbers, small=False)
                found.append(_Key(header, numbers, None, own))
            continue
        labels = distinct(table, header, table.recorded(header))
        if "" in labels.categories:
            _refuse_gaps(table, header, labels == "", role)
        refuse_twins(table, header, labels, cells.code_counts(labels.codes, len(labels.categories)))
        found.append(_Key(header, labels.codes, labels.categories, own))
    return found


def _numbers(table: Table, header: str, role: str) -> np.ndarray | None:
    column = table.frame[header]
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
        return column.to_numpy()
    numbers = table.numbers(header)
    missing = np.isnan(numbers)
    if missing.all():
        return None
    if role == "step":
        numbers = np.where(missing, np.nanmin(numbers), numbers)
    elif missing.any():
        _refuse_gaps(table, header, missing, role)
    whole = (numbers == np.floor(numbers)).all() and np.abs(numbers).max() < 2**53
    return numbers.astype(np.int64) if whole else numbers


def _refuse_gaps(table: Table, header: str, gaps: np.ndarray, role: str) -> None:
    remedy = f"If such rows are not trials, give {flag('drop', f'missing({quoted(header)})')}."
    if role != "trial":
        remedy += f" If each {role} is typed once, give {flag('fill-down', header)}."
    table.refuse(gaps, header, remedy)


def _ranked_together(parts: Sequence[np.ndarray]) -> np.ndarray:
    """One key that sorts as several do, the first of them foremost."""
    if len(parts) == 1:
        return parts[0]
    order = np.lexsort(parts[::-1])
    rank = np.empty(len(order), dtype=np.int64)
    rank[order] = np.cumsum(cells.any_starts([part[order] for part in parts]))
    return rank


def _compare_neighbours(keys: Sequence[np.ndarray]) -> tuple[bool, bool]:
    """Whether the rows are sorted by the keys, and whether two neighbours agree on them all."""
    tied = np.ones(len(keys[0]) - 1, dtype=bool)
    for key in keys:
        if (tied & (key[1:] < key[:-1])).any():
            return False, False
        tied &= key[1:] == key[:-1]
    return True, bool(tied.any())


def _refuse_repeats(roles: Roles, line: Timeline) -> None:
    starts = line.starts(*KEYS[1:])
    if starts.all():
        return
    table = roles.table
    repeat = int(starts.argmin())
    first, second = line.sort(np.arange(len(table)))[[repeat - 1, repeat]]
    headers = [header for role in KEYS if role in line.keys for header in roles.headers[role]]
    values = listing(f"{header} {table.frame[header].iloc[first]}" for header in headers)
    raise InputError(
        f"{table.source}, lines {table.lines[first]} and {table.lines[second]}: two rows have "
        f"{values}. Remove one. If trial numbers restart, name the column that tells the rows "
        "apart, as in --column trial=run,trial."
    )


def _refuse_unused_numbers(roles: Roles, line: Timeline) -> None:
    """Without a trial column the file's order holds, unless another column numbers the trials.

    Numbers may restart in each block. With B blocks they fall B − 1 times, and some occur B times.
    """
    table = roles.table
    used = {header for headers in roles.headers.values() for header in headers}
    for header in [] if "trial" in roles.asked else table.frame.columns.drop(list(used)):
        name = re.sub(r"[\W_]", "", header.casefold())
        if not (_TRIAL_NUMBERS.fullmatch(name) and table.is_numeric(header)):
            continue
        rows = pd.DataFrame({"block": line.starts("session", "environment").cumsum()})
        rows["number"] = line.sort(table.numbers(header))
        rows = rows.dropna()
        falls = rows.groupby("block")["number"].diff() < 0
        repeats = rows.groupby(["block", "number"]).size().groupby("block").max()
        wrong = falls & (falls.groupby(rows["block"]).cumsum() >= rows["block"].map(repeats))
        table.refuse(
            line.unsort(wrong.reindex(range(len(table)), fill_value=False).to_numpy()),
            header,
            "The row before has a later number. If that column orders the trials, give "
            f"{flag('column', f'trial={header}')}. If the file's order is right, give "
            "--column trial= with no header.",
        )

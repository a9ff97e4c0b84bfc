"""The user's edits to a table, in the order in which they are made."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from conation.core.errors import InputError, unknown
from conation.files import cells
from conation.files.covariates import joined, refuse_unmatched
from conation.files.expressions import derived, meets, mentioned
from conation.files.marks import Marks
from conation.files.reading import Columns, Reading, check_shapes, texts
from conation.files.roles import (
    KEYS,
    ROLES,
    Roles,
    assigned,
    candidates,
    has_gain_and_loss,
    headers_for,
)
from conation.files.sheets import folded
from conation.files.sources import read_table
from conation.files.tables import SUBJECT_HEADERS, Table


def read_roles(source: Any, reading: Reading) -> Roles:
    """Read a table; recode, fill down, join covariates, drop, fill and derive; find the roles."""
    check_shapes(reading)
    asked = {_role(role): names for role, names in (reading.get("column") or {}).items()}
    recode = dict(reading.get("recode") or {})
    derive = reading.get("derive") or {}
    fill = dict(reading.get("fill") or {})
    subject = candidates("subject", asked)
    table = read_table(
        source,
        _expected(reading, asked),
        encoding=reading.get("encoding"),
        sheet=texts(reading.get("sheet")),
        file_name=reading.get("file_name"),
        subject=subject[-1:] if "subject" in asked else subject,
        session=candidates("session", asked),
    )
    marks, marked = read_marks(reading, asked)
    table = _recoded(replace(table, marks=marks), recode, asked)
    table = _filled_down(table, texts(reading.get("fill_down")), asked)

    covariates = None
    if (given := reading.get("covariates")) is not None:
        expect = (*SUBJECT_HEADERS, *subject)
        covariates = read_table(
            given, expect, encoding=reading.get("encoding"), called="the covariates table"
        )
        covariates = _recoded(replace(covariates, marks=marks), recode, {})
    # Ids that are derived do not exist yet, so their covariates have to wait.
    early = set(map(folded, subject)).isdisjoint(map(folded, derive))
    if covariates and early:
        table = joined(table, headers_for(table, "subject", asked), covariates)

    for condition in texts(reading.get("drop")):
        table = _without(table, condition)
    table = _filled(table, fill, asked)
    for name, expression in derive.items():
        table = table.with_column(name, derived(str(expression), table))
        table = _filled(_recoded(table, recode, asked), fill, asked)
    fill = _for_stand_ins(table, fill, asked)
    table = _filled(table, fill, asked)
    for name, value in fill.items():  # A role that the table lacks gets the value on every row.
        header = folded(name) if folded(name) in ROLES else table.require(name)
        table = table.with_column(header, np.full(len(table), _label(value)))

    if covariates and not early:
        table = joined(table, headers_for(table, "subject", asked), covariates)
    for name in recode:
        _header(table, name, asked) or table.require(name)
    roles = assigned(table, asked, derive)
    for name in marked:
        _header(roles.table, name, asked) or table.require(name)
    if table.join:
        refuse_unmatched(roles)
    return roles


def _expected(reading: Reading, asked: Columns) -> list[str]:
    """Every header that could be put to use: by a role, or by one of the user's edits."""
    expressions = [*texts(reading.get("drop")), *map(str, (reading.get("derive") or {}).values())]
    return [
        *(name for role in ROLES for name in candidates(role, asked)),
        *(name for expression in expressions for name in mentioned(expression)),
        *(reading.get("recode") or {}),
        *("gain", "loss"),
    ]


def _role(name: str) -> str:
    if folded(name) not in ROLES:
        raise unknown("role", name, ROLES, "--column")
    return folded(name)


def _header(table: Table, name: str, asked: Columns) -> str | None:
    """The column that a setting means by a role's name or a header, if the table has it yet."""
    names = candidates(folded(name), asked) if folded(name) in ROLES else []
    several = folded(name) in asked and len(names) > 1
    return table.find(*([] if several else names), name)


def read_marks(reading: Reading, asked: Columns) -> tuple[Marks, list[str]]:
    """What `missing` and `accept` say, and the columns that they name."""
    named = []

    def by_header(entries: Sequence[str]) -> dict[str, frozenset[str]]:
        values: dict[str, frozenset[str]] = defaultdict(frozenset)
        for entry in entries:
            name, _, value = entry.partition("=")
            named.append(name.strip())
            playing = candidates(folded(name), asked) if folded(name) in ROLES else []
            for header in name, *playing:
                values[folded(header)] |= {value}
        return dict(values)

    missing = texts(reading.get("missing"))
    marks = Marks(
        codes=frozenset(code for code in missing if "=" not in code[1:]),
        keys=frozenset(folded(name) for role in KEYS for name in (role, *candidates(role, asked))),
        own_codes=by_header([code for code in missing if "=" in code[1:]]),
        accepted=by_header(texts(reading.get("accept"))),
    )
    return marks, named


def _label(value: object) -> str:
    return cells.trimmed(pd.Series([value]))[0].as_py()


def _recoded(table: Table, waiting: dict[str, Mapping[Any, Any]], asked: Columns) -> Table:
    """Recode the columns that the table has by now, and take those off the `waiting` list."""
    for name in list(waiting):
        if header := _header(table, name, asked):
            changes = waiting.pop(name)
            if not isinstance(changes, Mapping):
                raise InputError(
                    f"recode: give {name} a table of old and new values, not {changes!r}."
                )
            new = {_label(old): _label(value) for old, value in changes.items()}
            labels = table.labels(header)
            names = [new.get(old, new.get(cells.plain(old), old)) for old in labels.categories]
            table = table.with_column(header, cells.renamed(labels, names))
    return table


def _filled(table: Table, waiting: dict[str, Any], asked: Columns) -> Table:
    """Fill the columns that the table has by now, and take those off the `waiting` list."""
    for name in list(waiting):
        if header := _header(table, name, asked):
            labels = table.recorded(header)
            value = _label(waiting.pop(name))
            names = [label or value for label in labels.categories]
            table = table.with_column(header, cells.renamed(labels, names))
    return table


def _for_stand_ins(table: Table, waiting: dict[str, Any], asked: Columns) -> dict[str, Any]:
    """The fills, with that of an absent `reward` passed to the columns that play its part."""
    fills = dict(waiting)
    for name in [name for name in waiting if folded(name) == "reward"]:
        outcome = headers_for(table, "outcome", asked)
        if len(outcome) == 1 and table.is_numeric(outcome[0]):
            fills[outcome[0]] = fills.pop(name)
        elif not outcome and has_gain_and_loss(table):
            fills |= {"gain": fills.pop(name), "loss": 0}
    return fills


def _filled_down(table: Table, names: Sequence[str], asked: Columns) -> Table:
    """Give an empty cell the value above it, but never that of another subject or file."""
    subject = [header for name in candidates("subject", asked) if (header := table.find(name))]
    headers = [_header(table, name, asked) or table.require(name) for name in names]
    for header in sorted(headers, key=lambda header: header not in subject):
        labels = table.labels(header) if header in subject else table.recorded(header)
        begins = np.asarray(labels != "")
        for ids in [] if header in subject else subject:
            begins |= cells.run_starts(table.labels(ids).codes)
        if table.files is not None:
            begins |= cells.run_starts(table.files)
        above = np.maximum.accumulate(np.arange(len(table)) * begins)
        table = table.with_column(header, labels.take(above))
    return table


def _without(table: Table, condition: str) -> Table:
    dropped = meets(condition, table)
    if dropped.all():
        raise InputError(f"{table.source}: no rows are left after dropping {condition!r}.")
    note = f"Rows dropped where {condition}: {dropped.sum():,}."
    return table.take(~dropped).with_note(note)

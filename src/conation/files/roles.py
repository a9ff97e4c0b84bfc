"""Which columns of a table play which role, once the user's edits are made."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from conation.core.errors import InputError, listing, unknown
from conation.files import cells
from conation.files.expressions import evaluate
from conation.files.formats import folded
from conation.files.tables import SUBJECT_HEADERS, Table, TableSource, read_table

KEYS = ("subject", "session", "environment", "trial", "step")
ROLES = (
    *KEYS,
    *("cue", "state", "action", "outcome", "reward", "response", "horizon", "available"),
    *("worths", "forced", "probe", "hedonic", "duration"),
)

Columns = Mapping[str, str | Sequence[str]]
Recode = Mapping[str, Mapping[Any, Any]]

# hBayesDM's names, used where the role's own is absent.
_ALIASES = {
    "subject": SUBJECT_HEADERS,
    "trial": ("trial", "trialNum"),
    "action": ("action", "keyPressed", "choice"),
}


@dataclass(frozen=True, eq=False)
class Roles:
    """A table, and for each role that it has, the header or headers that play it."""

    table: Table
    headers: dict[str, tuple[str, ...]]

    def __contains__(self, role: str) -> bool:
        return role in self.headers

    def refuse(self, wrong: np.ndarray, role: str, remedy: str) -> None:
        """Stop at the first row that is `wrong`, if any, and quote its cell for a role."""
        self.table.refuse(wrong, self.headers[role][-1], remedy)

    def numbers(self, role: str) -> np.ndarray:
        """A role's column as floats, with NaN where one is missing."""
        return self.table.numbers(self.headers[role][0])

    def labels(self, role: str) -> pd.Categorical:
        """A role's labels. Those of several columns are joined by "/"."""
        labels, *others = (self._distinct(header) for header in self.headers[role])
        for other in others:
            width = len(other.categories)
            codes, pairs = pd.factorize(labels.codes.astype(np.int64) * width + other.codes)
            parts = labels.categories[pairs // width], other.categories[pairs % width]
            names = ["/".join(pair) if any(pair) else "" for pair in zip(*parts, strict=True)]
            if len(set(names)) < len(names):
                raise InputError(
                    f"{self.table.source}: two different {role}s read the same once their "
                    "columns are joined by '/'. Remove the '/' from those labels."
                )
            labels = pd.Categorical.from_codes(codes, pd.Index(names, dtype="str"))
        return labels

    def _distinct(self, header: str) -> pd.Categorical:
        labels = self.table.labels(header)
        names = labels.categories.to_numpy()
        if len(set(map(_likeness, names))) < len(names):
            check_case(self.table, header, labels, [[name] for name in names])
        return labels


def check_case(
    table: Table, header: str, labels: pd.Categorical, names: Sequence[Sequence[str]]
) -> None:
    """Refuse names that differ only by case or spacing; `names` lists those in each category."""
    seen: dict[str, str] = {}
    for code, group in enumerate(names):
        for name in group:
            first = seen.setdefault(_likeness(name), name)
            if first != name:
                table.refuse(
                    labels.codes == code,
                    header,
                    f"{name!r} and {first!r} differ only by case or spacing. Spell them alike if "
                    "they are the same, or else rename one; `recode` in settings does either.",
                )


def _likeness(name: str) -> str:
    if not name.isascii():
        name = unicodedata.normalize("NFKC", name).replace("\u200b", "").replace("\ufeff", "")
    return " ".join(name.split()).casefold()


def read_roles(
    source: TableSource,
    columns: Columns,
    recode: Recode,
    derive: Mapping[str, str],
    drop: Sequence[str],
) -> Roles:
    """Read a table; recode values, drop rows and derive columns, in that order; find the roles."""
    asked = {_role(role): names for role, names in columns.items()}
    mentioned = [part for names in asked.values() for part in _parts(names)]
    aliases = [name for names in _ALIASES.values() for name in names]
    table = read_table(source, [*ROLES, *aliases, *mentioned, *recode])
    derived = {folded(name) for name in derive if table.find(name) is None}
    for name in recode:
        if folded(name) not in derived:
            table = _recoded(table, name, recode[name], asked)
    for condition in drop:
        table = table.take(~table.with_column("drop", evaluate(condition, table)).flags("drop"))
        if not len(table):
            raise InputError(f"{table.source}: no rows are left after dropping {condition!r}.")
    for name, expression in derive.items():
        table = table.with_column(name, evaluate(str(expression), table))
        for key in recode:
            if folded(key) == folded(name) and folded(key) in derived:
                table = _recoded(table, key, recode[key], {})
    return _assigned(table, asked)


def _role(name: str) -> str:
    if folded(name) not in ROLES:
        raise unknown("role", name, ROLES, "--column")
    return folded(name)


def _parts(names: str | Sequence[str]) -> list[str]:
    return [name for name in (names.split(",") if isinstance(names, str) else names) if name]


def _headers(table: Table, role: str, asked: Columns) -> tuple[str, ...]:
    if role not in asked:
        header = table.find(*_ALIASES.get(role, (role,)))
        return (header,) if header else ()
    names = asked[role]
    whole = table.find(names) if isinstance(names, str) else None
    headers = (whole,) if whole else tuple(table.require(name) for name in _parts(names))
    if len(headers) > 1 and role not in (*KEYS, "outcome", "cue", "state"):
        raise InputError(f"--column: {role} takes one column, not {listing(headers)}.")
    return headers


def _recoded(table: Table, name: str, changes: Mapping[Any, Any], asked: Columns) -> Table:
    playing = _headers(table, folded(name), asked) if folded(name) in ROLES else ()
    header = playing[0] if len(playing) == 1 else table.require(name)
    if not isinstance(changes, Mapping):
        raise InputError(f"recode: give {name} a table of old and new values, not {changes!r}.")
    new = {_label(old): _label(value) for old, value in changes.items()}
    labels = table.labels(header)
    names = [new.get(old, new.get(cells.plain(old), old)) for old in labels.categories]
    return table.with_column(header, cells.renamed(labels, names))


def _label(value: object) -> str:
    return cells.trimmed(pd.Series([value]))[0].as_py()


def _assigned(table: Table, asked: Columns) -> Roles:
    headers = {role: found for role in ROLES if (found := _headers(table, role, asked))}
    if "subject" not in headers:
        raise InputError(
            f"{table.source} has no subject column. Name it with --column subject=HEADER. "
            f"Its columns are: {listing(table.frame.columns)}."
        )
    if not {"reward", "outcome"} & set(headers) and table.find("gain") and table.find("loss"):
        # hBayesDM's bandits, whose losses may be written with either sign.
        table = table.with_column("reward", table.numbers("gain") - np.abs(table.numbers("loss")))
        headers["reward"] = (table.require("reward"),)
    return Roles(table, headers)

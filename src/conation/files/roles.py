"""Which columns of a table play which role."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from conation.core.errors import InputError, flag, listing
from conation.files import cells
from conation.files.missing_codes import amounts
from conation.files.reading import Columns
from conation.files.sheets import folded
from conation.files.tables import SUBJECT_HEADERS, Table

KEYS = ("subject", "session", "environment", "trial", "step")
ROLES = (
    *KEYS,
    *("cue", "state", "action", "outcome", "reward", "response", "horizon", "available"),
    *("worths", "forced", "probe", "hedonic", "duration", "cutoff"),
)

_NAMES = ("subject", "cue", "state", "action", "available", "worths")
"""The roles that hold names. The others hold numbers, and so does an outcome with no reward."""

# hBayesDM's names, used where the role's own is absent.
_ALIASES = {
    "subject": SUBJECT_HEADERS,
    "trial": ("trial", "trialNum"),
    "action": ("action", "keyPressed", "choice"),
}


@dataclass(frozen=True, eq=False)
class Roles:
    """A table, and for each role that it has, the header or headers that play it.

    `asked` holds the roles whose columns the user named, or said that there are none of.
    """

    table: Table
    headers: dict[str, tuple[str, ...]]
    asked: frozenset[str] = frozenset()

    def __contains__(self, role: str) -> bool:
        return role in self.headers

    def refuse(self, wrong: np.ndarray, role: str, remedy: str) -> None:
        """Stop at the first row that is `wrong`, if any, and quote its cell for a role."""
        self.table.refuse(wrong, self.headers[role][-1], remedy)

    def numbers(self, role: str) -> np.ndarray:
        """A role's column as floats, with NaN where one is missing."""
        return self.table.numbers(self.headers[role][0])

    def accepting(self, role: str, values: Collection[str]) -> "Roles":
        """The same, with some of a role's cells taken as they are typed."""
        if not values:
            return self
        marks = self.table.marks.accepting((role, *self.headers.get(role, ())), values)
        return replace(self, table=replace(self.table, marks=marks))

    def labels(self, role: str) -> pd.Categorical:
        """A role's labels, "" where missing. Those of several columns are joined by "/"."""
        read = self.table.labels if role == "subject" else self.table.recorded
        labels, *others = (distinct(self.table, h, read(h)) for h in self.headers[role])
        if role in ("subject", "cue", "state"):
            _refuse_two_forms(self.table, self.headers[role][0], labels)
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


def distinct(table: Table, header: str, labels: pd.Categorical) -> pd.Categorical:
    """A column's labels, if no two of them differ only by case or spacing."""
    names = labels.categories.to_numpy()
    if len(set(map(_likeness, names))) < len(names):
        check_case(table, header, labels, [[name] for name in names])
    return labels


def _refuse_two_forms(table: Table, header: str, labels: pd.Categorical) -> None:
    """Tables that are joined may have saved one number as 1 and as 1.0."""
    names = labels.categories
    for name in names[names.str.endswith(".0")]:
        if cells.plain(name) != name and cells.plain(name) in names:
            remedy = f"Other rows have {cells.plain(name)}. Spell them alike, or use `recode`."
            table.refuse(labels == name, header, remedy)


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


def candidates(role: str, asked: Columns) -> list[str]:
    """The headers that the user gave for a role, or else those that it goes by."""
    names = asked.get(role, _ALIASES.get(role, [role]))
    return [name for name in (names.split(",") if isinstance(names, str) else names) if name]


def headers_for(table: Table, role: str, asked: Columns) -> tuple[str, ...]:
    """The header or headers that play a role. There are none only if the role is optional."""
    names = asked.get(role)
    if names is None:
        headers = tuple(_unclaimed(table, role, asked)[:1])
    elif isinstance(names, str) and (whole := table.find(names)):
        headers = (whole,)
    else:
        headers = tuple(map(table.require, candidates(role, asked)))
    if len(headers) > 1 and role not in (*KEYS, "outcome", "cue", "state"):
        raise InputError(f"--column: {role} takes one column, not {listing(headers)}.")
    if role == "subject" and not headers:
        raise InputError(
            f"{table.source} has no subject column. Name it with --column subject=HEADER. "
            f"Its columns are: {listing(table.frame.columns)}."
        )
    return headers


def assigned(table: Table, asked: Columns, derived: Collection[str] = ()) -> Roles:
    """Give each role its columns. `derived` holds the columns that the user made."""
    headers = {role: found for role in ROLES if (found := headers_for(table, role, asked))}
    for role in headers:
        if role in asked:
            _refuse_empty(table, role, headers[role])
        elif role not in map(folded, derived):
            _refuse_rivals(table, role, _unclaimed(table, role, asked))
    if not {"reward", "outcome"} & set(headers) and has_gain_and_loss(table):
        table = table.with_column("reward", _net(table, headers.get("action", ())))
        headers["reward"] = (table.require("reward"),)
    for role in headers:
        if role not in _NAMES and (role != "outcome" or "reward" not in headers):
            headers[role] = tuple(_numbered(table, role, header) for header in headers[role])
    return Roles(table, headers, frozenset(asked))


def has_gain_and_loss(table: Table) -> bool:
    """Whether the table gives rewards as hBayesDM's bandits do."""
    return bool(table.find_own("gain") and table.find_own("loss"))


def _net(table: Table, action: Sequence[str]) -> np.ndarray:
    """Gain less loss, which may be written with either sign. A missed response may lack both."""
    gain = amounts(table, "gain")
    loss = np.abs(amounts(table, "loss"))
    missed = np.asarray(table.recorded(action[0]) == "") if action else np.False_
    idle = missed & np.isnan(gain) & np.isnan(loss)
    remedy = "Give the amount, or if such cells are all 0, say --fill gain=0 --fill loss=0."
    table.refuse(np.isnan(gain) & ~idle, "gain", remedy)
    table.refuse(np.isnan(loss) & ~idle, "loss", remedy)
    return gain - loss


def _numbered(table: Table, role: str, header: str) -> str:
    """The header of the numbers behind a column's value labels, if they say more than the labels.

    Stata's `encode` and R's factors number labels by the alphabet, which tells nothing of time.
    """
    if header not in table.codes or table.is_numeric(header):
        return header
    if role in KEYS:
        pairs = table.frame[[table.codes[header], header]].dropna().drop_duplicates()
        labels = pairs.sort_values(table.codes[header])[header].astype("str")
        if labels.is_monotonic_increasing or labels.str.lower().is_monotonic_increasing:
            return header
    return table.codes[header]


def _unclaimed(table: Table, role: str, asked: Columns) -> list[str]:
    """The columns that go by a role's names, less any that the user has given to another role.

    A column may play two roles, as a session that is also the state does. But it does so only if
    no other can take its place, and what is chosen is never what is measured.
    """
    found = [header for name in candidates(role, {}) if (header := table.find_own(name))]
    claims = {folded(name): other for other in asked for name in candidates(other, asked)}
    free = [header for header in found if folded(header) not in claims]
    shared = [h for h in found if {role, claims.get(folded(h))} != {"action", "response"}]
    return free or shared


def _refuse_empty(table: Table, role: str, headers: Sequence[str]) -> None:
    for header in headers:
        column = table.frame[header]
        opening = cells.trimmed(column.iloc[:1])[0].as_py()
        if cells.is_missing(opening) and not any(table.recorded(header).categories):
            raise InputError(
                f"{table.source}: {header} is empty on every row, so --column {role}={header} "
                "has no effect. Name another column, or leave that setting out."
            )


def _refuse_rivals(table: Table, role: str, headers: Sequence[str]) -> None:
    """Columns agree if each is the other under new labels, as left and right are 1 and 2.

    Trial numbers must also give one order.
    """
    for other in headers[1:]:
        first = pd.Series(table.recorded(headers[0]).codes)
        second = pd.Series(table.recorded(other).codes)
        if not any(table.recorded(other).categories):
            continue
        differs = (second != second.groupby(first).transform("first")) | (
            first != first.groupby(second).transform("first")
        )
        if role == "trial" and table.is_numeric(headers[0]) and table.is_numeric(other):
            ranks = pd.DataFrame({name: table.numbers(name) for name in (headers[0], other)}).rank()
            differs |= (ranks[headers[0]] - ranks[other]).abs() > 0
        if differs.any():
            raise InputError(
                f"{table.place(int(differs.argmax()))}: {headers[0]} and {other} could each be "
                f"the {role}, and they disagree. Say which is meant, as in "
                f"{flag('column', f'{role}={other}')}."
            )

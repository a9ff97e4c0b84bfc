"""Spikes, events and per-trial counts, from tables and pynapple objects, in seconds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from conation.core.errors import InputError, listing, unknown
from conation.files.marks import Marks
from conation.files.missing_codes import amounts, refuse_codes, refuse_repeated_codes
from conation.files.roles import check_case
from conation.files.sheets import folded
from conation.files.sources import TableSource, read_table
from conation.files.tables import Table

_SESSION = ("animal", "session")
_COUNTS = ("baseline", "cs1", "cs2", "ucs")
_ROLES = (*_SESSION, "unit", "time", "trial", "condition", *_COUNTS)
_ONLY = "1"

UnitKey = tuple[str, str, str]


@dataclass(frozen=True)
class Spikes:
    """By animal, session and unit: spike times, and (n, 2) intervals that were not observed."""

    trains: dict[UnitKey, np.ndarray]
    gaps: dict[UnitKey, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class RecordingColumns:
    """What the user said of their tables.

    Attributes:
        columns: The header that plays a role, where it is not the role's name.
        factors: The columns that make up a condition; by default `condition`, if there is one.
        sessions: A table that gives those columns for each animal, or each animal and session.
    """

    columns: Mapping[str, str]
    factors: Sequence[str]
    sessions: TableSource | None = None
    marks: Marks = field(default_factory=Marks)
    encoding: str | None = None

    def __post_init__(self) -> None:
        for role in self.columns.keys() - set(_ROLES):
            raise unknown("role", role, _ROLES, "--column")
        if len(set(self.factors)) < len(self.factors) or set(self.factors) & {"trial", *_COUNTS}:
            raise InputError(
                f"--factor is {listing(self.factors)}. Name columns of labels, each of them once."
            )

    def read(self, source: TableSource) -> Table:
        expect = [*_ROLES, *self.columns.values()]
        return read_table(source, expect, encoding=self.encoding)

    def find(self, table: Table, role: str) -> str | None:
        if role in self.columns:
            return table.find(self.columns[role], role) or table.require(self.columns[role])
        return table.find(role, *(["subject"] if role == "animal" else []))

    def require(self, table: Table, role: str) -> str:
        return self.find(table, role) or table.require(role)

    def labels(self, table: Table, role: str) -> pd.Categorical:
        """A label on every row. A table without sessions is of one session."""
        if role == "session" and self.find(table, role) is None:
            return pd.Categorical.from_codes(np.zeros(len(table), np.int8), [_ONLY])
        header = self.require(table, role)
        labels = table.labels(header)
        table.refuse(labels == "", header, "Fill it in, or remove the row.")
        check_case(table, header, labels, [[name] for name in labels.categories])
        return labels


@dataclass(frozen=True)
class LabelledRows:
    """A table's labels and numbers, with the factors that its conditions are made of.

    `blanked` says where a number was read as a missing event.
    """

    frame: pd.DataFrame
    factors: list[str]
    simulated: bool
    blanked: Sequence[str] = ()


def read_spikes(source: Any, layout: RecordingColumns, ticks: float) -> Spikes:
    """From a table of animal, session, unit and time, or from pynapple `TsGroup`s."""
    if sessions := _pynapple_sessions(source):
        return _from_pynapple(sessions)
    table = layout.read(source)
    keys = pd.DataFrame({role: layout.labels(table, role) for role in (*_SESSION, "unit")})
    header = layout.require(table, "time")
    times = table.numbers(header) / ticks
    # An empty time is how a table lists a unit that never fired.
    units = keys.groupby(list(keys), observed=True).indices
    return Spikes({key: _finite(times[rows]) for key, rows in units.items()})


def event_tables(source: Any, layout: RecordingColumns) -> list[Table]:
    """From a table, or from pynapple `IntervalSet`s or `TsdFrame`s."""
    if sessions := _pynapple_sessions(source):
        return [layout.read(_pynapple_frame(item).assign(**key)) for key, item in sessions]
    return [layout.read(source)]


def read_events(
    tables: Sequence[Table],
    origins: Mapping[str, str | None],
    layout: RecordingColumns,
    ticks: float,
) -> LabelledRows:
    """Animal, session, trial, the factors and the times of events.

    `origins` has each event that is needed, and the column that it counts from, if any.
    """
    parts = [_events(table, origins, layout, ticks) for table in tables]
    if len({tuple(part.factors) for part in parts}) > 1:
        raise InputError("Only some of the sessions have a condition column. Give it in all.")
    frame = pd.concat([part.frame for part in parts], ignore_index=True)
    blanked = [place for part in parts for place in part.blanked]
    return LabelledRows(frame, parts[0].factors, any(part.simulated for part in parts), blanked)


def read_counts(source: TableSource, layout: RecordingColumns) -> LabelledRows:
    """Animal, session, unit, trial, the factors and a count (or NaN) for each window."""
    table = replace(layout.read(source), marks=layout.marks)
    rows = _labelled(table, layout, [*_SESSION, "unit"])
    for window in _COUNTS:
        header = layout.require(table, window)
        counts = rows.frame[window] = amounts(table, header)
        table.refuse((counts < 0) | (counts % 1 > 0), header, "Give whole spike counts, not rates.")
    return rows


def unobserved(observed: np.ndarray) -> np.ndarray:
    """The times outside all of the (n, 2) intervals.

    An unknown end is open: it reaches the next interval, or the end of the recording.
    """
    begins, ends = observed[~np.isnan(observed).all(axis=1)].T
    later = np.sort(np.append(begins, np.inf))
    earlier = -np.sort(np.append(-ends, np.inf))
    next_begin = later[later.searchsorted(np.nan_to_num(begins), "right")]
    last_end = earlier[(-earlier).searchsorted(np.nan_to_num(-ends), "right")]
    known = np.column_stack(
        [np.where(np.isnan(begins), last_end, begins), np.where(np.isnan(ends), next_begin, ends)]
    )
    known = known[known[:, 0].argsort()]
    starts = np.maximum.accumulate(np.append(-np.inf, known[:, 1]))
    stops = np.append(known[:, 0], np.inf)
    return np.column_stack([starts, stops])[starts < stops]


def as_text(values: Sequence[object] | np.ndarray) -> np.ndarray:
    """Labels as text. HDF5 often gives them as bytes, in UTF-8."""
    return pd.Series(values, dtype=object).astype("str").to_numpy()


def _finite(times: np.ndarray) -> np.ndarray:
    return times[np.isfinite(times)]


def _events(
    table: Table, origins: Mapping[str, str | None], layout: RecordingColumns, ticks: float
) -> LabelledRows:
    table = replace(table, marks=layout.marks)
    rows = _labelled(table, layout, _SESSION)
    taken = {folded(header) for header in (*rows.frame, "condition")}
    for event in origins:
        if table.find(event) is None or folded(event) in taken:
            held = [h for h in table.frame if folded(h) not in taken and table.is_numeric(h)]
            raise unknown("event", event, held, table.source)
    # Each event's time is the sum of these columns, of which the first is on the session's clock.
    terms = {
        event: [origin, event] if origin and folded(origin) != folded(event) else [event]
        for event, origin in origins.items()
    }
    for clock, *relative in terms.values():
        refuse_repeated_codes(table, clock, rows.frame[list(_SESSION)])
        for event in relative:
            refuse_codes(table, event, table.numbers(event).clip(0), small=False)
    times = pd.DataFrame({event: sum(map(table.numbers, terms[event])) for event in terms})
    missing = _placeholders(table, terms, times, _opens_session(rows.frame))
    rows.frame[list(terms)] = times.mask(missing) / ticks
    blanked = [
        f"{event!r} on {absent.sum():,} of {len(absent):,} trials "
        f"(first in {table.place(int(absent.argmax()))})"
        for event, absent in missing.items()
        if absent.any()
    ]
    return replace(rows, blanked=blanked)


def _placeholders(
    table: Table, terms: Mapping[str, Sequence[str]], times: pd.DataFrame, opening: np.ndarray
) -> pd.DataFrame:
    """Where a 0 or a −1 was saved for an event that did not happen.

    Such a time is real if it fits: only a session's first trial can be at the start of the clock,
    and no event comes before its origin, or before an event that it follows on other trials.
    """
    suspect = pd.DataFrame({event: _stand_ins(table.numbers(event)) for event in terms})
    trusted = times.mask(suspect)
    missing = {}
    for event, (clock, *_) in terms.items():
        earlier = trusted.sub(trusted[event], axis=0).median() < 0
        too_soon = times.loc[:, earlier].max(axis=1) > times[event]
        unstarted = _stand_ins(table.numbers(clock)) & ~opening
        before_origin = (table.numbers(event) < 0) & (clock != event)
        missing[event] = (suspect[event] & (too_soon | before_origin)) | unstarted
    return pd.DataFrame(missing)


def _stand_ins(times: np.ndarray) -> np.ndarray:
    """The zeros, and any one negative whole number, in a column of otherwise positive times."""
    positive = (times > 0).any() and len(np.unique(times[times < 0])) < 2
    return (times <= 0) & (times % 1 == 0) & positive


def _opens_session(trials: pd.DataFrame) -> np.ndarray:
    """Whether each trial is its session's first: by number, or failing that by row."""
    numbers = pd.to_numeric(trials["trial"], errors="coerce")
    sessions = numbers.groupby([trials[role] for role in _SESSION])
    return (sessions.rank(method="first", na_option="bottom") == 1).to_numpy()


def _labelled(table: Table, layout: RecordingColumns, roles: Sequence[str]) -> LabelledRows:
    frame = pd.DataFrame({role: layout.labels(table, role) for role in roles}).astype("str")
    sessions = None if layout.sessions is None else layout.read(layout.sessions)
    given = sessions is not None or layout.find(table, "condition")
    factors = list(layout.factors) or (["condition"] if given else [])
    for factor in factors:
        header = layout.columns.get(factor, factor)
        if sessions and (sessions.find(header) or not table.find(header)):
            frame[factor] = _joined(frame, sessions, factor, layout)
        else:
            frame[factor] = layout.labels(table, factor).astype("str")
    if layout.find(table, "trial"):
        frame["trial"] = layout.labels(table, "trial").astype("str")
        _refuse_repeats(table, frame)
    else:
        frame["trial"] = (frame.groupby(list(roles)).cumcount() + 1).astype("str")
    simulated = bool(table.find("simulated") and table.flags("simulated").any())
    return LabelledRows(frame, factors, simulated)


def _joined(
    frame: pd.DataFrame, sessions: Table, factor: str, layout: RecordingColumns
) -> np.ndarray:
    roles = list(_SESSION) if layout.find(sessions, "session") else ["animal"]
    keys = pd.DataFrame({role: layout.labels(sessions, role) for role in roles}).astype("str")
    _refuse_repeats(sessions, keys)
    rows = pd.MultiIndex.from_frame(keys).get_indexer(pd.MultiIndex.from_frame(frame[roles]))
    if (rows < 0).any():
        lacking = frame.loc[rows < 0, roles].drop_duplicates().agg(" ".join, axis=1)
        raise InputError(f"{sessions.source} has no row for: {listing(lacking)}. Add them.")
    return np.asarray(layout.labels(sessions, factor))[rows]


def _refuse_repeats(table: Table, keys: pd.DataFrame) -> None:
    repeats = keys.duplicated().to_numpy()
    if repeats.any():
        row = int(repeats.argmax())
        earlier = int((keys == keys.iloc[row]).all(axis=1).argmax())
        named = listing(f"{role} {label}" for role, label in keys.iloc[row].items())
        raise InputError(
            f"{table.place(row)} repeats line {table.lines[earlier]} ({named}). "
            "Remove one, or tell them apart with a session column."
        )


def _pynapple_sessions(source: Any) -> list[tuple[dict[str, str], Any]]:
    """One pynapple object, or a dict of them by (animal, session). Empty for anything else."""

    def is_pynapple(item: object) -> bool:
        return type(item).__module__.startswith("pynapple.")

    items = {(_ONLY, _ONLY): source} if is_pynapple(source) else source
    if not isinstance(items, dict):
        return []
    if not all(isinstance(k, tuple) and len(k) == 2 and is_pynapple(v) for k, v in items.items()):
        raise InputError("A dict of recordings must map (animal, session) to pynapple objects.")
    return [(dict(zip(_SESSION, as_text(key), strict=True)), item) for key, item in items.items()]


def _from_pynapple(sessions: Sequence[tuple[dict[str, str], Any]]) -> Spikes:
    spikes = Spikes({})
    for key, group in sessions:
        if type(group).__name__ != "TsGroup":
            raise InputError(f"Spikes from pynapple must be a TsGroup, not {type(group).__name__}.")
        ends = [own.t[end] for own in group.values() if len(own) for end in (0, -1)]
        shared = _stated_gaps(group.time_support, ends)
        for unit, own in group.items():
            name = (key["animal"], key["session"], str(unit))
            spikes.trains[name] = own.t
            spikes.gaps[name] = np.vstack([shared, _stated_gaps(own.time_support, ends)])
    return spikes


def _stated_gaps(support: Any, ends: Sequence[float]) -> np.ndarray:
    """The times outside a support, except where pynapple made it up from first and last spikes."""
    gaps = unobserved(np.asarray(support.values))
    return gaps[~(np.isinf(gaps) | np.isin(gaps, ends)).all(axis=1)]


def _pynapple_frame(events: Any) -> pd.DataFrame:
    if type(events).__name__ not in ("IntervalSet", "TsdFrame"):
        raise InputError(
            "Events from pynapple must be an IntervalSet with metadata, or a TsdFrame with a "
            f"column for each event, not {type(events).__name__}."
        )
    return events.as_dataframe().reset_index(drop=True)

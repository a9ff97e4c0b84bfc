"""From spike trains and event times to counts for each unit and trial, and histograms."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd

from conation.core.errors import InputError, listing
from conation.neural.clock import check_clock, recorded_span
from conation.neural.conditions import among_first
from conation.neural.counting import WINDOWS, Window, count_spikes, in_order, touches
from conation.neural.geometry import RESPONSES

SESSION = ["animal", "session"]
MOST_COUNTS = 10_000_000
_BINS_IN_WINDOW = 10
_PAIRS_AT_ONCE = 100_000
_BIN = ["condition", "window", "time", "counted"]

UnitKey = tuple[str, str, str]


@dataclass(frozen=True)
class Counted:
    """`counts` has a row for each unit and trial; `notes` says what was left out, and why."""

    counts: pd.DataFrame
    durations: Mapping[str, float]
    histograms: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=[*_BIN, "rate"]))
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class _Session:
    events: pd.DataFrame
    units: list[str]
    trains: list[np.ndarray]
    gaps: list[np.ndarray]

    def batches(self) -> Iterator["_Session"]:
        """A few units at a time, since histograms hold every bin of every trial."""
        size = max(1, _PAIRS_AT_ONCE // len(self.events))
        for start in range(0, len(self.units), size):
            part = slice(start, start + size)
            yield _Session(self.events, self.units[part], self.trains[part], self.gaps[part])

    def watched(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Whether each unit was observed throughout each window: (units, *starts.shape)."""
        return ~np.array([touches(gaps, starts, stops) for gaps in self.gaps])


def count_recording(
    trains: Mapping[UnitKey, np.ndarray],
    gaps: Mapping[UnitKey, np.ndarray],
    events: pd.DataFrame,
    windows: Mapping[str, Window],
    *,
    first: int | None,
    units_stated: bool,
) -> Counted:
    """Count every unit in every complete trial during which it was observed.

    `trains` and `gaps` (unobserved intervals, (n, 2)) are keyed by animal, session and unit.
    `events` has animal, session, trial, condition and a column of times for each event.
    """
    names = list(dict.fromkeys(windows[name].event for name in RESPONSES + WINDOWS))
    numbers = pd.to_numeric(events["trial"], errors="coerce")
    events = events.iloc[np.lexsort((events[names[0]], numbers))].reset_index(drop=True)
    # An incomplete trial was still a presentation, so it uses up one of the first.
    times = events[names].min(axis=1)
    wanted = among_first(events, SESSION, times, first)
    complete = wanted.dropna(subset=names)
    if complete.empty:
        held = listing(f"{name} on {wanted[name].count()}" for name in names)
        raise InputError(f"None of the {len(wanted)} trials has every event: {held}.")

    units = _units_by_session(trains)
    notes = _unmatched(units, events)
    sessions = list(_sessions(trains, gaps, units, complete))
    whole = dict(list(events.dropna(subset=names).groupby(SESSION)))
    for session in sessions:
        key = tuple(session.events[SESSION].iloc[0])
        check_clock(_name(key), session.trains, whole[key], windows, units_stated)
    size = sum(len(session.units) * len(session.events) for session in sessions)
    if size > MOST_COUNTS:
        raise InputError(
            f"There are {size:,} pairs of unit and trial; the limit is {MOST_COUNTS:,}. "
            "Keep fewer units, or fewer trials with --first."
        )
    batches = (batch for session in sessions for batch in session.batches())
    tables, curves = zip(*(_count(batch, windows) for batch in batches), strict=True)
    counts = pd.concat(tables, ignore_index=True)
    if counts.empty:
        raise InputError("No unit was observed through all four windows of any trial.")
    if lacking := len(wanted) - len(complete):
        notes.append(f"{lacking:,} of {len(wanted):,} trials lack an event, and are left out.")
    if unseen := size - len(counts):
        notes.append(
            f"{unseen:,} of {size:,} pairs of unit and trial are left out, because the unit was "
            "not being observed or the recording was off."
        )
    durations = {name: windows[name].duration for name in WINDOWS}
    return Counted(counts, durations, _pooled(curves), notes + _confusions(complete, windows))


def select_counts(
    counts: pd.DataFrame, durations: Mapping[str, float], first: int | None
) -> Counted:
    """The complete trials of counts that were made elsewhere."""
    order = pd.to_numeric(counts["trial"], errors="coerce")
    if first is not None and order.isna().any():
        label = counts["trial"][order.isna()].iloc[0]
        raise InputError(f"--first needs trials that are numbered in order, but one is {label!r}.")
    wanted = among_first(counts, [*SESSION, "unit"], order, first)
    complete = wanted.dropna(subset=list(WINDOWS))
    if complete.empty:
        raise InputError(f"No row has a count for each of {listing(WINDOWS)}.")
    lacking = len(wanted) - len(complete)
    notes = [f"{lacking:,} of {len(wanted):,} rows lack a count, and are left out."]
    return Counted(complete, durations, notes=notes if lacking else [])


def _name(session: Sequence[object]) -> str:
    return f"animal {session[0]!r} session {session[1]!r}"


def _units_by_session(trains: Mapping[UnitKey, np.ndarray]) -> dict[tuple[str, str], list[str]]:
    units = defaultdict(list)
    for animal, session, unit in trains:
        units[animal, session].append(unit)
    return {key: names for key, names in units.items() if any(len(trains[*key, n]) for n in names)}


def _unmatched(units: Mapping[tuple[str, str], list[str]], events: pd.DataFrame) -> list[str]:
    timed = set(events[SESSION].itertuples(index=False, name=None))
    spikes_only = [_name(key) for key in sorted(units.keys() - timed)]
    events_only = [_name(key) for key in sorted(timed - units.keys())]
    if not timed & units.keys():
        raise InputError(
            f"No session has both spikes and events. Spikes: {listing(spikes_only)}. "
            f"Events: {listing(events_only)}. Spell animals and sessions alike in both."
        )
    return [
        f"Left out for having {what}: {listing(names)}."
        for what, names in [("spikes but no events", spikes_only), ("no spikes", events_only)]
        if names
    ]


def _sessions(
    trains: Mapping[UnitKey, np.ndarray],
    gaps: Mapping[UnitKey, np.ndarray],
    units: Mapping[tuple[str, str], list[str]],
    events: pd.DataFrame,
) -> Iterator[_Session]:
    shared = [(key, rows) for key, rows in events.groupby(SESSION) if key in units]
    if not shared:
        raise InputError("No session that has spikes has a trial with every event.")
    for (animal, session), rows in shared:
        keys = [(animal, session, unit) for unit in units[animal, session]]
        ordered = [in_order(trains[key]) for key in keys]
        start, stop = recorded_span(ordered)
        off = np.array([[-np.inf, start], [stop, np.inf]])
        unseen = [np.vstack([off, gaps[key]]) if key in gaps else off for key in keys]
        yield _Session(rows, units[animal, session], ordered, unseen)


def _edges(events: pd.DataFrame, windows: Mapping[str, Window]) -> tuple[np.ndarray, np.ndarray]:
    """Starts and stops, each (trials, windows)."""
    chosen = [windows[name] for name in WINDOWS]
    times = events[[window.event for window in chosen]].to_numpy()
    return times + [w.start for w in chosen], times + [w.stop for w in chosen]


def _count(session: _Session, windows: Mapping[str, Window]) -> tuple[pd.DataFrame, pd.DataFrame]:
    starts, stops = _edges(session.events, windows)
    kept = np.all(session.watched(starts, stops), axis=-1)
    units, trials = kept.nonzero()
    table = session.events[[*SESSION, "condition", "trial"]].iloc[trials].reset_index(drop=True)
    table["unit"] = pd.array(session.units, dtype="str").take(units)
    table[list(WINDOWS)] = count_spikes(session.trains, starts, stops)[kept]
    curves = [_curves(session, kept, name, windows[name]) for name in RESPONSES]
    return table, pd.concat(curves)


def _curves(session: _Session, kept: np.ndarray, name: str, window: Window) -> pd.DataFrame:
    """Units' mean rates about one event, summed over units, for each condition and bin."""
    steps = np.arange(-_BINS_IN_WINDOW, 2 * _BINS_IN_WINDOW + 1) / _BINS_IN_WINDOW
    offsets = window.start + steps * window.duration
    times = (offsets[:-1] + offsets[1:]) / 2
    bins = {
        "window": name,
        "time": times,
        "counted": (window.start < times) & (times < window.stop),
    }
    edges = session.events[window.event].to_numpy()[:, None] + offsets
    starts, stops = edges[:, :-1], edges[:, 1:]
    seen = session.watched(starts, stops) & kept[..., None]
    counts = count_spikes(session.trains, starts, stops)
    counts *= seen
    frames = []
    for condition, rows in session.events.groupby("condition").indices.items():
        trials = seen[:, rows].sum(axis=1)
        rates = counts[:, rows].sum(axis=1) / trials.clip(1) / np.diff(offsets)
        sums = {"condition": condition, "rate": rates.sum(0), "units": (trials > 0).sum(0)}
        frames.append(pd.DataFrame(bins | sums))
    return pd.concat(frames)


def _pooled(curves: Sequence[pd.DataFrame]) -> pd.DataFrame:
    sums = pd.concat(curves).groupby(_BIN, as_index=False).sum()
    return sums.assign(rate=sums["rate"] / sums["units"]).drop(columns="units")


def _confusions(events: pd.DataFrame, windows: Mapping[str, Window]) -> list[str]:
    """Windows that share spikes, or that do not come in the order that their names imply."""
    starts, stops = _edges(events, windows)
    notes = []
    for early, late in combinations(range(len(WINDOWS)), 2):
        pair = [early, late]
        shared = np.mean(stops[:, pair].min(axis=1) - starts[:, pair].max(axis=1) > 1e-6)
        if shared > 0.1:
            notes.append(
                f"The {WINDOWS[early]} and {WINDOWS[late]} windows overlap on {shared:.0%} of "
                "trials, so they count some of the same spikes."
            )
        if early and np.median(starts[:, late] - starts[:, early]) < 0:
            notes.append(
                f"The {WINDOWS[late]} window usually comes before the {WINDOWS[early]} window. "
                "The sectors' names assume the order CS1, CS2, reward."
            )
    return notes

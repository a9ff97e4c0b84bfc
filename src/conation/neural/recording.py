"""From spike trains and event times to counts for each unit and trial, and histograms."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd

from conation.core.errors import InputError, listing
from conation.core.progress import log
from conation.neural.clock import check_clock, check_overlap
from conation.neural.conditions import among_first
from conation.neural.counting import WINDOWS, Window, count_spikes, in_order
from conation.neural.geometry import RESPONSES
from conation.neural.pauses import Coverage, find_coverage
from conation.neural.session import SESSION, Session, session_name, window_edges
from conation.neural.unrecorded import Loss, check_pauses, find_losses, recorded_pairs

MOST_COUNTS = 10_000_000
_BINS_IN_WINDOW = 10
_BIN = ["condition", "window", "time", "counted"]

UnitKey = tuple[str, str, str]


@dataclass(frozen=True)
class Counted:
    """`counts` has a row for each unit and trial; `notes` says what was left out, and why."""

    counts: pd.DataFrame
    durations: Mapping[str, float]
    histograms: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=[*_BIN, "rate"]))
    notes: Sequence[str] = ()


def count_recording(
    trains: Mapping[UnitKey, np.ndarray],
    gaps: Mapping[UnitKey, np.ndarray],
    events: pd.DataFrame,
    windows: Mapping[str, Window],
    *,
    first: int | None,
    units_stated: bool,
    silences: str | None,
) -> Counted:
    """Count every unit in every complete trial during which it was observed.

    `trains` and `gaps` (unobserved intervals, (n, 2)) are keyed by animal, session and unit.
    `events` has animal, session, trial, condition and a column of times for each event.
    `silences` is one of `SILENCES`, or None to refuse where they could be either.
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
    whole = dict(list(events.dropna(subset=names).groupby(SESSION)))
    sessions = []
    for key, rows in complete.groupby(SESSION):
        if key not in units:
            continue
        name = session_name(key)
        keys = [(key[0], key[1], unit) for unit in units[key]]
        ordered = [in_order(trains[unit]) for unit in keys]
        check_clock(name, ordered, whole[key], windows, units_stated)
        coverage = Coverage()
        if silences != "real":
            coverage = find_coverage(ordered, *window_edges(whole[key], windows))
        stated = [gaps.get(unit, np.empty((0, 2))) for unit in keys]
        session = Session(name, rows, windows, units[key], ordered, stated, coverage)
        if silences is None:
            check_overlap(name, ordered, whole[key], windows, coverage)
            check_pauses(session)
        sessions.append(session)
    if not sessions:
        raise InputError("No session that has spikes has a trial with every event.")
    size = sum(len(session.units) * len(session.events) for session in sessions)
    if size > MOST_COUNTS:
        raise InputError(
            f"There are {size:,} pairs of unit and trial; the limit is {MOST_COUNTS:,}. "
            "Keep fewer units, or fewer trials with --first."
        )
    batches = (batch for session in sessions for batch in session.batches())
    tables, curves = zip(*map(_count, batches), strict=True)
    counts = pd.concat(tables, ignore_index=True)
    lacking = len(wanted) - len(complete)
    if lacking:
        notes.append(f"{lacking:,} of {len(wanted):,} trials lack an event, and are left out.")
    losses = find_losses(sessions)
    notes += [loss.note(len(wanted)) for loss in losses]
    recorded = sum(map(recorded_pairs, sessions))
    if unseen := recorded - len(counts):
        notes.append(
            f"{unseen:,} of {recorded:,} pairs of unit and trial are left out, because the input "
            "marks the time as invalid, or the unit as not observed."
        )
    if counts.empty:
        reasons = " ".join(notes)
        raise InputError(f"No unit was observed through all four windows of any trial. {reasons}")
    log.info(_summary(trains, events, counts, lacking, losses))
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


def _units_by_session(trains: Mapping[UnitKey, np.ndarray]) -> dict[tuple[str, str], list[str]]:
    units = defaultdict(list)
    for animal, session, unit in trains:
        units[animal, session].append(unit)
    return {key: names for key, names in units.items() if any(len(trains[*key, n]) for n in names)}


def _unmatched(units: Mapping[tuple[str, str], list[str]], events: pd.DataFrame) -> list[str]:
    timed = set(events[SESSION].itertuples(index=False, name=None))
    spikes_only = [session_name(key) for key in sorted(units.keys() - timed)]
    events_only = [session_name(key) for key in sorted(timed - units.keys())]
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


def _summary(
    trains: Mapping[UnitKey, np.ndarray],
    events: pd.DataFrame,
    counts: pd.DataFrame,
    lacking: int,
    losses: Sequence[Loss],
) -> str:
    """What was read, and what became of the trials."""
    totals = {
        "session": len(events.drop_duplicates(SESSION)),
        "unit": len(trains),
        "spike": sum(map(len, trains.values())),
        "trial": len(events),
    }
    read = listing(f"{total:,} {noun}{'s' * (total != 1)}" for noun, total in totals.items())
    analysed = len(counts.drop_duplicates([*SESSION, "condition", "trial"]))
    causes = {"incomplete": lacking} | {loss.cause: loss.trials for loss in losses}
    causes["for other reasons"] = len(events) - analysed - sum(causes.values())
    left_out = listing(f"{trials:,} {cause}" for cause, trials in causes.items() if trials)
    return f"Read {read}. Trials left out: {left_out}."


def _count(session: Session) -> tuple[pd.DataFrame, pd.DataFrame]:
    starts, stops = window_edges(session.events, session.windows)
    kept = np.all(session.watched(starts, stops), axis=-1)
    units, trials = kept.nonzero()
    table = session.events[[*SESSION, "condition", "trial"]].iloc[trials].reset_index(drop=True)
    table["unit"] = pd.array(session.units, dtype="str").take(units)
    table[list(WINDOWS)] = count_spikes(session.trains, starts, stops)[kept]
    curves = [_curves(session, kept, name, session.windows[name]) for name in RESPONSES]
    return table, pd.concat(curves)


def _curves(session: Session, kept: np.ndarray, name: str, window: Window) -> pd.DataFrame:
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
    starts = edges[:, :-1]
    stops = edges[:, 1:]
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
    starts, stops = window_edges(events, windows)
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

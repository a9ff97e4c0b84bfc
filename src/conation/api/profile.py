"""`conation.profile`: from spikes to what a population of neurons codes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from conation.api.arguments import listed
from conation.api.profile_result import ProfileResult
from conation.api.provenance import described
from conation.core.errors import InputError, listing, unknown
from conation.files.editing import read_marks
from conation.files.nwb import Ticks, read_nwb
from conation.files.recordings import (
    LabelledRows,
    RecordingColumns,
    Spikes,
    event_tables,
    read_counts,
    read_events,
    read_spikes,
)
from conation.files.results import check_destination
from conation.files.settings import accepts_settings, call_arguments
from conation.files.sources import FilePath, TableSource
from conation.neural.clock import ticks_per_second
from conation.neural.conditions import label_conditions
from conation.neural.counting import WINDOWS, Window, parse_durations
from conation.neural.pauses import SILENCES
from conation.neural.recording import count_recording, select_counts
from conation.neural.result import analyse

WindowLike = str | tuple[str, float, float]

_FOR_TIMES = ("events", *WINDOWS, "origin", "spike_time_unit", "event_time_unit", "silences")
_INPUTS = ("spikes", "events", "counts", "nwb", "sessions")


@accepts_settings
def profile(
    *,
    spikes: TableSource | Any = None,
    events: TableSource | Any = None,
    counts: TableSource | None = None,
    nwb: FilePath | Sequence[FilePath] | None = None,
    cs1: WindowLike | None = None,
    cs2: WindowLike | None = None,
    ucs: WindowLike | None = None,
    baseline: WindowLike | None = None,
    durations: str | Mapping[str, float] | None = None,
    origin: str | Sequence[str] = (),
    spike_time_unit: str | None = None,
    event_time_unit: str | None = None,
    interval_time_unit: str | None = None,
    silences: str | None = None,
    factor: str | Sequence[str] = (),
    reference: str | Sequence[str] = (),
    sessions: TableSource | None = None,
    column: Mapping[str, str] | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    accept: str | Sequence[str] | None = None,
    encoding: str | None = None,
    first: int | None = None,
    wanting_share: float = 1.0,
    out: FilePath | None = None,
    seed: int = 0,
    report: bool = True,
    settings: FilePath | None = None,
) -> ProfileResult:
    """Profile analysis (Zhang et al. 2009, Eqs 6 to 9). Give one of `spikes`, `nwb` or `counts`.

    Args:
        spikes: A table of animal, session, unit and time; or a pynapple `TsGroup`, or a dict of
            them by (animal, session).
        events: A table of animal, session, trial and a column of times for each event; or, as for
            `spikes`, pynapple `IntervalSet`s or `TsdFrame`s. With `nwb`, it replaces the trials.
        counts: A table of animal, unit, trial, baseline, cs1, cs2 and ucs. Needs `durations`.
        nwb: One file, or several.
        cs1: The first cue's window in seconds, as `"cue:0:0.5"` or `("cue", 0, 0.5)`.
        cs2: The window of the cue just before the reward.
        ucs: The reward's window.
        baseline: The window of baseline firing, such as `"cue:-1:0"`.
        durations: The length in seconds of each window of `counts`.
        origin: The column that events count from; or `"EVENT=COLUMN"` for each event that does.
        spike_time_unit: `s` (the default), `ms`, `us`, or a sampling rate such as `30000Hz`.
        event_time_unit: The same, for the times of events.
        interval_time_unit: The same, for `obs_intervals` and `invalid_times` in NWB files.
        silences: What a long silence of every unit is, where the spikes cannot tell:
            `"unrecorded"` leaves its trials out, and `"real"` counts them.
        factor: The column or columns that make up a condition; by default `condition`.
        reference: The level of each factor that the others are compared with.
        sessions: A table that gives the factors for each animal, or each animal and session.
        column: The header for a role, such as `{"animal": "rat"}`.
        missing: Cells that mean that an event did not happen or a count was not made, such as 999.
        accept: Cells that look like such a code and are real, as `"cs1=99"`.
        encoding: Of text files, where the guess is wrong.
        first: Keep only the first so many trials of each condition in each session.
        wanting_share: The share of the reference response to CS2 that is taken to be wanting.
        out: A folder for the results. By default nothing is written.
        seed: For the tests, where there are too many relabellings to try them all.
        report: Whether to write report.html and the figures to `out`.
        settings: A TOML file of any of these arguments. Those given here win over it.

    Raises:
        InputError: An input is wrong or ambiguous. The message has the place and the remedy.
        SaveError: The results could not be written to `out`. Its `result` has them.
    """
    given = {name: value for name, value in call_arguments().items() if not _is_empty(value)}
    _check(given)
    sources = {name: listed(given[name]) for name in _INPUTS if name in given}
    if out is not None:
        inputs = [source for group in sources.values() for source in group]
        check_destination(out, inputs, [f"{name}.csv" for name in ProfileResult.TABLES])
    marks, _ = read_marks({"missing": missing, "accept": accept}, {})
    layout = RecordingColumns(column or {}, listed(factor), sessions, marks, encoding)
    if counts is None:
        windows = {name: Window.parse(name, given[name]) for name in WINDOWS}
        found, rows = _read_times(
            spikes,
            given.get("events"),
            listed(given.get("nwb", ())),
            layout,
            _origins(windows, listed(given.get("origin", ()))),
            spike_unit=spike_time_unit,
            event_unit=event_time_unit,
            interval_unit=interval_time_unit,
        )
    else:
        lengths = parse_durations(given["durations"])
        rows = read_counts(counts, layout)
    labels, levels = label_conditions(rows.frame, rows.factors, [str(r) for r in listed(reference)])
    table = rows.frame.assign(condition=labels)
    if counts is None:
        stated = spike_time_unit is not None and event_time_unit is not None
        counted = count_recording(
            found.trains,
            found.gaps,
            table,
            windows,
            first=first,
            units_stated=stated,
            silences=silences,
        )
    else:
        counted = select_counts(table, lengths, first)
    if rows.blanked:
        note = f"An impossible time of 0 or less is read as missing: {listing(rows.blanked)}."
        counted = replace(counted, notes=[*counted.notes, note])
    run = {
        "command": "profile",
        "seed": seed,
        "simulated": rows.simulated,
        "settings": {name: value for name, value in given.items() if name not in _INPUTS},
        "inputs": {name: [described(s) for s in group] for name, group in sources.items()},
    }
    analysis = analyse(counted, levels, wanting_share, run)
    result = ProfileResult(**analysis.tables, run=analysis.run)
    if out is not None:
        result.save(out, report=report)
    return result


def _is_empty(value: object) -> bool:
    return isinstance(value, list | tuple) and not value


def _flags(names: Sequence[str]) -> str:
    return listing(f"--{name.replace('_', '-')}" for name in names)


def _check(given: Mapping[str, Any]) -> None:
    needs = {"spikes": ("events", *WINDOWS), "nwb": WINDOWS, "counts": ("durations",)}
    kinds = [kind for kind in needs if kind in given]
    if len(kinds) != 1:
        raise InputError(f"Give exactly one of {_flags(list(needs))}.")
    if missing := [name for name in needs[kinds[0]] if name not in given]:
        example = (
            "--durations baseline=2,cs1=1,cs2=1,ucs=1" if "counts" in given else "--cs1 cue:0:0.5"
        )
        raise InputError(f"--{kinds[0]} also needs {_flags(missing)}. For example: {example}.")
    unused: tuple[str, ...] = _FOR_TIMES if "counts" in given else ("durations",)
    if "nwb" not in given:
        unused += ("interval_time_unit",)
    if extra := [name for name in unused if name in given]:
        raise InputError(f"--{kinds[0]} has no use for {_flags(extra)}. Remove that.")
    if "silences" in given and given["silences"] not in SILENCES:
        raise unknown("value", str(given["silences"]), SILENCES, "--silences")
    if given.get("first", 1) < 1 or given["seed"] < 0:
        raise InputError("--first must be at least 1, and --seed at least 0.")
    if not 0 < given["wanting_share"] <= 1:
        raise InputError(f"--wanting-share is {given['wanting_share']}. Give a share in (0, 1].")


def _read_times(
    spikes: TableSource | Any,
    events: TableSource | Any,
    nwb: Sequence[FilePath],
    layout: RecordingColumns,
    origins: Mapping[str, str | None],
    *,
    spike_unit: str | None,
    event_unit: str | None,
    interval_unit: str | None,
) -> tuple[Spikes, LabelledRows]:
    spike_ticks = ticks_per_second(spike_unit)
    event_ticks = ticks_per_second(event_unit)
    if nwb:
        ticks = Ticks(
            spikes=spike_ticks,
            trials=event_ticks if events is None else None,
            intervals=ticks_per_second(interval_unit) if interval_unit else None,
        )
        found, tables = read_nwb(nwb, ticks)
    if events is not None:
        tables = event_tables(events, layout)
    # Events are read first because a misspelt one should not wait on millions of spikes.
    rows = read_events(tables, origins, layout, event_ticks)
    if not nwb:
        found = read_spikes(spikes, layout, spike_ticks)
    return found, rows


def _origins(windows: Mapping[str, Window], items: Sequence[str]) -> dict[str, str | None]:
    origins: dict[str, str | None] = {window.event: None for window in windows.values()}
    for item in items:
        event, _, origin = (part.strip() for part in item.rpartition("="))
        if event and event not in origins:
            raise unknown("event", event, origins, "--origin")
        origins |= dict.fromkeys([event] if event else origins, origin)
    return origins

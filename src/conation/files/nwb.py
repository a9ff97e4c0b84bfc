"""Units and trials from NWB files, through pynwb."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from conation.core.errors import InputError, listing
from conation.files.recordings import Spikes, as_text, unobserved
from conation.files.sources import FilePath, read_table
from conation.files.tables import Table


@dataclass(frozen=True)
class Ticks:
    """The ticks in a second of each kind of time that the files hold.

    Attributes:
        trials: None if the files' own trials are not to be read.
        intervals: Of `obs_intervals` and `invalid_times`. None if unstated: NWB says seconds.
    """

    spikes: float
    trials: float | None
    intervals: float | None


def read_nwb(paths: Sequence[FilePath], ticks: Ticks) -> tuple[Spikes, list[Table]]:
    """The spikes of all files, and each one's trials table. A file is one session."""
    spikes = Spikes({})
    tables = []
    seen: dict[tuple[str, str], Path] = {}
    for path in (Path(path).expanduser() for path in paths):
        with _opened(path) as reader:
            file = _contents(reader, path)
            names = [_animal(file, path, len(paths)), file.session_id or file.identifier]
            session = tuple(as_text(names))
            if session in seen:
                raise InputError(
                    f"{seen[session]} and {path} are both session {session[1]!r} of animal "
                    f"{session[0]!r}. Give each session once."
                )
            seen[session] = path
            if ticks.trials:
                tables.append(_trials(file, path, session))
            _add_units(spikes, file, path, session, ticks)
    return spikes, tables


def _opened(path: Path) -> Any:
    try:
        import pynwb
    except ImportError:
        raise InputError('Reading NWB needs pynwb: pip install "conation[nwb]".') from None
    if not path.is_file():
        raise InputError(f"Cannot read {path}: there is no such file. Check the path.")
    try:
        return pynwb.NWBHDF5IO(path, "r")
    except OSError as error:
        raise InputError(f"{path} is not an NWB file, or is cut short: {error}") from error


def _contents(reader: Any, path: Path) -> Any:
    try:
        return reader.read()
    except Exception as error:  # pynwb has no one type for a file that breaks the schema.
        raise InputError(f"{path} is not a valid NWB 2 file: {error!s:.300}") from error


def _animal(file: Any, path: Path, files: int) -> str | bytes:
    if file.subject is not None and file.subject.subject_id:
        return file.subject.subject_id
    if files > 1:
        raise InputError(
            f"{path} has no subject_id, so there is no telling which files share an animal, and "
            "the tests depend on that. Add a Subject to the file."
        )
    return path.stem


def _holdings(file: Any) -> str:
    units = 0 if file.units is None else len(file.units)
    return (
        f"It holds {units} units; interval tables: {listing(file.intervals)}; acquisitions: "
        f"{listing(file.acquisition)}; processing modules: {listing(file.processing)}."
    )


def _trials(file: Any, path: Path, session: tuple[str, str]) -> Table:
    if file.trials is None or not len(file.trials):
        raise InputError(
            f"{path} has no trials table. {_holdings(file)} Give the event times with --events, "
            f"for animal {session[0]!r} and session {session[1]!r}."
        )
    columns = {name: _cells(file.trials[name], path) for name in file.trials.colnames}
    frame = pd.DataFrame({name: cells for name, cells in columns.items() if cells is not None})
    ids = file.trials.id[:]
    table = read_table(frame.assign(animal=session[0], session=session[1], trial=ids))
    return replace(table, source=f"{path} (trials)", lines=np.arange(1, len(ids) + 1))


def _cells(column: Any, path: Path) -> np.ndarray | None:
    """A column's values, or None if it has several a trial, such as lick times."""
    if hasattr(column, "target") or len(np.shape(column.data)) != 1:
        return None
    values = np.asarray(column.data[:])
    try:
        return values if values.dtype.kind in "biuf" else as_text(values)
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} (trials): {column.name} holds {error.object!r:.80}, which is not UTF-8, as "
            "NWB requires. Give the trials as a table, with --events."
        ) from None


def _add_units(
    spikes: Spikes, file: Any, path: Path, session: tuple[str, str], ticks: Ticks
) -> None:
    units = file.units
    if units is None or "spike_times" not in units.colnames:
        raise InputError(f"{path} has no sorted spike times. {_holdings(file)}")
    if len(set(units.id[:])) < len(units):
        raise InputError(f"{path} gives two units the same id. Number them apart.")
    invalid = np.empty((0, 2))
    if file.invalid_times is not None:
        invalid = np.column_stack(
            [file.invalid_times[end][:] for end in ("start_time", "stop_time")]
        )
        invalid = np.where(np.isnan(invalid), [-np.inf, np.inf], invalid)
    trains = {}
    gaps = {}
    for row, unit in enumerate(units.id[:]):
        key = (*session, str(unit))
        times = np.asarray(units["spike_times"][row], dtype=float)
        trains[key] = times[np.isfinite(times)] / ticks.spikes
        gaps[key] = np.vstack([invalid, _unobserved(units, row)]) / (ticks.intervals or 1)
    if ticks.intervals is None and {ticks.spikes, ticks.trials} - {1, None}:
        _check_seconds(path, list(trains.values()), np.vstack([invalid, *gaps.values()]))
    spikes.trains.update(trains)
    spikes.gaps.update(gaps)


def _unobserved(units: Any, row: int) -> np.ndarray:
    """When a unit was not observed. One that has spikes but states no times was always observed."""
    if "obs_intervals" not in units.colnames:
        return np.empty((0, 2))
    observed = np.asarray(units["obs_intervals"][row], float).reshape(-1, 2)
    if np.isnan(observed).all() and len(units["spike_times"][row]):
        return np.empty((0, 2))
    return unobserved(observed)


def _check_seconds(path: Path, trains: Sequence[np.ndarray], gaps: np.ndarray) -> None:
    """A file that has some times in another unit may have its intervals in that unit too."""
    last_spike = max((train.max() for train in trains if len(train)), default=np.inf)
    last_end = gaps[np.isfinite(gaps)].max(initial=-np.inf)
    if last_end > 2 * last_spike:
        raise InputError(
            f"{path}: obs_intervals or invalid_times run to {last_end:g}, but the last spike is "
            f"at {last_spike:g} s, so they may not be in seconds. State their unit with "
            "--interval-time-unit (s, ms, us, or a sampling rate such as 30000Hz)."
        )

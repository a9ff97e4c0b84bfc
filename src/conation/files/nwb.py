"""Units and trials from NWB files, through pynwb."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from conation.core.errors import InputError, listing
from conation.files.recordings import Spikes, unobserved
from conation.files.tables import FilePath, Table, read_table


def read_nwb(
    paths: Sequence[FilePath], ticks: float, with_trials: bool
) -> tuple[Spikes, list[Table]]:
    """The spikes of all files, and each one's trials table. A file is one session."""
    spikes, tables = Spikes({}), []
    seen: dict[tuple[str, str], Path] = {}
    for path in (Path(path).expanduser() for path in paths):
        with _opened(path) as reader:
            file = _contents(reader, path)
            session = _animal(file, path, len(paths)), str(file.session_id or file.identifier)
            if session in seen:
                raise InputError(
                    f"{seen[session]} and {path} are both session {session[1]!r} of animal "
                    f"{session[0]!r}. Give each session once."
                )
            seen[session] = path
            if with_trials:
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


def _animal(file: Any, path: Path, files: int) -> str:
    if file.subject is not None and file.subject.subject_id:
        return str(file.subject.subject_id)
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
    columns = {name: _cells(file.trials[name]) for name in file.trials.colnames}
    frame = pd.DataFrame({name: cells for name, cells in columns.items() if cells is not None})
    ids = file.trials.id[:]
    table = read_table(frame.assign(animal=session[0], session=session[1], trial=ids))
    return replace(table, source=f"{path} (trials)", lines=np.arange(1, len(ids) + 1))


def _cells(column: Any) -> np.ndarray | None:
    """A column's values, or None if it has several a trial, such as lick times."""
    if hasattr(column, "target") or len(np.shape(column.data)) != 1:
        return None
    values = np.asarray(column.data[:])
    return values if values.dtype.kind in "biuf" else values.astype(str)


def _add_units(
    spikes: Spikes, file: Any, path: Path, session: tuple[str, str], ticks: float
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
    for row, unit in enumerate(units.id[:]):
        key = (*session, str(unit))
        times = np.asarray(units["spike_times"][row], dtype=float)
        spikes.trains[key] = times[np.isfinite(times)] / ticks
        gaps = [invalid]
        if "obs_intervals" in units.colnames:
            gaps.append(unobserved(np.asarray(units["obs_intervals"][row], float).reshape(-1, 2)))
        spikes.gaps[key] = np.vstack(gaps) / ticks

"""Spike counts in windows about events. Times are in seconds, and a window is [start, stop)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from conation.core.errors import InputError
from conation.neural.geometry import RESPONSES

WINDOWS = ("baseline", *RESPONSES)
LONGEST_WINDOW = 99.0


@dataclass(frozen=True)
class Window:
    """From `start` to `stop` seconds after an event."""

    event: str
    start: float
    stop: float

    @property
    def duration(self) -> float:
        return self.stop - self.start

    @classmethod
    def parse(cls, name: str, given: str | Sequence[str | float]) -> "Window":
        """From `"cue:0:0.5"` or `("cue", 0, 0.5)`."""
        try:
            event, start, stop = given.rsplit(":", 2) if isinstance(given, str) else given
            window = cls(str(event).strip(), float(start), float(stop))
        except (TypeError, ValueError):
            raise InputError(
                f"--{name} {given!r} is not a window. Write EVENT:START:STOP, as in cue:0:0.5."
            ) from None
        if not 0 < window.duration <= LONGEST_WINDOW:
            raise InputError(
                f"--{name} {given!r} must stop after it starts, and last at most "
                f"{LONGEST_WINDOW:g} s. Windows are in seconds, whatever unit the files use."
            )
        return window


def parse_durations(given: str | Mapping[str, float]) -> dict[str, float]:
    """Each window's length in seconds, from `"baseline=2,cs1=0.75,..."` or a mapping."""
    try:
        pairs = (
            [p.split("=") for p in given.split(",")] if isinstance(given, str) else given.items()
        )
        durations = {name.strip().lower(): float(seconds) for name, seconds in pairs}
    except (TypeError, ValueError):
        pairs = []
        durations = {}
    usable = all(0 < seconds <= LONGEST_WINDOW for seconds in durations.values())
    if not usable or len(pairs) != len(WINDOWS) or durations.keys() != set(WINDOWS):
        raise InputError(
            f"--durations {given!r} must give each window's length in seconds, above 0 and at "
            f"most {LONGEST_WINDOW:g}, as in baseline=2,cs1=0.75,cs2=0.75,ucs=1.2."
        )
    return durations


def in_order(times: np.ndarray) -> np.ndarray:
    """The times sorted, without a copy if they already are."""
    return times if (times[:-1] <= times[1:]).all() else np.sort(times)


def count_spikes(trains: Sequence[np.ndarray], starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Count each unit's spikes in windows, which may overlap.

    Args:
        trains: For each unit, its spike times in any order: (spikes,).
        starts: Where each window starts, in any shape. A spike at the start is counted.
        stops: Where each stops, in the same shape. A spike at the stop is not counted.

    Returns:
        Whole numbers shaped `(units, *starts.shape)`.
    """
    # Windows often share edges, and searching for them in order keeps the spikes in cache.
    edges, places = np.unique(np.stack([starts, stops]), return_inverse=True)
    first, last = places.reshape(2, *starts.shape)
    counts = np.empty((len(trains), *starts.shape), dtype=np.int64)
    for row, train in zip(counts, trains, strict=True):
        before = in_order(train).searchsorted(edges)
        np.subtract(before[last], before[first], out=row)
    return counts


def touches(gaps: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Whether each window overlaps any of `gaps`, shaped (n, 2), which may overlap one another."""
    gaps = gaps[gaps[:, 0].argsort()]
    reach = np.maximum.accumulate(np.append(-np.inf, gaps[:, 1]))
    return reach[gaps[:, 0].searchsorted(stops)] > starts

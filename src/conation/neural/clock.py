"""Whether a session's events can be on the same clock as its spikes."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from conation.core.errors import InputError
from conation.neural.counting import Window
from conation.neural.pauses import Coverage

_TICKS = {"s": 1.0, "ms": 1e3, "us": 1e6}
_MOST_OUTSIDE = 0.1
_REMEDY = (
    "State the units with --spike-time-unit and --event-time-unit (s, ms, us, or a sampling rate "
    "such as 30000Hz). If events count from their trial's start, name that column with --origin."
)


def ticks_per_second(unit: str | None) -> float:
    """For `s`, `ms`, `us` or a sampling rate such as `30000Hz`. Unstated means seconds."""
    text = (unit or "s").strip().lower()
    rate = re.fullmatch(r"([1-9]\d*\.?\d*) ?hz", text)
    if not rate and text not in _TICKS:
        raise InputError(f"Unknown time unit {unit!r}. Use s, ms, us, or a rate such as 30000Hz.")
    return float(rate[1]) if rate else _TICKS[text]


def check_clock(
    place: str,
    trains: Sequence[np.ndarray],
    events: pd.DataFrame,
    windows: Mapping[str, Window],
    units_stated: bool,
) -> None:
    """Refuse a session whose events (in trial order) and sorted spikes cannot share a clock."""
    longest = max(window.duration for window in windows.values())
    for event in dict.fromkeys(window.event for window in windows.values()):
        times = events[event].to_numpy()
        fault = _misplaced(trains, times, events["condition"].to_numpy(), longest)
        if fault := fault or (None if units_stated else _misscaled(trains, times)):
            first, last = _extent(trains)
            raise InputError(
                f"{place}: {event!r} cannot be on the spikes' clock: {fault}. It runs from "
                f"{times.min():g} to {times.max():g} s, and the spikes from {first:g} to "
                f"{last:g} s. {_REMEDY}"
            )


def check_overlap(
    place: str,
    trains: Sequence[np.ndarray],
    events: pd.DataFrame,
    windows: Mapping[str, Window],
    coverage: Coverage,
) -> None:
    """Refuse a session with over a tenth of its trials before or after the recording."""
    times = events[[window.event for window in windows.values()]].to_numpy()
    outside = ((times < coverage.start) | (times > coverage.stop)).any(axis=1)
    if outside.mean() > _MOST_OUTSIDE:
        first, last = _extent(trains)
        raise InputError(
            f"{place}: {outside.sum():,} of {len(outside):,} trials ({outside.mean():.0%}) lie "
            "before the first spike or after the last. The likely cause is that their clocks "
            f"differ: the events run from {times.min():g} to {times.max():g} s, and the spikes "
            f"from {first:g} to {last:g} s. If the clocks started apart, shift the events onto the "
            "spikes' clock. If they count in different units, state those with --spike-time-unit "
            "and --event-time-unit. If they do agree, give --silences unrecorded to leave those "
            "trials out, or --silences real if the units were recorded but did not fire."
        )


def _extent(trains: Sequence[np.ndarray]) -> tuple[float, float]:
    active = [train for train in trains if len(train)]
    return min(train[0] for train in active), max(train[-1] for train in active)


def _misplaced(
    trains: Sequence[np.ndarray], times: np.ndarray, conditions: np.ndarray, longest: float
) -> str | None:
    first, last = _extent(trains)
    if _apart(times, first, last, longest):
        return "the trials all fall outside the recording"
    if len(times) > 1 and np.median(np.diff(np.sort(times))) < longest / 4:
        return "the trials all fall at nearly the same time"
    backwards = pd.Series(times).groupby(conditions).diff().dropna() <= 0
    if backwards.mean() > 0.25 and np.ptp(times) < (last - first) / 4:
        return "the trials crowd into a small part of the recording, out of order"
    return None


def _apart(times: np.ndarray, first: float, last: float, longest: float) -> bool:
    """No window reaches any spike, however short the recording."""
    return bool(times.min() - longest > last or times.max() + longest < first)


def _misscaled(trains: Sequence[np.ndarray], times: np.ndarray) -> str | None:
    """Signs of milliseconds or samples read as seconds. Stating both units overrules them."""
    first, last = _extent(trains)
    if len(times) > 1 and times.max() - first < (last - first) / 100:
        return "every trial falls in the first 1% of the recording"
    between = np.median(np.diff(np.sort(times))) if len(times) > 1 else last - first
    if between > 500 and max(map(len, trains)) < 0.2 * (last - first):
        return "in seconds, trials would be many minutes apart and no unit would reach 0.2 Hz"
    return None

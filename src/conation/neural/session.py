"""One session's units and trials, and which of its windows were being recorded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from conation.neural.counting import WINDOWS, Window, touches
from conation.neural.pauses import Coverage

SESSION = ["animal", "session"]
_PAIRS_AT_ONCE = 100_000


def session_name(key: Sequence[object]) -> str:
    return f"animal {key[0]!r} session {key[1]!r}"


def window_edges(
    events: pd.DataFrame, windows: Mapping[str, Window]
) -> tuple[np.ndarray, np.ndarray]:
    """Starts and stops, each (trials, windows)."""
    chosen = [windows[name] for name in WINDOWS]
    times = events[[window.event for window in chosen]].to_numpy()
    return times + [w.start for w in chosen], times + [w.stop for w in chosen]


@dataclass(frozen=True)
class Session:
    """Complete trials, and sorted spikes.

    Attributes:
        gaps: For each unit, the (n, 2) intervals in which the input says it was not observed.
        coverage: When the spikes show that the whole recording was off.
    """

    name: str
    events: pd.DataFrame
    windows: Mapping[str, Window]
    units: list[str]
    trains: list[np.ndarray]
    gaps: list[np.ndarray]
    coverage: Coverage

    def batches(self) -> Iterator["Session"]:
        """A few units at a time, since histograms hold every bin of every trial."""
        size = max(1, _PAIRS_AT_ONCE // len(self.events))
        for start in range(0, len(self.units), size):
            part = slice(start, start + size)
            yield replace(
                self, units=self.units[part], trains=self.trains[part], gaps=self.gaps[part]
            )

    def watched(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Whether each unit was observed throughout each window: (units, *starts.shape)."""
        off = touches(self.coverage.off, starts, stops)
        return ~(off | np.array([touches(gaps, starts, stops) for gaps in self.gaps]))

    def trials_in(self, intervals: np.ndarray) -> np.ndarray:
        """Whether each trial has a window that overlaps any of the (n, 2) intervals."""
        overlaps = touches(intervals, *window_edges(self.events, self.windows))
        return np.logical_or.reduce(overlaps, axis=1)

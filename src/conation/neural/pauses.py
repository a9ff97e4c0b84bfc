"""When a recording was off, judged from the silences that all of its units share.

No rate or distribution is assumed. A silence is compared with the session's other silences, which
are long if its units are slow, fire in bursts, or fall quiet together.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from conation.neural.counting import touches

SILENCES = ("unrecorded", "real")
"""What the user may say of the silences that look like pauses."""

# A pause outlasts so many of the session's longest ordinary silences, put together.
_RIVALS = 10
# Inhibition can silence even fast units for some seconds.
_SHORTEST_PAUSE = 10.0
# Firing is steady, and no burst, if it has so many seconds with a spike, summed over units...
_STEADY_FIRING = 30
# ...and goes on for so many seconds.
_LONGEST_BURST = 5.0


def _no_intervals() -> np.ndarray:
    return np.empty((0, 2))


@dataclass(frozen=True)
class Coverage:
    """When a session was being recorded. By default, always.

    Attributes:
        start, stop: The ends of the recording, where there is a sign of them.
        pauses: The (n, 2) intervals in which it was off.
        doubtful: Those of the pauses that only one unit shows, which may be its own silence.
    """

    start: float = -np.inf
    stop: float = np.inf
    pauses: np.ndarray = field(default_factory=_no_intervals)
    doubtful: np.ndarray = field(default_factory=_no_intervals)

    @property
    def beyond(self) -> np.ndarray:
        """The time before the recording and the time after it, as (2, 2) intervals."""
        return np.array([[-np.inf, self.start], [self.stop, np.inf]])

    @property
    def off(self) -> np.ndarray:
        """Every interval in which nothing was recorded."""
        return np.vstack([self.beyond, self.pauses])


def find_coverage(trains: Sequence[np.ndarray], starts: np.ndarray, stops: np.ndarray) -> Coverage:
    """From a session's sorted spikes, and the edges of the windows that are to be counted."""
    firsts, lasts = _seconds_of_firing(trains)
    # A clock that has no spike before 0 was started with the recording.
    switched_on = 0.0 if firsts[0] >= 0 else -np.inf
    if len(firsts) <= _RIVALS:
        return Coverage(start=switched_on)
    places = _find_pauses(firsts, lasts)
    ordinary = np.delete(firsts[1:] - lasts[:-1], places).clip(0)
    rivals = np.sort(ordinary)[-_RIVALS:]
    pauses = np.column_stack([lasts[places], firsts[places + 1]])
    # A recording may stop between trials. A window that ends with it still outlasts the last
    # spike, so a pause costs no trial unless one reaches further in than an ordinary silence.
    certain = pauses + rivals[-1] * np.array([1, -1])
    reached = touches(np.column_stack([starts.ravel(), stops.ravel()]), *certain.T)
    pauses[~reached] = certain[~reached]
    before = _units_firing(trains, firsts[places + 1 - _STEADY_FIRING], lasts[places])
    after = _units_firing(trains, firsts[places + 1], lasts[places + _STEADY_FIRING])
    return Coverage(
        start=firsts[0] if firsts[0] - starts.min() > rivals.sum() else switched_on,
        stop=lasts[-1] if stops.max() - lasts[-1] > rivals.sum() else np.inf,
        pauses=pauses[pauses[:, 0] < pauses[:, 1]],
        doubtful=pauses[reached & (np.minimum(before, after) < 2)],
    )


def _seconds_of_firing(trains: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's first and last spike in each second, so that a burst counts once.

    Both are sorted, so every unit is silent from `lasts[i]` to `firsts[i + 1]`, if that is later.
    """
    firsts = []
    lasts = []
    for train in filter(len, trains):
        seconds = np.floor(train)
        changes = np.flatnonzero(seconds[1:] != seconds[:-1])
        firsts += [train[:1], train[changes + 1]]
        lasts += [train[changes], train[-1:]]
    return np.sort(np.concatenate(firsts)), np.sort(np.concatenate(lasts))


def _find_pauses(firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    """The places in `lasts` at which steady firing gives way to an outlying silence."""
    silences = firsts[1:] - lasts[:-1]
    lengths = np.sort(silences[silences > 0])
    totals = np.append(0, lengths.cumsum())
    ranks = np.arange(len(lengths))
    rivals = totals[ranks] - totals[(ranks - _RIVALS).clip(0)]
    paused = np.zeros(len(silences), dtype=bool)
    # Whatever is longer than an outlier is one too, or one pause would hide another.
    for outlier in lengths[lengths > rivals.clip(_SHORTEST_PAUSE)]:
        places = np.flatnonzero(silences >= outlier)
        begins = np.append(0, places + 1)
        ends = np.append(places, len(silences))
        steady = ends + 1 - begins >= _STEADY_FIRING
        steady &= lasts[ends] - firsts[begins] > _LONGEST_BURST
        paused[places[steady[:-1] & steady[1:]]] = True
    return np.flatnonzero(paused)


def _units_firing(
    trains: Sequence[np.ndarray], starts: np.ndarray, stops: np.ndarray
) -> np.ndarray:
    """How many units have a spike in each interval, its ends included."""
    firing = [train.searchsorted(stops, "right") > train.searchsorted(starts) for train in trains]
    return np.sum(firing, axis=0)

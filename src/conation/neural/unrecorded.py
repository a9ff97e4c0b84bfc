"""What the user is told of the trials that were not recorded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from conation.core.errors import InputError, listing
from conation.neural.counting import touches
from conation.neural.session import Session, window_edges


@dataclass(frozen=True)
class Loss:
    """How many trials fall where the recording was off for one `cause`, and at which `places`."""

    cause: str
    trials: int
    places: Sequence[str]

    def note(self, total: int) -> str:
        return (
            f"{self.trials:,} of {total:,} trials fall {self.cause}, and are left out: "
            f"no unit fired in {listing(self.places)}."
        )


def check_pauses(session: Session) -> None:
    """Refuse to leave trials out on the word of one unit."""
    for start, stop in session.coverage.doubtful:
        inside = session.trials_in(np.array([[start, stop]]))
        if not all(session.trials_in(gaps)[inside].all() for gaps in session.gaps):
            raise InputError(
                f"{session.name}: there is no spike {_span(start, stop)}, which takes in "
                f"{inside.sum():,} of {len(inside):,} trials. Only one unit was firing next to "
                "that silence, so either the recording was paused or the unit stopped. Give "
                "--silences unrecorded to leave those trials out, or --silences real to count them."
            )


def find_losses(sessions: Sequence[Session]) -> list[Loss]:
    """The trials lost to the ends of recordings and to their pauses. None is counted twice."""
    outside = 0
    paused = 0
    ends = []
    pauses = []
    for session in sessions:
        beyond = session.trials_in(session.coverage.beyond)
        outside += beyond.sum()
        paused += np.sum(session.trials_in(session.coverage.pauses) & ~beyond)
        ends += _places(session, session.coverage.beyond)
        pauses += _places(session, session.coverage.pauses)
    losses = [
        Loss("outside the recording", outside, ends),
        Loss("in a pause of the whole recording", paused, pauses),
    ]
    return [loss for loss in losses if loss.trials]


def recorded_pairs(session: Session) -> int:
    """The pairs of unit and trial for which the recording as a whole was on."""
    return int(np.sum(~session.trials_in(session.coverage.off))) * len(session.units)


def _places(session: Session, intervals: np.ndarray) -> list[str]:
    """Those of the intervals that cost a trial, in words."""
    windows = np.stack(window_edges(session.events, session.windows), axis=-1).reshape(-1, 2)
    costly = intervals[touches(windows, *intervals.T)]
    return [f"{session.name} {_span(start, stop)}" for start, stop in costly]


def _span(start: float, stop: float) -> str:
    if np.isinf(start):
        return f"before {stop:.1f} s"
    if np.isinf(stop):
        return f"after {start:.1f} s"
    return f"from {start:.1f} to {stop:.1f} s"

"""A guess at the task behind a table, for letting a model run freely in it."""

import numpy as np
import pandas as pd

from conation.core.lanes import rooms
from conation.core.task import Feedback
from conation.core.trials import MISSED, Trials
from conation.simulation.coded_tasks import Consequences

_CONCENTRATIONS = np.geomspace(0.1, 1000, 17)
_ATOMS = 16
_STRETCHES = (40, 20, 10)
_ROWS_TO_CHOOSE_BY = 4000


def guess_consequences(trials: Trials, rng: np.random.Generator) -> Consequences:
    """The recorded action brings the recorded outcome. Another brings that of some other row.

    Each action in each room draws its outcomes once and for all from a Dirichlet process: its own
    rows, and some from the other rooms with the same cue. How much those others weigh is fitted.
    They are each action's first tries only, since actions that pay are tried more often.
    """
    actions = len(trials.layout.actions)
    menus = len(trials.layout.worths)
    kind = pd.factorize(trials.stimulus.astype(np.int64) * menus + trials.menu)[0]
    rows = np.flatnonzero((trials.action != MISSED) & ~trials.probe)
    room = _steady_stretches(trials, rows, kind)
    seen, first = _tries(trials, rows, room, kind)

    # Every arm's pool, and its atoms: rows of that pool, or -1 if the pool is empty.
    pool = (
        kind[np.unique(room, return_index=True)[1], None] * actions + np.arange(actions)
    ).ravel()
    start, end = (first["pool"].to_numpy().searchsorted(pool, side) for side in ("left", "right"))
    picks = (start + rng.random((_ATOMS, len(pool))) * (end - start)).astype(int)
    atoms = np.append(first.index, -1)[np.where(end > start, picks, -1)]
    borrowed = rng.gamma(_concentration(seen, first)[0] / _ATOMS, size=atoms.shape) + 1e-12

    arm = np.concatenate([seen["arm"], np.tile(np.arange(len(pool)), _ATOMS)])
    weight = np.concatenate([rng.exponential(size=len(rows)), borrowed.ravel()])
    order = np.argsort(arm, kind="stable")
    donors = np.concatenate([rows, atoms.ravel()])[order]
    # Each arm's weights sum to one, so arm k's donors share out the interval from k to k + 1.
    edges = np.cumsum((weight / np.bincount(arm, weight)[arm])[order])

    def consequences(rows: np.ndarray, action: np.ndarray) -> Feedback:
        place = room[rows] * actions + action.clip(0) + rng.uniform(1e-6, 1 - 1e-6, len(rows))
        donor = donors[edges.searchsorted(place)]
        recorded = (action == trials.action[rows]) | trials.probe[rows] | (donor < 0)
        source = np.where(recorded, rows, donor)
        return Feedback(trials.outcome[source], trials.reward[source])

    return consequences


def _steady_stretches(trials: Trials, rows: np.ndarray, kind: np.ndarray) -> np.ndarray:
    """A number for each row, shared within a room or, if contingencies change, a part of one.

    The length of the parts is the one under which outcomes best predict the next, in some `rows`.
    """
    room = pd.factorize(rooms(trials))[0]
    visit = pd.Series(room).groupby(room).cumcount().to_numpy()
    longest = int(visit.max()) + 1
    sample = rows[:_ROWS_TO_CHOOSE_BY]
    lengths = [longest, *(length for length in _STRETCHES if 2 * length <= longest)]

    def stretches(length: int) -> np.ndarray:
        return room * longest + visit // length

    def fit(length: int) -> float:
        return _concentration(*_tries(trials, sample, stretches(length), kind))[1]

    best = max(lengths, key=fit) if len(lengths) > 1 else longest
    return room if best == longest else pd.factorize(stretches(best))[0]


def _tries(
    trials: Trials, rows: np.ndarray, room: np.ndarray, kind: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows as tries of an *arm*, which is an action in a room; and each arm's first try.

    Arms share a *pool* if they are the same action, with the same cue and possible outcomes.
    """
    actions = len(trials.layout.actions)
    columns = {
        "arm": room[rows] * actions + trials.action[rows],
        "pool": kind[rows] * actions + trials.action[rows],
        "outcome": trials.outcome[rows],
    }
    seen = pd.DataFrame(columns, index=rows)
    return seen, seen.drop_duplicates("arm").sort_values("pool", kind="stable")


def _concentration(seen: pd.DataFrame, first: pd.DataFrame) -> tuple[float, float]:
    """The one under which each arm's outcomes best predict its next, and that log probability."""
    shares = first.groupby("pool")["outcome"].value_counts(normalize=True).rename("share")
    base = (
        seen.join(shares, on=["pool", "outcome"])["share"].fillna(1 / (1 + len(first))).to_numpy()
    )
    alike, earlier = (
        seen.groupby(keys).cumcount().to_numpy() for keys in (["arm", "outcome"], "arm")
    )
    fits = [np.log((c * base + alike) / (c + earlier)).sum() for c in _CONCENTRATIONS]
    return float(_CONCENTRATIONS[np.argmax(fits)]), float(max(fits))

"""A guess at the task behind a table, for letting a model run freely in it."""

import numpy as np
import pandas as pd

from conation.core.lanes import rooms
from conation.core.play import Consequences
from conation.core.trials import MISSED, Trials

_CONCENTRATIONS = np.geomspace(0.1, 1000, 17)
_ATOMS = 16


def guess_world(trials: Trials, rng: np.random.Generator) -> Consequences:
    """The recorded action brings the recorded outcome. Another brings that of some other row.

    Each action in each room draws its outcomes once and for all from a Dirichlet process: its own
    rows, and some from the other rooms with the same cue. How much those others weigh is fitted.
    They are each action's first tries only, since actions that pay are tried more often.
    """
    actions, room = len(trials.layout.actions), pd.factorize(rooms(trials))[0]
    kind = pd.factorize(trials.stimulus.astype(np.int64) * len(trials.layout.worths) + trials.menu)[
        0
    ]
    rows = np.flatnonzero((trials.action != MISSED) & ~trials.probe)
    seen = pd.DataFrame(
        {
            "arm": room[rows] * actions + trials.action[rows],
            "pool": kind[rows] * actions + trials.action[rows],
            "outcome": trials.outcome[rows],
        },
        index=rows,
    )
    first = seen.drop_duplicates("arm").sort_values("pool", kind="stable")

    # Every arm's pool, and its atoms: rows of that pool, or -1 if the pool is empty.
    pool = (
        kind[np.unique(room, return_index=True)[1], None] * actions + np.arange(actions)
    ).ravel()
    start, end = (first["pool"].to_numpy().searchsorted(pool, side) for side in ("left", "right"))
    picks = (start + rng.random((_ATOMS, len(pool))) * (end - start)).astype(int)
    atoms = np.append(first.index, -1)[np.where(end > start, picks, -1)]
    borrowed = rng.gamma(_concentration(seen, first) / _ATOMS, size=atoms.shape) + 1e-12

    arm = np.concatenate([seen["arm"], np.tile(np.arange(len(pool)), _ATOMS)])
    weight = np.concatenate([rng.exponential(size=len(rows)), borrowed.ravel()])
    order = np.argsort(arm, kind="stable")
    donors = np.concatenate([rows, atoms.ravel()])[order]
    # Each arm's weights sum to one, so arm k's donors share out the interval from k to k + 1.
    edges = np.cumsum((weight / np.bincount(arm, weight)[arm])[order])

    def world(rows: np.ndarray, action: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        place = room[rows] * actions + action.clip(0) + rng.uniform(1e-6, 1 - 1e-6, len(rows))
        donor = donors[edges.searchsorted(place)]
        recorded = (action == trials.action[rows]) | trials.probe[rows] | (donor < 0)
        source = np.where(recorded, rows, donor)
        return trials.outcome[source], trials.reward[source]

    return world


def _concentration(seen: pd.DataFrame, first: pd.DataFrame) -> float:
    """The one under which each arm's outcomes best predict its next."""
    shares = first.groupby("pool")["outcome"].value_counts(normalize=True).rename("share")
    base = (
        seen.join(shares, on=["pool", "outcome"])["share"].fillna(1 / (1 + len(first))).to_numpy()
    )
    alike, earlier = (
        seen.groupby(keys).cumcount().to_numpy() for keys in (["arm", "outcome"], "arm")
    )
    fits = [np.log((c * base + alike) / (c + earlier)).sum() for c in _CONCENTRATIONS]
    return float(_CONCENTRATIONS[np.argmax(fits)])

"""Exact planning for any prior, on the lattice of counts.

    Q_D(N, a) = Σ_o p(o | N, a) · (R_o + max_b Q_{D−1}(N + (a, o), b)),    Q_0 = 0

A solved state is one record, shaped (2 · actions + 1, grid): its Q values, its depth-1 Q values
and its log evidence, with actions in the order of `States.order`, and −inf for unavailable ones.
"""

from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from conation.control import checks
from conation.control.checks import Integers
from conation.control.lattice import Keys, Mask, SolvedStates, StateBatch, count_states, distinct
from conation.control.prior import MOST_SECONDS, ControlPrior, require_possible
from conation.core.arithmetic import Floats
from conation.core.errors import InputError

MOST_BYTES = 2 * 2**30
MOST_DEPTH = 1000
REMEMBERED_BYTES = 2**28


@dataclass(frozen=True)
class Plan:
    """What `Planner.solve` returns. Unavailable actions have the value 0 throughout.

    Attributes:
        q: The total reward expected from each action: (states, grid, actions).
        immediate: Q at depth 1: (states, grid, actions).
        log_evidence: The log probability of each state's counts: (states, grid).
        depth: The choices left: (states,).
        available: The actions that the plan may use: (states, actions).
    """

    q: Floats
    immediate: Floats
    log_evidence: Floats
    depth: Integers
    available: Mask

    @property
    def exploration_bonus(self) -> Floats:
        """What learning adds to each Q value (section 3.1.1): (states, grid, actions).

        It is Q less the worth of taking the action and then keeping to the one that now looks best.
        """
        offered = self.available[:, None]
        best = self.immediate.max(-1, keepdims=True, where=offered, initial=-np.inf)
        return (self.q - self.immediate - (self.depth - 1)[:, None, None] * best) * offered

    @property
    def incentive_contrast(self) -> Floats:
        """How much the choice matters, best Q less worst (section 3.1.1): (states, grid)."""
        offered = self.available[:, None]
        best = self.q.max(-1, where=offered, initial=-np.inf)
        return best - self.q.min(-1, where=offered, initial=np.inf)


class _Level(NamedTuple):
    """The distinct states that have the same number of choices left."""

    states: StateBatch  # those still to solve
    keys: Keys  # theirs
    places: Integers  # theirs among all the level's states
    values: Floats  # (all states, grid): the best Q, so far only of remembered states
    arrivals: Integers  # the place of each successor of the level above
    roots: Integers  # which roots are here
    root_places: Integers


class Planner:
    """The values of `q_values`, for repeated calls. It remembers the states that it has solved.

    Args:
        prior: The belief about environments.
        rewards: What each outcome is worth: (outcomes,).
    """

    def __init__(self, prior: ControlPrior, rewards: ArrayLike) -> None:
        self.prior = prior
        self.rewards = checks.rewards(rewards)
        self._memories: dict[int, SolvedStates] = {}

    def solve(
        self, counts: ArrayLike, depth: ArrayLike, available: ArrayLike | None = None
    ) -> Plan:
        """Plan from each state.

        Args:
            counts: How often each action gave each outcome: (states, actions, outcomes).
            depth: How many choices are left, this one included. One number, or (states,).
            available: The actions that the plan may use: (states, actions) or (actions,). By
                default all. What was seen of the others still informs the prior.

        Raises:
            InputError: The plan would take over 5 minutes or 2 GB. The message names a depth that
                would fit.
        """
        roots, depths = self._accept(counts, depth, available)
        actions = roots.counts.shape[1]
        keys = roots.keys(depths)
        first, copy = distinct(keys)
        records = np.empty((len(first), 2 * actions + 1, self.prior.grid_size))
        if actions not in self._memories:
            self._memories[actions] = SolvedStates(records.shape[1:], REMEMBERED_BYTES)
        known, remembered = self._memories[actions].find(keys[:, first])
        records[known] = remembered
        if not known.all():
            new = first[~known]
            self._require_feasible(roots.take(new), depths[new])
            self._solve(roots.take(new), depths[new], records, np.flatnonzero(~known))
        require_possible(records[:, -1])
        rank = np.argsort(roots.order(), axis=1)
        q, immediate = (
            records[copy[:, None], start + rank].swapaxes(1, 2) for start in (0, actions)
        )
        for values in q, immediate:
            values.swapaxes(1, 2)[~roots.available] = 0
        return Plan(q, immediate, records[copy, -1], depths, roots.available)

    def _accept(
        self, counts: ArrayLike, depth: ArrayLike, available: ArrayLike | None
    ) -> tuple[StateBatch, Integers]:
        array = checks.counts(counts)
        array = np.ascontiguousarray(array.reshape(-1, *array.shape[-2:]))
        number, actions, outcomes = array.shape
        checks.same_outcomes("counts", outcomes, "rewards", len(self.rewards))
        self.prior.check(actions, outcomes)
        depths = checks.whole("depth", depth, (0, 1), "one number, or one for each state", low=1)
        offered = np.ones(actions, dtype=bool) if available is None else np.asarray(available)
        if depths.shape not in {(), (number,)}:
            raise InputError(f"There are {len(depths)} depths for {number} states. Give one each.")
        if offered.dtype != bool or offered.shape not in {(actions,), (number, actions)}:
            raise InputError(
                f"available must be true or false, shaped {(number, actions)} or {(actions,)}, "
                f"but is {offered.dtype} shaped {offered.shape}."
            )
        offered = np.broadcast_to(offered, (number, actions))
        if not offered.any(1).all():
            raise InputError(f"State {offered.any(1).argmin()} has no available action. Offer one.")
        return StateBatch(array, offered), np.broadcast_to(depths, number)

    def _bytes(self, roots: StateBatch, depth: Integers) -> float:
        """Each state holds its counts and values; each that has successors, their keys too."""
        cells = roots.counts[0].size
        each = 16 * cells + 8 * self.prior.grid_size + 64
        return each * count_states(roots, depth) + 80 * cells * count_states(roots, depth - 1)

    def _fits(self, roots: StateBatch, depth: Integers) -> bool:
        """Roots can take turns in memory, so only the largest must fit there."""
        if depth.max() > MOST_DEPTH:
            return False
        if count_states(roots, depth) * self._seconds_each(roots, depth) > MOST_SECONDS:
            return False
        if self._bytes(roots, depth) <= MOST_BYTES:
            return True
        tried = (roots.available & roots.counts.any(-1)).sum(1)
        kinds = np.unique(np.stack([depth, tried, roots.available.sum(1)]), True, axis=1)[1]
        return all(self._bytes(roots.take(one), depth[one]) <= MOST_BYTES for one in kinds[:, None])

    def _seconds_each(self, roots: StateBatch, depth: Integers) -> float:
        _, actions, outcomes = roots.counts.shape
        observations = int((roots.counts.sum((1, 2)) + depth).max())
        return (
            self.prior.seconds(actions, outcomes, observations) + 1e-6 + 5e-8 * actions * outcomes
        )

    def _require_feasible(self, roots: StateBatch, depth: Integers) -> None:
        if self._fits(roots, depth):
            return
        caps = range(1, min(int(depth.max()), MOST_DEPTH) + 1)
        deepest = bisect_left(
            caps, True, key=lambda cap: not self._fits(roots, depth.clip(max=cap))
        )
        number, actions, outcomes = roots.counts.shape
        most = int(MOST_SECONDS / self._seconds_each(roots, depth.clip(max=1)))
        remedy = (
            f"Depth {deepest} would fit" if deepest else f"At depth 1, {most:,} states would fit"
        )
        start = f" from {number:,} different states" if number > 1 else ""
        raise InputError(
            f"Planning {depth.max()} choices ahead{start} with {actions} actions and {outcomes} "
            f"outcomes would take more than {MOST_SECONDS / 60:g} minutes or "
            f"{MOST_BYTES / 2**30:g} GB. {remedy}."
        )

    def _solve(self, roots: StateBatch, depth: Integers, records: Floats, rows: Integers) -> None:
        """Write the record of each root, all distinct and new, to its row of `records`."""
        if len(rows) > 1 and self._bytes(roots, depth) > MOST_BYTES // 2:
            for half in slice(len(rows) // 2), slice(len(rows) // 2, None):
                self._solve(roots.take(half), depth[half], records, rows[half])
            return
        levels = self._descend(roots, depth, records, rows)
        below = None
        while levels:
            self._back_up(levels[-1], below, records)
            below = levels.pop()

    def _descend(
        self, roots: StateBatch, depth: Integers, records: Floats, rows: Integers
    ) -> list[_Level]:
        """The lattice, from the most choices left to one. It stops at remembered states."""
        actions = roots.counts.shape[1]
        root_keys = roots.keys(depth)
        above = roots.take(slice(0))
        above_keys = root_keys[:, :0]
        levels = []
        for left in range(depth.max(), 0, -1):
            here = np.flatnonzero(depth == left)
            keys = np.concatenate([above.successor_keys(above_keys), root_keys[:, here]], axis=1)
            arriving = keys.shape[1] - len(here)
            first, copy = distinct(keys)
            known, remembered = self._memories[actions].find(keys[:, first])
            values = np.empty((len(first), self.prior.grid_size))
            values[known] = remembered[:, :actions].max(1)
            root_places = copy[arriving:]
            met = known[root_places]
            records[rows[here[met]]] = remembered[(np.cumsum(known) - 1)[root_places[met]]]

            new = first[~known]
            moved = new < arriving
            above = _interleave(
                moved, above.successors(new[moved]), roots.take(here[new[~moved] - arriving])
            )
            above_keys = keys[:, new]
            places = np.flatnonzero(~known)
            levels.append(
                _Level(above, above_keys, places, values, copy[:arriving], rows[here], root_places)
            )
        return levels

    def _back_up(self, level: _Level, below: _Level | None, records: Floats) -> None:
        """Solve a level from the values of the one below."""
        _, actions, outcomes = level.states.counts.shape
        row_of = np.full(len(level.values), -1)
        row_of[level.root_places] = level.roots
        used = 0
        for part in self.prior.batches(level.states.counts):
            states = level.states.take(part)
            places = level.places[part]
            future = None
            if below is not None:
                arrivals = np.zeros(states.counts.shape, dtype=np.int64)
                moves = int(states.available.sum()) * outcomes
                arrivals[states.available] = below.arrivals[used : used + moves].reshape(
                    -1, outcomes
                )
                used += moves
                future = below.values[arrivals]
            solved = self._records(states, future)
            level.values[places] = solved[:, :actions].max(1)
            self._memories[actions].add(level.keys[:, part], solved)
            wanted = row_of[places] >= 0
            records[row_of[places[wanted]]] = solved[wanted]

    def _records(self, states: StateBatch, future: Floats | None) -> Floats:
        """`future` is the value after each move: (states, actions, outcomes, grid)."""
        log_evidence, predictive = self.prior.forecast(states.counts)
        immediate = np.einsum("naog,o->nag", predictive, self.rewards)
        immediate[~states.available] = -np.inf
        q = immediate
        if future is not None:
            q = immediate + np.einsum("naog,naog->nag", predictive, future)
        ordered = np.arange(len(q))[:, None], states.order()
        return np.concatenate([q[ordered], immediate[ordered], log_evidence[:, None]], axis=1)


def _interleave(first: Mask, these: StateBatch, others: StateBatch) -> StateBatch:
    """`these` where `first` is true, and `others` elsewhere."""
    if first.all():
        return these
    order = np.argsort(np.concatenate([np.flatnonzero(first), np.flatnonzero(~first)]))
    return StateBatch(*(np.concatenate(pair)[order] for pair in zip(these, others, strict=True)))


def _plan(
    prior: ControlPrior, counts: ArrayLike, rewards: ArrayLike, depth: ArrayLike
) -> tuple[Plan, tuple[int, ...]]:
    plan = Planner(prior, rewards).solve(counts, depth)
    return plan, np.shape(counts)[:-2] + prior.grid_shape


def q_values(
    prior: ControlPrior, counts: ArrayLike, rewards: ArrayLike, depth: ArrayLike
) -> Floats:
    """Total reward expected from each action, then `depth` − 1 best choices.

    With counts N and rewards R, `Q_D(N, a) = Σ_o p(o | N, a) (R_o + max_b Q_{D−1}(N + (a, o), b))`
    and `Q_0 = 0`.

    Args:
        prior: The belief about environments.
        counts: How often each action gave each outcome: (actions, outcomes), or
            (states, actions, outcomes).
        rewards: What each outcome is worth: (outcomes,).
        depth: How many choices are left, this one included. One number, or (states,).

    Returns:
        (states, grid, actions), with each of the first two axes only if it was given.
    """
    plan, shape = _plan(prior, counts, rewards, depth)
    return plan.q.reshape(shape + plan.q.shape[-1:])


def exploration_bonus(
    prior: ControlPrior, counts: ArrayLike, rewards: ArrayLike, depth: ArrayLike
) -> Floats:
    """The part of each Q value that comes from learning (section 3.1.1).

    At depth D it is `Q_D(a) − Q_1(a) − (D − 1) max Q_1`.

    Args:
        prior: The belief about environments.
        counts: How often each action gave each outcome: (actions, outcomes), or
            (states, actions, outcomes).
        rewards: What each outcome is worth: (outcomes,).
        depth: How many choices are left, this one included. One number, or (states,).

    Returns:
        (states, grid, actions), with each of the first two axes only if it was given.
    """
    plan, shape = _plan(prior, counts, rewards, depth)
    return plan.exploration_bonus.reshape(shape + plan.q.shape[-1:])


def incentive_contrast(
    prior: ControlPrior, counts: ArrayLike, rewards: ArrayLike, depth: ArrayLike
) -> Floats:
    """How much the choice matters: the best Q value less the worst (section 3.1.1).

    Args:
        prior: The belief about environments.
        counts: How often each action gave each outcome: (actions, outcomes), or
            (states, actions, outcomes).
        rewards: What each outcome is worth: (outcomes,).
        depth: How many choices are left, this one included. One number, or (states,).

    Returns:
        (states, grid), with each axis only if it was given.
    """
    plan, shape = _plan(prior, counts, rewards, depth)
    return plan.incentive_contrast.reshape(shape)[()]

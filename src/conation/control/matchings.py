"""Sum over every one-to-one pairing M of actions with outcomes, without listing the pairings.

The priors weigh M only by the set S of outcomes that it covers, so actions are added one at a time:

    F_a(S) = F_{a−1}(S) · unpaired_a + Σ_{o in S} F_{a−1}(S without o) · paired_{a,o}

Tables are shaped (subsets, nodes, columns). Nodes are summed over with the subsets; columns are
separate problems.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from conation.control.checks import Integers
from conation.core.arithmetic import Floats, log, log_sum, slices

# Underflow loses terms below 1e-308. Beside a sum above this, they cannot matter.
_LOG_SAFE = np.log(1e-250)
# Blocks of about this many numbers stay in the processor's cache.
_TERMS_AT_ONCE = 2**17


def count_subsets(outcomes: int, largest: int) -> int:
    """How many sets of at most `largest` outcomes there are."""
    return sum(comb(outcomes, size) for size in range(min(largest, outcomes) + 1))


class Subsets:
    """The sets of at most `largest` outcomes, smallest first, and how they contain each other."""

    def __init__(self, outcomes: int, largest: int) -> None:
        sets = [s for size in range(largest + 1) for s in combinations(range(outcomes), size)]
        place = {members: index for index, members in enumerate(sets)}
        self.largest = largest
        self.sizes = np.array([len(members) for members in sets])
        # The sets of size j are starts[j]:starts[j + 1].
        self.starts = np.searchsorted(self.sizes, np.arange(largest + 2)).tolist()
        # Column S lists the terms of the recursion: a factor, and the set whose F it multiplies.
        # Factors are the members of S, then `outcomes` (unpaired), then `outcomes + 1` (zero).
        self.factors = np.full((largest + 1, len(sets)), outcomes + 1)
        self.parents = np.zeros_like(self.factors)
        self.contains = np.zeros((len(sets), outcomes), dtype=bool)
        for index, members in enumerate(sets):
            without = [place[members[:i] + members[i + 1 :]] for i in range(len(members) + 1)]
            self.parents[: len(without), index] = without
            self.factors[: len(without), index] = (*members, outcomes)
            self.contains[index, list(members)] = True
        # Adding an outcome keeps sets in order, so `holding[o]` and `lacking[o]` pair off.
        self.holding = np.nonzero(self.contains.T)[1].reshape(outcomes, -1)
        self.lacking = np.nonzero(~self.contains.T & (self.sizes < largest))[1].reshape(
            outcomes, -1
        )


subsets_of = lru_cache(maxsize=8)(Subsets)


class Weights:
    """The prior probability of one pairing at one node: `logs` is (grid, subsets, nodes)."""

    def __init__(self, subsets: Subsets, logs: Floats) -> None:
        self.subsets = subsets
        self.logs = logs
        self.plain = np.exp(logs)


class _Arithmetic(NamedTuple):
    """Sums and products either of plain numbers (quick) or of their logs (never underflows)."""

    times: np.ufunc
    dot: Callable[[Floats, Floats], Floats]
    log_matmul: Callable[[Floats, Floats], Floats]
    from_logs: Callable[[Floats], Floats]


def _log_matmul(left: Floats, right: Floats) -> Floats:
    rows = [log_sum(row[..., None] + right, -2) for row in np.moveaxis(left, -2, 0)]
    return np.stack(rows, -2)


_PLAIN = _Arithmetic(
    times=np.multiply,
    dot=partial(np.einsum, "iskn,iskn->skn"),
    log_matmul=lambda left, right: log(left @ right),
    from_logs=np.exp,
)
_LOGS = _Arithmetic(
    times=np.add,
    dot=lambda left, right: log_sum(left + right, 0),
    log_matmul=_log_matmul,
    from_logs=np.asarray,
)


class _Recursion:
    """One run of the recursion, scaled so that no factor exceeds 1."""

    def __init__(
        self, arithmetic: _Arithmetic, subsets: Subsets, weights: Floats, log_ratios: Floats
    ) -> None:
        self.arithmetic = arithmetic
        self.subsets = subsets
        self.weights = weights
        actions, self.outcomes, *rest = log_ratios.shape
        logs = np.empty((actions, self.outcomes + 2, *rest))
        logs[:, :-2], logs[:, -2], logs[:, -1] = log_ratios, 0, -np.inf
        shifts = logs.max(1, keepdims=True)
        logs -= shifts
        by_node = shifts.sum(0)
        self.log_scale = by_node.max(1)
        self.empty = arithmetic.from_logs(by_node - self.log_scale)
        self.factors = arithmetic.from_logs(logs)
        # Fresh arrays for every step would spend more time on page faults than on arithmetic.
        rows = max(_TERMS_AT_ONCE // self.empty.size, subsets.largest + 1)
        self.scratch = np.empty((2, rows, *rest))

    def add(self, table: Floats, actions: range) -> Floats:
        """The table after pairing each of `actions` too, in every way."""
        subsets = self.subsets
        for action in actions:
            # A table holds only the sets that its actions are enough to cover.
            terms = subsets.starts.index(len(table))
            sets = subsets.starts[min(terms, subsets.largest) + 1]
            parents = subsets.parents[:terms, :sets]
            factors = subsets.factors[:terms, :sets]
            parts = [
                self.arithmetic.dot(
                    self._gather(0, table, parents[:, part]),
                    self._gather(1, self.factors[action], factors[:, part]),
                )
                for part in slices(sets, self.scratch.shape[1] // terms)
            ]
            table = np.concatenate(parts) if len(parts) > 1 else parts[0]
        return table

    def _gather(self, slot: int, source: Floats, index: Integers) -> Floats:
        out = self.scratch[slot, : index.size].reshape(index.shape + source.shape[1:])
        # In its default mode `take` would write to a copy of `out` first.
        return source.take(index, 0, out, "clip")

    def leaving_out(self, table: Floats, actions: range) -> Iterator[Floats]:
        """For each action in turn, the table of all the others. Halving takes A·log A steps."""
        if len(actions) == 1:
            yield table
            return
        first = actions[: len(actions) // 2]
        second = actions[len(actions) // 2 :]
        yield from self.leaving_out(self.add(table, second), first)
        yield from self.leaving_out(self.add(table, first), second)

    def run(self, strength: Floats | None) -> tuple[Floats, Floats]:
        """The scaled log sum, and the scaled log sums over pairings that hold each pair."""
        table = self.empty
        actions = range(len(self.factors))
        grid = len(self.weights)
        columns = table.shape[-1]
        pairs = np.full(
            (0 if strength is None else len(actions), self.outcomes, grid, columns), -np.inf
        )
        if strength is not None and self.subsets.largest:
            tilt = self.arithmetic.from_logs(log(strength))[:, None]
            for action, table in enumerate(self.leaving_out(self.empty, actions)):
                paired = self.arithmetic.times(self.factors[action, :-2], tilt)
                self._close(table, paired, pairs[action])
            actions = actions[-1:]
        table = self.add(table, actions).reshape(-1, columns)
        return self.arithmetic.log_matmul(self.weights.reshape(grid, -1), table), pairs

    def _close(self, others: Floats, paired: Floats, out: Floats) -> None:
        """Pair the action that `others` leaves out with each outcome, and sum with the weights."""
        holding = self.subsets.holding
        lacking = self.subsets.lacking
        _, grid, columns = out.shape
        each = lacking.shape[1] * paired.shape[1]
        for part in slices(self.outcomes, _TERMS_AT_ONCE // (each * max(grid, columns))):
            terms = others.take(lacking[part], 0)
            self.arithmetic.times(terms, paired[part, None], out=terms)
            weights = self.weights.take(holding[part], 1).reshape(grid, -1, each).swapaxes(0, 1)
            out[part] = self.arithmetic.log_matmul(weights, terms.reshape(-1, each, columns))


def sum_pairings(
    weights: Weights, log_ratios: Floats, strength: Floats | None = None
) -> tuple[Floats, Floats]:
    """log Σ_{M, node} weight(M, node) · Π_{(a, o) in M} ratio[a, o, node], shaped (grid, columns).

    `log_ratios` is (actions, outcomes, nodes, columns). Given `strength` (nodes,), the second
    result is the posterior mean of strength · [M pairs a with o], shaped (actions, outcomes, grid,
    columns); otherwise it is empty.
    """
    plain = _Recursion(_PLAIN, weights.subsets, weights.plain, log_ratios)
    total, pairs = plain.run(strength)
    unsafe = total < _LOG_SAFE
    if unsafe.any():
        points = np.flatnonzero(unsafe.any(1))
        columns = np.flatnonzero(unsafe.any(0))
        logs = _Recursion(_LOGS, weights.subsets, weights.logs[points], log_ratios[..., columns])
        total[points[:, None], columns], pairs[:, :, points[:, None], columns] = logs.run(strength)
    pairs -= np.where(np.isneginf(total), 0, total)
    return total + plain.log_scale, np.exp(pairs, out=pairs)

"""Sum over every one-to-one pairing M of actions with outcomes, without listing the pairings.

The priors weigh M only by the set S of outcomes that it covers, so actions are added one at a time:

    F_a(S) = F_{a−1}(S) · unpaired_a + Σ_{o in S} F_{a−1}(S without o) · paired_{a,o}

Tables are shaped (subsets, nodes, columns). Nodes are summed over with the subsets; columns are
separate problems.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from conation.control.checks import Floats, Integers
from conation.control.prior import log, log_sum

# Underflow loses terms below 1e-308. Beside a sum above this, they cannot matter.
_LOG_SAFE = np.log(1e-250)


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
        # For each size: (size, sets) arrays of each set's members, and of the set without each.
        self.members: list[Integers] = []
        self.parents: list[Integers] = []
        self.contains = np.zeros((len(sets), outcomes), dtype=bool)
        for size in range(1, largest + 1):
            layer = sets[self.starts[size] : self.starts[size + 1]]
            self.members.append(np.array(layer).T.copy())
            self.parents.append(
                np.array([[place[s[:i] + s[i + 1 :]] for s in layer] for i in range(size)])
            )
            self.contains[np.arange(self.starts[size], self.starts[size + 1]), self.members[-1]] = 1
        # Adding an outcome keeps sets in order, so `holding[o]` and `lacking[o]` pair off.
        self.holding = [np.flatnonzero(column) for column in self.contains.T]
        self.lacking = [
            np.flatnonzero(~column & (self.sizes < largest)) for column in self.contains.T
        ]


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
    plus: np.ufunc
    log_contract: Callable[[Floats, Floats], Floats]
    encode: Callable[[Floats], Floats]


_PLAIN = _Arithmetic(
    times=np.multiply,
    dot=lambda left, right: np.einsum("iskn,iskn->skn", left, right),
    plus=np.add,
    log_contract=lambda weights, table: log(
        weights.reshape(len(weights), -1) @ table.reshape(-1, table.shape[-1])
    ),
    encode=np.exp,
)
_LOGS = _Arithmetic(
    times=np.add,
    dot=lambda left, right: log_sum(left + right, 0),
    plus=np.logaddexp,
    log_contract=lambda weights, table: np.array(
        [log_sum(point[..., None] + table, (0, 1)) for point in weights]
    ),
    encode=np.asarray,
)


class _Recursion:
    """One run of the recursion, scaled so that no factor exceeds 1."""

    def __init__(
        self, arithmetic: _Arithmetic, subsets: Subsets, weights: Floats, log_ratios: Floats
    ) -> None:
        self.arithmetic, self.subsets, self.weights = arithmetic, subsets, weights
        shifts = log_ratios.max(1, initial=0)
        by_node = shifts.sum(0)
        self.log_scale = by_node.max(0)
        self.empty = arithmetic.encode(by_node - self.log_scale)[None]
        self.unpaired = arithmetic.encode(-shifts)
        self.paired = arithmetic.encode(log_ratios - shifts[:, None])

    def add(self, table: Floats, actions: range) -> Floats:
        """The table after pairing each of `actions` too, in every way."""
        arithmetic, subsets, starts = self.arithmetic, self.subsets, self.subsets.starts
        for action in actions:
            reached = starts.index(len(table)) - 1
            largest = min(reached + 1, subsets.largest)
            grown = np.empty((starts[largest + 1], *table.shape[1:]))
            arithmetic.times(table, self.unpaired[action], out=grown[: len(table)])
            for size in range(1, largest + 1):
                layer = grown[starts[size] : starts[size + 1]]
                term = arithmetic.dot(
                    table.take(subsets.parents[size - 1], 0),
                    self.paired[action].take(subsets.members[size - 1], 0),
                )
                if size > reached:
                    layer[:] = term
                else:
                    arithmetic.plus(layer, term, out=layer)
            table = grown
        return table

    def leaving_out(self, table: Floats, actions: range) -> Iterator[Floats]:
        """For each action in turn, the table of all the others. Halving takes A·log A steps."""
        if len(actions) == 1:
            yield table
            return
        first, second = actions[: len(actions) // 2], actions[len(actions) // 2 :]
        yield from self.leaving_out(self.add(table, second), first)
        yield from self.leaving_out(self.add(table, first), second)

    def run(self, strength: Floats | None) -> tuple[Floats, Floats]:
        """The scaled log sum, and the scaled log sums over pairings that hold each pair."""
        arithmetic, subsets = self.arithmetic, self.subsets
        actions, outcomes, _, columns = self.paired.shape
        table, remaining = self.empty, range(actions)
        pairs = np.full(
            (0 if strength is None else actions, outcomes, len(self.weights), columns), -np.inf
        )
        if strength is not None and subsets.largest:
            tilted = arithmetic.times(self.paired, arithmetic.encode(log(strength))[:, None])
            for action, table in enumerate(self.leaving_out(self.empty, range(actions))):
                for outcome in range(outcomes):
                    terms = table.take(subsets.lacking[outcome], 0)
                    arithmetic.times(terms, tilted[action, outcome], out=terms)
                    weights = self.weights.take(subsets.holding[outcome], 1)
                    pairs[action, outcome] = arithmetic.log_contract(weights, terms)
            remaining = remaining[-1:]
        return arithmetic.log_contract(self.weights, self.add(table, remaining)), pairs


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
        points, columns = np.flatnonzero(unsafe.any(1)), np.flatnonzero(unsafe.any(0))
        logs = _Recursion(_LOGS, weights.subsets, weights.logs[points], log_ratios[..., columns])
        total[points[:, None], columns], pairs[:, :, points[:, None], columns] = logs.run(strength)
    pairs -= np.where(np.isneginf(total), 0, total)
    return total + plain.log_scale, np.exp(pairs, out=pairs)

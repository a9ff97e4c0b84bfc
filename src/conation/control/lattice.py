"""States of the lattice of counts: how they are recognised, remembered and counted."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb

from conation.control.checks import Integers
from conation.core.arithmetic import Floats

Keys = NDArray[np.uint64]
Mask = NDArray[np.bool_]

# Counting the states with more observations than this is slow, and gives a useless bound.
_LONGEST_GAME = 256


def _scramble(keys: Keys) -> Keys:
    """The finaliser of the SplitMix64 generator: one-to-one, and far from linear."""
    mixed = keys.copy()
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        mixed ^= mixed >> shift
        mixed *= np.uint64(factor)
    mixed ^= mixed >> 31
    return mixed


@lru_cache(maxsize=16)
def _salts(outcomes: int) -> Keys:
    """Arbitrary odd numbers, (2, outcomes + 2): for each outcome, availability and depth."""
    salts = np.random.default_rng(0).integers(2**64, size=(2, outcomes + 2), dtype=np.uint64)
    return salts | np.uint64(1)


class StateBatch(NamedTuple):
    """A batch of states. Keys are 128-bit fingerprints, shaped (2, ...).

    A state's key is the sum of its rows' keys, so relabelling actions leaves it alone, and the keys
    of its successors follow without building them.
    """

    counts: Integers  # (states, actions, outcomes)
    available: Mask  # (states, actions)

    def take(self, index: Integers | Mask | slice) -> "StateBatch":
        """Some of the states."""
        return StateBatch(self.counts[index], self.available[index])

    def _rows(self) -> Keys:
        salts = _salts(self.counts.shape[-1])
        counted = np.einsum("nao,ko->kna", self.counts.view(np.uint64), salts[:, :-2])
        return counted + salts[:, -2, None, None] * (self.available + np.uint64(1))

    def keys(self, depth: Integers) -> Keys:
        """(2, states), for states with `depth` choices left."""
        salts = _salts(self.counts.shape[-1])
        return _scramble(self._rows()).sum(-1) + salts[:, -1:] * depth.astype(np.uint64)

    def order(self) -> Integers:
        """(states, actions): an order of actions that is the same under any relabelling."""
        return np.argsort(self._rows()[0], axis=1)

    def successor_keys(self, keys: Keys) -> Keys:
        """(2, moves · outcomes), where moves are the available (state, action) pairs in order."""
        salts = _salts(self.counts.shape[-1])
        state, action = np.nonzero(self.available)
        rows = self._rows()[:, state, action]
        rest = keys[:, state] - _scramble(rows) - salts[:, -1:]
        return (rest[..., None] + _scramble(rows[..., None] + salts[:, None, :-2])).reshape(2, -1)

    def successors(self, index: Integers) -> "StateBatch":
        """The states at these positions of `successor_keys`."""
        move, outcome = np.divmod(index, self.counts.shape[-1])
        state, action = np.divmod(np.flatnonzero(self.available)[move], self.counts.shape[1])
        following = self.take(state)
        following.counts[np.arange(len(index)), action, outcome] += 1
        return following


def distinct(keys: Keys) -> tuple[Integers, Integers]:
    """Where one copy of each key is, in the order of the keys, and which copy each key equals."""
    order = np.argsort(keys[0])
    ordered = keys.take(order, 1)
    new = np.ones(len(order), dtype=bool)
    new[1:] = (ordered[:, 1:] != ordered[:, :-1]).any(0)
    copy = np.empty_like(order)
    copy[order] = np.cumsum(new) - 1
    return order[new], copy


class SolvedStates:
    """Records of solved states, found by key. When it is full it starts again."""

    def __init__(self, shape: tuple[int, ...], size_in_bytes: int) -> None:
        self._capacity = size_in_bytes // (8 * int(np.prod(shape)) + 24)
        self._records = np.empty((0, *shape))
        self._clear()

    def _clear(self) -> None:
        self._keys: Keys = np.empty((2, 0), dtype=np.uint64)
        self._slots: Integers = np.empty(0, dtype=np.int64)

    def find(self, keys: Keys) -> tuple[Mask, Floats]:
        """Which keys are known, and the records of those."""
        if not len(self._slots):
            return np.zeros(keys.shape[1], dtype=bool), self._records[:0]
        places = np.searchsorted(self._keys[0], keys[0]).clip(max=len(self._slots) - 1)
        known = (self._keys.take(places, 1) == keys).all(0)
        return known, self._records[self._slots[places[known]]]

    def add(self, keys: Keys, records: Floats) -> None:
        """Remember records under new keys, which come in order."""
        if len(self._slots) + len(records) > self._capacity:
            self._clear()
            keys = keys[:, : self._capacity]
            records = records[: self._capacity]
        start = len(self._slots)
        end = len(self._slots) + len(records)
        if end > len(self._records):
            grown = np.empty((min(2 * end, self._capacity), *records.shape[1:]))
            grown[:start] = self._records[:start]
            self._records = grown
        self._records[start:end] = records
        places = np.searchsorted(self._keys[0], keys[0])
        self._keys = np.insert(self._keys, places, keys, axis=1)
        self._slots = np.insert(self._slots, places, np.arange(start, end))


def count_states(roots: StateBatch, depth: Integers) -> float:
    """An upper bound on the states that planning from `roots` visits; exact for one fresh root."""
    if depth.max() <= 1:
        return float(depth.sum())
    _, actions, outcomes = roots.counts.shape
    tried = roots.counts.sum(-1)
    offered = roots.available.sum(1)
    seen = tried.sum(1)
    fresh = (roots.available & (tried == 0)).sum(1)
    total = 0.0
    for number in np.unique(offered).tolist():
        alone = np.zeros(len(depth))
        for untried in np.unique(fresh[offered == number]).tolist():
            alike = (offered == number) & (fresh == untried)
            groups = (untried, *[1] * (number - untried))
            alone[alike] = _reached(groups, outcomes, int(depth.max()))[depth[alike]]
        # Roots that end together share states, and cannot visit more than a whole game has.
        ends, game = np.unique(seen + depth, return_inverse=True)
        longest = min(int(ends[-1]), _LONGEST_GAME)
        whole = np.append(_reached((number, actions - number), outcomes, longest), np.inf)
        total += np.minimum(np.bincount(game, alone), whole[ends.clip(max=longest + 1)]).sum()
    return total


@lru_cache(maxsize=256)
def _reached(groups: tuple[int, ...], outcomes: int, most: int) -> Floats:
    """Entry d: the states with fewer than d observations, merged within each group of actions."""
    with np.errstate(over="ignore", invalid="ignore"):
        rows = comb(np.arange(most) + outcomes - 1, outcomes - 1)
        # Burnside's lemma, as power series in the number of observations: merged[m] counts the
        # multisets of m rows, from the ways for k rows to be equal.
        merged = [np.eye(1, most)[0]]
        equal = []
        for size in range(1, max(groups) + 1):
            equal.append(np.zeros(most))
            equal[-1][::size] = rows[: len(equal[-1][::size])]
            terms = [np.convolve(*pair)[:most] for pair in zip(equal, merged[::-1], strict=True)]
            merged.append(np.sum(terms, axis=0) / size)
        levels = merged[0]
        for size in groups:
            levels = np.convolve(levels, merged[size])[:most]
        return np.append(0, np.cumsum(np.where(np.isnan(levels), np.inf, levels)))

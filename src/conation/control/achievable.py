"""Priors under which control means that different actions reliably bring different outcomes.

A pairing M gives each action at most one outcome, and each outcome at most one action. A paired
action brings its outcome with probability c and the others equally; an unpaired one is uniform.
Here c is often written as its strength, (L·c − 1)/(L − 1): 0 at chance and 1 at certainty.
"""

from abc import abstractmethod
from functools import lru_cache
from math import ceil, sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, roots_legendre

from conation.control import checks
from conation.control.checks import Integers
from conation.control.matchings import Subsets, Weights, count_subsets, subsets_of, sum_pairings
from conation.control.prior import ControlPrior, Forecast
from conation.core.arithmetic import Floats, log, log_sum, slices
from conation.core.errors import InputError

MOST_SUBSETS = 2**16
_MOST_WEIGHTS = 2**25
# States are taken in batches whose tables hold about this many numbers.
_TABLE_AT_ONCE = 2**15


class _PairingPrior(ControlPrior):
    """What the two priors over pairings share."""

    @abstractmethod
    def _sum(self, states: Integers, predict: bool) -> tuple[Floats, Floats]:
        """`sum_pairings` for these states: (grid, states) and (actions, outcomes, grid, states)."""

    def evidence(self, states: Integers) -> Floats:
        return self._sum(states, predict=False)[0].T + _log_chance(states)

    def forecast(self, states: Integers) -> Forecast:
        total, pull = self._sum(states, predict=True)
        pull += np.maximum(1 - pull.sum(1, keepdims=True), 0) / states.shape[-1]
        return Forecast(total.T + _log_chance(states), np.moveaxis(pull, -1, 0))

    def _check_subsets(self, outcomes: int, largest: int) -> None:
        if count_subsets(outcomes, largest) > MOST_SUBSETS:
            fits = 16
            while count_subsets(fits + 1, largest) <= MOST_SUBSETS:
                fits += 1
            raise InputError(
                f"{outcomes} outcomes, up to {largest} of them controlled at once, form more than "
                f"{MOST_SUBSETS:,} sets, which is too many. Merge the outcomes into at most {fits}."
            )


class OutcomesPrior(_PairingPrior):
    """Achievable outcomes (Eqs S11 to S18): all pairings with `size` pairs are equally likely.

    A pairing gives each action at most one outcome, and each outcome at most one action. A paired
    action brings its outcome with probability `c`, and an unpaired one is uniform.

    Args:
        size: A whole number; or weights over the sizes 0, 1, 2, ...; or None, for equal weights on
            every possible size.
        c: From chance, 1/outcomes, to 1. A number, or (grid,).
    """

    def __init__(self, size: ArrayLike | None, c: ArrayLike) -> None:
        self.c = checks.grid("c", c, 0, 1)
        self.grid_shape = self.c.shape
        self._size_weights = None if size is None else _size_weights(size)

    def check(self, actions: int, outcomes: int) -> None:
        if self.c.min() < 1 / outcomes - 1e-9:
            raise InputError(
                f"c is {self.c.min():g}, which is below chance. "
                f"With {outcomes} outcomes it must be from {1 / outcomes:.9g} to 1."
            )
        largest = len(self._sizes(actions, outcomes)) - 1
        if largest > min(actions, outcomes):
            raise InputError(
                f"size reaches {largest}, but {actions} actions and {outcomes} outcomes "
                f"allow at most {min(actions, outcomes)} pairs."
            )
        self._check_subsets(outcomes, largest)

    def seconds(self, actions: int, outcomes: int, observations: int) -> float:
        largest = len(self._sizes(actions, outcomes)) - 1
        return _seconds(actions, outcomes, largest, observations, 1, 1) * self.grid_size

    def sample(
        self, actions: int, outcomes: int, random: np.random.Generator, point: int
    ) -> Floats:
        sizes = self._sizes(actions, outcomes)
        covered = random.choice(outcomes, random.choice(len(sizes), p=sizes), replace=False)
        return _environment(actions, outcomes, covered, self._strength(outcomes)[point], random)

    def _sizes(self, actions: int, outcomes: int) -> Floats:
        possible = min(actions, outcomes) + 1
        return np.full(possible, 1 / possible) if self._size_weights is None else self._size_weights

    def _strength(self, outcomes: int) -> Floats:
        return np.clip((outcomes * self.c.reshape(-1) - 1) / (outcomes - 1), 0, 1)

    def _sum(self, states: Integers, predict: bool) -> tuple[Floats, Floats]:
        number, actions, outcomes = states.shape
        sizes = self._sizes(actions, outcomes)
        strength = self._strength(outcomes)
        subsets = subsets_of(outcomes, len(sizes) - 1)
        each = sizes / np.bincount(subsets.sizes)
        logs = log(each)[subsets.sizes] - _log_pairings(subsets, actions)
        weights = Weights(subsets, logs[None, :, None])
        # Values of c are not summed over, so each is a column of its own with a single node.
        ratios = _log_ratios(states, strength).reshape(actions, outcomes, 1, -1)
        parts = [
            sum_pairings(weights, ratios[..., part], np.ones(1) if predict else None)
            for part in slices(ratios.shape[-1], _TABLE_AT_ONCE // len(logs))
        ]
        total, pairs = (np.concatenate(arrays, -1) for arrays in zip(*parts, strict=True))
        pull = pairs.reshape(-1, outcomes, self.grid_size, number) * strength[:, None]
        return total.reshape(self.grid_size, number), pull


class RewardsPrior(_PairingPrior):
    """Achievable rewards (Eqs S19 to S24): p(M, c | chi) ∝ exp(−(chi − x)² / 2·sigma²).

    M is a pairing, as in `OutcomesPrior`. With L outcomes, x is (L·c − 1)/(L − 1) times the shares
    of the outcomes that M covers (Eq. S20). Before that weighting, every M counts once and c is
    uniform from chance to 1.

    Args:
        chi: The fraction of reward that is under control, from 0 to 1. A number, or (grid,).
        shares: Each outcome's share of the reward, as `shares_of` gives: (outcomes,).
        sigma: How far x may lie from `chi`. At least 0.001.
    """

    def __init__(self, chi: ArrayLike, shares: ArrayLike, sigma: float = 0.05) -> None:
        self.chi = checks.grid("chi", chi, 0, 1)
        self.shares = checks.shares(shares)
        self.sigma = checks.number("sigma", sigma, 1e-3, 1e3)
        self.grid_shape = self.chi.shape
        self._rules: dict[tuple[int, int], Weights] = {}

    def check(self, actions: int, outcomes: int) -> None:
        checks.same_outcomes("The environment", outcomes, "shares", len(self.shares))
        self._check_subsets(outcomes, min(actions, outcomes))

    def seconds(self, actions: int, outcomes: int, observations: int) -> float:
        nodes = nodes_for(observations, self.sigma)
        return _seconds(actions, outcomes, actions, observations, nodes, self.grid_size)

    def sample(
        self, actions: int, outcomes: int, random: np.random.Generator, point: int
    ) -> Floats:
        subsets = subsets_of(outcomes, min(actions, outcomes))
        strengths = quadrature(nodes_for(0, self.sigma))[0]
        logs = self._weights(actions, len(strengths)).logs[point]
        chances = np.exp(log_sum(logs, 1) + _log_pairings(subsets, actions))
        covered = subsets.contains[random.choice(len(chances), p=chances)]
        strength = _draw_strength(self.chi.flat[point], self.shares @ covered, self.sigma, random)
        return _environment(actions, outcomes, np.flatnonzero(covered), strength, random)

    def _weights(self, actions: int, nodes: int) -> Weights:
        if (actions, nodes) not in self._rules:
            subsets = subsets_of(len(self.shares), min(actions, len(self.shares)))
            each = len(subsets.sizes) * nodes
            if each * self.grid_size > _MOST_WEIGHTS:
                raise InputError(
                    f"{len(self.shares)} outcomes with sigma = {self.sigma:g} and these counts "
                    f"leave memory for {_MOST_WEIGHTS // each} values of chi, not "
                    f"{self.grid_size}. Use fewer values or outcomes, or a larger sigma."
                )
            if sum(rule.logs.size for rule in self._rules.values()) > _MOST_WEIGHTS // 8:
                self._rules.clear()
            strengths, widths = quadrature(nodes)
            achieved = np.outer(subsets.contains @ self.shares, strengths)
            logs = (
                np.log(widths) - 0.5 * ((self.chi.reshape(-1, 1, 1) - achieved) / self.sigma) ** 2
            )
            logs -= log_sum(log_sum(logs, 2) + _log_pairings(subsets, actions), 1)[:, None, None]
            self._rules[actions, nodes] = Weights(subsets, logs)
        return self._rules[actions, nodes]

    def _sum(self, states: Integers, predict: bool) -> tuple[Floats, Floats]:
        number, actions, outcomes = states.shape
        total = np.empty((self.grid_size, number))
        pull = np.empty((actions if predict else 0, outcomes, *total.shape))
        # Each state gets the nodes that it needs, so its result does not depend on its batch.
        needed = np.array([nodes_for(seen, self.sigma) for seen in states.sum((1, 2)).tolist()])
        for nodes in sorted(set(needed.tolist()), reverse=True):
            weights = self._weights(actions, nodes)
            strengths = quadrature(nodes)[0]
            chosen = np.flatnonzero(needed == nodes)
            # A batch much smaller than the grid would spend its time reading the weights.
            batch = max(_TABLE_AT_ONCE // weights.logs[0].size, self.grid_size // 2)
            for part in slices(len(chosen), batch):
                ratios = _log_ratios(states[chosen[part]], strengths)
                total[:, chosen[part]], pull[..., chosen[part]] = sum_pairings(
                    weights, ratios, strengths if predict else None
                )
        return total, pull


def shares_of(rewards: ArrayLike) -> Floats:
    """Each outcome's share of the reward, counted from the worst outcome (Eq. 3).

    Args:
        rewards: What each outcome is worth: (outcomes,). They must not all be equal.

    Returns:
        Shares that sum to 1: (outcomes,).
    """
    worths = checks.rewards(rewards)
    gains = worths - worths.min()
    if not gains.any():
        raise InputError(
            f"Every outcome is worth {worths[0]:g}, so shares of reward, and chi, are undefined. "
            "Give rewards that differ, or use OutcomesPrior, which ignores them."
        )
    return gains / gains.sum()


def _size_weights(size: ArrayLike) -> Floats:
    """Weights over the sizes 0, 1, 2, ..., up to the last that has any."""
    if np.ndim(size):
        return np.trim_zeros(checks.weights("size", size), "b")
    return np.append(np.zeros(checks.whole("size", size, (0,), "one number")), 1.0)


def nodes_for(observations: int, sigma: float = np.inf) -> int:
    """Enough nodes for log Z to 1e-7, rounded up so that many states share a rule.

    The nodes are evenly spaced in arcsin √strength. On that scale each term of the integrand is a
    peak of about this `curvature` at most, and its relative error is 2·exp(−2·nodes²/curvature).
    """
    gaussian = 0.25 / sigma**2
    # A peak is narrower where the counts and the Gaussian pull in opposite directions.
    conflict = min(gaussian, 0.5 * sqrt(observations) / sigma)
    curvature = observations + gaussian + conflict
    return 4 * ceil((2.9 * sqrt(curvature) + 2) / 4)


@lru_cache(maxsize=64)
def quadrature(nodes: int) -> tuple[Floats, Floats]:
    """The Gauss-Legendre rule for strengths from 0 to 1: its points and their weights."""
    points, widths = roots_legendre(nodes)
    return (points + 1) / 2, widths / 2


def _log_pairings(subsets: Subsets, actions: int) -> Floats:
    """How many pairings cover each set: A! / (A − size)!."""
    return gammaln(actions + 1) - gammaln(actions - subsets.sizes + 1)


def _log_chance(states: Integers) -> Floats:
    return -np.log(states.shape[-1]) * states.sum((1, 2))[:, None]


def _log_ratios(states: Integers, strengths: Floats) -> Floats:
    """How much likelier each row is if paired with each outcome than by chance.

    Shaped (actions, outcomes, strengths, states).
    """
    hits = np.ascontiguousarray(states.transpose(1, 2, 0), dtype=np.float64)[:, :, None]
    misses = hits.sum(1, keepdims=True) - hits
    ratios = hits * np.log1p((states.shape[-1] - 1) * strengths)[:, None]
    certain = strengths == 1
    ratios += misses * np.log1p(-np.where(certain, 0, strengths))[:, None]
    if certain.any():
        ratios[(misses > 0) & certain[:, None]] = -np.inf
    return ratios


def _seconds(
    actions: int, outcomes: int, largest: int, observations: int, nodes: int, grid: int
) -> float:
    """A measured rule of thumb for one forecast."""
    links = count_subsets(outcomes, largest) * min(largest, outcomes / 2) + 4 * outcomes
    may_need_logs = observations * np.log(outcomes) > 1000
    work = np.log2(2 * actions) + grid / 12
    return 1e-9 * actions * links * nodes * work * (24 if may_need_logs else 1)


def _draw_strength(chi: float, share: float, sigma: float, random: np.random.Generator) -> float:
    """A strength from 0 to 1, given that it times `share` should lie within about sigma of chi."""
    if share == 0:
        return random.uniform()
    from scipy.stats import truncnorm

    low = -chi / sigma
    high = (share - chi) / sigma
    return float(truncnorm.rvs(low, high, chi / share, sigma / share, random_state=random))


def _environment(
    actions: int, outcomes: int, covered: Integers, strength: float, random: np.random.Generator
) -> Floats:
    environment = np.full((actions, outcomes), 1 / outcomes)
    paired = random.choice(actions, len(covered), replace=False)
    environment[paired] *= 1 - strength
    environment[paired, covered] += strength
    return environment

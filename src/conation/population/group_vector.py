"""The *group vector*: every number that describes the population, and its prior.

In order, it holds the coefficients of the means; each coordinate's log spread; the coefficients by
which groups' log spreads differ; the inverse tanh of each canonical partial correlation
(Lewandowski et al. 2009); and the coefficients of the logit of the share of careless subjects. Any
of the last three may be absent.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from conation.core.parameters import Array, Prior
from conation.population.careless import CARELESS_EFFECT_SD, CARELESS_PRIOR
from conation.population.regression import Regression

GROUP_SPREAD_SD = 0.75
"""The prior SD of the log of the ratio of two groups' spreads. It pools them partly."""

Pairs = tuple[tuple[int, int], ...]


class GroupPrior(NamedTuple):
    """With each spread in place of its log, whitening·(vector − centre) is standard normal, or
    Cauchy where marked. Correlations instead have the LKJ prior, uniform over correlation matrices.

    Attributes:
        lkj: For a partial correlation r, the power of 1 − r² in its entry's density; elsewhere 0.
        units: A large change in each entry: its prior SD, or 1 for a spread or a correlation.
        pair: (entries, entries). A correlation's row marks its two spreads.
    """

    centre: Array
    whitening: Array
    is_cauchy: Array
    is_spread: Array
    lkj: Array
    units: Array
    pair: Array

    @classmethod
    def of(cls, regressions: list[Regression], pairs: Pairs, careless: bool) -> "GroupPrior":
        means = [_coefficients(each) for each in regressions]
        spreads = [_alone(each.parameter.spread) for each in regressions for _ in each.coordinates]
        groups = [
            _Block([Prior(0, 1)] * len(each.group_terms), _group_whitening(each))
            for each in regressions
            for _ in each.coordinates
            if each.group_terms
        ]
        blocks = [*means, *spreads, *groups, *[_alone(Prior(0, 1))] * len(pairs)]
        first_pair = sum(len(block.priors) for block in blocks) - len(pairs)
        if careless:
            blocks += [_alone(CARELESS_PRIOR), *map(_careless, describing_subjects(regressions))]
        priors = [prior for block in blocks for prior in block.priors]
        whitening = block_diag(*(block.whitening for block in blocks))
        units = np.linalg.norm(np.linalg.inv(whitening), axis=1)
        first_spread = sum(len(block.priors) for block in means)
        is_spread = np.isin(np.arange(len(priors)) - first_spread, range(len(spreads)))
        lkj = np.zeros(len(priors))
        pair = np.zeros_like(whitening)
        for entry, (row, column) in enumerate(pairs, first_pair):
            lkj[entry] = (1 + sum(earlier == column for _, earlier in pairs)) / 2
            whitening[entry] = 0
            pair[entry, [first_spread + row, first_spread + column]] = 1
        return cls(
            np.array([float(prior.centre) for prior in priors]),
            whitening,
            np.array([prior.family == "cauchy" for prior in priors]),
            is_spread,
            lkj,
            np.where(is_spread, 1.0, units),
            pair,
        )

    def log_prob(self, group: Array) -> Array:
        """log p(group) up to a constant, with the Jacobians of the log and the inverse tanh."""
        xp = group.__array_namespace__()
        logs = xp.where(self.is_spread, group, 0.0)
        offsets = xp.where(self.is_spread, xp.exp(logs), group) - self.centre
        squared = _times(self.whitening, offsets) ** 2
        log_cosh = xp.logaddexp(group, -group)
        terms = logs - xp.where(self.is_cauchy, xp.log1p(squared), squared / 2)
        return (terms - 2 * self.lkj * log_cosh).sum(axis=-1)

    def to_sampling_scale(self, mode: np.ndarray, power: int, group: np.ndarray) -> np.ndarray:
        """Each spread becomes the u for which it is its value at `mode` times |sinh u|^power.
        Unlike its logarithm, u has no long tail towards a spread of zero."""
        return np.where(self.is_spread, np.arcsinh(np.exp((group - mode) / power)), group)

    def from_sampling_scale(self, mode: Array, power: int, point: Array) -> tuple[Array, Array]:
        """The group vector, and the log Jacobian of this map up to a constant. A correlation turns
        over with the sign of either of its u, so that covariances pass smoothly through zero."""
        xp = point.__array_namespace__()
        growth = xp.exp(xp.where(self.is_spread, point, 1.0))
        log_sinh = xp.log(abs(growth - 1 / growth) / 2)
        turned = _times(self.pair, xp.where(point < 0, 1.0, 0.0)) == 1
        group = xp.where(self.is_spread, mode + power * log_sinh, xp.where(turned, -point, point))
        return group, (xp.log(growth + 1 / growth) - log_sinh).sum(axis=-1)

    def widened(self, groups: np.ndarray, reference: np.ndarray, share: float) -> np.ndarray:
        """With each spread kept, smoothly, above this share of that in `reference`."""
        floored = np.logaddexp(4 * groups, 4 * (reference + np.log(share))) / 4
        return np.where(self.is_spread, floored, groups)


def correlated_pairs(sizes: list[int]) -> Pairs:
    """(row, column) below the diagonal of blocks of these sizes, a row at a time."""
    ends = np.cumsum(sizes).tolist()
    blocks = [range(end - size, end) for end, size in zip(ends, sizes, strict=True)]
    return tuple(sorted((b, a) for block in blocks for a, b in combinations(block, 2)))


def describing_subjects(regressions: list[Regression]) -> list[Regression]:
    """One for each distinct set of terms that are constant within subjects."""
    distinct = {tuple(each.subject_terms): each for each in regressions if each.subject_terms}
    return list(distinct.values())


def _times(matrix: Array, vectors: Array) -> Array:
    """A compiled kernel cannot call a library's matrix product."""
    if isinstance(vectors, np.ndarray):
        return vectors @ matrix.T
    return (matrix * vectors[..., None, :]).sum(axis=-1)


class _Block(NamedTuple):
    priors: list[Prior]
    whitening: np.ndarray


def _alone(prior: Prior) -> _Block:
    return _Block([prior], np.array([[1 / prior.scale]]))


def _group_whitening(regression: Regression) -> np.ndarray:
    return np.array(regression.coding["groups"]["standardising"]) / GROUP_SPREAD_SD


def _careless(regression: Regression) -> _Block:
    count = len(regression.subject_terms)
    standardising = np.array(regression.coding["standardising"])[:count, :count]
    return _Block([Prior(0, 1)] * count, standardising / CARELESS_EFFECT_SD)


def _coefficients(regression: Regression) -> _Block:
    """The location's prior is on the average over the cohort's conditions. Unless the terms have
    one of their own, any change of 2 SD over the reference grid has the location's scale."""
    location = regression.parameter.location
    effect = regression.parameter.effect
    count = len(regression.terms) - 1
    if not count:
        return _alone(location)
    standardising = np.array(regression.coding["standardising"]) / location.scale
    whitening = block_diag(0.0, np.eye(count) / effect.scale if effect else standardising)
    whitening[0] = np.array([1.0, *regression.coding["average"]]) / location.scale
    # A stated effect's centre must not move the average away from the location's.
    moved = (effect.centre if effect else 0) * sum(regression.coding["average"])
    first = Prior(location.centre - moved, location.scale, location.family)
    return _Block([first, *[effect or Prior(0, 1)] * count], whitening)

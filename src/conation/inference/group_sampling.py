"""Draws of the group vector, by adaptive multiple importance sampling (Cornuet et al. 2012)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from conation.inference.marginal import Marginal
from conation.inference.weights import effective, log_mean_exp, tempered

_TAILS = 5.0
_ROUND = 400
_ROUNDS = 12


class _Proposal(NamedTuple):
    """Independent Student's t variables, turned and scaled."""

    centre: np.ndarray
    root: np.ndarray

    @property
    def tails(self) -> float:
        """Degrees of freedom. Heavy tails in very many directions would waste most draws."""
        return max(_TAILS, len(self.centre) / 3)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        z = rng.standard_t(self.tails, (_ROUND // 2, len(self.centre)))
        return self.centre + np.concatenate([z, -z]) @ self.root.T

    def log_density(self, points: np.ndarray) -> np.ndarray:
        z = (points - self.centre) @ np.linalg.inv(self.root).T
        heights = -(self.tails + 1) / 2 * np.log1p(z**2 / self.tails).sum(axis=1)
        return heights - np.linalg.slogdet(self.root)[1]

    def towards(self, points: np.ndarray, weights: np.ndarray) -> "_Proposal":
        """Means and scales are the draws' own. Correlations move as far as the draws warrant."""
        centre = weights @ points
        z = (points - centre) @ np.linalg.inv(self.root).T
        covariance = (weights * z.T) @ z
        trust = 1 / (1 + 5 * len(centre) * weights @ weights)
        values, axes = np.linalg.eigh(covariance * (trust + (1 - trust) * np.eye(len(centre))))
        return _Proposal(centre, self.root @ (axes * np.sqrt(values.clip(0.25))) @ axes.T)


class GroupSampler:
    """It works on a scale where the posterior is near the normal: the square root of each spread,
    and each coefficient in units of its SD given the spreads, which straightens their funnel."""

    def __init__(self, marginal: Marginal, mode: np.ndarray) -> None:
        self._group, self._mode, self._count = marginal.group, mode, marginal.group.coefficients
        self._information = np.einsum("dds->ds", marginal.sites.precision)
        roots = np.exp(mode[self._count :] / 2)
        stretch = np.concatenate([1 / self._units(roots[None] ** 2)[0], roots / 2])
        root = stretch[:, None] * marginal.root(mode)[1]
        sd = np.linalg.norm(root, axis=1)
        values, axes = np.linalg.eigh(root @ root.T / np.outer(sd, sd))
        self._first = _Proposal(
            np.concatenate([np.zeros(self._count), roots]),
            sd[:, None] * (axes * np.sqrt(values)) @ axes.T,
        )

    def draw(
        self,
        log_density: Callable[[np.ndarray], np.ndarray],
        draws: int,
        wanted: int,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, float]:
        """Group vectors, and how many count, which is `wanted` if the rounds allow.

        The next call starts from the proposal that this one ends with.
        """
        proposals, points, heights = [self._first], np.empty((0, len(self._mode))), np.empty(0)
        for _ in range(_ROUNDS):
            new = proposals[-1].draw(rng)
            new = new[(new[:, self._count :] > 0).all(axis=1)]
            vectors, log_jacobian = self._vectors(new)
            points = np.concatenate([points, new])
            heights = np.concatenate([heights, log_density(vectors) + log_jacobian])
            proposed = log_mean_exp(np.stack([each.log_density(points) for each in proposals]))
            log_weights = np.where(np.isfinite(heights), heights - proposed, -np.inf)[:, None]
            weights = tempered(log_weights, len(points) / 20 + 2 * len(self._mode))[:, 0]
            proposals.append(proposals[-1].towards(points, weights))
            if (counting := float(effective(log_weights)[0])) > wanted:
                break
        self._first = proposals[-1]
        chosen = weights.cumsum()[:-1].searchsorted((np.arange(draws) + rng.random()) / draws)
        return self._vectors(points[rng.permutation(chosen)])[0], counting

    def _units(self, spreads: np.ndarray) -> np.ndarray:
        """Roughly each coefficient's SD given these spreads: (draws, coefficients)."""
        gained = self._information / (1 + self._information * spreads[..., None] ** 2)
        design = self._group.design.reshape(self._count, -1)
        precision = gained.reshape(len(spreads), -1) @ design.T**2
        return (precision + self._group.scale[: self._count] ** -2) ** -0.5

    def _vectors(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The group vectors at these points, and the log Jacobian of that map."""
        standard, roots = np.hsplit(points, [self._count])
        units = self._units(roots**2)
        vectors = np.hstack([self._mode[: self._count] + units * standard, 2 * np.log(roots)])
        return vectors, np.log(units).sum(axis=1) - np.log(roots).sum(axis=1)

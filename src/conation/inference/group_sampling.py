"""Draws of the group vector, by adaptive multiple importance sampling (Cornuet et al. 2012)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from conation.inference.approximation import Approximation
from conation.inference.sites import map_eigenvalues
from conation.inference.weights import ess, log_mean_exp, normalised, shrinkage, tempered

_DRAWS = 1000
_ROUND = 400
_ROUNDS = 12
_POWER = 2
"""Of the sampling scale. Near zero it is then a square root, whose posterior is near normal."""


class GroupProposal(NamedTuple):
    """centre + root·t on the population's sampling scale, for independent Student's t variables."""

    centre: np.ndarray
    root: np.ndarray

    @classmethod
    def around(cls, found: Approximation) -> "GroupProposal":
        """With the root whose axes lie nearest to the entries', since heavy tails follow those."""
        centre, root = found.marginal.on_sampling_scale(found.mode, _POWER)
        sd = np.linalg.norm(root, axis=1)
        return cls(centre, sd[:, None] * map_eigenvalues(root @ root.T / np.outer(sd, sd), np.sqrt))

    @property
    def degrees_of_freedom(self) -> float:
        """Heavy tails in very many directions would waste most draws."""
        return max(5.0, len(self.centre) / 3)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        z = rng.standard_t(self.degrees_of_freedom, (_ROUND // 2, len(self.centre)))
        return self.centre + np.concatenate([z, -z]) @ self.root.T

    def log_density(self, points: np.ndarray) -> np.ndarray:
        z = (points - self.centre) @ np.linalg.inv(self.root).T
        logs = np.log1p(z**2 / self.degrees_of_freedom).sum(axis=1)
        return -(self.degrees_of_freedom + 1) / 2 * logs - np.linalg.slogdet(self.root)[1]

    def adapted(self, points: np.ndarray, weights: np.ndarray) -> "GroupProposal":
        """Means and scales are the draws' own. Correlations move as far as their ESS warrants."""
        centre = weights @ points
        z = (points - centre) @ np.linalg.inv(self.root).T
        rate = shrinkage(ess(weights), len(centre))
        covariance = (weights * z.T) @ z * (rate + (1 - rate) * np.eye(len(centre)))
        root = map_eigenvalues(covariance, lambda values: np.sqrt(values.clip(0.25)))
        return GroupProposal(centre, self.root @ root)


def sample_group(
    found: Approximation,
    log_density: Callable[[np.ndarray], np.ndarray],
    proposal: GroupProposal,
    target_ess: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, float, GroupProposal]:
    """Resampled group vectors (draws, entries), the ESS reached, and the adapted proposal."""
    prior = found.marginal.population.prior
    proposals = [proposal]
    points = np.empty((0, len(proposal.centre)))
    heights = np.empty(0)
    for _ in range(_ROUNDS):
        new = proposals[-1].draw(rng)
        groups, log_jacobian = prior.from_sampling_scale(found.mode, _POWER, new)
        # Of the points that give one group vector, only the one that it maps back to is kept.
        kept = np.isclose(prior.to_sampling_scale(found.mode, _POWER, groups), new).all(axis=1)
        points = np.concatenate([points, new[kept]])
        densities = np.concatenate([*map(log_density, found.marginal.batches(groups[kept]))])
        heights = np.concatenate([heights, densities + log_jacobian[kept]])
        proposed = log_mean_exp(np.stack([each.log_density(points) for each in proposals]))
        log_weights = np.where(np.isfinite(heights), heights - proposed, -np.inf)
        weights = tempered(log_weights[:, None], len(points) / 20 + 2 * points.shape[1])[:, 0]
        proposals.append(proposals[-1].adapted(points, weights))
        if (reached := float(ess(normalised(log_weights)))) > target_ess:
            break
    chosen = weights.cumsum()[:-1].searchsorted((np.arange(_DRAWS) + rng.random()) / _DRAWS)
    groups, _ = prior.from_sampling_scale(found.mode, _POWER, points[rng.permutation(chosen)])
    return groups, reached, proposals[-1]

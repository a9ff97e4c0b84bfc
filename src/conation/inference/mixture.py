"""A mixture of Gaussians for each subject, to propose values of θ from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from conation.core.arithmetic import log_sum
from conation.inference.sites import Conditional
from conation.inference.weights import ess, normalised, shrinkage

_INFLATION = 1.1
_DEFENSIVE_SHARE = 0.1
_LEAST_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Mixture:
    """Component 0 is the population, except in `stretched`. It bounds the importance weights.

    Attributes:
        shares: (components, subjects).
        means: (components, subjects, coordinates).
        covariances: (components, subjects, coordinates, coordinates).
    """

    shares: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    @classmethod
    def of(cls, *posteriors: Conditional) -> "Mixture":
        """Their population, and equal shares of each."""
        population = posteriors[0].population
        group = posteriors[0].group
        etas, covariances = zip(*(given.moments() for given in posteriors), strict=True)
        means = population.unwhiten(group, np.stack([0 * etas[0], *etas], axis=1))
        identity = np.broadcast_to(np.eye(len(means)), covariances[0].shape)
        scale = population.scale(group)
        return cls(
            _shares(np.ones((len(posteriors), means.shape[-1]))),
            np.moveaxis(means, 0, -1),
            scale @ np.stack([identity, *covariances]) @ scale.mT,
        )

    @classmethod
    def stretched(cls, mean: np.ndarray, covariance: np.ndarray, spread: np.ndarray) -> "Mixture":
        """Each subject's Gaussian, stretched to 4 SDs or 3 spreads along each coordinate."""
        variance = np.einsum("sdd->sd", covariance)
        reach = np.maximum(4 * np.sqrt(variance), 3 * spread.T)
        along = np.moveaxis(covariance * (reach / variance)[:, None], -1, 0)
        covariances = 1.5 * covariance + along[..., None] * along[..., None, :]
        shares = np.full(along.shape[:2], 1 / len(along))
        return cls(shares, np.broadcast_to(mean, along.shape), covariances)

    def keeping(self, chosen: np.ndarray) -> "Mixture":
        """The population, and equal shares of each subject's `chosen` among the rest."""
        subjects = np.arange(chosen.shape[1])
        kept = np.vstack([0 * subjects, chosen + 1]), subjects
        return Mixture(_shares(np.ones(chosen.shape)), self.means[kept], self.covariances[kept])

    def joined(self, other: "Mixture", share: float) -> "Mixture":
        return Mixture(
            np.vstack([(1 - share) * self.shares, share * other.shares]),
            np.vstack([self.means, other.means]),
            np.vstack([self.covariances, other.covariances]),
        )

    @cached_property
    def _roots(self) -> tuple[np.ndarray, np.ndarray]:
        """Cholesky factors, made a little wider, and their inverses."""
        jitter = 1 + 1e-9 * np.eye(self.means.shape[-1])
        roots = _INFLATION * np.linalg.cholesky(self.covariances * jitter)
        return roots, np.linalg.inv(roots)

    def draw(self, draws: int, rng: np.random.Generator, stratified: bool) -> np.ndarray:
        """(coordinates, draws, subjects). Stratified draws are not independent: components get
        their exact shares, in antithetic pairs, which cancels much of an average's error."""
        _, subjects, size = self.means.shape
        if stratified:
            half = rng.standard_normal((subjects, size, draws // 2))
            z = np.concatenate([half, -half], axis=2)
            uniform = np.tile((np.arange(draws // 2) + rng.random((subjects, 1))) / (draws // 2), 2)
        else:
            z = rng.standard_normal((subjects, size, draws))
            uniform = rng.random((subjects, draws))
        theta = np.empty_like(z)
        below = np.cumsum(self.shares, axis=0) - self.shares
        for start, mean, root in zip(below, self.means, self._roots[0], strict=True):
            np.copyto(theta, mean[..., None] + root @ z, where=(uniform >= start[:, None])[:, None])
        return np.ascontiguousarray(np.moveaxis(theta, 0, -1))

    def log_density(self, theta: np.ndarray) -> np.ndarray:
        """Less the powers of 2π: (draws, subjects)."""
        return log_sum(self._log_parts(theta), 0)

    def _log_parts(self, theta: np.ndarray) -> np.ndarray:
        """Each component's part of the density: (components, draws, subjects)."""
        points = np.ascontiguousarray(np.moveaxis(theta, -1, 0))
        parts = []
        for share, mean, inverse in zip(self.shares, self.means, self._roots[1], strict=True):
            z = inverse @ (points - mean[..., None])
            scale = np.log(share) + np.log(np.einsum("sdd->sd", inverse)).sum(axis=1)
            parts.append(scale - np.einsum("sdk,sdk->ks", z, z) / 2)
        return np.stack(parts)

    def adapted(self, theta: np.ndarray, weights: np.ndarray) -> "Mixture":
        """One step of expectation-maximisation on weighted draws (Cappé et al. 2008), which leaves
        the population as it is. Each other component moves as far as its own ESS warrants."""
        points = np.ascontiguousarray(np.moveaxis(theta, -1, 0))
        owned = normalised(self._log_parts(theta)[1:]) * weights + 1e-100
        totals = owned.sum(axis=1)
        means = self.means.copy()
        covariances = self.covariances.copy()
        for index, (own, total) in enumerate(zip(owned / totals[:, None], totals, strict=True), 1):
            rate = shrinkage(ess(own) * (total > 1e-6), len(theta))[:, None, None]
            offsets = points - means[index][..., None]
            weighted = offsets * own.T[:, None]
            shift = rate * weighted.sum(axis=2, keepdims=True)
            covariances[index] += rate * (weighted @ offsets.mT - covariances[index])
            covariances[index] -= shift * shift.mT
            means[index] += shift[..., 0]
        return Mixture(_shares(totals + _LEAST_SHARE), means, covariances)


def moments(theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's mean and covariance, from draws shaped (draws, coordinates, subjects)."""
    mean = theta.mean(axis=0)
    offsets = np.ascontiguousarray((theta - mean).T)
    return mean.T, offsets @ offsets.mT / len(theta)


def _shares(amounts: np.ndarray) -> np.ndarray:
    rest = (1 - _DEFENSIVE_SHARE) * amounts / amounts.sum(axis=0)
    return np.vstack([np.full(amounts.shape[1], _DEFENSIVE_SHARE), rest])

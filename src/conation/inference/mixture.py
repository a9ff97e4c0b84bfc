"""A mixture of Gaussians for each subject, to propose values of θ from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from conation.core.arithmetic import log_sum
from conation.inference.sites import Conditional
from conation.inference.weights import normalised

_WIDER = 1.1
_FROM_POPULATION = 0.1
_LEAST_SHARE = 0.01
_STRETCHED = 0.2
_FITTING_STEPS = 10


@dataclass(frozen=True, eq=False)
class Mixture:
    """Unless `stretched`, component 0 is the population. It bounds the importance weights, and is
    never adapted.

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
        """The population of the first, and equal shares of each."""
        first = posteriors[0]
        size, subjects = first.prior_mean.shape
        means = [first.prior_mean.T]
        covariances = [np.broadcast_to(np.diag(first.spread[:, 0] ** 2), (subjects, size, size))]
        for given in posteriors:
            eta, root = given.moments()
            root = np.moveaxis(root * given.spread[:, None], -1, 0)
            means.append(given.theta(eta).T)
            covariances.append(root @ root.mT)
        return cls(
            _shared_out(np.ones((len(posteriors), subjects))),
            np.stack(means),
            np.stack(covariances),
        )

    @classmethod
    def stretched(cls, mean: np.ndarray, covariance: np.ndarray, spread: np.ndarray) -> "Mixture":
        """Each subject's Gaussian, widened, and drawn far out along one coordinate at a time."""
        variance = np.einsum("sdd->sd", covariance)
        reach = np.maximum(4 * np.sqrt(variance), 3 * spread)
        along = np.moveaxis(covariance * (reach / variance)[:, None], -1, 0)
        covariances = 1.5 * covariance + along[..., None] * along[..., None, :]
        shares = np.full(along.shape[:2], 1 / len(along))
        return cls(shares, np.broadcast_to(mean, along.shape), covariances)

    def keeping(self, chosen: np.ndarray) -> "Mixture":
        """The population, and equal shares of each subject's `chosen` among the rest."""
        subjects = np.arange(chosen.shape[1])
        kept = np.vstack([0 * subjects, chosen + 1]), subjects
        return Mixture(_shared_out(np.ones(chosen.shape)), self.means[kept], self.covariances[kept])

    @cached_property
    def _roots(self) -> tuple[np.ndarray, np.ndarray]:
        """Cholesky factors, made a little wider, and their inverses."""
        jitter = 1 + 1e-9 * np.eye(self.means.shape[-1])
        roots = _WIDER * np.linalg.cholesky(self.covariances * jitter)
        return roots, np.linalg.inv(roots)

    def draw(self, draws: int, rng: np.random.Generator, balanced: bool) -> np.ndarray:
        """(coordinates, draws, subjects). Balanced draws are not independent: components get their
        exact shares, in opposite pairs, which cancels much of an average's error."""
        _, subjects, size = self.means.shape
        if balanced:
            half = rng.standard_normal((subjects, size, draws // 2))
            uniform = (np.arange(draws // 2) + rng.random((subjects, 1))) / (draws // 2)
            z, uniform = np.concatenate([half, -half], axis=2), np.tile(uniform, 2)
        else:
            z, uniform = rng.standard_normal((subjects, size, draws)), rng.random((subjects, draws))
        theta = np.empty_like(z)
        below = np.cumsum(self.shares, axis=0) - self.shares
        for start, mean, root in zip(below, self.means, self._roots[0], strict=True):
            np.copyto(theta, mean[..., None] + root @ z, where=(uniform >= start[:, None])[:, None])
        return np.ascontiguousarray(np.moveaxis(theta, 0, -1))

    def log_density(self, theta: np.ndarray) -> np.ndarray:
        """Less the 2π: (draws, subjects)."""
        return log_sum(self._log_parts(theta), 0)

    def _log_parts(self, theta: np.ndarray) -> np.ndarray:
        """Each component's share of the density: (components, draws, subjects)."""
        points, parts = np.ascontiguousarray(np.moveaxis(theta, -1, 0)), []
        for share, mean, inverse in zip(self.shares, self.means, self._roots[1], strict=True):
            z = inverse @ (points - mean[..., None])
            scale = np.log(share) + np.log(np.einsum("sdd->sd", inverse)).sum(axis=1)
            parts.append(scale - np.einsum("sdk,sdk->ks", z, z) / 2)
        return np.stack(parts)

    def adapted(self, theta: np.ndarray, weights: np.ndarray) -> "Mixture":
        """One step of expectation-maximisation on weighted draws (Cappé et al. 2008).

        A component moves only as far as its share of the effective draws warrants.
        """
        points, size = np.ascontiguousarray(np.moveaxis(theta, -1, 0)), len(theta)
        owned = normalised(self._log_parts(theta)[1:]) * weights
        totals = owned.sum(axis=1) + 1e-100
        means, covariances = self.means.copy(), self.covariances.copy()
        for index, (own, total) in enumerate(zip(owned, totals, strict=True), 1):
            own = (own / total).T[:, None]
            count = (total > 1e-6) / ((own**2).sum(axis=2, keepdims=True) + 1e-100).T
            rate = (count / (count + 2 * size)).reshape(-1, 1, 1)
            offsets = points - means[index][..., None]
            shift = rate * (offsets * own).sum(axis=2, keepdims=True)
            scatter = (offsets * own) @ offsets.mT
            covariances[index] += rate * (scatter - covariances[index]) - shift * shift.mT
            means[index] += shift[..., 0]
        return Mixture(_shared_out(totals + _LEAST_SHARE), means, covariances)

    def fitted(self, theta: np.ndarray, spread: np.ndarray) -> "Mixture":
        """Adapted to posterior draws (draws, coordinates, subjects), and stretched beyond them."""
        near, points = self, theta.swapaxes(0, 1)
        for _ in range(_FITTING_STEPS):
            near = near.adapted(points, np.full(points.shape[1:], 1 / len(theta)))
        mean, covariance = moments(theta)
        far = Mixture.stretched(mean, covariance + self.covariances[1] / 100, spread)
        return Mixture(
            np.vstack([(1 - _STRETCHED) * near.shares, _STRETCHED * far.shares]),
            np.vstack([near.means, far.means]),
            np.vstack([near.covariances, far.covariances]),
        )


def moments(theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's mean and covariance, from draws shaped (draws, coordinates, subjects)."""
    mean = theta.mean(axis=0)
    offsets = np.ascontiguousarray((theta - mean).T)
    return mean.T, offsets @ offsets.mT / len(theta)


def _shared_out(amounts: np.ndarray) -> np.ndarray:
    rest = (1 - _FROM_POPULATION) * amounts / amounts.sum(axis=0)
    return np.vstack([np.full(amounts.shape[1], _FROM_POPULATION), rest])

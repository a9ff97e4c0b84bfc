"""Gaussian stand-ins for each subject's likelihood, and what follows from them in closed form."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from conation.core.parameters import Array


class Sites(NamedTuple):
    """log L(θ) ≈ constant + linear·θ − θ·precision·θ / 2, with subjects on the last axis.

    Attributes:
        precision: (coordinates, coordinates, subjects), positive semi-definite.
        linear: (coordinates, subjects).
    """

    precision: Array
    linear: Array

    def at(self, theta: np.ndarray) -> np.ndarray:
        """log L less the constant, from (coordinates, points, subjects) to (points, subjects)."""
        points = np.moveaxis(theta, -1, 0)
        pulled = self.linear.T[..., None] - np.moveaxis(self.precision, -1, 0) @ points / 2
        return np.einsum("sdk,sdk->ks", pulled, points)


def sites_at(eta: np.ndarray, precision: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> Sites:
    """The sites that put each subject's posterior mean at `eta`, in units of the spread.

    `precision` is (subjects, coordinates, coordinates) in the same units. Anchoring a site to a
    point that the subject has reached, and not to a gradient, keeps a rough one from pulling the
    group far away.
    """
    precision = np.ascontiguousarray(np.moveaxis(precision, 0, -1)) / (spread[:, None] * spread)
    return Sites(precision, eta / spread + (precision * (mean + spread * eta)).sum(axis=1))


def with_eigenvalues(
    matrices: np.ndarray, change: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """The symmetric part of each of a stack of matrices, with its eigenvalues changed."""
    values, vectors = np.linalg.eigh((matrices + matrices.mT) / 2)
    return (vectors * change(values)[:, None]) @ vectors.mT


class Conditional:
    """Each subject's Gaussian posterior under the sites, given one population or a batch.

    In units of the spread, θ = mean + spread·η, and η has precision I + spread·H·spread = L Lᵀ.
    The factorisation is unrolled over coordinates and vectorised over subjects, which avoids a
    LAPACK call for each subject, and works on NumPy and JAX arrays alike.
    """

    def __init__(self, sites: Sites, mean: Array, spread: Array) -> None:
        xp = self._xp = mean.__array_namespace__()
        self.prior_mean, self.spread = mean, spread
        precision, linear = sites if mean.ndim == 2 else (part[..., None, :] for part in sites)
        pulled = (precision * self.prior_mean).sum(axis=1)
        self._at_mean = (self.prior_mean * (linear - pulled / 2)).sum(axis=0)
        matrix = precision * (self.spread[:, None] * self.spread)
        side = self.spread * (linear - pulled)
        self._inverse_roots, self._columns, self._solved = [], [], []
        for _ in range(len(side)):
            inverse_root = 1 / xp.sqrt(1 + matrix[0, 0])
            column, solved = matrix[1:, 0] * inverse_root, side[0] * inverse_root
            matrix, side = matrix[1:, 1:] - column[:, None] * column, side[1:] - column * solved
            self._inverse_roots.append(inverse_root)
            self._columns.append(column)
            self._solved.append(solved)

    @property
    def log_jacobian(self) -> Array:
        """Of η with respect to z, for each subject."""
        product = self._inverse_roots[0]
        for inverse_root in self._inverse_roots[1:]:
            product = product * inverse_root
        return self._xp.log(product)

    @property
    def log_marginal(self) -> Array:
        """Of each subject's site, with θ integrated out."""
        return self._at_mean + sum(solved**2 for solved in self._solved) / 2 + self.log_jacobian

    def standardised(self, z: Array) -> Array:
        """η for whitened residuals z, shaped (coordinates, ..., subjects)."""
        eta: list[Array] = []
        for index in reversed(range(len(z))):
            known = sum(self._columns[index][k] * later for k, later in enumerate(eta))
            eta.insert(0, (self._solved[index] + z[index] - known) * self._inverse_roots[index])
        return self._xp.stack(eta)

    def whitened(self, eta: np.ndarray) -> np.ndarray:
        """The inverse of `standardised`."""
        return np.stack(
            [
                eta[index] / self._inverse_roots[index]
                - self._solved[index]
                + sum(entry * later for entry, later in zip(column, eta[index + 1 :], strict=True))
                for index, column in enumerate(self._columns)
            ]
        )

    def theta(self, eta: Array) -> Array:
        """`eta` may have an axis of points that the group vector lacks."""
        if eta.ndim > self.spread.ndim:
            return self.prior_mean[:, None] + self.spread[:, None] * eta
        return self.prior_mean + self.spread * eta

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean of η, and a root of its covariance: (coordinates, coordinates, subjects)."""
        size = len(self._solved)
        points = self.standardised(np.eye(size, size + 1)[..., None])
        return points[:, -1], points[:, :-1] - points[:, -1:]


def covariance_of(root: np.ndarray) -> np.ndarray:
    return np.einsum("iks,jks->ijs", root, root)

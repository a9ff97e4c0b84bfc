"""Sites: Gaussian approximations of each subject's likelihood, as in expectation propagation."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from conation.core.parameters import Array
from conation.population.population import Population


class Sites(NamedTuple):
    """log L(θ) ≈ constant + h·θ − θ·H·θ / 2.

    Attributes:
        precision: H, positive semi-definite: (coordinates, coordinates, subjects).
        linear: h: (coordinates, subjects).
    """

    precision: Array
    linear: Array

    @classmethod
    def matching(
        cls, population: Population, group: np.ndarray, eta: np.ndarray, precision: np.ndarray
    ) -> "Sites":
        """Those under which η has the mean `eta` and the precision I + `precision`, which is
        (subjects, coordinates, coordinates). A poor site then pulls the group no further than a
        point that the subject has reached."""
        inverse = np.linalg.inv(population.scale(group))
        precision = np.ascontiguousarray(np.moveaxis(inverse.mT @ precision @ inverse, 0, -1))
        pull = (inverse.mT @ eta.T[..., None])[..., 0].T
        return cls(precision, pull + (precision * population.unwhiten(group, eta)).sum(axis=1))

    def log_likelihood(self, theta: np.ndarray) -> np.ndarray:
        """Less the constant: from (coordinates, points, subjects) to (points, subjects)."""
        points = np.moveaxis(theta, -1, 0)
        pulled = self.linear.T[..., None] - np.moveaxis(self.precision, -1, 0) @ points / 2
        return np.einsum("sdk,sdk->ks", pulled, points)


def map_eigenvalues(matrices: np.ndarray, function: Callable[[Array], Array]) -> np.ndarray:
    """A function of the symmetric part of a matrix, or of each in a stack."""
    values, vectors = np.linalg.eigh((matrices + matrices.mT) / 2)
    return (vectors * function(values)[..., None, :]) @ vectors.mT


class Conditional:
    """Each subject's Gaussian posterior under the sites, given one group vector or a batch.

    With θ = mean + S·η and I + SᵀHS = LLᵀ, it is η = L⁻ᵀ(L⁻¹Sᵀ(h − H·mean) + z) for a standard
    normal z. The Cholesky factorisation takes a coordinate at a time and is vectorised over
    subjects, which avoids a LAPACK call for each, and works on NumPy and JAX arrays alike.
    """

    def __init__(self, sites: Sites, population: Population, group: Array) -> None:
        self.population = population
        self.group = group
        self._xp = group.__array_namespace__()
        mean = population.mean(group)
        precision, linear = sites if group.ndim == 1 else (part[..., None, :] for part in sites)
        pulled = (precision * mean).sum(axis=1)
        self._at_mean = (mean * (linear - pulled / 2)).sum(axis=0)
        matrix = population.whiten_gradient(group, precision).swapaxes(0, 1)
        matrix = population.whiten_gradient(group, matrix)
        side = population.whiten_gradient(group, linear - pulled)
        # For each column of L: 1 / its diagonal, the entries below that, and one of L⁻¹·side.
        self._factor = _scan(_eliminate, (matrix, side), (np.arange(len(side)),))

    @property
    def log_jacobian(self) -> Array:
        """log det(∂η/∂z) = −log det L: (..., subjects)."""
        return self._xp.log(math.prod(self._factor[0]))

    @property
    def log_marginal(self) -> Array:
        """log ∫ site(θ) p(θ | group) dθ: (..., subjects)."""
        squares = sum(solved**2 for solved in self._factor[2])
        return self._at_mean + squares / 2 + self.log_jacobian

    def eta(self, z: Array) -> Array:
        """η for residuals z. Both are (coordinates, ..., subjects)."""
        nothing = self._xp.zeros(np.broadcast_shapes(z.shape[1:], self._at_mean.shape))
        [eta] = _scan(_substitute, (nothing,) * len(z), (*self._factor, z), reverse=True)
        return self._xp.asarray(eta)

    def residuals(self, theta: np.ndarray) -> np.ndarray:
        """The z that gives this θ."""
        z = eta = self.population.whiten(self.group, theta)
        for index, (inverse, column, solved) in enumerate(zip(*self._factor, strict=True)):
            z[index] = eta[index] / inverse - solved + (column * eta[index + 1 :]).sum(axis=0)
        return z

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """η's mean (coordinates, subjects) and covariance (subjects, coordinates, coordinates)."""
        size = len(self._factor[0])
        points = self.eta(np.eye(size, size + 1)[..., None])
        root = np.ascontiguousarray(np.moveaxis(points[:, :-1] - points[:, -1:], -1, 0))
        return points[:, -1], root @ root.mT


Arrays = tuple[Array, ...]


def _eliminate(left: Arrays, _: Arrays) -> tuple[Arrays, Arrays]:
    """What is left of the matrix and the side without their first coordinate, and its factor."""
    matrix, side = left
    inverse = 1 / matrix.__array_namespace__().sqrt(1 + matrix[0, 0])
    column = matrix[1:, 0] * inverse
    solved = side[0] * inverse
    left = matrix[1:, 1:] - column[:, None] * column, side[1:] - column * solved
    return left, (inverse, column, solved)


def _substitute(later: Arrays, own: Arrays) -> tuple[Arrays, Arrays]:
    """One coordinate of η, from those after it."""
    inverse, column, solved, z = own
    known = sum(entry * eta for entry, eta in zip(column, later, strict=False))
    eta = (solved + z - known) * inverse
    return (eta, *later[:-1]), (eta,)


def _scan(step: Callable[..., Any], carry: Arrays, inputs: Arrays, reverse: bool = False) -> Arrays:
    """The outputs of `jax.lax.scan`, for a carry that may shrink, and for NumPy's arrays too.

    Compiling these steps one by one takes minutes for 15 coordinates. So JAX runs them as a loop,
    with the carry padded back to its shape by zeros.
    """
    if isinstance(carry[0], np.ndarray):
        order = -1 if reverse else 1
        outputs = []
        for own in list(zip(*inputs, strict=True))[::order]:
            carry, output = step(carry, own)
            outputs.append(output)
        return tuple(zip(*outputs[::order], strict=True))

    def padded(before: Array, after: Array) -> Array:
        lost = np.subtract(before.shape, after.shape)
        return jax.numpy.pad(after, [(0, count) for count in lost])

    def padded_step(before: Arrays, own: Arrays) -> tuple[Arrays, Arrays]:
        after, output = step(before, own)
        return jax.tree.map(padded, before, after), output

    return jax.lax.scan(padded_step, carry, inputs, reverse=reverse)[1]

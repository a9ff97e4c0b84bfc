"""Each subject's posterior mode and the curvature there, by Newton's method, all at once."""

from typing import NamedTuple

import numpy as np

from conation.inference.likelihood import Likelihood
from conation.inference.sites import Sites, sites_at, with_eigenvalues

_NUDGE = 1e-5
_FRACTIONS = np.array([0, 1, 0.4, 0.1])[:, None]
_LONGEST_STEP = 2.0
"""In units of the spread."""


class Point(NamedTuple):
    """θ with the likelihood's value and gradient there."""

    theta: np.ndarray
    value: np.ndarray
    gradient: np.ndarray

    @classmethod
    def at(cls, likelihood: Likelihood, theta: np.ndarray) -> "Point":
        values, gradients = likelihood(theta[:, None])
        return cls(theta, values[0], gradients[:, 0])


def newton_step(
    likelihood: Likelihood, point: Point, vector: np.ndarray, held: np.ndarray | bool = False
) -> tuple[Point, Sites]:
    """The curvature comes from differences of gradients, so nothing more has to be compiled.

    `held` marks coordinates that must not move.
    """
    group, (theta, value, gradient) = likelihood.population.group, point
    mean, spread = group.mean(vector), group.spread(vector)
    nudged = likelihood(theta[:, None] + _NUDGE * np.diag(spread[:, 0])[..., None])[1]
    curvature = np.moveaxis((gradient[:, None] - nudged) * spread[:, None] / _NUDGE, -1, 0)
    # Where the posterior curves upwards, the size of that curvature still gives a safe step.
    precision = with_eigenvalues(curvature, lambda values: (abs(1 + values) - 1).clip(0, 1e12))
    uphill = gradient * spread - (theta - mean) / spread
    move = np.linalg.solve(precision + np.eye(len(theta)) * (1 + 1e15 * held), uphill.T[..., None])[
        ..., 0
    ].T
    move *= spread / np.maximum(1, abs(move).max(axis=0) / _LONGEST_STEP)

    tried = theta[:, None] + move[:, None] * _FRACTIONS
    values, gradients = likelihood(tried[:, 1:])
    values, gradients = np.vstack([value, values]), np.hstack([gradient[:, None], gradients])
    eta = (tried - mean[:, None]) / spread[:, None]
    best = ..., (values - (eta**2).sum(axis=0) / 2).argmax(axis=0), np.arange(len(value))
    return Point(tried[best], values[best], gradients[best]), sites_at(
        eta[best], precision, mean, spread
    )

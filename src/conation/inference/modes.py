"""Each subject's posterior mode and the curvature there, by Newton's method, all at once."""

import numpy as np

from conation.inference.likelihood import Likelihood
from conation.inference.marginal import Marginal
from conation.inference.sites import Sites, map_eigenvalues

_STEPS = 4
_DIFFERENCE = 1e-5
_FRACTIONS = np.array([0, 1, 0.4, 0.1])[:, None]
_LONGEST_STEP = 2.0
"""In η, like `_DIFFERENCE`."""


def joint_mode(likelihood: Likelihood, group: np.ndarray) -> tuple[Marginal, np.ndarray]:
    """Newton steps for the subjects, and once those are near their modes, for the group too."""
    theta, _, marginal = subject_modes(likelihood, likelihood.population.mean(group), group)
    for _ in range(_STEPS):
        theta, _, marginal = subject_modes(likelihood, theta, group, steps=1)
        group = marginal.newton_step(group)
    return marginal, group


def subject_modes(
    likelihood: Likelihood,
    theta: np.ndarray,
    group: np.ndarray,
    held: np.ndarray | bool = False,
    steps: int = _STEPS,
) -> tuple[np.ndarray, np.ndarray, Marginal]:
    """From θ (coordinates, subjects) towards the mode of L(θ) p(θ | group), without moving the
    coordinates of η in `held`. Returns the new θ, the log of that density, and the sites there.

    The Hessian is from differences of gradients, so that nothing more has to be compiled.
    """
    population = likelihood.population
    identity = np.eye(len(theta))
    eta = population.whiten(group, theta)[:, None]

    def evaluate(eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, gradients = likelihood(population.unwhiten(group, eta))
        heights = values + population.log_prob_whitened(group, eta)
        return heights, population.whiten_gradient(group, gradients)

    height, gradient = evaluate(eta)
    for _ in range(steps):
        nearby = evaluate(eta + _DIFFERENCE * identity[..., None])[1]
        curvature = np.moveaxis((gradient - nearby) / _DIFFERENCE, -1, 0)
        # Where the posterior curves upwards, the size of that curvature still gives a safe step.
        precision = map_eigenvalues(curvature, lambda values: (abs(1 + values) - 1).clip(0, 1e12))
        uphill = np.moveaxis(gradient - eta, -1, 0)
        move = np.moveaxis(np.linalg.solve(precision + identity * (1 + 1e15 * held), uphill), 0, -1)
        tried = eta + _FRACTIONS * move / np.maximum(1, abs(move).max(axis=0) / _LONGEST_STEP)
        heights, gradients = evaluate(tried[:, 1:])
        heights = np.vstack([height, heights])
        best = ..., heights.argmax(axis=0)[None], np.arange(heights.shape[1])
        eta = tried[best]
        height = heights[best]
        gradient = np.hstack([gradient, gradients])[best]
    sites = Sites.matching(population, group, eta[:, 0], precision)
    marginal = Marginal(population, sites)
    laplace = height[0] + marginal.given(group).log_jacobian
    return population.unwhiten(group, eta[:, 0]), height[0], marginal.calibrated(group, laplace)

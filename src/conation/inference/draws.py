"""Posterior draws."""

from typing import NamedTuple

import numpy as np

from conation.population.population import Population


class Draws(NamedTuple):
    """On the link scale, each with (chains, draws) as its first two axes.

    Attributes:
        group: Group vectors.
        theta: Each draw is (coordinates, subjects).
        careless: Not draws, but each subject's probability of being careless.
        statistics: The sampler's own, under ArviZ's names.
    """

    group: np.ndarray
    theta: np.ndarray
    careless: np.ndarray
    statistics: dict[str, np.ndarray]

    def spaced(self, count: int) -> "Draws":
        """Up to `count` draws, evenly spaced through all the chains, with no axis of chains."""
        chains, draws = self.theta.shape[:2]
        chosen = np.divmod(np.unique(np.linspace(0, chains * draws - 1, count).astype(int)), draws)
        return Draws(self.group[chosen], self.theta[chosen], self.careless, {})


def subject_quantities(population: Population, theta: np.ndarray) -> dict[str, np.ndarray]:
    """Draws (chains, draws, subjects): levels on the natural scale, slopes on the link scale."""
    return {
        c.name: theta[:, :, index]
        if c.is_slope
        else c.parameter.link.to_natural(theta[:, :, index])
        for index, c in enumerate(population.coordinates)
    }


def with_careless(
    population: Population,
    groups: np.ndarray,
    theta: np.ndarray,
    probability: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draws (draws, coordinates, subjects) that took everyone as attentive, made unconditional.
    A careless subject's data say nothing of their θ, so it is drawn from the population."""
    if not population.has_careless:
        return theta
    anyone = population.unwhiten(groups, rng.standard_normal(theta.shape).swapaxes(0, 1))
    careless = rng.random(theta[:, 0].shape) < probability
    return np.where(careless[:, None], anyone.swapaxes(0, 1), theta)

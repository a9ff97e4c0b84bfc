"""Posterior draws, and the quantities that users are shown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from conation.population.population import Population


class Draws(NamedTuple):
    """On the link scale, each with (chains, draws) as its first two axes.

    Attributes:
        group: Group vectors.
        theta: Each draw is (coordinates, subjects).
        statistics: The sampler's own, under ArviZ's names.
    """

    group: np.ndarray
    theta: np.ndarray
    statistics: dict[str, np.ndarray]

    def spaced(self, count: int) -> "Draws":
        """Up to `count` draws, evenly spaced through all the chains, with no axis of chains."""
        chains, draws = self.theta.shape[:2]
        chosen = np.divmod(np.unique(np.linspace(0, chains * draws - 1, count).astype(int)), draws)
        return Draws(self.group[chosen], self.theta[chosen], {})


def subject_quantities(population: Population, theta: np.ndarray) -> dict[str, np.ndarray]:
    """Draws (chains, draws, subjects): levels on the natural scale, slopes on the link scale."""
    return {
        c.name: theta[:, :, index] if c.slope else c.parameter.link.to_natural(theta[:, :, index])
        for index, c in enumerate(population.coordinates)
    }


def _described(draws: np.ndarray) -> dict[str, np.ndarray]:
    flat = np.sort(draws.reshape(-1, draws.shape[-1]).T, axis=1)
    lower, upper = np.quantile(flat, [0.025, 0.975], axis=1)
    return {
        "mean": flat.mean(axis=1),
        "sd": flat.std(axis=1, ddof=1),
        "lower": lower,
        "upper": upper,
    }


def summarise_group(population: Population, draws: Draws, diagnosis: np.ndarray) -> pd.DataFrame:
    """`diagnosis` is (2, quantities): the ESS and R-hat of each."""
    quantities = population.quantities(draws.group)
    labels = pd.DataFrame(list(quantities), columns=["parameter", "term"])
    described = _described(np.stack(list(quantities.values()), axis=-1))
    table = labels.assign(**described, ess=diagnosis[0], rhat=diagnosis[1])
    order = pd.factorize(table["parameter"])[0]
    return table.iloc[np.argsort(order, kind="stable")].reset_index(drop=True)


def summarise_subjects(
    population: Population, subjects: Sequence[str], draws: Draws, diagnosis: np.ndarray
) -> pd.DataFrame:
    """`diagnosis` is (2, coordinates × subjects). A subject has no row for what their own data say
    nothing about, such as the κ of a state that they never met."""
    quantities = subject_quantities(population, draws.theta)
    diagnosis = diagnosis.reshape(2, len(quantities), -1)
    parts = [
        pd.DataFrame(
            {"subject": subjects, "parameter": name, **_described(values), "ess": ess, "rhat": rhat}
        )[coordinate.informed]
        for (name, values), coordinate, ess, rhat in zip(
            quantities.items(), population.coordinates, *diagnosis, strict=True
        )
    ]
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)

"""How parameters vary between people and conditions.

Each subject has a vector θ of coordinates on the link scale, shaped (coordinates, subjects), and
each coordinate is independently normal. The *group vector* holds the regression coefficients of
their means, followed by the logarithms of their standard deviations.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from conation.core.parameters import Array, Prior
from conation.population.formulas import LOCATION, Coordinate


class Group(NamedTuple):
    """The population as arrays. Methods take NumPy or JAX group vectors, shaped (..., entries).

    Attributes:
        design: (coefficients, coordinates, subjects).
        centre, scale, cauchy: The prior on each entry. That of a spread is folded at zero.
    """

    design: Array
    centre: Array
    scale: Array
    cauchy: Array

    @property
    def coefficients(self) -> int:
        return len(self.design)

    def mean(self, group: Array) -> Array:
        """(coordinates, ..., subjects)."""
        xp = group.__array_namespace__()
        if group.ndim == 1:
            return (group[: self.coefficients, None, None] * self.design).sum(axis=0)
        return xp.moveaxis(
            xp.tensordot(group[..., : self.coefficients], self.design, axes=1), -2, 0
        )

    def spread(self, group: Array) -> Array:
        """(coordinates, ..., 1)."""
        xp = group.__array_namespace__()
        return xp.exp(xp.moveaxis(group[..., self.coefficients :], -1, 0))[..., None]

    def log_densities(self, entries: Array) -> Array:
        """The prior of each coefficient and of each spread itself, up to a constant."""
        xp = entries.__array_namespace__()
        squared = ((entries - self.centre) / self.scale) ** 2
        return -xp.where(self.cauchy, xp.log1p(squared), squared / 2)

    def log_priors(self, group: np.ndarray) -> np.ndarray:
        """The same for the entries of a group vector, with the Jacobian of the logarithm."""
        is_spread = np.arange(group.shape[-1]) >= self.coefficients
        logs = np.where(is_spread, group, 0.0)
        return logs + self.log_densities(np.where(is_spread, np.exp(logs), group))


@dataclass(frozen=True, eq=False)
class Population:
    """The free parameters' coordinates, and the values of the rest."""

    coordinates: list[Coordinate]
    fixed: dict[str, float]

    @property
    def terms(self) -> list[tuple[Coordinate, str]]:
        """What each coefficient of the group vector is."""
        return [(coordinate, term) for coordinate in self.coordinates for term in coordinate.terms]

    @cached_property
    def priors(self) -> dict[tuple[str, str], Prior]:
        """Of each entry of the group vector, by parameter and term."""
        found = {(c.parameter.name, term): _term_prior(c, term) for c, term in self.terms}
        for c in self.coordinates:
            found[c.parameter.name, f"spread:{c.slope}".rstrip(":")] = _spread_prior(c)
        return found

    @cached_property
    def group(self) -> Group:
        subjects = len(self.coordinates[0].informed)
        design = np.zeros((len(self.terms), len(self.coordinates), subjects))
        for index, (coordinate, term) in enumerate(self.terms):
            design[index, self.coordinates.index(coordinate)] = coordinate.terms[term]
        priors = self.priors.values()
        centre, scale, family = zip(*((p.centre, p.scale, p.family) for p in priors), strict=True)
        return Group(design, np.array(centre), np.array(scale), np.array(family) == "cauchy")


def _term_prior(coordinate: Coordinate, term: str) -> Prior:
    parameter = coordinate.parameter
    if term == LOCATION:
        return parameter.location
    return parameter.effect or Prior(0.0, parameter.location.scale / coordinate.units[term])


def _spread_prior(coordinate: Coordinate) -> Prior:
    spread, unit = coordinate.parameter.spread, coordinate.units.get(coordinate.slope, 1.0)
    return Prior(0.0, spread.scale / unit, spread.family)

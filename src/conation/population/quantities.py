"""The population as users are shown it, from draws of the group vector shaped (..., entries)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit

from conation.core.parameters import Prior
from conation.population.formulas import LOCATION, Coordinate
from conation.population.population import Population

SHARES = (np.arange(1000) + 0.5) / 1000
_NEW_PEOPLE = 200_000

Quantities = dict[tuple[str, ...], np.ndarray]


def group_quantities(population: Population, group: np.ndarray) -> Quantities:
    """By parameter and term: locations on the natural scale, and the rest on the link scale."""
    found: Quantities = {}
    for index, (regression, term) in enumerate(population.terms):
        parameter = regression.parameter
        entry = group[..., index]
        found[parameter.name, regression.shown(term)] = (
            parameter.link.to_natural(entry) if term == LOCATION else entry
        )
    spreads = np.linalg.norm(_pooled_scale(population, group), axis=-1)
    for index, coordinate in enumerate(population.coordinates):
        found[coordinate.parameter.name, _spread_term(coordinate)] = spreads[..., index]
    return found


def group_priors(population: Population) -> dict[tuple[str, str], Prior]:
    """The priors of `group_quantities`, each on its own. A spread's is folded at zero."""
    found = {}
    for unit, (regression, term) in zip(population.prior.units, population.terms, strict=False):
        parameter = regression.parameter
        stated = parameter.location if term == LOCATION else parameter.effect
        found[parameter.name, regression.shown(term)] = stated or Prior(0.0, unit)
    sizes = np.linalg.norm(population.arrays.basis, axis=1)
    for size, coordinate in zip(sizes, population.coordinates, strict=True):
        prior = coordinate.parameter.spread
        key = coordinate.parameter.name, _spread_term(coordinate)
        found[key] = Prior(0.0, prior.scale * size, prior.family)
    return found


def spreads_by_group(population: Population, group: np.ndarray) -> Quantities:
    """By parameter, term and group, wherever a formula has groups."""
    found: Quantities = {}
    entry = sum(population.arrays.design.shape[:2])
    for regression in population.regressions:
        own = [population.coordinates.index(each) for each in regression.coordinates]
        shape = len(own), len(regression.group_terms)
        changes = group[..., entry : entry + shape[0] * shape[1]].reshape(*group.shape[:-1], *shape)
        entry += shape[0] * shape[1]
        for label, terms in regression.coding.get("groups", {}).get("cells", {}).items():
            shifted = group.copy()
            shifted[..., len(population.terms) + np.array(own)] += changes @ terms
            spreads = np.linalg.norm(_pooled_scale(population, shifted), axis=-1)
            for index, coordinate in zip(own, regression.coordinates, strict=True):
                key = regression.parameter.name, _spread_term(coordinate), label
                found[key] = spreads[..., index]
    return found


def correlations(population: Population, group: np.ndarray) -> dict[tuple[int, int], np.ndarray]:
    """Across people, by pair of coordinates, wherever one is estimated."""
    scale = _pooled_scale(population, group)
    scale /= np.linalg.norm(scale, axis=-1, keepdims=True)
    return {
        (first, second): (scale[..., first, :] * scale[..., second, :]).sum(axis=-1)
        for first, second in sorted(pair[::-1] for pair in population.sparsity.correlated)
    }


def effects(population: Population, group: np.ndarray) -> Iterator[tuple[dict[str, Any], Any]]:
    """Each contrast of each formula, with its parameter's name, and its draws."""
    for regression in population.regressions:
        for effect in regression.coding.get("effects", []):
            weights = [
                effect["weights"].get(term, 0.0) * (own is regression)
                for own, term in population.terms
            ]
            yield (
                {"parameter": regression.parameter.name, **effect},
                (group[..., : len(weights)] @ weights),
            )


def cohort_quantiles(population: Population, group: np.ndarray) -> np.ndarray:
    """Of each coordinate, at `SHARES`, in new people with the covariates of the cohort's own."""
    rng = np.random.default_rng(0)
    groups = group.reshape(-1, group.shape[-1])
    groups = rng.choice(groups, -(-_NEW_PEOPLE // population.arrays.design.shape[-1]))
    theta = population.unwhiten(groups, rng.standard_normal(population.mean(groups).shape))
    pairs = zip(theta, population.coordinates, strict=True)
    return np.array([np.quantile(np.sort(own[:, c.informed], None), SHARES) for own, c in pairs])


def careless_share(population: Population, group: np.ndarray) -> np.ndarray:
    """Among people with the covariates of the cohort's own."""
    return expit(population.careless_logit(group)).mean(axis=-1)


def _spread_term(coordinate: Coordinate) -> str:
    """The first sitting's spread is the parameter's own, as its mean is the location."""
    return f"spread:{coordinate.term}".removesuffix(":")


def _pooled_scale(population: Population, group: np.ndarray) -> np.ndarray:
    """S for the typical subject: (..., coordinates, coordinates)."""
    return population.pooled().scale(group)[..., 0, :, :].copy()

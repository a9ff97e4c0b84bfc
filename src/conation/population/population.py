"""How parameters vary between people and conditions.

A subject's coordinates, on the link scale, are θ = mean + S·η, where η is standard normal and the
scale is S = diag(spread)·C. The *group vector* holds the mean's regression coefficients, then the
log spreads, then any entries that a subclass adds to `priors`. Only this file knows that order.

Group vectors are shaped (..., entries), and θ and η (coordinates, ..., subjects). Their "..."
broadcast. Arrays may be NumPy's or JAX's, and log densities leave out the powers of 2π.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import jax
import numpy as np

from conation.core.parameters import Array, Prior
from conation.population.formulas import LOCATION, Coordinate


class PopulationArrays(NamedTuple):
    """`design` is (coefficients, coordinates, subjects). The rest describe each entry's prior."""

    design: Array
    centre: Array
    scale: Array
    is_cauchy: Array
    is_spread: Array


@jax.tree_util.register_pytree_node_class
@dataclass(frozen=True, eq=False)
class Population:
    """The free parameters' coordinates, and the values of the rest. Compiled code may take one as
    an argument, and sees only its `arrays`."""

    coordinates: list[Coordinate]
    fixed: dict[str, float]

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_pytree_node_class(cls)

    def tree_flatten(self) -> tuple[PopulationArrays, None]:
        return self.arrays, None

    @classmethod
    def tree_unflatten(cls, _: None, arrays: tuple[Array, ...]) -> Self:
        population = object.__new__(cls)
        vars(population)["arrays"] = PopulationArrays(*arrays)
        return population

    @property
    def terms(self) -> list[tuple[Coordinate, str]]:
        """What each coefficient of the group vector is."""
        return [(coordinate, term) for coordinate in self.coordinates for term in coordinate.terms]

    @cached_property
    def priors(self) -> dict[tuple[str, str], Prior]:
        """Of each entry of the group vector, by parameter and term. A spread's is folded at 0."""
        found = {(c.parameter.name, term): _term_prior(c, term) for c, term in self.terms}
        for c in self.coordinates:
            found[c.parameter.name, f"spread:{c.slope}".rstrip(":")] = _spread_prior(c)
        return found

    @cached_property
    def arrays(self) -> PopulationArrays:
        subjects = len(self.coordinates[0].informed)
        design = np.zeros((len(self.terms), len(self.coordinates), subjects))
        for index, (coordinate, term) in enumerate(self.terms):
            design[index, self.coordinates.index(coordinate)] = coordinate.terms[term]
        priors = [(p.centre, p.scale, p.family == "cauchy") for p in self.priors.values()]
        centre, scale, is_cauchy = map(np.array, zip(*priors, strict=True))
        is_spread = np.isin(np.arange(len(priors)) - len(design), range(len(self.coordinates)))
        return PopulationArrays(design, centre, scale, is_cauchy, is_spread)

    def mean(self, group: Array) -> Array:
        """(coordinates, ..., subjects)."""
        xp = group.__array_namespace__()
        design = self.arrays.design
        if group.ndim == 1:
            return (group[: len(design), None, None] * design).sum(axis=0)
        return xp.moveaxis(xp.tensordot(group[..., : len(design)], design, axes=1), -2, 0)

    def spread(self, group: Array) -> Array:
        """Each coordinate's standard deviation: (coordinates, ..., 1 or subjects)."""
        return group.__array_namespace__().exp(self._spread_entries(group))

    def _spread_entries(self, vector: Array) -> Array:
        first, size, _ = self.arrays.design.shape
        entries = vector[..., first : first + size, None]
        return entries.transpose(-2, *range(vector.ndim - 1), -1)

    def correlation_root(self, group: Array) -> Array | None:
        """C, the correlations' lower Cholesky factor: (coordinates, coordinates, ..., 1). None
        stands for the identity, which is cheaper."""
        return None

    def scale(self, group: np.ndarray) -> np.ndarray:
        """S as matrices: (..., 1 or subjects, coordinates, coordinates)."""
        spread = np.moveaxis(self.spread(group), 0, -1)[..., None]
        if (root := self.correlation_root(group)) is None:
            return spread * np.eye(spread.shape[-2])
        return spread * np.moveaxis(root, (0, 1), (-2, -1))

    def unwhiten(self, group: Array, eta: Array) -> Array:
        """θ = mean + S·η."""
        if (root := self.correlation_root(group)) is not None:
            eta = sum(_aligned(root[:, k], eta) * eta[k] for k in range(len(eta)))
        return _aligned(self.mean(group), eta) + _aligned(self.spread(group), eta) * eta

    def whiten(self, group: Array, theta: Array) -> Array:
        """η = S⁻¹(θ − mean)."""
        eta = (theta - _aligned(self.mean(group), theta)) * _aligned(1 / self.spread(group), theta)
        if (root := self.correlation_root(group)) is None:
            return eta
        solved: list[Array] = []
        for row, value in zip(root, eta, strict=True):
            known = sum(row[k] * earlier for k, earlier in enumerate(solved))
            solved.append((value - known) / row[len(solved)])
        return eta.__array_namespace__().stack(solved)

    def whiten_gradient(self, group: Array, gradient: Array) -> Array:
        """Sᵀg: a gradient with respect to θ, as one with respect to η."""
        scaled = _aligned(self.spread(group), gradient) * gradient
        if (root := self.correlation_root(group)) is None:
            return scaled
        return sum(_aligned(row, scaled) * value for row, value in zip(root, scaled, strict=True))

    def log_prob_whitened(self, group: Array, eta: Array) -> Array:
        """log p(η | group): (..., subjects)."""
        return -sum(eta**2) / 2

    def log_prob(self, group: Array, theta: Array) -> Array:
        """log p(θ | group) = log p(η | group) − log det S: (..., subjects)."""
        xp = group.__array_namespace__()
        log_det = xp.log(self.spread(group)).sum(axis=0)
        if (root := self.correlation_root(group)) is not None:
            log_det += xp.trace(xp.log(abs(root) + (root == 0)))
        return self.log_prob_whitened(group, self.whiten(group, theta)) - log_det

    def statistics(self, group: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """T(θ − origin), with log p(θ | group) = `natural_parameters`·T: (terms, ..., subjects)."""
        rows, columns = self._pairs(group)
        products = offsets[rows] * offsets[columns]
        return np.concatenate([products, offsets, np.ones_like(offsets[:1])])

    def natural_parameters(self, groups: np.ndarray, origin: np.ndarray) -> np.ndarray:
        """(terms, draws, subjects), for `groups` (draws, entries) and `origin`, a value of θ."""
        eta = self.whiten(groups, origin[:, None])
        inverse = np.linalg.inv(self.scale(groups))
        rows, columns = self._pairs(groups)
        quadratic = np.moveaxis((inverse.mT @ inverse)[..., rows, columns], -1, 0) / -2
        quadratic = np.broadcast_to(quadratic, (len(rows), *eta.shape[1:]))
        linear = -np.einsum("gsij,igs->jgs", inverse, eta)
        return np.concatenate([quadratic, linear, self.log_prob(groups, origin[:, None])[None]])

    def _pairs(self, group: np.ndarray) -> tuple[np.ndarray, ...]:
        """Where the precision matrix can differ from zero."""
        return np.nonzero(
            np.eye(len(self.coordinates)) + (self.correlation_root(group) is not None)
        )

    def log_prior(self, group: Array) -> Array:
        """log p(group) up to a constant, with the Jacobian of the log spreads."""
        xp = group.__array_namespace__()
        _, centre, scale, is_cauchy, is_spread = self.arrays
        logs = xp.where(is_spread, group, 0.0)
        squared = ((xp.where(is_spread, xp.exp(logs), group) - centre) / scale) ** 2
        return (logs - xp.where(is_cauchy, xp.log1p(squared), squared / 2)).sum(axis=-1)

    def to_sampling_scale(self, mode: np.ndarray, power: int, group: np.ndarray) -> np.ndarray:
        """Each spread becomes the u for which it is its value at `mode` times |sinh u|^power.
        Unlike its logarithm, u has no long tail towards a spread of zero."""
        return np.where(self.arrays.is_spread, np.arcsinh(np.exp((group - mode) / power)), group)

    def from_sampling_scale(self, mode: Array, power: int, point: Array) -> tuple[Array, Array]:
        """The group vector, and the log Jacobian of this map up to a constant."""
        xp = point.__array_namespace__()
        growth = xp.exp(xp.where(self.arrays.is_spread, point, 1.0))
        log_sinh = xp.log(abs(growth - 1 / growth) / 2)
        group = xp.where(self.arrays.is_spread, mode + power * log_sinh, point)
        return group, (xp.log(growth + 1 / growth) - log_sinh).sum(axis=-1)

    def signs(self, point: Array) -> Array:
        """Of each coordinate's u on the sampling scale: (coordinates, ..., 1)."""
        return 1 - 2 * (self._spread_entries(point) < 0)

    def widened(self, groups: np.ndarray, reference: np.ndarray, share: float) -> np.ndarray:
        """With each spread kept, smoothly, above this share of that in `reference`."""
        floored = np.logaddexp(4 * groups, 4 * (reference + np.log(share))) / 4
        return np.where(self.arrays.is_spread, floored, groups)

    @property
    def units(self) -> np.ndarray:
        """A large change in each entry: its prior's scale, or 1 for a log spread."""
        return np.where(self.arrays.is_spread, 1.0, self.arrays.scale)

    @property
    def intercepts(self) -> np.ndarray:
        """The index in the group vector of each coordinate's constant term."""
        return np.cumsum([0] + [len(coordinate.terms) for coordinate in self.coordinates[:-1]])

    def starting_points(self) -> list[np.ndarray]:
        """The prior's centre, and a point on either side that moves neighbouring means apart."""
        _, centre, scale, _, is_spread = self.arrays
        middle = np.where(is_spread, np.log(scale), centre)
        shift = np.zeros_like(middle)
        shift[self.intercepts] = np.minimum(self.spread(middle).max(axis=1), scale[self.intercepts])
        shift[self.intercepts[::2]] *= -1
        return [middle + side * shift for side in (0, 1, -1)]

    def quantities(self, group: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
        """Entries as shown to users: locations on the natural scale, the rest on the link scale."""
        entries = np.moveaxis(np.exp(group, out=group.copy(), where=self.arrays.is_spread), -1, 0)
        for index, (coordinate, term) in enumerate(self.terms):
            if term == LOCATION:
                entries[index] = coordinate.parameter.link.to_natural(entries[index])
        return dict(zip(self.priors, entries, strict=True))


def _aligned(array: Array, like: Array) -> Array:
    """With axes added after the first, so that it broadcasts against `like`."""
    return array[(slice(None), *[None] * (like.ndim - array.ndim))]


def _term_prior(coordinate: Coordinate, term: str) -> Prior:
    parameter = coordinate.parameter
    if term == LOCATION:
        return parameter.location
    return parameter.effect or Prior(0.0, parameter.location.scale / coordinate.units[term])


def _spread_prior(coordinate: Coordinate) -> Prior:
    spread = coordinate.parameter.spread
    return Prior(0.0, spread.scale / coordinate.units.get(coordinate.slope, 1.0), spread.family)

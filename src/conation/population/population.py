"""How parameters vary between people and conditions.

A subject's coordinates, on the link scale, are θ = mean + S·η, where η is standard normal and
S = T·diag(spread)·C. C is the Cholesky factor of the correlations. T is each parameter's fixed
`basis`, which turns a subject's mean and contrasts into their level and slopes. A subject may also
be careless, and their choices then do not depend on θ.

Group vectors are shaped (..., entries), and θ and η (coordinates, ..., subjects). Their "..."
broadcast. Arrays may be NumPy's or JAX's, and log densities leave out the powers of 2π.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import jax
import numpy as np
from scipy.linalg import block_diag

from conation.core.parameters import Array
from conation.population.formulas import Coordinate
from conation.population.group_vector import (
    GroupPrior,
    Pairs,
    correlated_pairs,
    describing_subjects,
)
from conation.population.regression import Regression

Sparse = dict[tuple[int, int], Array]
"""A matrix by (row, column). A row with no entry is that of the identity."""


class PopulationArrays(NamedTuple):
    """The designs of the means and of the log spreads are (coefficients, coordinates, subjects).
    That of the logit of being careless is (coefficients, subjects)."""

    design: Array
    spread_design: Array
    basis: Array
    inverse_basis: Array
    log_det_basis: Array
    careless_evidence: Array
    careless_design: Array


class Sparsity(NamedTuple):
    """Which coordinates correlate, and where T differs from the identity."""

    correlated: Pairs
    mixed: Pairs


@jax.tree_util.register_pytree_node_class
@dataclass(frozen=True, eq=False)
class Population:
    """The free parameters, and the values of the rest. Compiled code may take one as an argument,
    and sees only its `arrays`, `prior` and `sparsity`.

    Attributes:
        correlated: Whether parameters correlate. The coordinates of one parameter always do.
        careless_evidence: The log probability of each subject's data if they are careless; None
            if nobody can be.
    """

    regressions: list[Regression]
    fixed: dict[str, float]
    correlated: bool = False
    careless_evidence: np.ndarray | None = None

    def tree_flatten(self) -> tuple[tuple[PopulationArrays, GroupPrior], Sparsity]:
        return (self.arrays, self.prior), self.sparsity

    @classmethod
    def tree_unflatten(cls, sparsity: Sparsity, parts: tuple[Array, Array]) -> Self:
        population = object.__new__(cls)
        vars(population).update(arrays=parts[0], prior=parts[1], sparsity=sparsity)
        return population

    @cached_property
    def coordinates(self) -> list[Coordinate]:
        return [coordinate for each in self.regressions for coordinate in each.coordinates]

    @cached_property
    def terms(self) -> list[tuple[Regression, str]]:
        """What each coefficient of the means is."""
        return [(each, term) for each in self.regressions for term in each.terms]

    @cached_property
    def sparsity(self) -> Sparsity:
        sizes = [len(each.coordinates) for each in self.regressions]
        differs = self.arrays.basis != np.eye(sum(sizes))
        within = block_diag(*(np.ones((size, size)) for size in sizes)) > 0
        mixed = np.argwhere(within & (within @ differs @ within)).tolist()
        pairs = correlated_pairs([sum(sizes)] if self.correlated else sizes)
        return Sparsity(pairs, tuple((row, column) for row, column in mixed))

    @cached_property
    def prior(self) -> GroupPrior:
        return GroupPrior.of(self.regressions, self.sparsity.correlated, self.has_careless)

    @cached_property
    def arrays(self) -> PopulationArrays:
        shape = len(self.coordinates), len(self.coordinates[0].informed)
        design = []
        spread_design = []
        for each in self.regressions:
            first = self.coordinates.index(each.coordinates[0])
            for values in each.terms.values():
                design.append(np.zeros(shape))
                design[-1][first : first + len(values)] = values
            for index in range(first, first + len(each.coordinates)):
                for term in each.group_terms:
                    spread_design.append(np.zeros(shape))
                    spread_design[-1][index] = each.terms[term][0]
        basis = block_diag(*(each.basis for each in self.regressions))
        described = describing_subjects(self.regressions)
        scores = [each.terms[term][0] for each in described for term in each.subject_terms]
        return PopulationArrays(
            np.array(design),
            np.reshape(spread_design, (-1, *shape)),
            basis,
            np.linalg.inv(basis),
            np.linalg.slogdet(basis)[1],
            self.careless_evidence,
            np.array([np.ones(shape[1]), *scores]),
        )

    def pooled(self) -> Self:
        """For one subject, in whom every term that tells groups apart is at its average."""
        pooled = replace(self)
        nothing = np.zeros_like(self.arrays.spread_design[..., :1])
        vars(pooled)["arrays"] = self.arrays._replace(spread_design=nothing)
        return pooled

    @property
    def has_careless(self) -> bool:
        return self.arrays.careless_evidence is not None

    def mean(self, group: Array) -> Array:
        """(coordinates, ..., subjects)."""
        return _combined(group[..., : len(self.arrays.design)], self.arrays.design)

    def spread_entries(self, vector: Array) -> Array:
        """The part of a vector where the log spreads are: (coordinates, ..., 1)."""
        first, size, _ = self.arrays.design.shape
        entries = vector[..., first : first + size, None]
        return entries.transpose(-2, *range(vector.ndim - 1), -1)

    def _log_spread(self, group: Array) -> Array:
        """(coordinates, ..., 1 or subjects)."""
        design = self.arrays.spread_design
        if not len(design):
            return self.spread_entries(group)
        first = sum(self.arrays.design.shape[:2])
        return self.spread_entries(group) + _combined(
            group[..., first : first + len(design)], design
        )

    def _correlation_root(self, group: Array) -> Sparse:
        """C, whose entries are shaped (..., 1)."""
        xp = group.__array_namespace__()
        pairs = self.sparsity.correlated
        first = sum(self.arrays.design.shape[:2]) + len(self.arrays.spread_design)
        entries = group[..., first : first + len(pairs)]
        partial = xp.tanh(entries)
        unexplained = 1 / xp.cosh(entries)
        root: Sparse = {}
        for index, (row, column) in enumerate(pairs):
            left = root.pop((row, row), 1.0)
            root[row, column] = left * partial[..., index, None]
            root[row, row] = left * unexplained[..., index, None]
        return root

    def _sparse(self, basis: Array) -> Sparse:
        return {place: basis[place] for place in self.sparsity.mixed}

    def _scaled(self, group: Array, eta: Array) -> Array:
        """S·η."""
        spread = group.__array_namespace__().exp(self._log_spread(group))
        contrasts = _aligned(spread, eta) * _product(self._correlation_root(group), eta)
        return _product(self._sparse(self.arrays.basis), contrasts)

    def _unscaled(self, group: Array, offsets: Array) -> Array:
        """S⁻¹·offsets."""
        xp = group.__array_namespace__()
        contrasts = _product(self._sparse(self.arrays.inverse_basis), offsets)
        standard = contrasts * _aligned(xp.exp(-self._log_spread(group)), offsets)
        if not (root := self._correlation_root(group)):
            return standard
        solved = list(standard)
        for (row, column), value in root.items():
            solved[row] = (
                solved[row] / value if row == column else solved[row] - value * solved[column]
            )
        return xp.stack(solved)

    def unwhiten(self, group: Array, eta: Array) -> Array:
        """θ = mean + S·η."""
        return _aligned(self.mean(group), eta) + self._scaled(group, eta)

    def whiten(self, group: Array, theta: Array) -> Array:
        """η = S⁻¹(θ − mean)."""
        return self._unscaled(group, theta - _aligned(self.mean(group), theta))

    def whiten_gradient(self, group: Array, gradient: Array) -> Array:
        """Sᵀg: a gradient with respect to θ, as one with respect to η."""
        spread = group.__array_namespace__().exp(self._log_spread(group))
        contrasts = _product(_transposed(self._sparse(self.arrays.basis)), gradient)
        root = _transposed(self._correlation_root(group))
        return _product(root, _aligned(spread, gradient) * contrasts)

    def scale(self, group: np.ndarray) -> np.ndarray:
        """S as matrices: (..., 1 or subjects, coordinates, coordinates)."""
        return np.moveaxis(self._scaled(group, self._identity(group)), (0, 1), (-2, -1))

    def _identity(self, group: np.ndarray) -> np.ndarray:
        size = len(self.coordinates)
        return np.eye(size).reshape(size, size, *[1] * group.ndim)

    def spread(self, group: np.ndarray) -> np.ndarray:
        """Each coordinate's standard deviation: (coordinates, ..., 1 or subjects)."""
        if not self.sparsity.mixed:
            return np.exp(self._log_spread(group))
        return np.linalg.norm(self._scaled(group, self._identity(group)), axis=1)

    def log_prob_whitened(self, group: Array, eta: Array) -> Array:
        """log p(η | group): (..., subjects)."""
        return -sum(eta**2) / 2

    def log_prob(self, group: Array, theta: Array) -> Array:
        """log p(θ | group) = log p(η | group) − log det S: (..., subjects)."""
        xp = group.__array_namespace__()
        root = self._correlation_root(group)
        log_det = self._log_spread(group).sum(axis=0) + self.arrays.log_det_basis
        log_det += sum(xp.log(value) for (row, column), value in root.items() if row == column)
        return self.log_prob_whitened(group, self.whiten(group, theta)) - log_det

    def statistics(self, offsets: np.ndarray) -> np.ndarray:
        """T(θ − origin), with log p(θ | group) = `natural_parameters`·T: (terms, ..., subjects)."""
        rows, columns = self._precision_places
        products = offsets[rows] * offsets[columns]
        return np.concatenate([products, offsets, np.ones_like(offsets[:1])])

    def natural_parameters(self, groups: np.ndarray, origin: np.ndarray) -> np.ndarray:
        """(terms, draws, subjects), for `groups` (draws, entries) and `origin`, a value of θ."""
        eta = self.whiten(groups, origin[:, None])
        inverse = self._unscaled(groups, self._identity(groups))
        quadratic = [
            (inverse[:, row] * inverse[:, column]).sum(axis=0) / (-2 if row == column else -1)
            for row, column in self._precision_places.T
        ]
        linear = -(inverse * eta[:, None]).sum(axis=0)
        constant = self.log_prob(groups, origin[:, None])
        return np.stack(np.broadcast_arrays(*quadratic, *linear, constant))

    @property
    def _precision_places(self) -> np.ndarray:
        """The rows and columns, on or below the diagonal, where the precision need not be zero."""
        diagonal = [(k, k) for k in range(len(self.coordinates))]
        return np.array([*diagonal, *self.sparsity.correlated]).T

    def careless_logit(self, group: Array) -> Array:
        """Of each subject's being careless, before their choices are seen: (..., subjects)."""
        design = self.arrays.careless_design
        return _combined(group[..., -len(design) :], design[:, None])[0]

    def log_evidence(self, group: Array, attentive: Array) -> Array:
        """log p(a subject's data | group), from the same given that they are not careless."""
        if not self.has_careless:
            return attentive
        xp = group.__array_namespace__()
        logit = self.careless_logit(group)
        mixed = xp.logaddexp(attentive, logit + self.arrays.careless_evidence)
        return mixed - xp.logaddexp(0.0, logit)

    def careless(self, group: np.ndarray, attentive: np.ndarray) -> np.ndarray:
        """Each subject's probability of being careless, from their log evidence if they are not."""
        if not self.has_careless:
            return np.zeros_like(attentive)
        against = attentive - self.careless_logit(group) - self.arrays.careless_evidence
        return np.exp(-np.logaddexp(0.0, against))

    def starting_points(self) -> list[np.ndarray]:
        """The prior's centre, and a point on either side that moves neighbouring means apart."""
        middle = self.prior.centre.copy()
        middle[self.prior.is_spread] = np.log([c.parameter.spread.scale for c in self.coordinates])
        shift = np.zeros_like(middle)
        locations = np.cumsum([0] + [len(each.terms) for each in self.regressions[:-1]])
        parameters = [each.parameter for each in self.regressions]
        shift[locations] = [min(p.spread.scale, p.location.scale) for p in parameters]
        shift[locations[::2]] *= -1
        return [middle + side * shift for side in (0, 1, -1)]


def _combined(coefficients: Array, design: Array) -> Array:
    """From (..., coefficients) to (coordinates, ..., subjects)."""
    if coefficients.ndim == 1:
        return (coefficients[:, None, None] * design).sum(axis=0)
    return np.moveaxis(np.tensordot(coefficients, design, axes=1), -2, 0)


def _product(matrix: Sparse, vectors: Array) -> Array:
    """Over the first axis of `vectors`."""
    if not matrix:
        return vectors
    rows: list[Array] = [
        vectors[row] if (row, row) not in matrix else 0.0 for row in range(len(vectors))
    ]
    for (row, column), value in matrix.items():
        rows[row] = rows[row] + value * vectors[column]
    xp = rows[row].__array_namespace__()
    return xp.stack(xp.broadcast_arrays(*rows))


def _transposed(matrix: Sparse) -> Sparse:
    return {(column, row): value for (row, column), value in matrix.items()}


def _aligned(array: Array, like: Array) -> Array:
    """With axes added after the first, so that it broadcasts against `like`."""
    return array[(slice(None), *[None] * (like.ndim - array.ndim))]

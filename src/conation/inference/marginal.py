"""The posterior of the group vector, with subjects integrated out under their sites."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from conation.core.parameters import Array
from conation.inference.sites import Conditional, Sites
from conation.population.population import Population

_DIFFERENCE = 1e-3
"""The step of finite differences, in the population's `units`."""


class Marginal(NamedTuple):
    """log p(group) + Σ log ∫ site(θ) p(θ | group) dθ + tilt·group, summing over subjects."""

    population: Population
    sites: Sites
    tilt: Array = 0.0

    def tilted(self, group: np.ndarray, excess: np.ndarray) -> "Marginal":
        """With the pull of subjects whose posterior is wider than the population, which no site can
        express. `excess` is what the sites lack of η's covariance, for each subject."""
        stretch, _ = self._differences(partial(self._covariance, group), group)
        return self._replace(tilt=np.einsum("jsde,sde->j", stretch, excess) / 2)

    def given(self, group: Array) -> Conditional:
        return Conditional(self.sites, self.population, group)

    def log_density(self, group: Array) -> Array:
        subjects = self.given(group).log_marginal.sum(axis=-1)
        return subjects + (self.tilt * group).sum(axis=-1) + self.population.log_prior(group)

    def derivatives(self, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient, and minus the Hessian, in closed form: compiling them would take seconds.

        Let η have the posterior mean m and covariance I − G, and let entry j change its prior mean
        at the rate a_j and its prior covariance at the rate B_j. With W = mmᵀ − G and
        v_j = a_j + B_j·m, a subject adds a_j·m + tr(B_j W)/2 to the gradient, and
        v_j·G·v_k − tr(G B_j G B_k)/2 − tr(B_jk W)/2 to minus the Hessian. B_jk is taken as zero for
        j ≠ k, which is exact without correlations; the Hessian only shapes steps and proposals.
        """
        population = self.population
        stretch, second_stretch = self._differences(partial(self._covariance, group), group)
        shifted = population.mean(group + np.diag(population.units))
        shift = population.whiten(group, shifted).T / population.units[:, None]
        gradient, second_prior = self._differences(population.log_prior, group)
        mean, covariance = self.given(group).moments()
        gained = np.eye(len(mean)) - covariance
        excess = mean.T[:, None] * mean.T[..., None] - gained
        gradient += np.einsum("sjd,ds->j", shift, mean) + self.tilt
        gradient += np.einsum("jsde,sde->j", stretch, excess) / 2
        moved = shift + np.einsum("jsde,es->sjd", stretch, mean)
        product = gained @ stretch
        curvature = np.tensordot(moved @ gained, moved, ((0, 2), (0, 2)))
        curvature -= np.tensordot(product, product.mT, ((1, 2, 3), (1, 2, 3))) / 2
        curvature -= np.diag(second_prior + np.einsum("jsde,sde->j", second_stretch, excess) / 2)
        return gradient, curvature

    def _covariance(self, group: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The prior covariance of `group`'s η, under each of the other group vectors."""
        scales = np.linalg.inv(self.population.scale(group)) @ self.population.scale(others)
        return scales @ scales.mT

    def _differences(self, function: Callable[..., Array], group: np.ndarray) -> list[np.ndarray]:
        """A function's first and second derivatives in each entry, along a new first axis."""
        steps = _DIFFERENCE * self.population.units
        below, here, above = function(group + np.multiply.outer([-1, 0, 1], np.diag(steps)))
        return [((above - below).T / (2 * steps)).T, ((above + below - 2 * here).T / steps**2).T]

    def laplace(self, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient, and a root of the inverse curvature, made positive where it is not."""
        gradient, curvature = self.derivatives(group)
        units = self.population.units
        values, vectors = np.linalg.eigh(curvature * np.outer(units, units))
        return gradient, units[:, None] * vectors / np.sqrt(np.maximum(abs(values), 0.5))

    def on_sampling_scale(self, mode: np.ndarray, power: int) -> tuple[np.ndarray, np.ndarray]:
        """The Laplace approximation there: its centre, and a root of its covariance."""
        mapped = partial(self.population.to_sampling_scale, mode, power)
        return mapped(mode), self._differences(mapped, mode)[0].T @ self.laplace(mode)[1]

    def newton_step(self, group: np.ndarray) -> np.ndarray:
        """One step towards the mode, of at most half a unit, since sites hold only nearby."""
        gradient, root = self.laplace(group)
        step = root @ (root.T @ gradient)
        step /= max(1.0, 2 * abs(step / self.population.units).max())
        tried = group + np.outer([0, 1, 0.3, 0.1, 0.01], step)
        heights = self.log_density(tried)
        return tried[(heights > heights[0]).argmax()]

    def batches(self, groups: np.ndarray) -> list[np.ndarray]:
        """Batches of group vectors whose conditionals fit in the processor's cache."""
        count = 1 + len(groups) * self.sites.precision.size // 100_000
        return np.array_split(groups, min(len(groups), count))

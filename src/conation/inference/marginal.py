"""The posterior of the group vector, with subjects integrated out under their sites."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from conation.core.parameters import Array
from conation.inference.sites import Conditional, Sites
from conation.population.population import Population

_DIFFERENCE = 1e-3
"""The step of finite differences, in the population's `units`."""


class Marginal(NamedTuple):
    """log p(group) + Σ log p(subject's data | group) + tilt·group. An attentive subject's log
    evidence is `constant` + log ∫ site(θ) p(θ | group) dθ, but no more than `ceiling`. A site may
    rise without limit where a likelihood levels off, and would then favour ever wider groups."""

    population: Population
    sites: Sites
    constant: Array = 0.0
    tilt: Array = 0.0
    ceiling: Array = np.inf

    def calibrated(self, group: np.ndarray, log_evidence: np.ndarray) -> "Marginal":
        """With each subject's constant set to give this evidence, if they are attentive."""
        return self._replace(constant=log_evidence - self.given(group).log_marginal)

    def attentive_evidence(self, group: Array) -> Array:
        evidence = self.given(group).log_marginal + self.constant
        return group.__array_namespace__().minimum(evidence, self.ceiling)

    def careless(self, group: np.ndarray) -> np.ndarray:
        """Each subject's probability of being so."""
        return self.population.careless(group, self.attentive_evidence(group))

    def tilted(self, group: np.ndarray, excess: np.ndarray) -> "Marginal":
        """With the pull of subjects whose posterior is wider than the population, which no site can
        express. `excess` is what the sites lack of η's covariance, for each subject."""
        stretch, _ = self._differences(partial(self._covariance, group), group)
        excess = excess * (1 - self.careless(group))[:, None, None]
        return self._replace(tilt=np.einsum("jsde,sde->j", stretch, excess) / 2)

    def given(self, group: Array) -> Conditional:
        return Conditional(self.sites, self.population, group)

    def log_density(self, group: Array) -> Array:
        subjects = self.population.log_evidence(group, self.attentive_evidence(group)).sum(axis=-1)
        return subjects + (self.tilt * group).sum(axis=-1) + self.population.prior.log_prob(group)

    def derivatives(self, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient, and minus the Hessian, in closed form: compiling them would take seconds.

        Let η have the posterior mean m and covariance I − G, and let entry j change its prior mean
        at the rate a_j and its prior covariance at the rate B_j. With W = mmᵀ − G and
        v_j = a_j + B_j·m, a subject adds a_j·m + tr(B_j W)/2 to the gradient, and
        v_j·G·v_k − tr(G B_j G B_k)/2 − tr(B_jk W)/2 to minus the Hessian. B_jk is taken as zero for
        j ≠ k, which is exact without correlations; the Hessian only shapes steps and proposals.
        Each subject counts by their probability a of being attentive, and one whose log odds of
        that have the gradient g also adds −a(1 − a)·ggᵀ to minus the Hessian.
        """
        population = self.population
        stretch, second_stretch = self._differences(partial(self._covariance, group), group)
        prior = population.prior
        shifted = population.mean(group + np.diag(prior.units))
        shift = population.whiten(group, shifted).T / prior.units[:, None]
        gradient, second_prior = self._differences(prior.log_prob, group)
        mean, covariance = self.given(group).moments()
        attentive = 1 - self.careless(group)
        gained = np.eye(len(mean)) - covariance
        excess = mean.T[:, None] * mean.T[..., None] - gained
        pulls = (
            np.einsum("sjd,ds->js", shift, mean) + np.einsum("jsde,sde->js", stretch, excess) / 2
        )
        gradient += pulls @ attentive + self.tilt
        moved = shift + np.einsum("jsde,es->sjd", stretch, mean)
        product = gained @ stretch
        counted = attentive[:, None, None]
        curvature = np.tensordot(counted * moved @ gained, moved, ((0, 2), (0, 2)))
        curvature -= np.tensordot(counted * product, product.mT, ((1, 2, 3), (1, 2, 3))) / 2
        curvature -= np.diag(np.einsum("jsde,sde->j", second_stretch, counted * excess) / 2)
        between = prior.whitening.T @ prior.whitening
        curvature += between - np.diag(np.diag(between) + second_prior)
        if population.has_careless:
            share = expit(population.careless_logit(group))
            design = population.arrays.careless_design
            own = slice(-len(design), None)
            gradient[own] += design @ (1 - attentive - share)
            curvature[own, own] += design * share * (1 - share) @ design.T
            pulls[own] = -design
            curvature -= (pulls * attentive * (1 - attentive)) @ pulls.T
        return gradient, curvature

    def _covariance(self, group: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The prior covariance of `group`'s η, under each of the other group vectors."""
        scales = np.linalg.inv(self.population.scale(group)) @ self.population.scale(others)
        return scales @ scales.mT

    def _differences(self, function: Callable[..., Array], group: np.ndarray) -> list[np.ndarray]:
        """A function's first and second derivatives in each entry, along a new first axis."""
        steps = _DIFFERENCE * self.population.prior.units
        below, here, above = function(group + np.multiply.outer([-1, 0, 1], np.diag(steps)))
        return [((above - below).T / (2 * steps)).T, ((above + below - 2 * here).T / steps**2).T]

    def laplace(self, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient, and a root of the inverse curvature, made positive where it is not."""
        gradient, curvature = self.derivatives(group)
        units = self.population.prior.units
        values, vectors = np.linalg.eigh(curvature * np.outer(units, units))
        return gradient, units[:, None] * vectors / np.sqrt(np.maximum(abs(values), 0.5))

    def on_sampling_scale(self, mode: np.ndarray, power: int) -> tuple[np.ndarray, np.ndarray]:
        """The Laplace approximation there: its centre, and a root of its covariance."""
        mapped = partial(self.population.prior.to_sampling_scale, mode, power)
        return mapped(mode), self._differences(mapped, mode)[0].T @ self.laplace(mode)[1]

    def newton_step(self, group: np.ndarray) -> np.ndarray:
        """One step towards the mode, of at most half a unit, since sites hold only nearby."""
        gradient, root = self.laplace(group)
        step = root @ (root.T @ gradient)
        step /= max(1.0, 2 * abs(step / self.population.prior.units).max())
        tried = group + np.outer([0, 1, 0.3, 0.1, 0.01], step)
        heights = self.log_density(tried)
        return tried[(heights > heights[0]).argmax()]

    def batches(self, groups: np.ndarray) -> list[np.ndarray]:
        """Batches of group vectors whose conditionals fit in the processor's cache."""
        count = 1 + len(groups) * self.sites.precision.size // 100_000
        return np.array_split(groups, min(len(groups), count))

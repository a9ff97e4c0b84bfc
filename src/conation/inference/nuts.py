"""BlackJAX's NUTS on whitened coordinates.

A *position* is the group vector, whitened by its Laplace approximation, and then each subject's
residual z from their Gaussian posterior under the sites. With the Jacobians, the target is the
exact posterior, however poor the sites are.

θ is what a subject's parameters are if they are attentive. If they are careless, it has no part in
their data and may have any distribution (Carlin & Chib 1995). Their z is then standard normal, as
it nearly is otherwise, so a subject who may be either has one mode and not two.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.adaptation.step_size import DualAveragingAdaptationState, dual_averaging_adaptation
from blackjax.mcmc import hmc, metrics, nuts

from conation.core.compiling import compiled
from conation.core.parameters import Array
from conation.inference.likelihood import Data, Structure
from conation.inference.marginal import Marginal
from conation.inference.sites import map_eigenvalues


class Whitening(NamedTuple):
    """On the population's sampling scale, the group is centre + root·(a position's first part)."""

    marginal: Marginal
    mode: Array
    centre: Array
    root: Array

    @classmethod
    def around(cls, marginal: Marginal, mode: np.ndarray) -> "Whitening":
        return cls(marginal, mode, *marginal.on_sampling_scale(mode, 1))

    @property
    def size(self) -> int:
        return len(self.centre) + self.marginal.sites.linear.size

    def refitted(self, groups: np.ndarray) -> "Whitening":
        """Centred on these draws of the group vector, and widened where they range further."""
        points = self.marginal.population.prior.to_sampling_scale(self.mode, 1, groups)
        covariance = np.cov(np.linalg.solve(self.root, points.T))
        root = self.root @ map_eigenvalues(covariance, lambda values: np.sqrt(values.clip(1)))
        return self._replace(centre=points.mean(axis=0), root=root)

    def group(self, position: Array) -> tuple[Array, Array, Array]:
        """At a position or a batch: the group vector, its log prior, and the signs that z takes.
        Turning z over where a spread passes through zero keeps the trajectory smooth."""
        population = self.marginal.population
        point = self.centre + (self.root * position[..., None, : len(self.centre)]).sum(axis=-1)
        group, log_jacobian = population.prior.from_sampling_scale(self.mode, 1, point)
        signs = 1 - 2 * (population.spread_entries(point) < 0)
        return group, population.prior.log_prob(group) + log_jacobian, signs

    def unwhiten(self, position: Array) -> "Unwhitened":
        population = self.marginal.population
        group, log_prior, signs = self.group(position)
        given = self.marginal.given(group)
        shape = *position.shape[:-1], *self.marginal.sites.linear.shape
        z = position[..., len(self.centre) :].reshape(shape).swapaxes(0, -2)
        eta = given.eta(signs * z)
        log_z = population.log_prob_whitened(group, z)
        log_ratio = population.log_prob_whitened(group, eta) + given.log_jacobian - log_z
        theta = population.unwhiten(group, eta)
        return Unwhitened(group, theta, log_prior + log_z.sum(axis=-1), log_ratio)


class Unwhitened(NamedTuple):
    """What a position, or a batch of them, stands for.

    Attributes:
        log_prior: Of the position's first part, and of z as a standard normal.
        log_ratio: Each subject's log p(θ | group), less the log density that such a z gives θ.
    """

    group: Array
    theta: Array
    log_prior: Array
    log_ratio: Array


class Chain(NamedTuple):
    """A position, its log density and gradient, and the state of the step size's adaptation."""

    state: hmc.HMCState
    tuning: DualAveragingAdaptationState

    @classmethod
    def at(cls, position: np.ndarray, step_size: float) -> "Chain":
        """The density is set far too low, so that the first proposal is accepted. That spares
        compiling the likelihood once more for the sake of one point."""
        step = np.log(step_size)
        tuning = DualAveragingAdaptationState(step, step, np.int64(1), np.float64(0), step)
        return cls(hmc.HMCState(position, np.float64(-1e12), np.zeros_like(position)), tuning)


def seed(rng: np.random.Generator) -> np.ndarray:
    """The data of a JAX random key."""
    return rng.integers(2**32, size=2, dtype=np.uint32)


def _log_density(structure: Structure, data: Data, whitening: Whitening, position: Array) -> Array:
    group, theta, log_prior, log_ratio = whitening.unwhiten(position)
    attentive = log_ratio + structure.log_likelihood(jax.lax.optimization_barrier(theta), data)
    return log_prior + whitening.marginal.population.log_evidence(group, attentive).sum()


@compiled
def state_at(structure: Structure, data: Data, whitening: Whitening, position: Array) -> Any:
    return hmc.init(position, partial(_log_density, structure, data, whitening))


def _has_turned(cosine: Array, left: Array, right: Array, total: Array, *_: Any) -> Array:
    """Whether either end of a trajectory heads away from the line between them by more than an
    angle. With a right angle this is NUTS's own rule; any other is as symmetric, so as exact."""
    line = total - (left + right) / 2
    turned = [end @ line <= cosine * jnp.sqrt((end @ end) * (line @ line)) for end in (left, right)]
    return turned[0] | turned[1]


class Kernel(NamedTuple):
    """What `advance` is compiled for: a model, a number of draws and the largest tree depth."""

    structure: Structure
    draws: int
    depth: int


@compiled
def advance(
    kernel: Kernel,
    data: Data,
    whitening: Whitening,
    chain: Chain,
    key: Array,
    target: Array,
    cosine: Array,
) -> tuple[Chain, dict[str, Array]]:
    """Draws of NUTS. The step size adapts to the acceptance rate `target`, unless that is zero.
    `cosine` is that of the U-turn's angle."""
    structure, draws, depth = kernel
    _, adapt, _ = dual_averaging_adaptation(target)
    log_density = partial(_log_density, structure, data, whitening)
    metric = metrics.default_metric(jnp.ones(whitening.size))
    metric = metric._replace(check_turning=partial(_has_turned, cosine))

    def draw(chain: Chain, key: Array) -> tuple[Chain, dict[str, Array]]:
        tuning = chain.tuning
        step_size = jnp.exp(jnp.where(target > 0, tuning.log_step_size, tuning.log_step_size_avg))
        state, info = nuts.build_kernel()(key, chain.state, log_density, step_size, metric, depth)
        adapted = adapt(tuning, info.acceptance_rate)
        tuning = jax.tree.map(lambda new, old: jnp.where(target > 0, new, old), adapted, tuning)
        return Chain(state, tuning), {
            "position": state.position,
            "lp": state.logdensity,
            "energy": info.energy,
            "diverging": info.is_divergent,
            "n_steps": info.num_integration_steps,
            "acceptance_rate": info.acceptance_rate,
            "step_size": step_size,
        }

    return jax.lax.scan(draw, chain, jax.random.split(jax.random.wrap_key_data(key), draws))

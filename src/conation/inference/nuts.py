"""BlackJAX's NUTS on whitened coordinates.

The sampler moves a vector of standard-normal size. Its first part is the group vector, whitened by
the curvature at the mode. The rest is each subject's residual z from their Gaussian posterior under
the sites. With the Jacobian, the target is the exact posterior, however rough the sites are.

A spread may take either sign, since the two are equivalent. The sampler can then pass through zero,
where on a log scale it would linger in a long tail.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.adaptation.step_size import DualAveragingAdaptationState, dual_averaging_adaptation
from blackjax.mcmc import hmc, metrics, nuts, random_walk

from conation.core.compiling import compiled
from conation.core.parameters import Array
from conation.inference.importance import Sample
from conation.inference.likelihood import Data, Structure
from conation.inference.marginal import Marginal
from conation.inference.sites import Conditional, Sites
from conation.population.population import Group


class Kernel(NamedTuple):
    """What is compiled: so many draws a call, each of at most 2**doublings steps."""

    structure: Structure
    draws: int
    doublings: int


class Geometry(NamedTuple):
    """`centre + root @ u` gives the coefficients, then asinh(spread / `typical`) of each spread."""

    group: Group
    sites: Sites
    centre: Array
    root: Array
    typical: Array

    @classmethod
    def around(cls, marginal: Marginal, mode: np.ndarray) -> "Geometry":
        count = marginal.group.coefficients
        centre, root = mode.copy(), marginal.root(mode)[1]
        centre[count:], root[count:] = np.arcsinh(1), root[count:] / np.sqrt(2)
        return cls(marginal.group, marginal.sites, centre, root, np.exp(mode[count:]))

    def refitted(self, vectors: np.ndarray) -> "Geometry":
        """Centred on these draws of the group vector, and widened where they range further."""
        count = self.group.coefficients
        whole = np.hstack(
            [vectors[:, :count], np.arcsinh(np.exp(vectors[:, count:]) / self.typical)]
        )
        covariance = np.cov(np.linalg.solve(self.root, whole.T))
        values, axes = np.linalg.eigh(covariance)
        return self._replace(
            centre=whole.mean(axis=0), root=self.root @ axes * np.sqrt(values.clip(1))
        )

    @property
    def size(self) -> int:
        return len(self.centre) + self.sites.linear.size

    def population(self, position: Array) -> tuple[Array, Conditional, Array]:
        """The group vector, the subjects' conditional, and the log prior of the group's part.

        `position` may be a batch, shaped (draws, size).
        """
        xp, count = position.__array_namespace__(), self.group.coefficients
        whole = self.centre + (self.root * position[..., None, : len(self.centre)]).sum(axis=-1)
        coefficients, growth = whole[..., :count], xp.exp(whole[..., count:])
        spread = self.typical * (growth - 1 / growth) / 2
        log_priors = self.group.log_densities(xp.concatenate([coefficients, spread], axis=-1))
        return (
            xp.concatenate([coefficients, xp.log(abs(spread))], axis=-1),
            Conditional(self.sites, self.group.mean(coefficients), spread.T[..., None]),
            log_priors.sum(axis=-1) + xp.log(growth + 1 / growth).sum(axis=-1),
        )

    def unwhitened(self, position: Array) -> tuple[Array, Array, Array]:
        """The group vector, θ, and the log density of both, less the likelihood."""
        vector, given, log_prior = self.population(position)
        z = position[..., len(self.centre) :].reshape(
            *position.shape[:-1], *self.sites.linear.shape
        )
        eta = given.standardised(z.swapaxes(0, -2))
        subjects = given.log_jacobian - (eta**2).sum(axis=0) / 2
        return vector, given.theta(eta), log_prior + subjects.sum(axis=-1)

    def values(self, positions: np.ndarray) -> np.ndarray:
        """Each of a batch of positions as its group vector, followed by θ."""
        vectors, theta, _ = self.unwhitened(positions)
        return np.hstack([vectors, *theta])

    def moved(self, position: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """The position with the same group and this θ."""
        vector, given, _ = self.population(position)
        z = given.whitened((theta - given.prior_mean) / given.spread)
        return np.concatenate([position[: len(vector)], z.ravel()])


class Chain(NamedTuple):
    """A position, its log density and gradient, and the state of the step size's adaptation."""

    state: hmc.HMCState
    tuning: DualAveragingAdaptationState


def _log_density(structure: Structure, data: Data, geometry: Geometry, position: Array) -> Array:
    _, theta, log_prior = geometry.unwhitened(position)
    return log_prior + structure.log_likelihood(jax.lax.optimization_barrier(theta), data).sum()


@compiled
def regroup(steps: int, geometry: Geometry, sample: Sample, head: Array, seed: Array) -> Array:
    """A random walk of the group's part of a position, with every subject summed over their points
    in `sample`. That frees the group from the one point that each subject happens to hold."""

    def log_density(head: Array) -> Array:
        vector, _, log_prior = geometry.population(head)
        weights = sample.log_weights(geometry.group, vector)
        top = weights.max(axis=0)
        return log_prior + (top + jnp.log(jnp.exp(weights - top).sum(axis=0))).sum()

    walk = random_walk.normal_random_walk(log_density, 2.2 / np.sqrt(len(head)))
    keys = jax.random.split(jax.random.wrap_key_data(seed), steps * len(head))
    last, _ = jax.lax.scan(
        lambda state, key: (walk.step(key, state)[0], None), walk.init(head), keys
    )
    return last.position


@compiled
def state_at(structure: Structure, data: Data, geometry: Geometry, position: Array) -> hmc.HMCState:
    return hmc.init(position, partial(_log_density, structure, data, geometry))


def begin(position: np.ndarray, step_size: float) -> Chain:
    """The density is left unknown, and far too low, so that the first proposal is accepted.

    That spares compiling the likelihood once more for the sake of one point.
    """
    log_step = np.log(step_size)
    tuning = DualAveragingAdaptationState(log_step, log_step, np.int64(1), np.float64(0), log_step)
    return Chain(hmc.HMCState(position, np.float64(-1e12), np.zeros_like(position)), tuning)


def _has_turned(cosine: Array, left: Array, right: Array, total: Array, *_: Any) -> Array:
    """Whether either end of a trajectory heads away from the line between them by more than an
    angle. With a right angle this is NUTS's own rule; any other is as symmetric, so as exact."""
    line = total - (left + right) / 2
    first, second = (
        end @ line <= cosine * jnp.sqrt((end @ end) * (line @ line)) for end in (left, right)
    )
    return first | second


@compiled
def advance(
    kernel: Kernel,
    data: Data,
    geometry: Geometry,
    chain: Chain,
    seed: Array,
    target: Array,
    turn: Array,
) -> tuple[Chain, dict[str, Array]]:
    """The step size adapts to the acceptance rate `target`, unless that is zero. `turn` is the
    cosine of the angle at which a trajectory ends."""
    _, adapt, _ = dual_averaging_adaptation(target)
    log_density = partial(_log_density, kernel.structure, data, geometry)
    transition = nuts.build_kernel()
    mass = metrics.default_metric(jnp.ones(geometry.size))._replace(
        check_turning=partial(_has_turned, turn)
    )

    def draw(chain: Chain, key: Array) -> tuple[Chain, dict[str, Array]]:
        tuning = chain.tuning
        step_size = jnp.exp(jnp.where(target > 0, tuning.log_step_size, tuning.log_step_size_avg))
        state, info = transition(key, chain.state, log_density, step_size, mass, kernel.doublings)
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

    return jax.lax.scan(draw, chain, jax.random.split(jax.random.wrap_key_data(seed), kernel.draws))

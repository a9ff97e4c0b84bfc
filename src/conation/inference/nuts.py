"""BlackJAX's NUTS on whitened coordinates.

The sampler moves a vector of standard-normal size. Its first part is the group vector, whitened by
the curvature at the mode. The rest is each subject's residual z from their Gaussian posterior under
the sites. With the Jacobian, the target is the exact posterior, however rough the sites are.

A spread may take either sign, since the two are equivalent. The sampler can then pass through zero,
where on a log scale it would linger in a long tail.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.adaptation.step_size import dual_averaging_adaptation
from blackjax.mcmc import hmc, nuts

from conation.core.compiling import compiled
from conation.core.parameters import Array
from conation.inference.likelihood import Data, Structure
from conation.inference.marginal import Marginal
from conation.inference.population import Group
from conation.inference.sites import Conditional, Sites

BLOCK = 25
"""The draws that one call makes."""

_MOST_DOUBLINGS = 9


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

    @property
    def size(self) -> int:
        return len(self.centre) + self.sites.linear.size


class Chain(NamedTuple):
    """A position, its log density and gradient, and the state of the step size's adaptation."""

    state: hmc.HMCState
    tuning: Any


def unwhitened(geometry: Geometry, position: Array) -> tuple[Array, Array, Array]:
    """The group vector, θ, and the log density of both, less the likelihood."""
    group, entries = geometry.group, len(geometry.centre)
    whole = geometry.centre + (geometry.root * position[:entries]).sum(axis=1)
    coefficients, growth = whole[: group.coefficients], jnp.exp(whole[group.coefficients :])
    spread = geometry.typical * (growth - 1 / growth) / 2
    given = Conditional(geometry.sites, group.mean(coefficients), spread[:, None])
    eta = given.standardised(position[entries:].reshape(geometry.sites.linear.shape))
    log_density = (
        group.log_densities(jnp.concatenate([coefficients, spread])).sum()
        + jnp.log(growth + 1 / growth).sum()
        + (given.log_jacobian - (eta**2).sum(axis=0) / 2).sum()
    )
    return jnp.concatenate([coefficients, jnp.log(abs(spread))]), given.theta(eta), log_density


def begin(position: np.ndarray, step_size: float) -> Chain:
    """The density is left unknown, and far too low, so that the first proposal is accepted.

    That spares compiling the likelihood once more for the sake of one point.
    """
    log_step = np.log(step_size)
    tuning = (log_step, log_step, np.int64(1), np.float64(0), log_step)
    return Chain(hmc.HMCState(position, np.float64(-1e30), np.zeros_like(position)), tuning)


@compiled
def advance(
    structure: Structure, data: Data, geometry: Geometry, chain: Chain, seed: Array, target: Array
) -> tuple[Chain, dict[str, Array]]:
    """`BLOCK` draws. The step size adapts to the acceptance rate `target`, unless that is zero."""
    start, adapt, _ = dual_averaging_adaptation(target)
    kernel = nuts.build_kernel()

    def log_density(position: Array) -> Array:
        _, theta, log_prior = unwhitened(geometry, position)
        return log_prior + structure.log_likelihood(jax.lax.optimization_barrier(theta), data).sum()

    def draw(chain: Chain, key: Array) -> tuple[Chain, dict[str, Array]]:
        tuning = type(start(1.0))(*chain.tuning)
        step_size = jnp.exp(jnp.where(target > 0, tuning.log_step_size, tuning.log_step_size_avg))
        state, info = kernel(
            key, chain.state, log_density, step_size, jnp.ones(geometry.size), _MOST_DOUBLINGS
        )
        adapted = adapt(tuning, info.acceptance_rate)
        tuning = jax.tree.map(lambda new, old: jnp.where(target > 0, new, old), adapted, tuning)
        vector, theta, _ = unwhitened(geometry, state.position)
        return Chain(state, tuple(tuning)), {
            "values": jnp.concatenate([vector, theta.ravel()]),
            "lp": state.logdensity,
            "energy": info.energy,
            "diverging": info.is_divergent,
            "n_steps": info.num_integration_steps,
            "acceptance_rate": info.acceptance_rate,
            "step_size": step_size,
        }

    return jax.lax.scan(draw, chain, jax.random.split(jax.random.wrap_key_data(seed), BLOCK))

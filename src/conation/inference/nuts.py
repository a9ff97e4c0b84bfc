"""BlackJAX's NUTS on whitened coordinates.

The sampler moves a vector of standard-normal size. Its first part is the group vector, whitened by
the curvature at the mode. The rest is each subject's residual z from their Gaussian posterior under
the sites. With the Jacobian, the target is the exact posterior, however rough the sites are.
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
from conation.inference.population import Group
from conation.inference.sites import Conditional, Sites

BLOCK = 25
"""The draws that one call makes."""

_MOST_DOUBLINGS = 9


class Geometry(NamedTuple):
    """The group vector is `centre + root @ u`. `mass` is the diagonal of the inverse mass matrix."""

    group: Group
    sites: Sites
    centre: Array
    root: Array
    mass: Array


class Chain(NamedTuple):
    """A position, its log density and gradient, and the state of the step size's adaptation."""

    state: hmc.HMCState
    tuning: Any


def unwhitened(geometry: Geometry, position: Array) -> tuple[Array, Array, Array]:
    """The group vector, θ, and the log density of both, less the likelihood."""
    entries = len(geometry.centre)
    vector = geometry.centre + (geometry.root * position[:entries]).sum(axis=1)
    given = Conditional(geometry.sites, geometry.group, vector)
    eta = given.standardised(position[entries:].reshape(geometry.sites.linear.shape))
    subjects = given.log_jacobian - (eta**2).sum(axis=0) / 2
    return vector, given.theta(eta), geometry.group.log_priors(vector).sum() + subjects.sum()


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
            key, chain.state, log_density, step_size, geometry.mass, _MOST_DOUBLINGS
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

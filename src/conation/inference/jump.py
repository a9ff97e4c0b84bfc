"""The jump kernel, which lets a subject cross between modes that NUTS cannot.

Fresh candidates join each subject's present θ, the group takes a random walk under all of them,
and each subject picks one by importance weight. That is conditional importance resampling, and
leaves the posterior exactly as it is (Andrieu, Doucet & Holenstein 2010).
"""

import jax
import numpy as np
from blackjax.mcmc import random_walk

from conation.core.arithmetic import draw_index
from conation.core.compiling import compiled
from conation.core.parameters import Array
from conation.inference.approximation import size_factor
from conation.inference.importance import ImportanceSample
from conation.inference.likelihood import Likelihood
from conation.inference.mixture import Mixture, moments
from conation.inference.nuts import Chain, Whitening, seed, state_at
from conation.inference.weights import normalised

_CANDIDATES = 24
_STEPS_PER_ENTRY = 8
_STRETCHED_SHARE = 0.2
_EM_STEPS = 10


def jump(
    likelihood: Likelihood,
    whitening: Whitening,
    proposal: Mixture,
    chain: Chain,
    rng: np.random.Generator,
) -> Chain:
    group, theta, _ = whitening.unwhiten(chain.state.position)
    fresh = proposal.draw(_CANDIDATES * size_factor(likelihood) - 1, rng, stratified=False)
    points = np.hstack([theta[:, None], fresh])
    sample = ImportanceSample(points, likelihood.values(points), None, proposal.log_density(points))
    head = chain.state.position[: len(group)]
    head = _walk(_STEPS_PER_ENTRY * len(head), whitening, sample, head, seed(rng))
    group, _, signs = whitening.group(head)
    weights = normalised(sample.log_weights(likelihood.population, group))
    chosen = draw_index(weights, rng.random(theta.shape[1]))
    z = whitening.marginal.given(group).residuals(points[:, chosen, np.arange(len(chosen))])
    position = np.append(head, signs * z)
    return chain._replace(
        state=state_at(likelihood.structure, likelihood.data, whitening, position)
    )


@compiled
def _walk(
    steps: int, whitening: Whitening, sample: ImportanceSample, head: Array, key: Array
) -> Array:
    """Metropolis steps on p(group) · Π_subjects Σ_candidates weight, moving only the group."""

    def log_density(head: Array) -> Array:
        group, log_prior, _ = whitening.group(head)
        weights = sample.log_weights(whitening.marginal.population, group)
        return log_prior + jax.nn.logsumexp(weights, axis=0).sum()

    walk = random_walk.normal_random_walk(log_density, 2.2 / np.sqrt(len(head)))
    keys = jax.random.split(jax.random.wrap_key_data(key), steps)
    last, _ = jax.lax.scan(lambda at, key: (walk.step(key, at)[0], None), walk.init(head), keys)
    return last.position


def fitted_proposal(proposal: Mixture, theta: np.ndarray, spread: np.ndarray) -> Mixture:
    """Adapted to posterior draws (draws, coordinates, subjects), and stretched beyond them."""
    mean, covariance = moments(theta)
    far = Mixture.stretched(mean, covariance + proposal.covariances[1] / 100, spread)
    for _ in range(_EM_STEPS):
        proposal = proposal.adapted(
            theta.swapaxes(0, 1), np.full(theta[:, 0].shape, 1 / len(theta))
        )
    return proposal.joined(far, _STRETCHED_SHARE)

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
from conation.inference.weights import log_mean_exp, normalised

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
    population = likelihood.population
    group, theta, _, log_ratio = whitening.unwhiten(chain.state.position)
    subjects = np.arange(theta.shape[1])
    fresh = proposal.draw(_CANDIDATES * size_factor(likelihood), rng, stratified=False)
    points = np.hstack([theta[:, None], fresh])
    values = likelihood.values(points)
    # A careless subject's θ is no draw from their posterior, so all of their candidates are fresh.
    careless = rng.random(len(subjects)) < population.careless(group, values[0] + log_ratio)
    points = np.where(careless, points[:, 1:], points[:, :-1])
    values = np.where(careless, values[1:], values[:-1])
    sample = ImportanceSample(points, values, None, proposal.log_density(points))
    head = chain.state.position[: len(group)]
    head = _walk(_STEPS_PER_ENTRY * len(head), whitening, sample, head, seed(rng))
    group, _, signs = whitening.group(head)
    log_weights = sample.log_weights(population, group)
    chosen = draw_index(normalised(log_weights), rng.random(len(subjects)))
    z = whitening.marginal.given(group).residuals(points[:, chosen, subjects])
    careless = rng.random(len(subjects)) < population.careless(group, log_mean_exp(log_weights))
    z = np.where(careless, rng.standard_normal(z.shape), z)
    position = np.append(head, signs * z)
    return chain._replace(
        state=state_at(likelihood.structure, likelihood.data, whitening, position)
    )


@compiled
def _walk(
    steps: int, whitening: Whitening, sample: ImportanceSample, head: Array, key: Array
) -> Array:
    """Metropolis steps on p(group) · Π_subjects evidence, where an attentive subject's is their
    candidates' mean weight. Only the group moves."""
    population = whitening.marginal.population

    def log_density(head: Array) -> Array:
        group, log_prior, _ = whitening.group(head)
        weights = sample.log_weights(population, group)
        attentive = jax.nn.logsumexp(weights, axis=0) - np.log(len(weights))
        return log_prior + population.log_evidence(group, attentive).sum()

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

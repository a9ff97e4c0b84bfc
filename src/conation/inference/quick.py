"""The quick method's draws, by importance sampling of the subjects and then of the group."""

import numpy as np

from conation.inference.approximation import Approximation
from conation.inference.draws import Draws, with_careless
from conation.inference.group_sampling import GroupProposal, sample_group
from conation.inference.importance import importance_sample, pooled
from conation.inference.likelihood import Likelihood
from conation.inference.mixture import Mixture, moments
from conation.inference.reweighting import Reweighted

LEAST_ESS = 100
_PILOT_DRAWS = 250
_PASSES = 3
_GROWTH = 1.2
"""Another pass follows if subjects' SDs of some parameter grew by this factor."""

_FEW_SUBJECTS = 40


def quick_draws(
    likelihood: Likelihood, found: Approximation, rng: np.random.Generator
) -> tuple[Draws, Reweighted, float]:
    """Each pass adds points beyond where the subjects were last found, reweights them all, and
    samples the group. Also returns the last pass's points, and the ESS of its group vectors."""
    population = likelihood.population
    marginal = found.marginal
    proposal = GroupProposal.around(found)
    groups, _, proposal = sample_group(found, marginal.log_density, proposal, LEAST_ESS, rng)
    thetas = []
    for batch in marginal.batches(groups[:_PILOT_DRAWS]):
        z = rng.standard_normal(population.mean(batch).shape)
        thetas.append(population.unwhiten(batch, marginal.given(batch).eta(z)))
    mean, covariance = moments(np.hstack(thetas).swapaxes(0, 1))
    samples = [found.sample]
    mixtures = [found.proposal]
    for done in range(_PASSES):
        spread = np.quantile(population.spread(groups), 0.9, axis=1)
        mixtures.append(Mixture.stretched(mean, covariance, spread))
        samples.append(importance_sample(likelihood, mixtures[-1], samples[0].theta.shape[1], rng))
        posterior = Reweighted(pooled(samples, mixtures), marginal, found.mode)
        # The tails take more draws where subjects are few, or where another pass was needed.
        target = 1500 if done or len(mean) < _FEW_SUBJECTS else 400
        groups, reached, proposal = sample_group(
            found, posterior.log_density, proposal, target, rng
        )
        theta = posterior.subjects(groups[:_PILOT_DRAWS], rng)
        if reached < LEAST_ESS:
            continue
        before = covariance
        mean, covariance = moments(theta)
        growth = np.einsum("sdd->sd", covariance) / np.einsum("sdd->sd", before)
        if growth.mean(axis=0).max() < _GROWTH**2:
            break
        covariance += before / 100  # A few heavy points could leave it singular.
    theta = np.concatenate([theta, posterior.subjects(groups[_PILOT_DRAWS:], rng)])
    careless = np.zeros(len(mean))
    if population.has_careless:
        some = groups[:_PILOT_DRAWS]
        careless = population.careless(some, posterior.attentive_evidence(some)).mean(axis=0)
    theta = with_careless(population, groups, theta, careless, rng)
    return Draws(groups[None], theta[None], careless, {}), posterior, reached

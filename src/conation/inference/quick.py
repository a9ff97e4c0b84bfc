"""The quick method's draws, by importance sampling of the subjects and then of the group."""

import numpy as np

from conation.inference.approximation import Approximation
from conation.inference.draws import Draws
from conation.inference.group_sampling import GroupProposal, sample_group
from conation.inference.importance import ImportanceSample, importance_sample
from conation.inference.likelihood import Likelihood
from conation.inference.mixture import Mixture, moments
from conation.inference.reweighting import Reweighted
from conation.inference.weights import log_mean_exp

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
        posterior = Reweighted(_pooled(samples, mixtures), marginal, found.mode)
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
    return Draws(groups[None], theta[None], {}), posterior, reached


def _pooled(samples: list[ImportanceSample], proposals: list[Mixture]) -> ImportanceSample:
    """Samples of one size, as if each point had come from any of their proposals."""
    theta = np.hstack([sample.theta for sample in samples])
    values = np.vstack([sample.log_likelihood for sample in samples])
    densities = np.stack([proposal.log_density(theta) for proposal in proposals])
    return ImportanceSample(theta, values, None, log_mean_exp(densities))

"""New subjects' posteriors under a cohort's draws of the group, which they leave as they are."""

import numpy as np

from conation.inference.draws import Draws, with_careless
from conation.inference.importance import importance_sample, match_moments, pooled
from conation.inference.likelihood import Likelihood
from conation.inference.mixture import Mixture, moments
from conation.inference.modes import subject_modes
from conation.inference.reweighting import Reweighted
from conation.inference.weights import ess, normalised, tempered

_POINTS = 2048
_ROUNDS = 3


def score_draws(
    likelihood: Likelihood, groups: np.ndarray, rng: np.random.Generator
) -> tuple[Draws, np.ndarray]:
    """One θ for each subject and each of `groups`, and the ESS of each subject's points.

    Each subject's draws are resampled by how well each group explains them. So they have the
    posterior of a refit with that one subject added, whoever else is scored with them.
    """
    population = likelihood.population
    group = groups.mean(axis=0)
    spread = np.quantile(population.spread(groups), 0.9, axis=1)
    marginal = subject_modes(likelihood, population.mean(group), group, steps=8)[2]
    gaussian = Mixture.of(marginal.given(group))
    far = Mixture.stretched(gaussian.means[1], gaussian.covariances[1], spread)
    near = gaussian.joined(far, 0.5)
    for _ in range(_ROUNDS):
        sample = importance_sample(likelihood, near, _POINTS // 4, rng)
        weights = tempered(sample.log_weights(population, group), _POINTS / 40)
        near = near.adapted(sample.theta, weights)
    far = Mixture.stretched(*moments(near.draw(_POINTS // 4, rng, True).swapaxes(0, 1)), spread)
    samples = [importance_sample(likelihood, each, _POINTS, rng) for each in (near, far)]
    marginal = match_moments(samples[0], population, group)
    sample = pooled(samples, [near, far])
    posterior = Reweighted(sample, marginal, group)
    attentive = posterior.attentive_evidence(groups)
    by_group = normalised(population.log_evidence(groups, attentive))
    careless = population.careless(groups, attentive)
    theta = with_careless(population, groups, posterior.subjects(groups, rng), careless, rng)
    places = (np.arange(len(groups)) + rng.random()) / len(groups)
    chosen = np.column_stack([own.cumsum()[:-1].searchsorted(places) for own in by_group.T])
    theta = np.take_along_axis(theta, chosen[:, None], axis=0)
    draws = Draws(groups[None], theta[None], (by_group * careless).sum(axis=0), {})
    return draws, np.minimum(ess(by_group), ess(normalised(sample.log_weights(population, group))))

"""The quick method's draws, by importance sampling of the subjects and then of the group."""

import numpy as np

from conation.inference.draws import Draws
from conation.inference.group_sampling import GroupSampler
from conation.inference.importance import pooled, weigh
from conation.inference.laplace import Approximation
from conation.inference.likelihood import Likelihood
from conation.inference.marginal import Marginal
from conation.inference.mixture import Mixture, moments
from conation.inference.reweighting import Reweighted

DRAWS = 1000
_TRIAL_DRAWS = 250
_PASSES = 3
_GROWTH = 1.2
"""Another pass follows if subjects' SDs of some parameter grew by this factor."""

_LEAST_EFFECTIVE, _USUAL_EFFECTIVE, _MOST_EFFECTIVE = 100, 400, 1500
"""Draws of the group. Its tails take more where subjects are few, or another pass was needed."""

_FEW = 40


def draw_approximately(
    likelihood: Likelihood, found: Approximation, rng: np.random.Generator
) -> tuple[Draws, Reweighted, bool]:
    """Each pass adds points beyond where the subjects were last found, and reweights them all.

    Also returns the last pass's points, and whether enough draws counted in it. If not, the draws
    are an earlier pass's.
    """
    marginal, mode = found.marginal, found.mode
    samples, proposals, sampler = [found.sample], [found.proposal], GroupSampler(marginal, mode)
    source: Marginal | Reweighted = marginal
    vectors, _ = sampler.draw(source.log_densities, DRAWS, _LEAST_EFFECTIVE, rng)
    theta = source.subjects(vectors[:_TRIAL_DRAWS], rng)
    mean, covariance = moments(theta)
    for done in range(_PASSES):
        spread = np.quantile(marginal.group.spread(vectors)[..., 0], 0.9, axis=1)
        proposals.append(Mixture.stretched(mean, covariance, spread))
        points = proposals[-1].draw(len(found.sample.log_likelihood), rng, balanced=True)
        samples.append(weigh(likelihood, proposals[-1], points))
        posterior = Reweighted(pooled(samples, proposals), marginal, mode)
        wanted = _MOST_EFFECTIVE if done or len(mean) < _FEW else _USUAL_EFFECTIVE
        drawn, counting = sampler.draw(posterior.log_densities, DRAWS, wanted, rng)
        if counting < _LEAST_EFFECTIVE:
            continue
        source, vectors, before = posterior, drawn, covariance
        theta = source.subjects(vectors[:_TRIAL_DRAWS], rng)
        mean, covariance = moments(theta)
        growth = np.einsum("sdd->sd", covariance) / np.einsum("sdd->sd", before)
        if growth.mean(axis=0).max() < _GROWTH**2:
            break
        covariance += before / 100  # A few heavy points could leave it singular.
    theta = np.concatenate([theta, source.subjects(vectors[_TRIAL_DRAWS:], rng)])
    return Draws(vectors[None], theta[None], {}), posterior, counting >= _LEAST_EFFECTIVE

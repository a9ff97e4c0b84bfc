"""Where both methods start: Newton's method, then adaptive importance sampling of the subjects."""

from itertools import product
from typing import NamedTuple

import numpy as np

from conation.core.arithmetic import draw_index
from conation.inference.importance import ImportanceSample, importance_sample, match_moments
from conation.inference.likelihood import Likelihood
from conation.inference.marginal import Marginal
from conation.inference.mixture import Mixture
from conation.inference.modes import joint_mode, subject_modes
from conation.inference.weights import ess, log_mean_exp, normalised, tempered

_PROFILE_POINTS = (-2.6, -1.3, 0.0, 1.3, 2.6)
_COMPONENTS = 12
_SMALL_TABLE = 30_000
_TOLERANCE = 0.4
"""The most that a round may move any group entry, in posterior SDs, once the fit has settled."""

_LOW_ESS = 0.15
_MOST_LOW_ESS = 0.04
"""Mixtures are needed if over this share of subjects have a relative ESS under `_LOW_ESS`."""


class Approximation(NamedTuple):
    """The sites and the group's mode after a round, which drew `sample` from `proposal`."""

    marginal: Marginal
    mode: np.ndarray
    proposal: Mixture
    sample: ImportanceSample
    settled: bool

    @property
    def log_weights(self) -> np.ndarray:
        return self.sample.log_weights(self.marginal.population, self.mode)

    @property
    def log_posterior(self) -> float:
        """Of `mode`, with the subjects integrated out by importance sampling."""
        population = self.marginal.population
        subjects = population.log_evidence(self.mode, log_mean_exp(self.log_weights))
        return subjects.sum() + population.prior.log_prob(self.mode)

    @property
    def has_mixture(self) -> bool:
        return len(self.proposal.shares) > 2

    @property
    def needs_mixture(self) -> bool:
        weights = normalised(self.log_weights)
        low = ess(weights) < _LOW_ESS * len(weights)
        return (low * (1 - self.marginal.careless(self.mode))).mean() > _MOST_LOW_ESS

    def next_proposal(self) -> Mixture:
        """A mixture of one is matched to the sample's moments, as the sites already are."""
        if not self.has_mixture:
            return Mixture.of(self.marginal.given(self.mode))
        logs = self.log_weights
        return self.proposal.adapted(self.sample.theta, tempered(logs, len(logs) / 10))


def approximate(likelihood: Likelihood, rng: np.random.Generator) -> Approximation:
    """Start the group from several places, and adapt the one with the most evidence."""
    starts = []
    for start in likelihood.population.starting_points():
        marginal, mode = joint_mode(likelihood, start)
        proposal = Mixture.of(marginal.given(mode))
        starts.append(_round(likelihood, mode, proposal, _batch_size(likelihood), rng))
    found = max(starts, key=lambda approximation: approximation.log_posterior)
    found = _adapt(likelihood, found, found.next_proposal(), [1, 2, 4, 4, 4], 3, rng)
    if found.needs_mixture:
        return with_mixture(likelihood, found, rng)
    if found.settled:
        return found
    return _adapt(likelihood, found, found.next_proposal(), [4] * 4 + [8] * 12, 1, rng)


def with_mixture(
    likelihood: Likelihood, found: Approximation, rng: np.random.Generator
) -> Approximation:
    """The group often moves once second modes and plateaus count, so they are sought twice."""
    for least in 3, 5:
        batches = [6 * size_factor(likelihood)] * 2 * least
        found = _adapt(likelihood, found, _components(likelihood, found, rng), batches, least, rng)
    return found


def size_factor(likelihood: Likelihood) -> int:
    """How many times the usual number of draws a table is small enough to afford: 1 to 4."""
    return int(np.clip(_SMALL_TABLE // likelihood.lanes.row.size, 1, 4))


def _batch_size(likelihood: Likelihood) -> int:
    return 16 * max(4, len(likelihood.population.coordinates) * 3 // 4)


def _adapt(
    likelihood: Likelihood,
    found: Approximation,
    proposal: Mixture,
    batches: list[int],
    least: int,
    rng: np.random.Generator,
) -> Approximation:
    """Rounds of so many `batches` of draws each, until `least` are done and the mode settles."""
    for done, count in enumerate(batches, 1):
        draws = count * _batch_size(likelihood)
        found = _round(likelihood, found.mode, proposal, draws, rng)
        if found.settled and done >= least:
            break
        proposal = found.next_proposal()
    return found


def _round(
    likelihood: Likelihood,
    group: np.ndarray,
    proposal: Mixture,
    draws: int,
    rng: np.random.Generator,
) -> Approximation:
    """Draw a sample, match the sites to it and move the group; then match and move once more."""
    sample = importance_sample(likelihood, proposal, draws, rng)
    mode = group
    for _ in range(2):
        marginal = match_moments(sample, likelihood.population, mode)
        mode = marginal.newton_step(mode)
    sd = np.linalg.norm(marginal.laplace(mode)[1], axis=1)
    settled = bool((abs(mode - group) < _TOLERANCE * sd).all())
    return Approximation(marginal, mode, proposal, sample, settled)


def _components(likelihood: Likelihood, found: Approximation, rng: np.random.Generator) -> Mixture:
    """Gaussians at the heaviest points of each subject's profile posteriors, which find second
    modes and plateaus, and at points resampled by weight, which follow a thin ridge."""
    group = found.mode
    posteriors = [found.marginal.given(group)]
    centre = posteriors[0].moments()[0]
    masses = [np.full(centre.shape[1], np.inf)]
    for axis, place in product(np.eye(len(centre), dtype=bool), _PROFILE_POINTS):
        theta = likelihood.population.unwhiten(group, np.where(axis[:, None], place, centre))
        _, height, marginal = subject_modes(likelihood, theta, group, held=axis)
        posteriors.append(marginal.given(group))
        masses.append(height + posteriors[-1].log_jacobian)
    resampled = 4 * size_factor(likelihood)
    for uniform in rng.random((resampled, centre.shape[1])):
        chosen = draw_index(normalised(found.log_weights), uniform)
        theta = found.sample.theta[:, chosen, np.arange(len(chosen))]
        posteriors.append(subject_modes(likelihood, theta, group, True, 1)[2].given(group))
        masses.append(masses[0])
    heaviest = np.argsort(-np.stack(masses), axis=0)[: _COMPONENTS + resampled]
    return Mixture.of(*posteriors).keeping(heaviest)

"""Where both methods start: Gaussian sites and the group's mode.

Newton's method finds each subject's mode and curvature. Alone, that slides along ridges such as
the one between learning rate and sensitivity, so importance sampling then corrects the sites.
Where one Gaussian is a poor proposal for some subjects, a mixture takes over.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from conation.inference.importance import Sample, match_moments, weigh
from conation.inference.likelihood import Likelihood
from conation.inference.marginal import Marginal
from conation.inference.mixture import Mixture
from conation.inference.modes import Point, newton_step
from conation.inference.weights import effective, log_mean_exp, normalised, tempered

_NEWTON_STEPS = 8
_PLACES = (-2.6, -1.3, 0.0, 1.3, 2.6)
_COMPONENTS = 12
_SMALL = 30_000
_ROUNDS = 16
_SETTLED = 0.4
"""The most that a round may move any group entry, in posterior SDs, once the fit has settled."""

_UNEVEN, _MOST_UNEVEN = 0.15, 0.04
"""One Gaussian will not do if under this share of draws count, for over that share of subjects."""


@dataclass(frozen=True, eq=False)
class Approximation:
    """`mixture` is None while one Gaussian serves. The last round drew `sample` from `proposal`."""

    marginal: Marginal
    mode: np.ndarray
    sample: Sample
    proposal: Mixture
    mixture: Mixture | None
    settled: bool

    @property
    def log_weights(self) -> np.ndarray:
        return self.sample.log_weights(self.marginal.group, self.mode)

    @property
    def height(self) -> float:
        """The log posterior density of `mode`, with the subjects integrated out."""
        priors = self.marginal.group.log_priors(self.mode)
        return float(log_mean_exp(self.log_weights).sum() + priors.sum())

    @property
    def rough(self) -> bool:
        shares = effective(self.log_weights) / len(self.sample.log_likelihood)
        return bool((shares < _UNEVEN).mean() > _MOST_UNEVEN)


def approximate(likelihood: Likelihood, rng: np.random.Generator) -> Approximation:
    """Start the group from several places, and refine the one with the most evidence."""
    draws = _unit(likelihood)
    found = [
        refine(likelihood, *_from_modes(likelihood, start), None, draws, rng)
        for start in _starts(likelihood)
    ]
    best = max(found, key=lambda approximation: approximation.height)
    for more in 1, 2:
        best = refine(likelihood, best.marginal, best.mode, None, more * draws, rng)
    best = _settle(likelihood, best, 4 * draws, 1, 3, rng)
    if best.rough:
        return with_mixture(likelihood, best, rng)
    return best if best.settled else _settle(likelihood, best, 4 * draws, 1, _ROUNDS, rng)


def with_mixture(
    likelihood: Likelihood, found: Approximation, rng: np.random.Generator
) -> Approximation:
    """Add Gaussians along each subject's profile likelihoods, which find second modes, curved
    ridges and plateaus. The group often moves once those count, so this is done twice."""
    draws = 6 * _unit(likelihood) * effort(likelihood)
    for fewest in 3, 5:
        found = replace(found, mixture=_profiles(likelihood, found, rng))
        found = _settle(likelihood, found, draws, fewest, 2 * fewest, rng)
    return found


def effort(likelihood: Likelihood) -> int:
    """How many times the usual work a small table can afford."""
    return int(np.clip(_SMALL // likelihood.lanes.row.size, 1, 4))


def _profiles(likelihood: Likelihood, found: Approximation, rng: np.random.Generator) -> Mixture:
    group, given = likelihood.population.group, found.marginal.given(found.mode)
    centre, posteriors, masses = given.moments()[0], [given], [np.inf + 0 * given.log_jacobian]
    for axis, place in product(np.eye(len(centre), dtype=bool), _PLACES):
        point = Point.at(likelihood, given.theta(np.where(axis[:, None], place, centre)))
        for _ in range(_NEWTON_STEPS // 2):
            point, sites = newton_step(likelihood, point, found.mode, held=axis)
        posteriors.append(Marginal(group, sites).given(found.mode))
        eta = (point.theta - given.prior_mean) / given.spread
        masses.append(point.value - (eta**2).sum(axis=0) / 2 + posteriors[-1].log_jacobian)
    # Points that the last sample favoured get a Gaussian too, which follows a thin ridge further.
    anchors = _resampled(found, 4 * effort(likelihood), rng)
    for theta in anchors:
        _, sites = newton_step(likelihood, Point.at(likelihood, theta), found.mode, held=True)
        posteriors.append(Marginal(group, sites).given(found.mode))
        masses.append(masses[0])
    best = np.argsort(-np.stack(masses), axis=0)[: _COMPONENTS + len(anchors)]
    return Mixture.of(*posteriors).keeping(best)


def _resampled(found: Approximation, draws: int, rng: np.random.Generator) -> np.ndarray:
    """(draws, coordinates, subjects) from the latest sample, by importance weight."""
    edges, theta = normalised(found.log_weights).cumsum(axis=0)[:-1].T, found.sample.theta
    chosen = np.array([*map(np.searchsorted, edges, rng.random((len(edges), draws)))]).T
    return np.take_along_axis(theta, chosen[None], axis=1).swapaxes(0, 1)


def _unit(likelihood: Likelihood) -> int:
    """The draws in a first round."""
    return 16 * max(4, len(likelihood.population.coordinates) * 3 // 4)


def _settle(
    likelihood: Likelihood,
    found: Approximation,
    draws: int,
    fewest: int,
    most: int,
    rng: np.random.Generator,
) -> Approximation:
    for done in range(1, most + 1):
        more = draws * (1 + (done > fewest + 3))
        found = refine(likelihood, found.marginal, found.mode, found.mixture, more, rng)
        if found.settled and done >= fewest:
            break
    return found


def refine(
    likelihood: Likelihood,
    marginal: Marginal,
    vector: np.ndarray,
    mixture: Mixture | None,
    draws: int,
    rng: np.random.Generator,
) -> Approximation:
    """One round of sampling. The same draws are reweighted as the group moves."""
    proposal = mixture or Mixture.of(marginal.given(vector))
    sample, mode = weigh(likelihood, proposal, proposal.draw(draws, rng, balanced=True)), vector
    for _ in range(2):
        marginal = match_moments(sample, marginal, mode)
        mode = marginal.climb(mode, 1)
    if mixture:
        weights = tempered(sample.log_weights(marginal.group, mode), draws / 10)
        mixture = mixture.adapted(sample.theta, weights)
    uncertainty = np.linalg.norm(marginal.root(mode)[1], axis=1)
    settled = bool((abs(mode - vector) < _SETTLED * uncertainty).all())
    return Approximation(marginal, mode, sample, proposal, mixture, settled)


def _starts(likelihood: Likelihood) -> list[np.ndarray]:
    """The prior's centre, and a point on either side that moves neighbouring entries apart."""
    group = likelihood.population.group
    spreads = group.scale[group.coefficients :]
    levels = (group.design == 1).all(axis=2) @ spreads
    shift = np.minimum(levels, group.scale[: group.coefficients]) * (-1.0) ** np.cumsum(levels > 0)
    return [
        np.concatenate([group.centre[: group.coefficients] + side * shift, np.log(spreads)])
        for side in (0, 1, -1)
    ]


def _from_modes(likelihood: Likelihood, vector: np.ndarray) -> tuple[Marginal, np.ndarray]:
    """Newton steps for the subjects, and once those are near their modes, for the group too."""
    group = likelihood.population.group
    point = Point.at(likelihood, group.mean(vector))
    for step in range(_NEWTON_STEPS):
        point, sites = newton_step(likelihood, point, vector)
        if step >= _NEWTON_STEPS // 2:
            vector = Marginal(group, sites).climb(vector, 1)
    return Marginal(group, sites), vector

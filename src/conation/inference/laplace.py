"""The quick method, and NUTS's starting point: Gaussian sites and the group's mode.

Newton's method finds each subject's mode and curvature. Alone, that slides along ridges such as
the one between learning rate and sensitivity, so importance sampling then corrects the sites.
"""

from dataclasses import dataclass

import numpy as np

from conation.inference.draws import Draws
from conation.inference.importance import Sample, match_moments, sample_subjects
from conation.inference.likelihood import Likelihood
from conation.inference.marginal import Marginal
from conation.inference.sites import sites_through
from conation.inference.weights import log_mean_exp

DRAWS = 1000
_STARTS = 3
_NEWTON_STEPS = 8
_ROUNDS = 20
_SETTLED = 0.5
"""The most that a round may move any group entry, in posterior SDs, once the fit has settled."""


@dataclass(frozen=True, eq=False)
class Approximation:
    marginal: Marginal
    mode: np.ndarray
    sample: Sample
    settled: bool

    @property
    def height(self) -> float:
        evidence = log_mean_exp(self.sample.log_weights(self.marginal, self.mode)).sum()
        return float(evidence + self.marginal.group.log_priors(self.mode).sum())


def approximate(likelihood: Likelihood, rng: np.random.Generator) -> Approximation:
    """Start the group from several places, and refine the one with the most evidence."""
    draws = 16 * max(4, len(likelihood.population.coordinates) * 3 // 4)
    found = [
        refine(likelihood, *_from_modes(likelihood, start), draws, rng)
        for start in _starts(likelihood)
    ]
    best = max(found, key=lambda approximation: approximation.height)
    for round_ in range(_ROUNDS):
        best = refine(likelihood, best.marginal, best.mode, draws * (1, 2, 4)[min(round_, 2)], rng)
        if best.settled and round_ >= 2:
            break
    return best


def draw_approximately(
    approximation: Approximation, rng: np.random.Generator, draws: int = DRAWS
) -> Draws:
    marginal = approximation.marginal
    vectors = marginal.draw(approximation.mode, draws, rng)
    thetas = []
    for batch in marginal.batches(vectors):
        given = marginal.given(batch)
        thetas.append(given.theta(given.standardised(rng.standard_normal(given.prior_mean.shape))))
    return Draws(vectors[None], np.concatenate(thetas, axis=1).swapaxes(0, 1)[None], {})


def _starts(likelihood: Likelihood) -> list[np.ndarray]:
    """The prior's centre, and a point on either side that moves neighbouring entries apart."""
    group = likelihood.population.group
    spreads = group.scale[group.coefficients :]
    levels = (group.design == 1).all(axis=2) @ spreads
    shift = np.minimum(levels, group.scale[: group.coefficients]) * (-1.0) ** np.cumsum(levels > 0)
    return [
        np.concatenate([group.centre[: group.coefficients] + side * shift, np.log(spreads)])
        for side in (0, 1, -1)[:_STARTS]
    ]


def _from_modes(likelihood: Likelihood, vector: np.ndarray) -> tuple[Marginal, np.ndarray]:
    group = likelihood.population.group
    theta, unit = group.mean(vector), group.spread(vector)
    size, everyone = len(theta), np.arange(theta.shape[1])
    nudges = 1e-5 * np.diag(unit[:, 0])[..., None]
    value, gradient = (part[..., 0, :] for part in likelihood(theta[:, None]))
    for step in range(_NEWTON_STEPS):
        precision = (gradient[:, None] - likelihood(theta[:, None] + nudges)[1]) / (1e-5 * unit)
        marginal = Marginal(group, sites_through(precision, theta, gradient, unit))
        if step >= 2:
            vector = marginal.climb(vector, 2)
        given = marginal.given(vector)
        move = given.theta(given.standardised(np.zeros((size, 1)))) - theta
        move /= np.maximum(1, abs(move / unit).max(axis=0) / 2)
        tried = theta[:, None] + move[:, None] * np.array([1, 0.4, 0.1])[:, None]
        values, gradients = likelihood(tried)
        tried = np.concatenate([theta[:, None], tried], axis=1)
        values, gradients = (
            np.vstack([value, values]),
            np.concatenate([gradient[:, None], gradients], axis=1),
        )
        eta = (tried - given.prior_mean[:, None]) / given.spread[:, None]
        best = (values - (eta**2).sum(axis=0) / 2).argmax(axis=0)
        theta, value, gradient = (
            tried[:, best, everyone],
            values[best, everyone],
            gradients[:, best, everyone],
        )
    return marginal, vector


def refine(
    likelihood: Likelihood,
    marginal: Marginal,
    vector: np.ndarray,
    draws: int,
    rng: np.random.Generator,
) -> Approximation:
    """One round of sampling. The same draws are reweighted as the group moves."""
    sample, mode = sample_subjects(likelihood, marginal, vector, draws, rng), vector
    for _ in range(2):
        marginal = match_moments(sample, marginal, mode)
        mode = marginal.climb(mode, 2)
    uncertainty = np.linalg.norm(marginal.root(mode)[1], axis=1)
    return Approximation(
        marginal, mode, sample, bool((abs(mode - vector) < _SETTLED * uncertainty).all())
    )

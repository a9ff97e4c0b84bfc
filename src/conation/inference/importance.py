"""Importance sampling of each subject's posterior, for better sites and for the evidence."""

from dataclasses import dataclass

import numpy as np

from conation.core.errors import InputError
from conation.inference.likelihood import Likelihood
from conation.inference.marginal import Marginal
from conation.inference.sites import covariance_of, sites_through
from conation.inference.weights import tempered

_WIDER = 1.1
_FROM_POPULATION = 8
"""One draw in this many comes from the population, which bounds the weights and finds second
modes. The rest come from the sites' posterior, made a little wider."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Draws for each subject, shaped (coordinates, draws, subjects) or (draws, subjects)."""

    theta: np.ndarray
    log_likelihood: np.ndarray
    gradient: np.ndarray
    log_proposal: np.ndarray

    def log_weights(self, marginal: Marginal, vector: np.ndarray) -> np.ndarray:
        """Their mean is each subject's evidence under this group vector."""
        spread = marginal.group.spread(vector)
        eta = (self.theta - marginal.group.mean(vector)[:, None]) / spread[:, None]
        log_prior = -(eta**2).sum(axis=0) / 2 - np.log(spread).sum()
        return self.log_likelihood + log_prior - self.log_proposal


def sample_subjects(
    likelihood: Likelihood,
    marginal: Marginal,
    vector: np.ndarray,
    draws: int,
    rng: np.random.Generator,
) -> Sample:
    given = marginal.given(vector)
    size, subjects = given.prior_mean.shape
    # Pairs of opposite draws cancel the odd part of the error.
    half = rng.standard_normal((size, draws // 2, subjects))
    z, broad = (
        np.stack([half, -half], axis=2).reshape(size, -1, subjects),
        draws // _FROM_POPULATION,
    )
    eta = np.concatenate([z[:, :broad], given.standardised(_WIDER * z[:, broad:])], axis=1)
    whitened = np.concatenate([given.whitened(z[:, :broad]) / _WIDER, z[:, broad:]], axis=1)
    narrow = -(whitened**2).sum(axis=0) / 2 - given.log_jacobian - size * np.log(_WIDER)
    share = broad / draws
    log_proposal = np.logaddexp(np.log1p(-share) + narrow, np.log(share) - (eta**2).sum(axis=0) / 2)
    theta = given.theta(eta)
    values, gradients = likelihood(theta)
    impossible = np.isneginf(values).all(axis=0)
    if impossible.any():
        raise InputError(
            f"{likelihood.structure.model.name} gives the data of subject "
            f"{likelihood.trials.subjects[impossible.argmax()]} no probability at any value tried. "
            "Check the values given with --set, and that the model's signals stay finite."
        )
    return Sample(theta, values, gradients, log_proposal - np.log(given.spread).sum())


def match_moments(sample: Sample, marginal: Marginal, vector: np.ndarray) -> Marginal:
    """Sites whose posterior has the weighted sample's mean and covariance.

    They come from regressing the likelihood's gradient on θ. By Stein's identity that is the
    moment match of expectation propagation, and it has no sampling error at all where the
    likelihood is Gaussian or flat.
    """
    size, draws, _ = sample.theta.shape
    spread = marginal.group.spread(vector)
    weights = tempered(sample.log_weights(marginal, vector), min(draws / 3, 6 * size))
    theta, gradient = ((part * weights).sum(axis=1) for part in (sample.theta, sample.gradient))
    offsets = np.moveaxis((sample.theta - theta[:, None]) / spread[:, None], -1, 0)
    pulls = np.moveaxis((sample.gradient - gradient[:, None]) * spread[:, None], -1, 0)
    weighted = offsets * weights.T[:, None]
    covariance = weighted @ offsets.mT + 1e-12 * np.eye(size)
    precision = -np.linalg.solve(covariance, weighted @ pulls.mT)
    precision = (precision + precision.mT) / 2
    sites = sites_through(
        np.moveaxis(precision, 0, -1) / (spread[:, None] * spread), theta, gradient, spread
    )
    matched = Marginal(marginal.group, sites)
    values, vectors = np.linalg.eigh(precision)
    wanted = (vectors**2 / (1 + values.clip(-0.6))[:, None]).sum(axis=(0, 2))
    held = np.einsum("dds->d", covariance_of(matched.given(vector).moments()[1]))
    return Marginal(marginal.group, sites, wanted - held)

"""Importance sampling of each subject's posterior, for better sites and for the evidence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from conation.core.errors import InputError
from conation.core.parameters import Array
from conation.inference.likelihood import Likelihood
from conation.inference.marginal import Marginal
from conation.inference.mixture import Mixture
from conation.inference.sites import sites_at, with_eigenvalues
from conation.inference.weights import log_mean_exp, tempered
from conation.population.population import Group


class Sample(NamedTuple):
    """Points for each subject, shaped (coordinates, draws, subjects) or (draws, subjects).

    Only `match_moments` needs the `gradient`.
    """

    theta: np.ndarray
    log_likelihood: np.ndarray
    gradient: Array
    log_proposal: np.ndarray

    def log_weights(self, group: Group, vector: Array) -> Array:
        """Their mean is each subject's evidence under this group vector."""
        precision = (1 / group.spread(vector))[:, None]
        eta = (self.theta - group.mean(vector)[:, None]) * precision
        log_prior = -sum(eta**2) / 2 - vector[group.coefficients :].sum()
        return self.log_likelihood + log_prior - self.log_proposal


def weigh(likelihood: Likelihood, proposal: Mixture, theta: np.ndarray) -> Sample:
    values, gradients = likelihood(theta)
    impossible = np.isneginf(values).all(axis=0)
    if impossible.any():
        raise InputError(
            f"{likelihood.structure.model.name} gives the data of subject "
            f"{likelihood.trials.subjects[impossible.argmax()]} no probability at any value tried. "
            "Check the values given with --set, and that the model's signals stay finite."
        )
    return Sample(theta, values, gradients, proposal.log_density(theta))


def pooled(samples: Sequence[Sample], proposals: Sequence[Mixture]) -> Sample:
    """Samples of one size as if each point had come from any of their proposals."""
    theta, values, gradients, _ = (
        np.concatenate(parts, -2) for parts in zip(*samples, strict=True)
    )
    densities = np.stack([proposal.log_density(theta) for proposal in proposals])
    return Sample(theta, values, gradients, log_mean_exp(densities))


def match_moments(sample: Sample, marginal: Marginal, vector: np.ndarray) -> Marginal:
    """Sites whose posterior has the weighted sample's mean and covariance, as in expectation
    propagation.

    The moments come from regressing the likelihood's gradient on θ. By
    Stein's identity that has the same answer, and no sampling error at all where the likelihood is
    Gaussian or flat. The worse that regression fits, the more it gives way to the plain moments.
    """
    size, draws, _ = sample.theta.shape
    mean, spread = marginal.group.mean(vector), marginal.group.spread(vector)
    log_weights = sample.log_weights(marginal.group, vector)
    weights = tempered(log_weights, min(draws / 3, 6 * size)).T[:, :, None]
    eta = np.moveaxis((sample.theta - mean[:, None]) / spread[:, None], -1, 0)
    pulls = np.moveaxis(sample.gradient * spread[:, None], -1, 0)
    centre, pull = eta @ weights, pulls @ weights
    weighted = (eta - centre) * weights.mT
    plain = weighted @ eta.mT + 1e-12 * np.eye(size)
    curvature = -np.linalg.solve(plain, weighted @ pulls.mT)
    regressed = with_eigenvalues(curvature, lambda values: 1 / (1 + values.clip(-0.6)))
    residuals = pulls - pull + curvature.mT @ (eta - centre)
    roughness = ((residuals * weights.mT) @ residuals.mT * regressed).sum(axis=(1, 2)) / size
    trust = 1 / (1 + (2 * roughness[:, None, None]) ** 2)
    covariance = plain + trust * (regressed - plain)
    centre += trust * regressed @ (pull - centre)
    precision = with_eigenvalues(covariance, lambda values: 1 / values.clip(1e-12, 1) - 1)
    held = np.linalg.inv(precision + np.eye(size))
    sites = sites_at(centre[..., 0].T, precision, mean, spread)
    return Marginal(marginal.group, sites, np.einsum("sdd->d", covariance - held))

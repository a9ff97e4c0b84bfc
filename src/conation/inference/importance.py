"""Importance sampling of each subject's posterior, for better sites and for the evidence."""

from typing import NamedTuple

import numpy as np

from conation.core.errors import InputError
from conation.core.parameters import Array
from conation.inference.likelihood import Likelihood
from conation.inference.marginal import Marginal
from conation.inference.mixture import Mixture
from conation.inference.sites import Sites, map_eigenvalues
from conation.inference.weights import log_mean_exp, tempered
from conation.population.population import Population


class ImportanceSample(NamedTuple):
    """Points θ from a proposal q, shaped (coordinates, draws, subjects) or (draws, subjects)."""

    theta: np.ndarray
    log_likelihood: np.ndarray
    gradient: Array
    log_proposal: np.ndarray

    def log_weights(self, population: Population, group: Array) -> Array:
        """log L(θ) p(θ | group) / q(θ). The mean weight is the subject's evidence."""
        return self.log_likelihood + population.log_prob(group, self.theta) - self.log_proposal


def importance_sample(
    likelihood: Likelihood, proposal: Mixture, draws: int, rng: np.random.Generator
) -> ImportanceSample:
    theta = proposal.draw(draws, rng, stratified=True)
    values, gradients = likelihood(theta)
    impossible = np.isneginf(values).all(axis=0)
    if impossible.any():
        raise InputError(
            f"{likelihood.structure.model.name} gives the data of subject "
            f"{likelihood.trials.subjects[impossible.argmax()]} no probability at any value tried. "
            "Check the values given with --set, and that the model's signals stay finite."
        )
    return ImportanceSample(theta, values, gradients, proposal.log_density(theta))


def match_moments(sample: ImportanceSample, population: Population, group: np.ndarray) -> Marginal:
    """Sites whose posterior has the weighted sample's mean and covariance.

    Regressing the gradient of log L on η gives the same moments, by Stein's identity, and with no
    sampling error where L is Gaussian or flat. They are averaged with the sample's own moments, at
    a weight of 1 / (1 + 4r²), where r is the residual variance in the posterior's units.
    """
    size, draws, _ = sample.theta.shape
    log_weights = sample.log_weights(population, group)
    weights = tempered(log_weights, min(draws / 3, 6 * size)).T[:, :, None]
    eta = np.moveaxis(population.whiten(group, sample.theta), -1, 0)
    gradients = np.moveaxis(population.whiten_gradient(group, sample.gradient), -1, 0)
    mean = eta @ weights
    mean_gradient = gradients @ weights
    weighted = (eta - mean) * weights.mT
    covariance = weighted @ eta.mT + 1e-12 * np.eye(size)
    curvature = -np.linalg.solve(covariance, weighted @ gradients.mT)
    regressed = map_eigenvalues(curvature, lambda values: 1 / (1 + values.clip(-0.6)))
    residuals = gradients - mean_gradient + curvature.mT @ (eta - mean)
    misfit = ((residuals * weights.mT) @ residuals.mT * regressed).sum(axis=(1, 2)) / size
    share = 1 / (1 + 4 * misfit[:, None, None] ** 2)
    covariance += share * (regressed - covariance)
    mean += share * regressed @ (mean_gradient - mean)
    precision = map_eigenvalues(covariance, lambda values: 1 / values.clip(1e-12, 1) - 1)
    sites = Sites.matching(population, group, mean[..., 0].T, precision)
    excess = covariance - np.linalg.inv(precision + np.eye(size))
    # Evidence is an average of the likelihood, whose peak is within about this of the best point's.
    marginal = Marginal(population, sites, ceiling=sample.log_likelihood.max(axis=0) + size)
    marginal = marginal.calibrated(group, log_mean_exp(log_weights))
    return marginal.tilted(group, excess)


def pooled(samples: list[ImportanceSample], proposals: list[Mixture]) -> ImportanceSample:
    """Samples of one size, as if each point had come from any of their proposals."""
    theta = np.hstack([sample.theta for sample in samples])
    values = np.vstack([sample.log_likelihood for sample in samples])
    densities = np.stack([proposal.log_density(theta) for proposal in proposals])
    return ImportanceSample(theta, values, None, log_mean_exp(densities))

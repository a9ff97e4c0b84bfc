"""Importance weights, shaped (draws, subjects)."""

import numpy as np

from conation.core.arithmetic import log_sum


def normalised(log_weights: np.ndarray) -> np.ndarray:
    weights = np.exp(log_weights - log_weights.max(axis=0))
    return weights / weights.sum(axis=0)


def log_mean_exp(log_weights: np.ndarray) -> np.ndarray:
    return log_sum(log_weights, 0) - np.log(len(log_weights))


def ess(weights: np.ndarray) -> np.ndarray:
    """The effective sample size of normalised weights: 1 / Σw²."""
    return 1 / (weights**2).sum(axis=0)


def shrinkage(sample_size: np.ndarray, dimensions: int) -> np.ndarray:
    """How far a proposal moves towards a sample with this ESS: ESS / (ESS + 3·dimensions)."""
    return sample_size / (sample_size + 3 * dimensions)


def tempered(log_weights: np.ndarray, least: float) -> np.ndarray:
    """Normalised weights, each subject's raised to a power that gives an ESS of `least`."""
    weights = normalised(log_weights)
    for power in 0.75 ** np.arange(1, 31):
        few = np.flatnonzero(ess(weights) < least)
        if not len(few):
            break
        weights[:, few] = normalised(power * log_weights[:, few])
    return weights


def pareto_k(log_weights: np.ndarray) -> np.ndarray:
    """The shape of each subject's tail; above 0.7 their mean weight is unreliable.

    Zhang & Stephens' (2009) estimate, as in Vehtari et al. (2024), for all subjects at once.
    arviz-stats agrees, but importing it takes about as long as a quick fit.
    """
    size = int(np.ceil(min(len(log_weights) / 5, 3 * np.sqrt(len(log_weights)))))
    largest = np.sort(normalised(log_weights), axis=0)[-size - 1 :]
    tail = np.maximum(largest[1:] - largest[0], 1e-300)
    points = 30 + int(np.sqrt(size))
    grid = 1 - np.sqrt(points / (np.arange(points)[:, None] + 0.5))
    scales = 1 / tail[-1] + grid / (3 * tail[int(size / 4 + 0.5) - 1])
    with np.errstate(all="ignore"):
        shapes = np.stack([np.log1p(-scale * tail).mean(axis=0) for scale in scales])
        scale = (scales * normalised(size * (np.log(-scales / shapes) - shapes - 1))).sum(axis=0)
        shape = np.log1p(-scale * tail).mean(axis=0)
    return np.nan_to_num((size * shape + 5) / (size + 10), nan=-np.inf)

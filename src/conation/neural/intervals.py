"""95% intervals for means, directions and ratios, with animals as the replicates."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from conation.neural.geometry import angle_of

LEVEL = 0.05


def critical_t(replicates: ArrayLike) -> np.ndarray:
    """Student's two-sided critical value; NaN for a single replicate."""
    return stdtrit(np.asarray(replicates) - 1.0, 1 - LEVEL / 2)


def jackknife(totals: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Σ totals / Σ weights, and what leaving out each animal does to it.

    Both arguments are (animals,), with weight 0 for an animal that has no data. The deviations
    (animals,) are scaled so that the sum of their squares is the variance; NaN with one animal.
    """
    present = weights > 0
    animals = present.sum()
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = totals.sum() / weights.sum()
        if animals < 2:
            return mean, np.full_like(totals, np.nan)
        others = (totals.sum() - totals) / (weights.sum() - weights)
    return mean, present * (others - others[present].mean()) * np.sqrt(1 - 1 / animals)


def interval(mean: ArrayLike, deviations: np.ndarray, animals: int) -> tuple[float, float]:
    """The t interval about a mean, from its jackknife deviations."""
    half = critical_t(animals) * np.linalg.norm(deviations)
    return float(mean - half), float(mean + half)


def covariance_of(deviations: np.ndarray) -> np.ndarray:
    """The (2, 2) covariance of a vector, from its complex jackknife deviations."""
    parts = np.array([deviations.real, deviations.imag])
    return parts @ parts.T


def direction_interval(
    vector: np.ndarray, covariance: np.ndarray, replicates: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """Fieller's interval: the directions from which a t-test finds no sideways departure.

    `vector` is complex (...) and `covariance` is (..., 2, 2). The ends are degrees either side of
    the angle, so they may pass 0 or 360. Where no direction is ruled out they span the circle.
    """
    angle = angle_of(vector)
    outward = np.stack([np.cos(np.radians(angle)), np.sin(np.radians(angle))], axis=-1)
    sideways = outward[..., ::-1] * [-1, 1]

    def spread(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        form = np.einsum("...i,...ij,...j->...", first, covariance, second)
        return critical_t(replicates) ** 2 * form

    # An offset φ is kept where a·sin²φ + 2b·sinφ·cosφ ≤ c·cos²φ, which is a sinusoid in 2φ.
    a = abs(vector) ** 2 - spread(outward, outward)
    b = spread(outward, sideways)
    c = spread(sideways, sideways)
    wave = (a + c) / 2 + 1j * b
    with np.errstate(invalid="ignore", divide="ignore"):
        threshold = (a - c) / 2 / abs(wave)
    everywhere = threshold <= -1
    centre = angle - np.where(everywhere, 0, np.angle(wave, deg=True) / 2)
    half = np.where(everywhere, 180, np.degrees(np.arccos(threshold.clip(-1, 1))) / 2)
    return centre - half, centre + half


def ratio_interval(vector: np.ndarray, covariance: np.ndarray, animals: int) -> tuple[float, float]:
    """Fieller's interval for imag / real; infinite where the denominator may be zero."""
    lower, upper = np.radians(direction_interval(vector, covariance, animals))
    if upper - lower >= np.pi or np.cos(lower) * np.cos(upper) <= 0:
        return -np.inf, np.inf
    return float(np.tan(lower)), float(np.tan(upper))


def confidence_ellipse(covariance: np.ndarray, animals: int) -> tuple[float, float, float]:
    """Hotelling's region for a vector: half-axes and the long one's angle. Needs three animals."""
    if animals < 3:
        return np.nan, np.nan, np.nan
    variances, axes = np.linalg.eigh(covariance)
    squared_radius = (animals - 1) * (LEVEL ** (-2 / (animals - 2)) - 1)
    minor, major = np.sqrt(squared_radius * variances.clip(0))
    return major, minor, np.degrees(np.arctan2(axes[1, 1], axes[0, 1])) % 180

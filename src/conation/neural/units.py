"""Each unit's profile in each condition, with trials as the replicates."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from conation.neural.counting import WINDOWS
from conation.neural.geometry import (
    RESPONSES,
    STRICT_ORDERS,
    angle_of,
    order_of,
    profile_vector,
    sector_of,
)
from conation.neural.intervals import LEVEL, direction_interval

UNIT = ["animal", "session", "unit"]
FEWEST_TRIALS = 3


def unit_profiles(counts: pd.DataFrame, durations: Mapping[str, float]) -> pd.DataFrame:
    """A row for each unit and condition, from a row of `counts` for each unit and trial."""
    groups = counts.groupby([*UNIT, "condition"])
    totals = groups[list(WINDOWS)].sum()
    trials = groups.size().to_numpy()
    seconds = np.array([durations[name] for name in WINDOWS])
    units = (totals / (trials[:, None] * seconds)).reset_index()

    hertz = hertz_vectors(units)
    each_trial = profile_vector(*(counts[name] / durations[name] for name in RESPONSES))
    covariance = _covariance_of_means(each_trial, groups.ngroup().to_numpy(), hertz, trials)
    p = np.maximum(
        _hotelling(hertz, covariance, trials), _poisson(totals.to_numpy()[:, 1:], seconds[1:])
    )

    # Dividing by baseline scales a vector and its scatter alike, so it moves no angle or p.
    vector = hertz * (1 / units["baseline"].where(units["baseline"] > 0)).to_numpy()
    angle = angle_of(vector)
    lower, upper = direction_interval(hertz, covariance, trials)
    placed = np.isfinite(angle) & (trials >= FEWEST_TRIALS)
    units = units.assign(u=vector.real, v=vector.imag, length=abs(vector), angle=angle)
    sector = pd.Series([sector_of(own) for own in angle])
    order = pd.Series([order_of(*rates) for rates in units[list(RESPONSES)].to_numpy()])
    coding = sector.where(p <= LEVEL, "none")
    return units.assign(
        coding=coding,
        sector=sector,
        order=order,
        strict=order == coding.map(STRICT_ORDERS),
        lower=np.where(placed, lower, np.nan),
        upper=np.where(placed, upper, np.nan),
        p=p,
        trials=trials,
    )


def hertz_vectors(units: pd.DataFrame) -> np.ndarray:
    """Each unit's vector before dividing by baseline."""
    return profile_vector(*(units[name] for name in RESPONSES))


def _covariance_of_means(
    vectors: np.ndarray, owners: np.ndarray, means: np.ndarray, trials: np.ndarray
) -> np.ndarray:
    residuals = vectors - means[owners]
    parts = (residuals.real, residuals.imag)
    sums = np.array([[np.bincount(owners, one * other) for one in parts] for other in parts])
    return (sums / (trials * (trials - 1).clip(1))).T


def _hotelling(means: np.ndarray, covariance: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """p for a zero mean vector. It allows for bursts and drift, which Poisson counts lack."""
    # Sparse counts can lie on a line. The ridge leaves those cases to the Poisson test.
    ridge = 1e-12 * (abs(means) ** 2 + covariance.trace(axis1=1, axis2=2) + 1)
    points = np.stack([means.real, means.imag], axis=-1)[..., None]
    solved = np.linalg.solve(covariance + ridge[:, None, None] * np.eye(2), points)
    statistic = (points * solved).sum(axis=(1, 2))
    p = (1 + statistic / (trials - 1).clip(1)) ** ((2 - trials) / 2)
    return np.where(trials >= FEWEST_TRIALS, p, np.nan)


def _poisson(totals: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """p for spikes shared out by window length. A few spikes can look consistent by luck."""
    expected = totals.sum(axis=1, keepdims=True) * seconds / seconds.sum()
    return np.exp(-((totals - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(1) / 2)

"""Bulk ESS and rank-normalised R-hat (Vehtari et al. 2021), from ArviZ."""

import numpy as np

MOST_RHAT = 1.01
_AT_ONCE = 64


def diagnose(draws: np.ndarray) -> np.ndarray:
    """From (chains, draws, quantities) to (2, quantities): ESS, then R-hat."""
    from arviz_stats.base import array_stats

    parts = []
    for start in range(0, draws.shape[-1], _AT_ONCE):
        part = np.ascontiguousarray(np.moveaxis(draws[..., start : start + _AT_ONCE], -1, 0))
        parts.append([array_stats.ess(part, method="bulk"), array_stats.rhat(part)])
    return np.concatenate(parts, axis=1)


def shortfall(diagnosis: np.ndarray, min_ess: float) -> np.ndarray:
    """Roughly how many times more draws each quantity needs; 1 or less if it has converged."""
    ess, rhat = diagnosis
    return np.nan_to_num(np.maximum(min_ess / ess, (rhat - 1) / (MOST_RHAT - 1)), nan=np.inf)

"""The number of subjects needed, from a curve through the sizes that were tried."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, xlogy

from conation.studies.power_analysis.tally import Z

# The normal approximation to a t-test holds closely with about z²/2 fewer subjects.
_SPENT = 2
_FURTHEST = 10


def subjects_needed(tried: pd.DataFrame, target: float) -> tuple[float, float, float]:
    """The estimate and its 95% likelihood interval; NaN beyond 10 times the largest size tried.

    The curve is a two-sided test's: power = Φ(a √(n − 2) − 1.96) + Φ(−a √(n − 2) − 1.96).
    """
    subjects, power, count = tried[["subjects", "power", "replicates"]].to_numpy(float).T
    slopes = np.geomspace(1e-4, 10, 20_000)
    shift = slopes[:, None] * np.sqrt(subjects - _SPENT)
    misses = (ndtr(Z - shift) - ndtr(-Z - shift)).clip(1e-300)
    height = (xlogy(count * power, 1 - misses) + xlogy(count * (1 - power), misses)).sum(axis=1)
    plausible = slopes[height >= height.max() - Z**2 / 2]
    chosen = np.array([slopes[height.argmax()], plausible[-1], plausible[0]])
    needed = np.ceil(((Z + ndtri(target)) / chosen) ** 2 + _SPENT)
    if (power == 1).all():
        # No study missed, so the data say only that few are enough.
        needed[:2] = np.nan
    best, lower, upper = np.where(needed <= _FURTHEST * subjects.max(), needed, np.nan).tolist()
    return best, lower, upper

"""How each response grows from the reference condition, and the κ that the growth at CS2 implies.

By Eq. 3a wanting is γr at CS1 and κr at CS2. If a share s of the reference response to CS2 is
wanting and the rest is unmoved by state, then gain = 1 + s (κ − 1). Firing alone does not give s.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from conation.neural.geometry import RESPONSES
from conation.neural.intervals import covariance_of, interval, jackknife, ratio_interval
from conation.neural.population import by_animal
from conation.neural.rotation import contrast_name

_KEYS = ["contrast", "condition", "scale", "window"]
_NUMBERS = ["gain", "lower", "upper", "change", "change_lower", "change_upper"]


def response_gains(units: pd.DataFrame, conditions: Sequence[str]) -> pd.DataFrame:
    """Each response above baseline as a multiple of (`gain`), and less (`change`), the reference's.

    On the `relative` scale, summed responses are divided by summed baselines. Dividing unit by
    unit would be biased wherever a baseline rests on few spikes.
    """
    reference, *others = conditions
    rows = []
    for condition, scale, window in product(others, ("relative", "hertz"), RESPONSES):
        pair = [reference, condition]
        excess, numbers = by_animal(units, units[window] - units["baseline"], pair)
        weights = by_animal(units, units["baseline"], pair)[0] if scale == "relative" else numbers
        keys = (contrast_name(condition, reference), condition, scale, window)
        rows.append((*keys, *_compare(excess, weights)))
    return pd.DataFrame(rows, columns=_KEYS + _NUMBERS).astype(dict.fromkeys(_NUMBERS, float))


def _compare(excess: np.ndarray, weights: np.ndarray) -> tuple[float, ...]:
    (before, moved_before), (after, moved_after) = map(jackknife, excess, weights)
    animals = np.count_nonzero(weights, axis=1).min()
    covariance = covariance_of(moved_before + 1j * moved_after)
    return (
        float(after / before) if abs(before) > 1e-12 else np.nan,
        *ratio_interval(before + 1j * after, covariance, animals),
        float(after - before),
        *interval(after - before, moved_after - moved_before, animals),
    )


def kappa_from(gains: pd.DataFrame, wanting_share: float) -> pd.DataFrame:
    """κ for each condition; empty where the reference has no clear response to CS2 to multiply."""
    at_cs2 = gains[(gains["window"] == "cs2") & (gains["scale"] == "relative")]
    kappa = 1 + (at_cs2[["gain", "lower", "upper"]] - 1) / wanting_share
    kappa.loc[np.isinf(at_cs2["upper"]) | (kappa["gain"] < 0)] = np.nan
    kappa = kappa.clip(lower=0).rename(columns={"gain": "kappa"})
    table = at_cs2[["contrast", "condition"]].join(kappa)
    return table.assign(gain=at_cs2["gain"], wanting_share=wanting_share).reset_index(drop=True)

"""Population vectors and responses: means over units, with intervals over animals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from conation.neural.geometry import RESPONSES, angle_of, sector_of
from conation.neural.intervals import (
    confidence_ellipse,
    covariance_of,
    direction_interval,
    interval,
    jackknife,
)
from conation.neural.units import hertz_vectors

WEIGHTINGS = ("baseline", "hertz", "unit")
# Units that cancel leave rounding error, which has no direction.
SHORTEST = 1e-12


def weighted_vectors(units: pd.DataFrame, weighting: str) -> np.ndarray:
    """What each unit adds to the population under a weighting; NaN where that is undefined."""
    if weighting == "hertz":
        return hertz_vectors(units)
    if weighting == "unit":
        return np.exp(1j * np.radians(units["angle"].to_numpy()))
    return (units["u"] + 1j * units["v"]).to_numpy()


def by_animal(
    units: pd.DataFrame, values: np.ndarray | pd.Series, conditions: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Sums and numbers of the units' finite values, each shaped (conditions, animals)."""
    values = np.asarray(values)
    animals, names = pd.factorize(units["animal"], sort=True)
    rows = pd.Index(conditions).get_indexer(units["condition"])
    kept = np.isfinite(values) & (rows >= 0)
    totals = np.zeros((len(conditions), len(names)), values.dtype)
    numbers = np.zeros(totals.shape, int)
    np.add.at(totals, (rows[kept], animals[kept]), values[kept])
    np.add.at(numbers, (rows[kept], animals[kept]), 1)
    return totals, numbers


def population_vectors(units: pd.DataFrame, conditions: Sequence[str]) -> pd.DataFrame:
    """The mean vector of each condition under each weighting."""
    recorded = units["condition"].value_counts()
    sums = {w: by_animal(units, weighted_vectors(units, w), conditions) for w in WEIGHTINGS}
    return pd.DataFrame(
        {"condition": condition, "weighting": weighting}
        | _mean_vector(totals[row], numbers[row], recorded[condition])
        for row, condition in enumerate(conditions)
        for weighting, (totals, numbers) in sums.items()
    )


def _mean_vector(totals: np.ndarray, numbers: np.ndarray, recorded: int) -> dict[str, object]:
    mean, deviations = jackknife(totals, numbers)
    mean = mean * (abs(mean) > SHORTEST)
    animals = int(np.count_nonzero(numbers))
    covariance = covariance_of(deviations)
    lower, upper = direction_interval(mean, covariance, animals)
    major, minor, tilt = confidence_ellipse(covariance, animals)
    angle = float(angle_of(mean))
    return {
        "angle": angle,
        "length": abs(mean),
        "lower": float(lower),
        "upper": float(upper),
        "sector": sector_of(angle),
        "animals": animals,
        "units": numbers.sum(),
        "left_out": recorded - numbers.sum(),
        "region_major": major,
        "region_minor": minor,
        "region_tilt": tilt,
    }


def mean_responses(units: pd.DataFrame, conditions: Sequence[str]) -> pd.DataFrame:
    """The paper's x, y and z less 1, so that the sign tells excitation from inhibition."""
    rows = []
    for condition in conditions:
        own = units[units["condition"] == condition]
        for window in RESPONSES:
            response = own[window] / own["baseline"].where(own["baseline"] > 0) - 1
            (totals,), (numbers,) = by_animal(own, response, [condition])
            mean, deviations = jackknife(totals, numbers)
            lower, upper = interval(mean, deviations, int(np.count_nonzero(numbers)))
            rows.append(
                {
                    "condition": condition,
                    "window": window,
                    "response": float(mean),
                    "lower": lower,
                    "upper": upper,
                    "rate": own[window].mean(),
                    "baseline": own["baseline"].mean(),
                    "units_above": (response > 1e-9).sum(),
                    "units_below": (response < -1e-9).sum(),
                }
            )
    return pd.DataFrame(rows)

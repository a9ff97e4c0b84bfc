"""The profile plane of Zhang et al. (2009). A vector (u, v) is the complex number u + iv."""

import numpy as np
from numpy.typing import ArrayLike

RESPONSES = ("cs1", "cs2", "ucs")
LABELS = {"cs1": "CS1", "cs2": "CS2", "ucs": "the reward"}
SECTORS = {"prediction": (60, 180), "incentive": (-60, 60), "value": (180, 300)}
"""The angles at which each of `RESPONSES`, in turn, is the largest."""
STRICT_ORDERS = {"prediction": "cs1>cs2>ucs", "incentive": "cs2>cs1>ucs", "value": "ucs>cs2>cs1"}

# Equal rates from windows of unequal length can differ in their last digits.
_ROUNDING = 1e-12


def profile_vector(x: ArrayLike, y: ArrayLike, z: ArrayLike, anchor: float = 0.0) -> np.ndarray:
    """Eqs 6 and 7, for responses to CS1, CS2 and the reward. `abs` of the result is Eq. 8.

    Args:
        x: Responses to CS1, of any shape.
        y: Responses to CS2, of the same shape.
        z: Responses to the reward, of the same shape.
        anchor: α in degrees, by which every vector is turned.

    Returns:
        Complex numbers u + iv, of that shape. Three equal responses give exactly zero.
    """
    x, y, z = (np.asarray(response, dtype=float) for response in (x, y, z))
    u = (_difference(y, x) + _difference(y, z)) / 2
    v = np.sqrt(3) * _difference(x, z) / 2
    return (u + 1j * v) * np.exp(1j * np.radians(anchor))


def angle_of(vector: ArrayLike) -> np.ndarray:
    """Eq. 9 in all four quadrants: degrees in [0, 360), and NaN for a zero vector.

    Args:
        vector: Complex numbers of any shape, as `profile_vector` gives.
    """
    vector = np.asarray(vector)
    # The second remainder is for tiny negative angles, which the first rounds up to 360.
    return np.where(vector == 0, np.nan, np.angle(vector, deg=True) % 360 % 360)


def turn(degrees: ArrayLike) -> np.ndarray:
    """The same rotation by the shorter way, in [−180, 180)."""
    return (np.asarray(degrees) + 180) % 360 - 180


def sector_of(angle: float) -> str:
    """The sector that holds an angle; `none` on a border, or for NaN.

    Args:
        angle: In degrees. Incentive is −60 to 60, prediction 60 to 180, and value 180 to 300.
    """
    for name, (start, stop) in SECTORS.items():
        if abs(turn(angle - (start + stop) / 2)) < 60 - 1e-9:
            return name
    return "none"


def order_of(x: float, y: float, z: float) -> str:
    """The responses from largest to smallest, as in `cs2>cs1=ucs`.

    Args:
        x: The response to CS1.
        y: The response to CS2.
        z: The response to the reward.
    """
    values = np.array([x, y, z], dtype=float)
    differences = _difference(values[:, None], values)
    ranks = (differences < 0).sum(axis=1)
    return ">".join(
        "=".join(name for name, own in zip(RESPONSES, ranks, strict=True) if own == rank)
        for rank in sorted(set(ranks))
    )


def _difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    difference = first - second
    return np.where(abs(difference) <= _ROUNDING * (abs(first) + abs(second)), 0.0, difference)

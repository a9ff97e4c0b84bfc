"""Turn what users pass to the control mathematics into clean arrays, or say what is wrong."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from conation.core.arithmetic import Floats
from conation.core.errors import InputError

Integers = NDArray[np.int64]

MOST_COUNTED = 1_000_000


def _numbers(name: str, values: ArrayLike, dimensions: tuple[int, ...], form: str) -> Floats:
    try:
        array = np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be {form}: {error}") from None
    if array.ndim not in dimensions:
        raise InputError(f"{name} must be {form}, but has shape {array.shape}.")
    _refuse(name, array, ~np.isfinite(array), "a finite number")
    return array


def _refuse(name: str, array: Floats, wrong: NDArray[np.bool_], rule: str) -> None:
    if wrong.any():
        place = tuple(np.argwhere(wrong)[0].tolist()) if array.ndim else ()
        where = str(list(place)) if place else ""
        raise InputError(f"{name}{where} is {array[place]:g}, but must be {rule}.")


def _within(name: str, array: Floats, low: float, high: float) -> Floats:
    _refuse(name, array, (array < low) | (array > high), f"from {low:g} to {high:g}")
    return array


def _some(name: str, array: Floats) -> Floats:
    if array.size == 0:
        raise InputError(f"{name} is empty. Give at least one value.")
    return array


def whole(
    name: str, values: ArrayLike, dimensions: tuple[int, ...], form: str, low: int = 0
) -> Integers:
    """Whole numbers from `low` up; `form` describes the shapes that `dimensions` allows."""
    array = _numbers(name, values, dimensions, form)
    wrong = (array < low) | (array > MOST_COUNTED) | (array != np.floor(array))
    _refuse(name, array, wrong, f"a whole number from {low} to {MOST_COUNTED:,}")
    return array.astype(np.int64)


def counts(values: ArrayLike) -> Integers:
    """Counts shaped (actions, outcomes) or (states, actions, outcomes)."""
    form = "numbers shaped (actions, outcomes) or (states, actions, outcomes)"
    array = whole("counts", values, (2, 3), form)
    if array.shape[-2] < 1 or array.shape[-1] < 2:
        raise InputError(
            f"counts has shape {array.shape}, but needs at least 1 action and 2 outcomes. "
            "Give a column of zeros for each possible outcome that was never seen."
        )
    return array


def number(name: str, value: ArrayLike, low: float, high: float) -> float:
    """One number from `low` to `high`."""
    return float(_within(name, _numbers(name, value, (0,), "one number"), low, high))


def grid(name: str, values: ArrayLike, low: float, high: float) -> Floats:
    """One number from `low` to `high`, or a 1-D grid of them."""
    array = _numbers(name, values, (0, 1), "a number or a 1-D grid of numbers")
    return _within(name, _some(name, array), low, high)


def rewards(values: ArrayLike) -> Floats:
    """One worth for each outcome."""
    return _some("rewards", _numbers("rewards", values, (1,), "one number for each outcome"))


def weights(name: str, values: ArrayLike, dimensions: tuple[int, ...] = (1,)) -> Floats:
    """Weights along the last axis, scaled to sum to 1."""
    array = _some(name, _numbers(name, values, dimensions, "a list of weights"))
    _refuse(name, array, array < 0, "0 or more")
    totals = array.sum(-1, keepdims=True)
    if (totals == 0).any():
        raise InputError(f"{name} are all 0. Make at least one positive.")
    return array / totals


def distributions(name: str, values: ArrayLike, dimensions: int, form: str) -> Floats:
    """Probabilities that already sum to 1 along the last axis, up to rounding."""
    array = _some(name, _numbers(name, values, (dimensions,), form))
    _refuse(name, array, array < 0, f"0 or more: give {form}")
    totals = array.sum(-1)
    _refuse(f"The sum of {name}", totals, np.abs(totals - 1) > 1e-6, f"1: give {form}")
    return array / totals[..., None]


def shares(values: ArrayLike) -> Floats:
    """Each outcome's share of the reward."""
    form = "each outcome's share of the reward, as shares_of(rewards) does"
    return distributions("shares", values, 1, form)


def grid_weights(values: ArrayLike, points: int, dimensions: tuple[int, ...] = (1,)) -> Floats:
    """Weights on a grid of `points` values."""
    array = weights("weights", values, dimensions)
    if array.shape[-1] != points:
        raise InputError(
            f"There are {array.shape[-1]} weights, but the prior's grid has {points} values. "
            "Give one weight for each."
        )
    return array


def same_outcomes(name: str, given: int, other: str, expected: int) -> None:
    """Two arguments must speak of the same number of outcomes."""
    if given != expected:
        raise InputError(
            f"{name} has {given} outcomes but {other} has {expected}. "
            "Give both the same outcomes, in the same order."
        )

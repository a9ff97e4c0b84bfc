"""Small pieces of array arithmetic that several packages share."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def slices(length: int, size: int) -> Iterator[slice]:
    """Consecutive slices of `size` items, or of one item if `size` is 0."""
    size = max(size, 1)
    return (slice(start, start + size) for start in range(0, length, size))


def draw_index(chances: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """Indices along the first axis of `chances`, by the inverse of its cumulative sum."""
    cumulative = np.cumsum(chances, axis=0)
    return (cumulative[:-1] <= uniform * cumulative[-1]).sum(axis=0)


def log(values: ArrayLike) -> Floats:
    """The logarithm, with log 0 = −inf and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def log_sum(logs: Floats, axis: int | tuple[int, ...]) -> Floats:
    """log Σ exp. SciPy's `logsumexp` takes several times as long on these small arrays."""
    top = logs.max(axis, keepdims=True)
    top[np.isneginf(top)] = 0
    return log(np.exp(logs - top).sum(axis)) + top.squeeze(axis)

"""Simulated observations, and labelled tables of what is computed from them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from conation.control import ControlPrior

Array = NDArray[np.float64]


def environments(prior: ControlPrior, size: int, number: int, random: np.random.Generator) -> Array:
    """`number` environments from the prior, each of `size` actions and outcomes."""
    return np.array([prior.draw(size, size, random) for _ in range(number)])


def observe(worlds: Array, observations: int, random: np.random.Generator) -> NDArray[np.int64]:
    """Counts from random actions in each of `worlds`, shaped (worlds, actions, outcomes)."""
    cells = worlds.reshape(len(worlds), -1) / worlds.shape[1]
    return random.multinomial(observations, cells).reshape(worlds.shape)


def numbered(count: int) -> range:
    """The article's labels for actions and outcomes."""
    return range(1, count + 1)


def labelled(name: str, values: ArrayLike, **axes: Iterable[object]) -> pd.DataFrame:
    """An array as a long table: one column for each of its axes, and `name` for its values."""
    labels = [[axis] if isinstance(axis, str) else list(axis) for axis in axes.values()]
    index = pd.MultiIndex.from_product(labels, names=list(axes))
    return pd.DataFrame({name: np.ravel(values)}, index).reset_index()


def stacked(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One table from several. A label that a part lacks is missing in its rows."""
    table = pd.concat(parts, ignore_index=True)
    return table.astype({name: "Int64" for name in ("action", "outcome", "depth") if name in table})

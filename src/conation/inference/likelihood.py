"""Each subject's log-likelihood as a function of their coordinates, compiled with its gradient."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from conation.core.compiling import compiled, resident
from conation.core.lanes import Lanes, lay_out
from conation.core.loop import Setting, log_likelihood
from conation.core.model import Model
from conation.core.numerics import cores
from conation.core.parameters import Array, Link
from conation.core.record import Record, pack_record
from conation.core.trials import Trials
from conation.population.population import Population

_BATCH = 32
_WORTH_A_THREAD = 200_000
_CELLS_AT_ONCE = 2_000_000
"""Each thread holds a whole pass back through the table, so very large ones get few."""


class Data(NamedTuple):
    """`slopes` has the column of each coordinate that is not a level, by its index. It is shaped
    (steps, lanes), or (lanes,) if it is constant in each."""

    record: Record
    fixed: dict[str, Array]
    slopes: dict[int, Array]


@dataclass(frozen=True)
class Structure:
    """What compiled code depends on: the model, and each coordinate's parameter and link."""

    model: Model
    coordinates: tuple[tuple[str, Link], ...]

    def setting(self, theta: Array, fixed: dict[str, Array], slopes: dict[int, Array]) -> Setting:
        xp = theta.__array_namespace__()
        levels: dict[str, Array] = {}
        varying: dict[str, Array] = {}
        for index, (name, _) in enumerate(self.coordinates):
            if index not in slopes:
                levels[name] = theta[index]
                continue
            streams = slopes[index].shape[-1] // theta.shape[1]
            if name in levels:
                varying[name] = xp.tile(levels.pop(name), streams)
            varying[name] = varying.get(name, 0.0) + slopes[index] * xp.tile(theta[index], streams)
        links = dict(self.coordinates)
        natural = {
            name: links[name].to_natural(value) for name, value in (levels | varying).items()
        }
        steady = {name: value for name, value in natural.items() if value.ndim == 1}
        return Setting(fixed | steady, {name: natural[name] for name in natural.keys() - steady})

    def log_likelihood(self, theta: Array, data: Data) -> Array:
        """Of each subject. To be called inside compiled code."""
        setting = self.setting(theta, data.fixed, data.slopes)
        by_lane = log_likelihood(self.model, setting, data.record)
        return by_lane.reshape(-1, theta.shape[1]).sum(axis=0)


@compiled
def _values(structure: Structure, thetas: Array, data: Data) -> Array:
    return jax.lax.map(lambda theta: structure.log_likelihood(theta, data), thetas)


@compiled
def _evaluate(structure: Structure, thetas: Array, count: Array, data: Data) -> tuple[Array, Array]:
    def one(index: Array, found: tuple[Array, Array]) -> tuple[Array, Array]:
        values, back = jax.vjp(lambda theta: structure.log_likelihood(theta, data), thetas[index])
        # Subjects are independent, so one pass back gives each of them their own gradient.
        new = values, back(jnp.ones_like(values))[0]
        return jax.tree.map(
            lambda a, b: jax.lax.dynamic_update_index_in_dim(a, b, index, 0), found, new
        )

    return jax.lax.fori_loop(0, count, one, (jnp.zeros_like(thetas[:, 0]), jnp.zeros_like(thetas)))


class Likelihood:
    """A model bound to a table and a population."""

    def __init__(self, model: Model, trials: Trials, population: Population) -> None:
        self.trials = trials
        self.population = population
        self.lanes = lay_out(trials, model.learner.scope)
        links = tuple((c.parameter.name, c.parameter.link) for c in population.coordinates)
        self.structure = Structure(model, links)
        self.slopes = self.pack_slopes(self.lanes)
        self.data = resident(
            Data(pack_record(model, trials, self.lanes), population.fixed, self.slopes)
        )

    def pack_slopes(self, lanes: Lanes) -> dict[int, np.ndarray]:
        """For these lanes, which may hold several copies of the table, one after another."""
        packed = {}
        for index, coordinate in enumerate(self.population.coordinates):
            if coordinate.rows is not None:
                cells = coordinate.rows.take(lanes.row, mode="wrap")
                packed[index] = cells if ((cells != cells[0]) & lanes.filled).any() else cells[0]
        return packed

    def values(self, thetas: np.ndarray) -> np.ndarray:
        """With no gradients, in a third of the time. Compiled for each number of points."""
        values = _values(self.structure, thetas.swapaxes(0, 1), self.data)
        return np.where(np.isfinite(values), values, -np.inf)

    def __call__(self, thetas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From (coordinates, points, subjects) to values (points, subjects) and gradients.

        Where either is not finite, the value is −inf and the gradient zero.
        """
        size, points, subjects = thetas.shape
        values = np.empty((points, subjects))
        gradients = np.empty((points, size, subjects))
        cells = self.lanes.row.size
        threads = min(
            cores(), 4, 1 + cells * points // _WORTH_A_THREAD, 1 + _CELLS_AT_ONCE // cells
        )
        each = min(_BATCH, -(-points // threads))

        def evaluate(start: int) -> None:
            count = min(each, points - start)
            batch = np.zeros((_BATCH, size, subjects))
            part = slice(start, start + count)
            batch[:count] = thetas[:, part].swapaxes(0, 1)
            found = _evaluate(self.structure, batch, count, self.data)
            values[part], gradients[part] = (whole[:count] for whole in found)

        with ThreadPoolExecutor(threads) as pool:
            list((pool.map if threads > 1 else map)(evaluate, range(0, points, each)))
        sound = np.isfinite(values) & np.isfinite(gradients).all(axis=1)
        return np.where(sound, values, -np.inf), np.where(sound, gradients.swapaxes(0, 1), 0.0)

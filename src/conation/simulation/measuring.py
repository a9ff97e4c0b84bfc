"""Measured responses. They teach nothing, so they can be drawn after the loop has run."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from conation.core.lanes import Lanes
from conation.core.loop import Setting, distributions
from conation.core.model import Model, Signals
from conation.core.numerics import cores
from conation.core.record import pack_record
from conation.core.trials import Trials

_CELLS_AT_ONCE = 2**17
"""A block of this size stays in the processor's cache, and the next one reuses its memory."""


def draw_measurements(
    model: Model, setting: Setting, trials: Trials, lanes: Lanes, rng: np.random.Generator
) -> tuple[dict[str, np.ndarray], Signals]:
    """Each measured column, and the signals behind them, with one entry a row in time order."""
    record = pack_record(model, trials, lanes)
    steps, total = lanes.row.shape
    steady = {
        name: np.tile(value, total // np.size(value)) for name, value in setting.steady.items()
    }
    by_lane = setting._replace(steady=steady), record._replace(tables=None)
    width = min(total, max(64, _CELLS_AT_ONCE // steps))
    signals: Signals = {}
    measured: dict[str, np.ndarray] = {}

    @np.errstate(all="ignore")
    def run(start: int, rng: np.random.Generator) -> None:
        # The last block reaches back to be as wide as the rest, and so shares their compiled code.
        first = min(start, total - width)

        def block(cells: Any) -> Any:
            return cells if cells.shape[-1] == 1 else cells[..., first : first + width]

        own, part = jax.tree.map(block, by_lane)
        cells, by_column = distributions(model, own, part._replace(tables=record.tables))
        cells |= {f"expected_{column}": each.mean for column, each in by_column.items()}
        drawn = {column: each.sample(rng) for column, each in by_column.items()}
        for whole, new in (signals, cells), (measured, drawn):
            for name, values in new.items():
                if name not in whole:
                    whole[name] = lanes.column_for(values)
                lanes.put(whole[name], values[..., start - first :], start)

    # The first block compiles, and makes the columns. Each has its own random numbers.
    run(0, rng)
    later = range(width, total, width)
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(run, later, rng.spawn(len(later))))
    return measured, signals

"""Several chains of NUTS, run a block at a time on as many threads as there are cores."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from conation.core.numerics import cores
from conation.core.progress import Update
from conation.inference.draws import with_careless
from conation.inference.jump import jump
from conation.inference.likelihood import Likelihood
from conation.inference.mixture import Mixture
from conation.inference.nuts import Chain, Kernel, Whitening, advance, seed
from conation.population.quantities import group_quantities

CHAINS = 4
BLOCK = 25
WARM_UP = 100
_TREE_DEPTH = 9
_ROWS_BETWEEN_JUMPS = 500_000
"""About how many rows a trajectory may go over, in all its steps, when jumps do the far moves."""


class Chains:
    """With a `proposal`, a jump follows each draw. `blocks` holds what has been drawn since the
    warm-up, in arrays shaped (chains, `BLOCK`, ...). `cosine` is that of the U-turn's angle."""

    cosine = np.float64(0)

    def __init__(
        self,
        likelihood: Likelihood,
        whitening: Whitening,
        proposal: Mixture | None,
        rng: np.random.Generator,
    ) -> None:
        self.blocks: list[dict[str, np.ndarray]] = []
        self._whitening = whitening
        self._likelihood = likelihood
        self._generators = rng.spawn(CHAINS)
        size = whitening.size
        self._chains = [Chain.at(rng.uniform(-1, 1, size), size**-0.25) for _ in range(CHAINS)]
        self._kernel = Kernel(likelihood.structure, BLOCK, _TREE_DEPTH)
        self._jump = partial(jump, likelihood, whitening, proposal) if proposal else None
        if self._jump:
            depth = int(np.clip(np.log2(_ROWS_BETWEEN_JUMPS / likelihood.lanes.row.size), 3, 8))
            self._kernel = Kernel(likelihood.structure, 1, depth)
            self._chains = [self._jump(chain, rng) for chain in self._chains]

    def warm_up(self, acceptance: float, update: Update) -> None:
        """Tune each chain's step size to this acceptance rate."""
        # The first call compiles, which two threads would each do in full.
        self._block(acceptance, 0)
        for done in range(0, WARM_UP, BLOCK):
            update("warming up", done, WARM_UP)
            self._run(acceptance, range(0 if done else 1, CHAINS))

    def extend(self, blocks: int, update: Update) -> None:
        while len(self.blocks) < blocks:
            update("sampling", len(self.blocks), blocks)
            found = self._run(0.0, range(CHAINS))
            self.blocks.append({key: np.stack([each[key] for each in found]) for key in found[0]})

    def joined(self, name: str, columns: Any = ...) -> np.ndarray:
        return np.concatenate([block[name][:, :, columns] for block in self.blocks], axis=1)

    def values(self) -> np.ndarray:
        """Each draw's group vector, θ, and the group as it is reported. The blocks become views, so
        it is held only once."""
        values = np.empty((CHAINS, BLOCK * len(self.blocks), self.blocks[0]["values"].shape[-1]))
        for block, part in zip(self.blocks, np.hsplit(values, len(self.blocks)), strict=True):
            part[...] = block["values"]
            block["values"] = part
        return values

    def _run(self, target: float, chains: range) -> list[dict[str, np.ndarray]]:
        with ThreadPoolExecutor(min(CHAINS, cores())) as pool:
            return list(pool.map(partial(self._block, target), chains))

    @np.errstate(all="ignore")
    def _block(self, target: float, index: int) -> dict[str, np.ndarray]:
        rng = self._generators[index]
        step = partial(advance, self._kernel, self._likelihood.data, self._whitening)
        parts = []
        for _ in range(BLOCK // self._kernel.draws):
            chain, part = step(self._chains[index], seed(rng), np.float64(target), self.cosine)
            self._chains[index] = self._jump(chain, rng) if self._jump else chain
            parts.append(part)
        block = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        position = block.pop("position")
        return block if target else block | self._unwhitened(position, rng)

    def _unwhitened(self, position: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        population = self._likelihood.population
        groups, theta, _, log_ratio = self._whitening.unwhiten(position)
        careless = np.zeros_like(log_ratio)
        if population.has_careless:
            careless = population.careless(groups, self._likelihood(theta)[0] + log_ratio)
        theta = with_careless(population, groups, theta.swapaxes(0, 1), careless, rng)
        reported = group_quantities(population, groups).values()
        values = np.column_stack([groups, theta.reshape(BLOCK, -1), *reported])
        return {"values": values, "careless": careless.mean(axis=0, keepdims=True)}

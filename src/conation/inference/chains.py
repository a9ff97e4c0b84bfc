"""Several chains of NUTS, run a block at a time on as many threads as there are cores."""

from concurrent.futures import Executor

import numpy as np

from conation.core.arithmetic import draw_index
from conation.inference.importance import Sample
from conation.inference.laplace import effort
from conation.inference.likelihood import Likelihood
from conation.inference.mixture import Mixture
from conation.inference.nuts import Chain, Geometry, Kernel, advance, begin, regroup, state_at
from conation.inference.weights import normalised

CHAINS = 4
BLOCK = 25
_DOUBLINGS = 9
_ROWS_BETWEEN_JUMPS = 500_000
"""About how many rows a trajectory may go over, in all its steps, when jumps do the far moves."""

_CANDIDATES = 24
_WALK = 8
"""Steps of the group's random walk, for each of its entries."""

Block = dict[str, np.ndarray]


def _seed(rng: np.random.Generator) -> np.ndarray:
    return rng.integers(2**32, size=2, dtype=np.uint32)


class Chains:
    """NUTS cannot cross between one subject's separate modes. So where the approximation has a
    mixture, each draw is followed by a jump. Every subject gets fresh candidates beside their
    present θ; the group moves under all of them; and each subject picks one by importance weight.
    That leaves the posterior exactly as it is (Andrieu, Doucet & Holenstein 2010)."""

    def __init__(
        self,
        likelihood: Likelihood,
        geometry: Geometry,
        mixture: Mixture | None,
        rng: np.random.Generator,
    ) -> None:
        self.likelihood, self.geometry, self.mixture = likelihood, geometry, mixture
        short = int(np.clip(np.log2(_ROWS_BETWEEN_JUMPS / likelihood.lanes.row.size), 3, 8))
        shape = (1, short) if self.mixture else (BLOCK, _DOUBLINGS)
        self._kernel, size = Kernel(likelihood.structure, *shape), self.geometry.size
        self._generators = rng.spawn(CHAINS)
        self._chains = [begin(rng.uniform(-1, 1, size), size**-0.25) for _ in range(CHAINS)]
        if self.mixture:
            self._chains = [self._jumped(chain, rng) for chain in self._chains]
        self._compiled = False
        self.turn = np.float64(0)

    def run(self, pool: Executor, target: float) -> Block:
        """`BLOCK` draws of every chain, each array shaped (chains, draws, ...)."""
        # The first call compiles, which two threads would each do in full.
        found = [] if self._compiled else [self._block(0, target)]
        self._compiled = True
        found += pool.map(lambda index: self._block(index, target), range(len(found), CHAINS))
        return {name: np.stack([block[name] for block in found]) for name in found[0]}

    @np.errstate(all="ignore")
    def _block(self, index: int, target: float) -> Block:
        chain, rng, parts = self._chains[index], self._generators[index], []
        shared = self.likelihood.data, self.geometry
        for _ in range(BLOCK // self._kernel.draws):
            chain, part = advance(
                self._kernel, *shared, chain, _seed(rng), np.float64(target), self.turn
            )
            parts.append(part)
            chain = self._jumped(chain, rng) if self.mixture else chain
        self._chains[index] = chain
        block = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        block["values"] = self.geometry.values(block.pop("position"))
        return block

    def _jumped(self, chain: Chain, rng: np.random.Generator) -> Chain:
        assert self.mixture
        position, data = chain.state.position, self.likelihood.data
        vector, theta, _ = self.geometry.unwhitened(position)
        fresh = self.mixture.draw(_CANDIDATES * effort(self.likelihood) - 1, rng, balanced=False)
        points = np.hstack([theta[:, None], fresh])
        values, proposed = self.likelihood.values(points), self.mixture.log_density(points)
        sample = Sample(points, values, None, proposed)
        position = regroup(_WALK, self.geometry, sample, position[: len(vector)], _seed(rng))
        vector = self.geometry.population(position)[0]
        weights = normalised(sample.log_weights(self.geometry.group, vector))
        chosen = draw_index(weights, rng.random(theta.shape[1]))
        position = self.geometry.moved(position, points[:, chosen, np.arange(len(chosen))])
        return chain._replace(state=state_at(self._kernel.structure, data, self.geometry, position))

"""Warm the chains up, then sample until every quantity has converged or the cap is reached."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from conation.core.progress import Update
from conation.inference.diagnostics import diagnose, shortfall
from conation.inference.draws import Draws
from conation.inference.laplace import Approximation
from conation.inference.likelihood import Likelihood
from conation.inference.nuts import BLOCK, Geometry, advance, begin

CHAINS = 4
WARM_UP = 100
MOST_VALUES = 120_000_000
"""Of the draws held in memory: just under 1 GB."""

_ACCEPTANCE = 0.8
_WATCHED = 40


class Sampled(NamedTuple):
    """`diagnosis` is (2, quantities): the group vector's entries, then θ's, flattened."""

    draws: Draws
    diagnosis: np.ndarray
    converged: bool
    facts: dict[str, float]


class _Chains:
    def __init__(
        self, likelihood: Likelihood, start: Approximation, rng: np.random.Generator
    ) -> None:
        self.likelihood, self.rng = likelihood, rng
        self.geometry = Geometry.around(start.marginal, start.mode)
        size = self.geometry.size
        self.states = [begin(rng.standard_normal(size), size**-0.25) for _ in range(CHAINS)]

    def run(self, pool: ThreadPoolExecutor, target: float) -> dict[str, np.ndarray]:
        """One block of every chain, each array shaped (chains, draws, ...)."""
        seeds = self.rng.integers(2**32, size=(CHAINS, 2), dtype=np.uint32)
        shared = self.likelihood.structure, self.likelihood.data, self.geometry

        def one(chain: int) -> dict[str, np.ndarray]:
            self.states[chain], found = advance(
                *shared, self.states[chain], seeds[chain], np.float64(target)
            )
            return found

        # The first call compiles, which two threads would each do in full.
        fresh = self.states[0].state.logdensity <= -1e30
        found = (
            [one(0), *pool.map(one, range(1, CHAINS))]
            if fresh
            else list(pool.map(one, range(CHAINS)))
        )
        return {name: np.stack([chain[name] for chain in found]) for name in found[0]}


def sample(
    likelihood: Likelihood,
    start: Approximation,
    min_ess: int,
    max_draws: int,
    rng: np.random.Generator,
    update: Update,
) -> Sampled:
    """`max_draws` caps the draws of all chains together, after warm-up."""
    chains, entries = _Chains(likelihood, start, rng), len(start.mode)
    per_block = CHAINS * BLOCK
    most = max(1, min(max_draws, MOST_VALUES // chains.geometry.size) // per_block)
    wanted, blocks, watched = min(most, max(8, min_ess // per_block)), [], np.arange(entries)
    with ThreadPoolExecutor(min(CHAINS, os.cpu_count() or 1)) as pool:
        for done in range(0, WARM_UP, BLOCK):
            update("warming up", done, WARM_UP)
            chains.run(pool, _ACCEPTANCE)
        while True:
            while len(blocks) < wanted:
                update("sampling", len(blocks), wanted)
                blocks.append(chains.run(pool, 0.0))
            # Diagnosing everything is slow, so it waits until the usual laggards are ready.
            lagging = np.concatenate([block["values"][..., watched] for block in blocks], axis=1)
            need = shortfall(diagnose(lagging), min_ess).max()
            if need <= 1 or wanted == most:
                update("checking", wanted, wanted)
                values = _gathered(blocks)
                diagnosis = diagnose(values)
                needs = shortfall(diagnosis, min_ess)
                need, watched = (
                    needs.max(),
                    np.union1d(np.arange(entries), np.argsort(-needs)[:_WATCHED]),
                )
                if need <= 1 or wanted == most:
                    break
            wanted = min(most, int(np.ceil(wanted * np.clip(need * 1.03, 1.05, 2))))
    theta = values[..., entries:].reshape(*values.shape[:2], *start.marginal.sites.linear.shape)
    statistics = {
        name: np.concatenate([block[name] for block in blocks], axis=1)
        for name in blocks[0]
        if name != "values"
    }
    facts = {
        "chains": CHAINS,
        "warm_up": WARM_UP,
        "draws": wanted * per_block,
        "max_draws": most * per_block,
        "divergences": int(statistics["diverging"].sum()),
        "mean_steps": float(statistics["n_steps"].mean()),
        "min_ess": float(diagnosis[0].min()),
        "max_rhat": float(diagnosis[1].max()),
    }
    return Sampled(
        Draws(values[..., :entries], theta, statistics), diagnosis, bool(need <= 1), facts
    )


def _gathered(blocks: list[dict[str, np.ndarray]]) -> np.ndarray:
    """All the draws in one array. The blocks become views of it, so they are held only once."""
    first = blocks[0]["values"]
    values = np.empty((CHAINS, BLOCK * len(blocks), first.shape[-1]))
    for index, block in enumerate(blocks):
        part = values[:, index * BLOCK : (index + 1) * BLOCK]
        part[...], block["values"] = block["values"], part
    return values

"""Warm the chains up, then sample until every quantity has converged or the cap is reached."""

from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from conation.core.numerics import cores
from conation.core.progress import Update
from conation.inference.chains import BLOCK, CHAINS, Block, Chains
from conation.inference.diagnostics import diagnose, shortfall
from conation.inference.draws import Draws
from conation.inference.laplace import Approximation, with_mixture
from conation.inference.likelihood import Likelihood
from conation.inference.nuts import Geometry

WARM_UP = 100
MOST_VALUES = 120_000_000
"""Of the draws held in memory: just under 1 GB."""

_ACCEPTANCE = 0.8
_CAREFUL_ACCEPTANCE = 0.95
_MOST_DIVERGENT = 0.01
_TRIES = 2
_FIRST_LOOK = 8
_WATCHED = 40
_STUCK = 25
"""Chains are stuck if some quantity takes this many draws for each effective one."""

_ANTITHETIC, _EARLY_TURN = 0.45, np.float64(0.6)
"""With this share of effective draws, each tends to land opposite the last, so that distances from
the centre change slowly. If R-hat still waits for those, trajectories are ended sooner."""


class Sampled(NamedTuple):
    """`diagnosis` is (2, quantities): the group vector's entries, then θ's, flattened."""

    draws: Draws
    diagnosis: np.ndarray
    converged: bool
    facts: dict[str, Any]


class _Run:
    """Warmed-up chains, and the blocks that they have drawn since."""

    def __init__(self, chains: Chains, pool: Executor, acceptance: float, update: Update) -> None:
        self.chains, self.acceptance, self._pool, self._update = chains, acceptance, pool, update
        self.blocks: list[Block] = []
        for done in range(0, WARM_UP, BLOCK):
            update("warming up", done, WARM_UP)
            chains.run(pool, acceptance)

    def extend(self, blocks: int) -> None:
        while len(self.blocks) < blocks:
            self._update("sampling", len(self.blocks), blocks)
            self.blocks.append(self.chains.run(self._pool, 0.0))

    def joined(self, name: str, columns: Any = ...) -> np.ndarray:
        return np.concatenate([block[name][:, :, columns] for block in self.blocks], axis=1)

    def values(self) -> np.ndarray:
        """All the draws in one array. The blocks become views of it, so they are held only once."""
        values = np.empty((CHAINS, BLOCK * len(self.blocks), self.chains.geometry.size))
        for block, part in zip(
            self.blocks, np.split(values, len(self.blocks), axis=1), strict=True
        ):
            part[...], block["values"] = block["values"], part
        return values


def sample(
    likelihood: Likelihood,
    start: Approximation,
    min_ess: int,
    max_draws: int,
    rng: np.random.Generator,
    update: Update,
) -> tuple[Sampled, Approximation]:
    """`max_draws` caps the draws of all chains together, after warm-up. Also returns the
    approximation, which gains a mixture if the chains stick."""
    geometry, acceptance = Geometry.around(start.marginal, start.mode), _ACCEPTANCE
    jumps = start.mixture
    most = max(1, min(max_draws, MOST_VALUES // geometry.size) // (CHAINS * BLOCK))
    with ThreadPoolExecutor(min(CHAINS, cores())) as pool:
        for tries_left in reversed(range(_TRIES)):
            run = _Run(Chains(likelihood, geometry, jumps, rng), pool, acceptance, update)
            run.extend(min(most, _FIRST_LOOK))
            values = run.values()
            lagging = _laggards(values)
            stuck = diagnose(values[..., lagging])[0].min() < values[..., 0].size / _STUCK
            diverges = (
                acceptance == _ACCEPTANCE and run.joined("diverging").mean() > _MOST_DIVERGENT
            )
            if not (stuck or diverges) or not tries_left or most <= _FIRST_LOOK:
                break
            vectors, theta = np.hsplit(values.reshape(-1, geometry.size), [len(start.mode)])
            geometry = geometry.refitted(vectors)
            acceptance = _CAREFUL_ACCEPTANCE if diverges else acceptance
            if stuck and not start.mixture:
                start = with_mixture(likelihood, start, rng)
            if start.mixture:
                theta = theta[::2].reshape(-1, *geometry.sites.linear.shape)
                jumps = start.mixture.fitted(theta, geometry.typical)
        return _finish(run, lagging, min_ess, most, update), start


def _laggards(values: np.ndarray) -> np.ndarray:
    """The quantities whose draws, or their distances from the mean, change most slowly."""
    slowness = []
    for series in values, abs(values - values.mean(axis=(0, 1))):
        steps = np.diff(series[:, ::2], axis=1).var(axis=(0, 1))
        slowness.append(series.var(axis=(0, 1)) / np.maximum(steps, 1e-300))
    return np.argsort(-np.maximum(*slowness))[:_WATCHED]


def _finish(run: _Run, watched: np.ndarray, min_ess: int, most: int, update: Update) -> Sampled:
    geometry = run.chains.geometry
    entries = len(geometry.centre)
    while True:
        # Diagnosing everything is slow, so it waits until the usual laggards are ready.
        watched = np.union1d(np.arange(entries), watched)
        done, diagnosis = len(run.blocks), diagnose(run.joined("values", watched))
        need = shortfall(diagnosis, min_ess).max()
        if need <= 1 or done == most:
            update("checking", done, done)
            values = run.values()
            diagnosis = diagnose(values)
            needs = shortfall(diagnosis, min_ess)
            need, watched = needs.max(), np.argsort(-needs)[:_WATCHED]
            if need <= 1 or done == most:
                break
        if diagnosis[0].min() > max(min_ess, _ANTITHETIC * done * CHAINS * BLOCK):
            run.chains.turn = _EARLY_TURN
        # ESS says how many more draws are needed. R-hat is too noisy to, so it gets short steps.
        growth = np.fmax(min_ess / diagnosis[0].min(), min(need, 1.25))
        run.extend(min(most, int(np.ceil(done * np.clip(growth, 1.1, 2)))))
    theta = values[..., entries:].reshape(*values.shape[:2], *geometry.sites.linear.shape)
    statistics = {name: run.joined(name) for name in run.blocks[0] if name != "values"}
    facts = {
        "chains": CHAINS,
        "warm_up": WARM_UP,
        "target_acceptance": run.acceptance,
        "draws": done * CHAINS * BLOCK,
        "max_draws": most * CHAINS * BLOCK,
        "divergences": int(statistics["diverging"].sum()),
        "mean_steps": float(statistics["n_steps"].mean()),
        "min_ess": float(diagnosis[0].min()),
        "max_rhat": float(diagnosis[1].max()),
    }
    return Sampled(
        Draws(values[..., :entries], theta, statistics), diagnosis, bool(need <= 1), facts
    )

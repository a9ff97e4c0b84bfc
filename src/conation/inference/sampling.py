"""NUTS until convergence or the cap, with one restart if it goes badly."""

from typing import Any

import numpy as np

from conation.core.progress import Update
from conation.inference.approximation import Approximation, with_mixture
from conation.inference.chains import BLOCK, CHAINS, WARM_UP, Chains
from conation.inference.diagnostics import diagnose, shortfall
from conation.inference.draws import Draws
from conation.inference.jump import fitted_proposal
from conation.inference.likelihood import Likelihood
from conation.inference.nuts import Whitening

MOST_VALUES = 120_000_000
"""Of the draws held in memory: just under 1 GB."""

_ACCEPTANCE = 0.8
_HIGH_ACCEPTANCE = 0.95
_MOST_DIVERGENT = 0.01
_PILOT_BLOCKS = 8
_WATCHED = 40
_MOST_AUTOCORRELATION = 25
"""Chains mix poorly if some quantity takes more draws than this for each unit of ESS. After the
pilot run there are draws to lose, so it takes twice as many."""

_HOPELESS = 10
"""After the restart, sampling ends if at its present rate it would need this many times the cap,
or the usual cap of 50 draws for each effective one."""

_ANTITHETIC = 0.45
_EARLY_U_TURN = np.float64(0.6)
"""Above that relative ESS, each draw tends to land opposite the last, so the folded R-hat lags.
Trajectories then end at the angle with this cosine."""


def nuts_draws(
    likelihood: Likelihood,
    found: Approximation,
    min_ess: int,
    max_draws: int,
    rng: np.random.Generator,
    update: Update,
) -> tuple[Draws, np.ndarray, dict[str, Any], Approximation]:
    """`max_draws` caps the draws of all chains together, after warm-up.

    Returns the draws; the ESS and R-hat of θ and then of the reported group, (2, quantities); facts
    about the run; and the approximation, which gains mixtures if the chains mix poorly.
    """
    whitening = Whitening.around(found.marginal, found.mode)
    entries = len(found.mode)
    shape = found.marginal.sites.linear.shape
    most = max(1, min(max_draws, MOST_VALUES // whitening.size) // (CHAINS * BLOCK))
    acceptance = _ACCEPTANCE
    chains = Chains(
        likelihood, whitening, found.next_proposal() if found.has_mixture else None, rng
    )
    chains.warm_up(acceptance, update)
    chains.extend(min(most, _PILOT_BLOCKS), update)
    diagnosis = diagnose(chains.values())
    stuck = _autocorrelation(chains, diagnosis) > _MOST_AUTOCORRELATION
    diverges = chains.joined("diverging").mean() > _MOST_DIVERGENT
    if not (stuck or diverges):
        # A chain may find a second mode long after the pilot run.
        diagnosis = _converge(chains, diagnosis, min_ess, most, update, 2 * _MOST_AUTOCORRELATION)
        stuck = shortfall(diagnosis, min_ess).max() > 1
    restarts = (stuck or diverges) and most > len(chains.blocks)
    if restarts:
        groups, theta, _ = np.hsplit(np.concatenate(chains.values()), [entries, whitening.size])
        acceptance = _HIGH_ACCEPTANCE if diverges else acceptance
        if stuck and not found.has_mixture:
            found = with_mixture(likelihood, found, rng)
        proposal = None
        if found.has_mixture:
            spread = likelihood.population.spread(found.mode)
            some = theta[:: 2 * len(chains.blocks) // _PILOT_BLOCKS].reshape(-1, *shape)
            proposal = fitted_proposal(found.next_proposal(), some, spread)
        chains = Chains(likelihood, whitening.refitted(groups), proposal, rng)
        chains.warm_up(acceptance, update)
        chains.extend(_PILOT_BLOCKS, update)
        hopeless = _HOPELESS * max(50, max_draws / min_ess)
        diagnosis = _converge(chains, diagnose(chains.values()), min_ess, most, update, hopeless)
    group, theta, _ = np.split(chains.values(), [entries, whitening.size], axis=2)
    statistics = {name: chains.joined(name) for name in chains.blocks[0] if name != "values"}
    careless = statistics.pop("careless").mean(axis=(0, 1))
    ran = {
        "nuts": True,
        "restart": restarts,
        "jump": found.has_mixture,
        "early-u-turn": chains.cosine,
    }
    facts = {
        "steps": [step for step, did in ran.items() if did],
        "chains": CHAINS,
        "warm_up": WARM_UP,
        "target_acceptance": acceptance,
        "draws": len(chains.blocks) * CHAINS * BLOCK,
        "max_draws": most * CHAINS * BLOCK,
        "divergences": int(statistics["diverging"].sum()),
        "mean_steps": float(statistics["n_steps"].mean()),
        "min_ess": float(diagnosis[0].min()),
        "max_rhat": float(diagnosis[1].max()),
        "converged": bool(shortfall(diagnosis, min_ess).max() <= 1),
    }
    draws = Draws(group, theta.reshape(CHAINS, -1, *shape), careless, statistics)
    return draws, diagnosis[:, entries:], facts, found


def _autocorrelation(chains: Chains, diagnosis: np.ndarray) -> float:
    """The most draws that any quantity takes for each unit of ESS."""
    return len(chains.blocks) * CHAINS * BLOCK / diagnosis[0].min()


def _converge(
    chains: Chains, diagnosis: np.ndarray, min_ess: int, most: int, update: Update, patience: float
) -> np.ndarray:
    """Extend the chains until they converge, have `most` blocks, or have an autocorrelation above
    `patience`. Diagnosing every quantity is slow, so that waits until those that lagged the last
    time are ready."""

    def goes_on(diagnosis: np.ndarray) -> bool:
        hopeful = len(chains.blocks) < most and _autocorrelation(chains, diagnosis) <= patience
        return hopeful and shortfall(diagnosis, min_ess).max() > 1

    while goes_on(diagnosis):
        watched = np.argsort(-shortfall(diagnosis, min_ess))[:_WATCHED]
        while goes_on(diagnosis):
            need = shortfall(diagnosis, min_ess).max()
            done = len(chains.blocks)
            if diagnosis[0].min() > max(min_ess, _ANTITHETIC * done * CHAINS * BLOCK):
                chains.cosine = _EARLY_U_TURN
            # ESS says how many more draws are needed. R-hat is too noisy to, so it gets few.
            growth = np.fmax(min_ess / diagnosis[0].min(), min(need, 1.25))
            chains.extend(min(most, int(np.ceil(done * np.clip(growth, 1.1, 2)))), update)
            diagnosis = diagnose(chains.joined("values", watched))
        update("checking", len(chains.blocks), len(chains.blocks))
        diagnosis = diagnose(chains.values())
    return diagnosis

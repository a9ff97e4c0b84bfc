"""The supplement: control can be inferred from observations, and it deepens exploration."""

from itertools import permutations

import numpy as np
import pandas as pd

from conation.control import (
    ControlPrior,
    OutcomesPrior,
    Planner,
    RewardsPrior,
    SetSizePrior,
    posterior,
    shares_of,
    size_posterior,
)
from conation.studies.huys2009.observations import labelled, numbered, observe, stacked


def recovery(seed: int = 0, repeats: int = 200, observations: int = 100) -> pd.DataFrame:
    """Each `parameter`'s `true` value and its posterior mean, `estimate`, in 5 × 5 environments.

    Each row is one environment, drawn from the prior and observed through random actions. zeta is
    given as its base-10 logarithm. c is recovered with every action paired, and the size of M with
    c = 0.8 unknown to the observer. These settings are ours.
    """
    random = np.random.default_rng(seed)
    shares = shares_of(range(5))

    def counts_under(priors: list[ControlPrior]) -> np.ndarray:
        return observe(np.array([p.draw(5, 5, random) for p in priors]), observations, random)

    parts = []
    for name, (make, grid) in {
        "log10_zeta": (lambda x: SetSizePrior(10**x), np.linspace(-1, 1, 41)),
        "c": (lambda x: OutcomesPrior(5, x), np.linspace(0.2, 1, 41)),
        "chi": (lambda x: RewardsPrior(x, shares), np.linspace(0, 1, 41)),
    }.items():
        true = random.choice(grid, repeats)
        estimate = posterior(make(grid), counts_under([make(x) for x in true])) @ grid
        parts.append(pd.DataFrame({"parameter": name, "true": true, "estimate": estimate}))
    sizes = random.integers(6, size=repeats)
    estimate = size_posterior(counts_under([OutcomesPrior(x, 0.8) for x in sizes])) @ np.arange(6)
    return stacked(
        [*parts, pd.DataFrame({"parameter": "size", "true": sizes, "estimate": estimate})]
    )


def exploration_depth() -> pd.DataFrame:
    """How many of 5 buttons are `tried` in 8 best presses, by the assumed `size` of M.

    Each button always gives its own outcome, worth 1 to 5. The result is the mean over every
    arrangement of the buttons. These settings, and c = 0.8, are ours.
    """
    presses = 8
    worlds = np.array(list(permutations(range(5))))
    everyone = np.arange(len(worlds))
    tried = []
    for size in numbered(5):
        planner = Planner(OutcomesPrior(size, 0.8), numbered(5))
        counts = np.zeros((len(worlds), 5, 5), dtype=int)
        for left in range(presses, 0, -1):
            q = planner.solve(counts, left).q[:, 0]
            # Ties go to the first button, whatever the rounding.
            chosen = (q > q.max(1, keepdims=True) - 1e-9).argmax(1)
            counts[everyone, chosen, worlds[everyone, chosen]] += 1
        tried.append(counts.any(2).sum(1).mean())
    return labelled("tried", tried, size=numbered(5))

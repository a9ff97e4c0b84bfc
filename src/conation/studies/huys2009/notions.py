"""Section 2: the three notions of control, and the two extremes of generalisation."""

import numpy as np
import pandas as pd

from conation.control import (
    RewardsPrior,
    achievable_outcomes,
    achievable_rewards,
    outcome_entropy,
    posterior,
)
from conation.studies.huys2009.observations import (
    Array,
    environments,
    labelled,
    numbered,
    observe,
    stacked,
)


def figure_1() -> pd.DataFrame:
    """Environments built from the caption, a row for each probability, with all three measures.

    Outcome 3 carries all the reward. The caption gives no numbers: the peak of 0.85 is ours.
    `entropy` is the mean over actions.
    """
    peaked = 0.05 + 0.8 * np.eye(4)
    flat = np.full((1, 4), 0.25)
    shares = np.eye(4)[2]
    same = peaked[[2, 2, 2, 2]]
    different = peaked
    three = np.vstack([peaked[:2], flat, peaked[3:]])
    cases: dict[tuple[str, str], Array] = {
        ("A", "many outcomes"): flat,
        ("A", "few outcomes"): peaked[2:3],
        ("B", "one outcome"): same,
        ("B", "every outcome"): different,
        ("B", "three outcomes"): three,
        ("C", "every action rewards"): same,
        ("C", "one action rewards"): different,
        ("C", "no action rewards"): three,
    }
    return stacked(
        labelled(
            "probability",
            world,
            panel=panel,
            environment=name,
            action=numbered(len(world)),
            outcome=numbered(4),
        ).assign(
            reward=np.tile(shares, len(world)),
            entropy=outcome_entropy(world).mean(),
            achievable_outcomes=achievable_outcomes(world),
            chi=achievable_rewards(world, shares),
        )
        for (panel, name), world in cases.items()
    )


def figure_2(seed: int = 0) -> pd.DataFrame:
    """The belief about chi in three observed environments and a new one, under each extreme.

    The article draws only the two structures. Here each observed environment has chi = 0.1 and
    gives 40 observations.
    """
    random = np.random.default_rng(seed)
    shares = np.arange(4) / 6
    grid = np.linspace(0, 1, 21)
    seen = observe(environments(RewardsPrior(0.1, shares), 4, 3, random), 40, random)
    counts = np.concatenate([seen, np.zeros_like(seen[:1])])
    prior = RewardsPrior(grid, shares)
    beliefs = np.broadcast_arrays(posterior(prior, counts), posterior(prior, counts, pooled=True))
    return labelled(
        "probability",
        beliefs,
        generalisation=["none", "full"],
        environment=["first", "second", "third", "new"],
        chi=grid,
    )

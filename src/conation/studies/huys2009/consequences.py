"""Section 3: what each prior does to predictions, exploration and earnings."""

import numpy as np
import pandas as pd

from conation.control import (
    ControlPrior,
    OutcomesPrior,
    RewardsPrior,
    SetSizePrior,
    achievable_rewards,
    q_values,
)
from conation.studies.huys2009.observations import (
    Array,
    environments,
    labelled,
    numbered,
    observe,
    stacked,
)

# The environment of Eq. 2, and its rewards.
_WORLD = np.array([[0.8, 0.05, 0.05, 0.05, 0.05], *np.full((4, 5), 0.2)])
_REWARDS = np.array([0.3, 0, 0, 0, 0.7])


def equation_2() -> pd.DataFrame:
    """The `chi` of the article's example environment."""
    return pd.DataFrame({"chi": [achievable_rewards(_WORLD, _REWARDS)]})


def figure_3() -> pd.DataFrame:
    """A known and an unknown button under priors of high and low control; `value` by `panel`.

    A: the known button's predictive. B: Q at depth 1. C: Q(unknown) − Q(known). D: Q under high
    less Q under low control. zeta = 0.1 and 10, and alpha = 1, are inferred from the figure.
    """
    prior = SetSizePrior([0.1, 10])
    counts = [[0, 1, 0, 2, 0], [0, 0, 0, 0, 0]]
    depth = [1, 2, 3]
    control = ["high", "low"]
    button = ["known", "unknown"]
    q = q_values(prior, [counts] * len(depth), numbered(5), depth)
    predictive = prior.predictive(counts)[:, 0]
    return stacked(
        [
            labelled("value", predictive, panel="A", control=control, outcome=numbered(5)),
            labelled("value", q[0], panel="B", control=control, button=button),
            labelled("value", q[..., 1] - q[..., 0], panel="C", depth=depth, control=control),
            labelled("value", q[:, 0] - q[:, 1], panel="D", depth=depth, button=button),
        ]
    )


def figure_4(seed: int = 0, repeats: int = 2000) -> pd.DataFrame:
    """Mean `reward` a choice, and its `standard_error`, for each `prior` in each kind of `world`.

    The article gives no settings. Ours were picked to resemble its figure: 5 actions, the rewards
    of Eq. 2, zeta = 0.01, 1 and 100, and 10 softmax choices at depth 1, inverse temperature 10.
    """
    random = np.random.default_rng(seed)
    zetas = {"high": 0.01, "medium": 1, "low": 100}
    priors = [SetSizePrior(zeta) for zeta in zetas.values()]
    kinds = [environments(prior, 5, repeats, random) for prior in priors]
    earned = np.array([[_earnings(prior, worlds, random) for worlds in kinds] for prior in priors])
    table = labelled("reward", earned.mean(-1), prior=zetas, world=zetas)
    return table.assign(standard_error=earned.std(-1, ddof=1).ravel() / np.sqrt(repeats))


def _earnings(prior: ControlPrior, worlds: Array, random: np.random.Generator) -> Array:
    choices = 10
    inverse_temperature = 10
    counts = np.zeros(worlds.shape, dtype=int)
    everyone = np.arange(len(worlds))
    for _ in range(choices):
        q = prior.predictive(counts) @ _REWARDS
        # The largest after adding Gumbel noise is a draw from the softmax.
        chosen = (inverse_temperature * q + random.gumbel(size=q.shape)).argmax(1)
        counts[everyone, chosen] += random.multinomial(1, worlds[everyone, chosen])
    return counts.sum(1) @ _REWARDS / choices


def figure_5(seed: int = 0, repeats: int = 2000) -> pd.DataFrame:
    """The `share` of runs in which each `action` has the best Q at depth 2, in the world of Eq. 2.

    By the assumed `size` of M and the number of random `observations`. Ties are split equally.
    For sizes 2 to 4, action 1's share is up to about 0.1 below the article's.
    """
    random = np.random.default_rng(seed)
    sizes = numbered(5)
    observations = [10, 20, 50, 200]
    worlds = np.tile(_WORLD, (repeats, 1, 1))
    counts = [observe(worlds, number, random) for number in observations]
    q = np.array(
        [[q_values(OutcomesPrior(size, 0.8), n, _REWARDS, 2) for n in counts] for size in sizes]
    )
    best = q > q.max(-1, keepdims=True) - 1e-12
    shares = (best / best.sum(-1, keepdims=True)).mean(2)
    return labelled("share", shares, size=sizes, observations=observations, action=numbered(5))


def figure_6() -> pd.DataFrame:
    """Predictions after each action gave its own outcome three times, for panels D, E and F.

    The caption states sigma = 0.05, but its panel E matches 0.158, so both are given.
    """
    graded = np.arange(5, 0, -1) / 15
    single = np.eye(5)[0]
    panels = {"D": (1.0, graded), "E": (0.0, graded), "F": (0.0, single)}
    return stacked(
        labelled(
            "probability",
            RewardsPrior(chi, shares, sigma).predictive(3 * np.eye(5)),
            panel=panel,
            sigma=[sigma],
            chi=[chi],
            action=numbered(5),
            outcome=numbered(5),
        ).assign(share=np.tile(shares, 5))
        for panel, (chi, shares) in panels.items()
        for sigma in (0.05, 0.158)
    )

"""Section 4: a belief about chi, learned in one environment, is carried into another."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from conation.control import AveragedPrior, MixturePrior, RewardsPrior, posterior, shares_of
from conation.studies.huys2009.observations import (
    environments,
    labelled,
    numbered,
    observe,
    stacked,
)

_SIGMA = 0.005
_GRID = np.linspace(0, 1, 101)
_SHOCKS = [0.1, 0.5, 1, 2, 5]
_UPDATES = {"between": AveragedPrior, "always": MixturePrior}


def figure_8(seed: int = 0, repeats: int = 100) -> pd.DataFrame:
    """Learned helplessness: `value` by `panel`, after inescapable or escapable `training`.

    A, B: the posterior over `chi`. C, D: predictions in the test. E: Q values. F: the chance of
    action 1 less that of action 2, by `shock` (the caption says Q values, but the bars are these).
    G, H: the chance of each action. `update` is the article's rule, "between", or full Bayes,
    "always". The article shows one subject in each group; this is the mean of `repeats`.
    sigma = 0.005 and an inverse temperature of 1 are inferred from the figure.
    """
    random = np.random.default_rng(seed)
    groups = {"inescapable": (0.1, "ACG"), "escapable": (0.9, "BDH")}
    return stacked(
        part.assign(training=training)
        for training, (chi, panels) in groups.items()
        for part in _group(chi, panels, repeats, random)
    )


def _group(
    chi: float, panels: str, repeats: int, random: np.random.Generator
) -> list[pd.DataFrame]:
    training = shares_of([-1, -1, -1, 0])
    rewards = np.array([0, -1, -1, -1])
    worlds = environments(RewardsPrior(chi, training, _SIGMA), 4, repeats, random)
    beliefs = posterior(RewardsPrior(_GRID, training, _SIGMA), observe(worlds, 80, random))
    test = RewardsPrior(_GRID, shares_of(rewards), _SIGMA)
    # Shaped (update, subjects, actions, outcomes).
    predictions = np.array(
        [rule(test, beliefs).predictive(20 * np.eye(4)) for rule in _UPDATES.values()]
    )
    q = predictions @ rewards
    choices = softmax(np.multiply.outer(_SHOCKS, q), axis=-1).mean(2)
    advantage = choices[..., 0] - choices[..., 1]
    four = numbered(4)
    update = list(_UPDATES)
    return [
        labelled("value", beliefs.mean(0), panel=panels[0], chi=_GRID),
        labelled(
            "value", predictions.mean(1), panel=panels[1], update=update, action=four, outcome=four
        ),
        labelled("value", q.mean(1), panel="E", update=update, action=four),
        labelled("value", advantage, panel="F", shock=_SHOCKS, update=update),
        labelled("value", choices, panel=panels[2], shock=_SHOCKS, update=update, action=four),
    ]

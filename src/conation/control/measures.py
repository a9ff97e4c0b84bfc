"""The three notions of control, measured in an environment whose probabilities are known.

An environment is a matrix shaped (actions, outcomes) whose rows sum to 1.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from conation.control import checks
from conation.core.arithmetic import Floats
from conation.core.errors import InputError


def outcome_entropy(environment: ArrayLike) -> Floats:
    """The entropy of each action's outcomes, −Σ p log p. Low entropy is high control.

    Args:
        environment: Outcome probabilities, whose rows sum to 1: (actions, outcomes).

    Returns:
        Entropies in nats: (actions,).
    """
    return entr(_accept(environment)).sum(1)


def achievable_outcomes(environment: ArrayLike) -> float:
    """The fraction of outcomes under control: `achievable_rewards` with equal shares.

    Args:
        environment: Outcome probabilities, whose rows sum to 1: (actions, outcomes).
    """
    outcomes = _accept(environment).shape[1]
    return achievable_rewards(environment, np.full(outcomes, 1 / outcomes))


def achievable_rewards(environment: ArrayLike, shares: ArrayLike) -> float:
    """chi: the fraction of reward under control, from 0 to 1.

    Actions are paired one-to-one with outcomes so as to maximise Σ share · strength, where strength
    is how far the outcome's probability is from chance to certainty. This is Eq. S20 for the
    article's environments; the extension to any other is ours.

    Args:
        environment: Outcome probabilities, whose rows sum to 1: (actions, outcomes).
        shares: Each outcome's share of the reward, as `shares_of` gives: (outcomes,).
    """
    from scipy.optimize import linear_sum_assignment

    chances = _accept(environment)
    worths = checks.shares(shares)
    outcomes = chances.shape[1]
    checks.same_outcomes("environment", outcomes, "shares", len(worths))
    gains = worths * np.maximum((outcomes * chances - 1) / (outcomes - 1), 0)
    return float(gains[linear_sum_assignment(gains, maximize=True)].sum())


def _accept(environment: ArrayLike) -> Floats:
    form = "probabilities shaped (actions, outcomes), with a row for each action"
    chances = checks.distributions("environment", environment, 2, form)
    if chances.shape[1] < 2:
        raise InputError("environment has 1 outcome. Control needs at least 2.")
    return chances

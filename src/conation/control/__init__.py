"""Bayesian beliefs about control (Huys & Dayan 2009): priors, exact planning and measures.

Equations, figures and sections are the article's, and "S" marks those of its supplement.
"""

from conation.control.achievable import OutcomesPrior, RewardsPrior, shares_of
from conation.control.entropy import DirichletPrior, SetSizePrior
from conation.control.measures import achievable_outcomes, achievable_rewards, outcome_entropy
from conation.control.mixtures import AveragedPrior, MixturePrior, SpectatorPrior
from conation.control.planner import (
    Plan,
    Planner,
    exploration_bonus,
    incentive_contrast,
    q_values,
)
from conation.control.posteriors import posterior, size_posterior
from conation.control.prior import ControlPrior

__all__ = [
    "AveragedPrior",
    "ControlPrior",
    "DirichletPrior",
    "MixturePrior",
    "OutcomesPrior",
    "Plan",
    "Planner",
    "RewardsPrior",
    "SetSizePrior",
    "SpectatorPrior",
    "achievable_outcomes",
    "achievable_rewards",
    "exploration_bonus",
    "incentive_contrast",
    "outcome_entropy",
    "posterior",
    "q_values",
    "shares_of",
    "size_posterior",
]

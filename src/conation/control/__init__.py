"""Bayesian beliefs about control (Huys & Dayan 2009): priors, exact planning and measures."""

from conation.control.achievable import OutcomesPrior, RewardsPrior, shares_of
from conation.control.entropy import DirichletPrior, SetSizePrior
from conation.control.mixtures import AveragedPrior, MixturePrior, SpectatorPrior
from conation.control.planner import (
    Plan,
    Planner,
    exploration_bonus,
    incentive_contrast,
    q_values,
)
from conation.control.prior import Prior

__all__ = [
    "AveragedPrior",
    "DirichletPrior",
    "MixturePrior",
    "OutcomesPrior",
    "Plan",
    "Planner",
    "Prior",
    "RewardsPrior",
    "SetSizePrior",
    "SpectatorPrior",
    "exploration_bonus",
    "incentive_contrast",
    "q_values",
    "shares_of",
]

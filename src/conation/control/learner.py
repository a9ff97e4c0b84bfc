"""Learners that hold one value of a control parameter, and plan under it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np

from conation.control.achievable import OutcomesPrior
from conation.control.entropy import DirichletPrior, SetSizePrior
from conation.control.interpolation import look_up, stencil
from conation.control.planner import Plan
from conation.control.prior import ControlPrior
from conation.control.tables import Planning, Tables
from conation.core.errors import InputError
from conation.core.model import Signals, Situation, Values, option
from conation.core.parameters import IDENTITY, LOG, Array, Parameter, Prior, logit_above
from conation.core.schedule import Truth
from conation.core.trials import Trials


@dataclass(frozen=True)
class _Interpolated(Planning):
    """The counts are all that it learns, and those are in the tables, so it needs no memory."""

    plans = "table"
    grid: ClassVar[np.ndarray]
    """On the link scale, and wide enough that planning has stopped changing at both ends."""

    def position(self, values: Values) -> Array:
        """The control parameter on the grid's scale."""
        raise NotImplementedError

    def prepare(self, values: Values) -> Values:
        return {**values, "stencil": stencil(self.position(values), self.grid)}

    def evaluate(self, values: Values, memory: Any, situation: Situation) -> Signals:
        return {
            name: look_up(table, situation.entry, *values["stencil"])
            for name, table in situation.tables.items()
        }


@dataclass(frozen=True)
class EntropyLearner(_Interpolated):
    """Control as low outcome entropy (Eqs S1 to S10)."""

    grid = np.linspace(-12, 14, 131)
    alpha: float = option(1.0, "the Dirichlet parameter within an action's set of outcomes")

    def parameters(self, trials: Trials) -> list[Parameter]:
        about = "the prior odds of one more outcome for an action; small is high control"
        priors = Prior(0.0, 2.0), Prior(0.0, 1.5)
        return [Parameter("zeta", LOG, 1.0, *priors, None, Truth(1.0, 1.2), "ζ", about, True)]

    def prior(self, worths: np.ndarray) -> ControlPrior:
        return SetSizePrior(np.exp(self.grid), self.alpha)

    def position(self, values: Values) -> Array:
        return jnp.log(values["zeta"])


@dataclass(frozen=True)
class DirichletLearner(_Interpolated):
    """Control as the concentration of a Dirichlet process (Huys, Vogelstein & Dayan 2009)."""

    grid = np.linspace(-12, 12, 121)

    def parameters(self, trials: Trials) -> list[Parameter]:
        about = "minus the log of the concentration; high means that outcomes repeat"
        priors = Prior(0.0, 2.0), Prior(0.0, 1.5)
        return [Parameter("control", IDENTITY, 0.0, *priors, None, Truth(0.0, 1.0), "", about)]

    def prior(self, worths: np.ndarray) -> ControlPrior:
        return DirichletPrior(self.grid)

    def position(self, values: Values) -> Array:
        return values["control"]


@dataclass(frozen=True)
class OutcomesLearner(_Interpolated):
    """Control as achievable outcomes (Eqs S11 to S18). How many are achievable is inferred."""

    grid = np.linspace(-8, 10, 181)
    size: int | None = option(None, "how many outcomes are taken to be achievable, if fixed")
    chance: float = 0.5

    def configure(self, trials: Trials, named: Collection[str]) -> Self:
        learner = super().configure(trials, named)
        fewest = int((~np.isnan(trials.layout.worths)).sum(axis=1).min())
        most = min(fewest, len(trials.layout.actions))
        if self.size is not None and not 1 <= self.size <= most:
            raise InputError(f"--option size is {self.size}, but must be from 1 to {most} here.")
        return replace(learner, chance=1 / fewest)

    def parameters(self, trials: Trials) -> list[Parameter]:
        about = "how reliably an action brings the outcome that it controls"
        link = logit_above(self.chance)
        typical = Truth(0.75, 1.0)
        return [Parameter("c", link, 0.8, typical=typical, symbol="c", about=about)]

    def prior(self, worths: np.ndarray) -> ControlPrior:
        return OutcomesPrior(self.size, self._c())

    def columns(self, prior: ControlPrior, counts: np.ndarray, plan: Plan) -> Tables:
        """The belief in control is the expected fraction of outcomes that are achievable."""
        _, actions, outcomes = counts.shape
        size = np.full_like(plan.log_evidence, self.size or 0)
        if self.size is None:
            # Weighting each size by itself turns a ratio of evidences into the posterior mean.
            sizes = np.arange(min(actions, outcomes) + 1)
            weighted = OutcomesPrior(sizes, self._c()).log_evidence(counts)
            size = sizes.mean() * np.exp(weighted - plan.log_evidence)
        return super().columns(prior, counts, plan) | {"control_belief": size / outcomes}

    def position(self, values: Values) -> Array:
        strength = jnp.clip((values["c"] - self.chance) / (1 - self.chance), 1e-9, 1 - 1e-9)
        return jnp.log(strength / (1 - strength))

    def _c(self) -> np.ndarray:
        return logit_above(self.chance).to_natural(self.grid)

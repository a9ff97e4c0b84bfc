"""Priors under which each action stands alone, and control means few different outcomes."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from conation.control import checks
from conation.control.checks import Integers
from conation.control.prior import ControlPrior, Forecast
from conation.core.arithmetic import Floats, log_sum


class SetSizePrior(ControlPrior):
    """Outcome entropy, by the size of each action's set of outcomes (Eqs S1 to S10).

    An action has k possible outcomes with probability ∝ zeta^(k − 1), and a symmetric
    Dirichlet(alpha) over them.

    Args:
        zeta: Above 0; small is high control. A number, or (grid,).
        alpha: The Dirichlet concentration of each possible outcome.
    """

    def __init__(self, zeta: ArrayLike, alpha: float = 1.0) -> None:
        self.zeta = checks.grid("zeta", zeta, 1e-12, 1e12)
        self.alpha = checks.number("alpha", alpha, 1e-6, 1e6)
        self.grid_shape = self.zeta.shape

    def forecast(self, states: Integers) -> Forecast:
        outcomes = states.shape[-1]
        alpha = self.alpha
        sizes = np.arange(1, outcomes + 1)[:, None, None]
        seen = (states > 0).sum(-1)
        totals = states.sum(-1)
        # C(L − y, k − y) / C(L, k). The pole of gammaln rules out sets smaller than what was seen.
        covering = gammaln(sizes + 1) - gammaln(sizes - seen + 1)
        covering += gammaln(outcomes - seen + 1) - gammaln(outcomes + 1)
        by_size = covering - _log_rising(sizes * alpha, totals) + _log_rising(alpha, states).sum(-1)

        joint = by_size[..., None] + self._log_sizes(outcomes)[:, None, None]
        top = joint.max(0)
        joint = np.exp(joint - top)
        total = joint.sum(0)
        unit = 1 / (sizes * alpha + totals)
        in_set = (sizes - seen) / np.maximum(outcomes - seen, 1)
        old = np.einsum("knag,kna->nag", joint, unit) / total
        new = np.einsum("knag,kna->nag", joint, unit * in_set) / total
        predictive = np.where(states[..., None] > 0, old[:, :, None], new[:, :, None])
        predictive *= (alpha + states)[..., None]
        return Forecast((np.log(total) + top).sum(1), predictive)

    def sample(
        self, actions: int, outcomes: int, random: np.random.Generator, point: int
    ) -> Floats:
        chances = np.exp(self._log_sizes(outcomes)[:, point])
        environment = np.zeros((actions, outcomes))
        for row, size in zip(
            environment, 1 + random.choice(outcomes, actions, p=chances), strict=True
        ):
            row[random.choice(outcomes, size, replace=False)] = random.dirichlet(
                [self.alpha] * size
            )
        return environment

    def _log_sizes(self, outcomes: int) -> Floats:
        """log p(k), shaped (sizes, grid)."""
        logs = np.outer(np.arange(float(outcomes)), np.log(self.zeta))
        return logs - log_sum(logs, 0)


class DirichletPrior(ControlPrior):
    """The Dirichlet process of Huys, Vogelstein & Dayan (2009), with concentration exp(−control).

    With concentration a and L outcomes, one that was seen k times in n has the
    probability (a/L + k) / (a + n).

    Args:
        control: From −15 to 30; large is high control. A number, or (grid,).
    """

    def __init__(self, control: ArrayLike) -> None:
        self.control = checks.grid("control", control, -15, 30)
        self.grid_shape = self.control.shape
        self._concentration = np.exp(-self.control.reshape(-1))

    def forecast(self, states: Integers) -> Forecast:
        return dirichlet_forecast(states, self._concentration)

    def sample(
        self, actions: int, outcomes: int, random: np.random.Generator, point: int
    ) -> Floats:
        return random.dirichlet([self._concentration[point] / outcomes] * outcomes, actions)


def dirichlet_forecast(states: Integers, concentration: Floats) -> Forecast:
    """Independent symmetric Dirichlet actions, for a 1-D grid of total concentrations."""
    each = concentration / states.shape[-1]
    totals = states.sum(-1)
    log_evidence = _sum_log_rising(each, states.reshape(len(states), -1))
    log_evidence -= _sum_log_rising(concentration, totals)
    predictive = states[..., None] + each
    predictive /= totals[..., None, None] + concentration
    return Forecast(log_evidence, predictive)


def _log_rising(start: Floats | float, steps: Integers) -> Floats:
    return gammaln(start + steps) - gammaln(start)


def _sum_log_rising(starts: Floats, steps: Integers) -> Floats:
    """Summed over the columns of `steps`: (rows, starts). Few counts differ, so tabulate them."""
    distinct, places = np.unique(steps, return_inverse=True)
    return _log_rising(starts, distinct[:, None])[places.reshape(steps.shape).T].sum(0)

"""Priors made from other priors."""

import numpy as np
from numpy.typing import ArrayLike

from conation.control import checks
from conation.control.achievable import RewardsPrior
from conation.control.checks import Integers
from conation.control.entropy import dirichlet_forecast
from conation.control.prior import ControlPrior, Forecast
from conation.core.arithmetic import Floats, log, log_sum
from conation.core.errors import InputError


class _Wrapper(ControlPrior):
    inner: ControlPrior

    def check(self, actions: int, outcomes: int) -> None:
        self.inner.check(actions, outcomes)

    def seconds(self, actions: int, outcomes: int, observations: int) -> float:
        own = super().seconds(actions, outcomes, observations)
        return own + self.inner.seconds(actions, outcomes, observations)


class SpectatorPrior(_Wrapper):
    """`RewardsPrior` with one more hypothesis, which is ours and not the article's.

    With probability spectator · exp(−chi² / 2·sigma²), all actions share one unknown Dirichlet(1)
    distribution: outcomes may be predictable, but choosing makes no difference. Without it, the
    luck of a yoked subject whose master escapes reads as control.

    Args:
        rewards_prior: The prior for environments in which choosing does make a difference.
        spectator: The probability of the added hypothesis at chi = 0.
    """

    def __init__(self, rewards_prior: RewardsPrior, spectator: float = 0.5) -> None:
        if not isinstance(rewards_prior, RewardsPrior):
            raise InputError(f"SpectatorPrior wraps a RewardsPrior, not {rewards_prior!r}.")
        self.inner = rewards_prior
        self.spectator = checks.number("spectator", spectator, 0, 1)
        self.grid_shape = rewards_prior.grid_shape
        distance = rewards_prior.chi.reshape(-1) / rewards_prior.sigma
        self._log_watching = log(self.spectator) - 0.5 * distance**2
        self._log_acting = log(-np.expm1(self._log_watching))

    def evidence(self, states: Integers) -> Floats:
        watching = self._log_watching + _pooled(states).log_evidence
        return np.logaddexp(watching, self._log_acting + self.inner.evidence(states))

    def forecast(self, states: Integers) -> Forecast:
        pooled = _pooled(states)
        inner = self.inner.forecast(states)
        watching = self._log_watching + pooled.log_evidence
        total = np.logaddexp(watching, self._log_acting + inner.log_evidence)
        doubt = np.exp(watching - total)[:, None, None]
        return Forecast(total, (1 - doubt) * inner.predictive + doubt * pooled.predictive)

    def sample(
        self, actions: int, outcomes: int, random: np.random.Generator, point: int
    ) -> Floats:
        if random.uniform() < np.exp(self._log_watching[point]):
            return np.tile(random.dirichlet(np.ones(outcomes)), (actions, 1))
        return self.inner.sample(actions, outcomes, random, point)


class MixturePrior(_Wrapper):
    """Full Bayes over the grid of `prior`: every observation changes the `weights`.

    Args:
        prior: Any prior with a grid.
        weights: The belief about that grid: (grid,). Or (beliefs, grid), and then the mixture's
            own grid is those beliefs.
    """

    def __init__(self, prior: ControlPrior, weights: ArrayLike) -> None:
        self.inner = prior
        self.weights = checks.grid_weights(weights, prior.grid_size, (1, 2))
        self.grid_shape = self.weights.shape[:-1]
        self._by_belief = self.weights.reshape(-1, prior.grid_size).T

    def evidence(self, states: Integers) -> Floats:
        parts = [self.inner.evidence(states[part]) for part in self.inner.batches(states)]
        return np.concatenate([log_sum(self._joint(part), 1) for part in parts])

    def forecast(self, states: Integers) -> Forecast:
        parts = [
            self._mix(self.inner.forecast(states[part])) for part in self.inner.batches(states)
        ]
        return Forecast(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def sample(
        self, actions: int, outcomes: int, random: np.random.Generator, point: int
    ) -> Floats:
        chosen = random.choice(self.inner.grid_size, p=self._by_belief[:, point])
        return self.inner.sample(actions, outcomes, random, chosen)

    def _joint(self, log_evidence: Floats) -> Floats:
        return log_evidence[..., None] + log(self._by_belief)

    def _mix(self, inner: Forecast) -> Forecast:
        joint = self._joint(inner.log_evidence)
        total = log_sum(joint, 1)
        return Forecast(total, inner.predictive @ self._shares(joint, total)[:, None])

    def _shares(self, joint: Floats, total: Floats) -> Floats:
        """How much each point of the grid counts in a prediction: (states, grid, beliefs)."""
        return np.exp(joint - np.where(np.isneginf(total), 0, total)[:, None])


class AveragedPrior(MixturePrior):
    """The article's transfer (Eq. S23): predictions are averaged under fixed `weights`.

    The weights do not change within an environment. The evidence is still the mixture's, so here
    alone the predictive is not a ratio of evidences. The arguments are those of `MixturePrior`.
    """

    def _shares(self, joint: Floats, total: Floats) -> Floats:
        possible = np.isfinite(joint) * self._by_belief
        return possible / np.maximum(possible.sum(1, keepdims=True), np.finfo(float).tiny)


def _pooled(states: Integers) -> Forecast:
    return dirichlet_forecast(states.sum(1, keepdims=True), np.array([float(states.shape[-1])]))

"""What every prior over environments offers. A prior is its evidence function."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from conation.control import checks
from conation.control.checks import Integers
from conation.core.arithmetic import Floats, slices
from conation.core.errors import InputError

MOST_SECONDS = 300.0
_FORECAST_AT_ONCE = 2**19


class Forecast(NamedTuple):
    """What a prior makes of a batch of states, with the grid last."""

    log_evidence: Floats  # (states, grid)
    predictive: Floats  # (states, actions, outcomes, grid)


class ControlPrior(ABC):
    """A prior over the outcome probabilities of interchangeable actions.

    Counts are (actions, outcomes) or (states, actions, outcomes), and the control parameter is a
    number or a 1-D grid. Results start with the axes (states, grid), each only if it was given.

    A new prior sets `grid_shape` and implements `forecast` and `sample`.

    Attributes:
        grid_shape: `()` for one value of the control parameter, or `(grid,)` for several.
    """

    grid_shape: tuple[int, ...]

    @property
    def grid_size(self) -> int:
        """How many values of the control parameter there are; 1 for a single number."""
        return self.grid_shape[0] if self.grid_shape else 1

    def log_evidence(self, counts: ArrayLike) -> Floats:
        """log Z: the log probability of one ordered sequence of outcomes with these counts.

        Args:
            counts: How often each action gave each outcome: (actions, outcomes), or
                (states, actions, outcomes).

        Returns:
            (states, grid), with each axis only if it was given.
        """
        states, shape = self._accept(counts)
        result = np.empty((len(states), self.grid_size))
        for part in self.batches(states):
            result[part] = self.evidence(states[part])
        return result.reshape(shape)[()]

    def predictive(self, counts: ArrayLike) -> Floats:
        """The chance of each next outcome, Z(N + one more) / Z(N).

        Args:
            counts: How often each action gave each outcome: (actions, outcomes), or
                (states, actions, outcomes).

        Returns:
            (states, grid, actions, outcomes), with each of the first two only if it was given.
        """
        states, shape = self._accept(counts)
        result = np.empty((len(states), self.grid_size, *states.shape[1:]))
        for part in self.batches(states):
            forecast = self.forecast(states[part])
            require_possible(forecast.log_evidence)
            result[part] = np.moveaxis(forecast.predictive, -1, 1)
        return result.reshape(shape + states.shape[1:])

    def draw(self, actions: int, outcomes: int, seed: int | np.random.Generator) -> Floats:
        """One environment from the prior, which must have a single value and no grid.

        Args:
            actions: How many actions it has.
            outcomes: How many outcomes; at least 2.
            seed: The same seed repeats a draw.

        Returns:
            Outcome probabilities: (actions, outcomes).
        """
        if self.grid_shape:
            raise InputError("Cannot draw from a grid. Give the prior one value of its parameter.")
        actions = int(checks.whole("actions", actions, (0,), "one number", low=1))
        outcomes = int(checks.whole("outcomes", outcomes, (0,), "one number", low=2))
        self.check(actions, outcomes)
        return self.sample(actions, outcomes, np.random.default_rng(seed), 0)

    @abstractmethod
    def forecast(self, states: Integers) -> Forecast:
        """Evidence and predictions for checked counts shaped (states, actions, outcomes)."""

    @abstractmethod
    def sample(
        self, actions: int, outcomes: int, random: np.random.Generator, point: int
    ) -> Floats:
        """One environment, at position `point` of the grid."""

    def evidence(self, states: Integers) -> Floats:
        """The first half of `forecast`, for priors that can find it more cheaply alone."""
        return self.forecast(states).log_evidence

    def check(self, actions: int, outcomes: int) -> None:  # noqa: B027
        """Refuse a size of environment that this prior cannot describe. Most describe any."""

    def seconds(self, actions: int, outcomes: int, observations: int) -> float:
        """Roughly how long `forecast` takes for one state, to refuse hopeless problems."""
        return 2e-8 * actions * outcomes * self.grid_size

    def batches(self, states: Integers) -> Iterator[slice]:
        """Slices of `states` whose forecasts take a few megabytes."""
        cells = states.shape[1] * states.shape[2] * self.grid_size
        return slices(len(states), _FORECAST_AT_ONCE // cells)

    def _accept(self, counts: ArrayLike) -> tuple[Integers, tuple[int, ...]]:
        array = checks.counts(counts)
        actions, outcomes = array.shape[-2:]
        self.check(actions, outcomes)
        states = array.reshape(-1, actions, outcomes)
        each = self.seconds(actions, outcomes, int(states.sum((1, 2)).max(initial=0)))
        if each * len(states) > MOST_SECONDS:
            raise InputError(
                f"{len(states):,} states of {actions} actions and {outcomes} outcomes would take "
                f"about {each * len(states) / 60:,.0f} minutes. "
                f"At most {int(MOST_SECONDS / each):,} fit in one call."
            )
        return states, array.shape[:-2] + self.grid_shape


def require_possible(log_evidence: Floats) -> None:
    """Nothing can be predicted from counts that the prior rules out."""
    if np.isneginf(log_evidence).any():
        raise InputError(
            "These counts are impossible under the prior, so it predicts nothing from them. "
            "With c = 1 a controlled action never misses its outcome; use a c below 1."
        )

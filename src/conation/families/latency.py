"""A time to respond: log-normal, with the drive as the mean of its log, and cut off at a limit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from conation.core.family import Distribution
from conation.core.parameters import Array, Parameter
from conation.core.trials import Trials
from conation.families.normal import Censored, Normal, NormalFamily, below

_SHORTEST = 1e-30
"""Stands for zero, which has no log."""


class Latency(NamedTuple):
    """`logs` is the distribution of the log. `floor` and `ceiling` are its ends, as times."""

    logs: Censored
    floor: Array
    ceiling: Array

    @property
    def mean(self) -> Array:
        centre, sd = self.logs.normal
        exp = centre.__array_namespace__().exp
        low, high = self.logs.ends
        within = exp(sd**2 / 2) * (below(high - sd) - below(low - sd))
        return exp(centre) * (within + exp(sd * low) * below(low) + exp(sd * high) * below(-high))

    def log_probability(self, response: Array) -> Array:
        """The probability of reaching an end is no density, so it has no Jacobian."""
        log = _log(response)
        return self.logs.log_probability(log) - jnp.where(self.logs.reaches_end(log), 0.0, log)

    def usual_and_wild(self, response: Array) -> tuple[Array, Array]:
        log = _log(response)
        jacobian = jnp.where(self.logs.reaches_end(log), 1.0, 1 / jnp.maximum(response, _SHORTEST))
        usual, wild = self.logs.usual_and_wild(log)
        return usual * jacobian, wild * jacobian

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return np.exp(self.logs.normal.sample(rng)).clip(self.floor, self.ceiling)


def _log(time: Array) -> Array:
    return jnp.log(jnp.maximum(time, _SHORTEST))


def _logs(measured: np.ndarray) -> np.ndarray:
    """NaN where there is no time above zero."""
    return np.log(np.where(measured > 0, measured, np.nan))


class LatencyFamily(NormalFamily):
    """log(response) ~ Normal(drive, noise)."""

    support = "a time, 0 or more"
    logarithmic = True
    falls = True

    def allows(self, measured: np.ndarray) -> np.ndarray:
        return measured >= 0

    def scale(self, measured: np.ndarray, trials: Trials) -> tuple[float, float]:
        """Its unit is fixed, since times that are cut off understate their own range."""
        return super().scale(_logs(measured), trials)[0], 1.0

    def parameters(self, measured: np.ndarray, trials: Trials) -> list[Parameter]:
        (noise,) = NormalFamily().parameters(_logs(measured), trials)
        return [replace(noise, about="the SD of the log of a latency")]

    def distribution(self, drive: Array, given: Mapping[str, Array]) -> Distribution:
        floor = jnp.asarray(given.get("floor", 0.0))
        ceiling = jnp.asarray(given.get("ceiling", np.inf))
        logs = Censored(Normal(drive, given["noise"]), _log(floor), _log(ceiling), 0.0)
        return Latency(logs, floor, ceiling)


FAMILY = LatencyFamily()

"""A Poisson count, whose log rate is the drive."""

from collections.abc import Mapping
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from conation.core.family import Distribution, Family, tamed
from conation.core.parameters import Array
from conation.core.trials import Trials

LARGEST_MEAN = 1e15
"""NumPy cannot draw counts far beyond this."""


class Poisson(NamedTuple):
    """`log_factorial` is that of the recorded count, which is worked out once."""

    log_mean: Array
    log_factorial: Array

    @property
    def mean(self) -> Array:
        return self.log_mean.__array_namespace__().exp(self.log_mean)

    def log_probability(self, response: Array) -> Array:
        return response * self.log_mean - self.mean - self.log_factorial

    def usual_and_wild(self, response: Array) -> tuple[Array, Array]:
        """A wild count reaches k with the probability mean / (mean + k)."""
        wild = self.mean / ((self.mean + response) * (self.mean + response + 1))
        return jnp.exp(self.log_probability(response)), wild

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return np.asarray(rng.poisson(np.fmin(self.mean, LARGEST_MEAN)))


class PoissonFamily(Family):
    """response ~ Poisson(duration · exp(drive))."""

    support = "a whole number, 0 or more"
    discrete = True
    per_duration = True
    logarithmic = True

    def allows(self, measured: np.ndarray) -> np.ndarray:
        return (measured >= 0) & (measured == np.floor(measured))

    def scale(self, measured: np.ndarray, trials: Trials) -> tuple[float, float]:
        counted = ~np.isnan(measured)
        if not counted.any():
            return super().scale(measured, trials)
        rate = (tamed(measured[counted]).sum() + 1) / (trials.duration[counted].sum() + 1)
        return float(np.log(rate)), 1.0

    def annotate(self, measured: np.ndarray, trials: Trials) -> dict[str, np.ndarray]:
        from scipy.special import gammaln

        factorial = gammaln(np.nan_to_num(measured) + 1)
        return {"log_duration": np.log(trials.duration), "log_factorial": factorial}

    def distribution(self, drive: Array, given: Mapping[str, Array]) -> Distribution:
        return Poisson(drive + given["log_duration"], given["log_factorial"])


FAMILY = PoissonFamily()

"""A response that scatters normally around the drive, perhaps on a scale with ends."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.scipy import special as jax_special
from scipy import special

from conation.core.family import Distribution, Family, tamed
from conation.core.parameters import Array, Parameter, Prior, log_above
from conation.core.schedule import Truth
from conation.core.trials import Trials

_WILDNESS = 3.0
"""A wild value follows Student's t with two degrees of freedom, at this many times the SD."""

FAR = 12.0
"""An end that is more SDs away than this is never reached."""


class Normal(NamedTuple):
    """A normal distribution in each lane, for a response rule of your own.

    Attributes:
        mean: (lanes,).
        sd: (lanes,), or one number for all.
    """

    mean: Array
    sd: Array

    def log_probability(self, response: Array) -> Array:
        error = (response - self.mean) * (1 / self.sd)
        return -0.5 * error**2 - jnp.log(self.sd * math.sqrt(2 * math.pi))

    def usual_and_wild(self, response: Array) -> tuple[Array, Array]:
        precision = 1 / self.sd
        squared = ((response - self.mean) * precision) ** 2
        usual = jnp.exp(-squared / 2) * (precision / math.sqrt(2 * math.pi))
        spread = 2 + squared / _WILDNESS**2
        return usual, precision / (_WILDNESS * spread * jnp.sqrt(spread))

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return self.mean + self.sd * rng.standard_normal(self.mean.shape)


def below(z: Array) -> Array:
    """The standard normal's distribution function."""
    return (special if isinstance(z, np.ndarray) else jax_special).ndtr(z)


class Censored(NamedTuple):
    """A normal that is recorded as `floor` or `ceiling` wherever it reaches either.

    Attributes:
        rounding: How far inside an end a value may be, and still be recorded as that end.
    """

    normal: Normal
    floor: Array
    ceiling: Array
    rounding: Array

    @property
    def ends(self) -> tuple[Array, Array]:
        """In SDs from the normal's mean."""
        centre, sd = self.normal
        low, high = ((end - centre) / sd for end in (self.floor, self.ceiling))
        return low.clip(-FAR), high.clip(max=FAR)

    @property
    def mean(self) -> Array:
        def beyond(z: Array) -> Array:
            """The mean of how far a standard normal falls short of z."""
            return z * below(z) + z.__array_namespace__().exp(-(z**2) / 2) / math.sqrt(2 * math.pi)

        low, high = self.ends
        return self.normal.mean + self.normal.sd * (beyond(low) - beyond(-high))

    def reaches_end(self, response: Array) -> Array:
        return (response <= self.floor) | (response >= self.ceiling)

    def _past_end(self, response: Array) -> Array:
        """How many SDs the normal's mean lies beyond the end that a response has reached."""
        past = self.normal.mean - jnp.clip(response, self.floor, self.ceiling)
        return (jnp.where(response <= self.floor, -past, past) + self.rounding) / self.normal.sd

    def log_probability(self, response: Array) -> Array:
        at_end = jax_special.log_ndtr(self._past_end(response))
        return jnp.where(self.reaches_end(response), at_end, self.normal.log_probability(response))

    def usual_and_wild(self, response: Array) -> tuple[Array, Array]:
        z = self._past_end(response)
        usual, wild = self.normal.usual_and_wild(response)
        at_end = self.reaches_end(response)
        usual = jnp.where(at_end, jax_special.erfc(-z / math.sqrt(2)) / 2, usual)
        return usual, jnp.where(at_end, (1 + z / jnp.sqrt(2 * _WILDNESS**2 + z**2)) / 2, wild)

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return self.normal.sample(rng).clip(self.floor, self.ceiling)


class NormalFamily(Family):
    """response ~ Normal(drive, noise)."""

    censors = True

    def scale(self, measured: np.ndarray, trials: Trials) -> tuple[float, float]:
        responses = measured[~np.isnan(measured)]
        if not len(responses):
            return super().scale(measured, trials)
        responses = tamed(responses)
        return float(responses.mean()), float(responses.std()) or 1.0

    def parameters(self, measured: np.ndarray, trials: Trials) -> list[Parameter]:
        _, unit = self.scale(measured, trials)
        # Responses that the model fits exactly would otherwise have an infinite likelihood.
        floor = 0.0
        if not np.isnan(measured).all():
            own = pd.Series(measured).groupby(trials.subject).std()
            floor = 10.0 ** np.floor(np.log10(np.fmin(own[own > 0].median(), unit) / 100))
        noise = Parameter(
            "noise",
            log_above(float(floor)),
            1.0,
            Prior(float(np.log(unit / 2)), 1.5),
            Prior(0.0, 0.7),
            typical=Truth(0.3, 0.2),
            about="the SD of a normal response",
            positive=True,
        )
        return [noise]

    def unfittable(self, measured: np.ndarray, trials: Trials) -> dict[str, str]:
        """With no noise and no gain, such a subject would outweigh everyone else in the group."""
        seen = pd.Series(measured).groupby(trials.subject).agg(["min", "max", "count"])
        flat = seen[(seen["min"] == seen["max"]) & (seen["count"] > 2)]
        return {trials.subjects[s]: f"every response is {flat['min'][s]:g}" for s in flat.index}

    def distribution(self, drive: Array, given: Mapping[str, Array]) -> Distribution:
        normal = Normal(drive, given["noise"])
        if "ceiling" not in given:
            return normal
        return Censored(normal, given["floor"], given["ceiling"], given["rounding"])


FAMILY = NormalFamily()

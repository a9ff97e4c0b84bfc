"""A response that scatters normally around the drive."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd

from conation.core.family import Distribution, Family
from conation.core.parameters import Array, Parameter, Prior, log_above
from conation.core.schedule import Truth
from conation.core.trials import Trials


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

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return self.mean + self.sd * rng.standard_normal(self.mean.shape)


class NormalFamily(Family):
    """response ~ Normal(drive, noise)."""

    def scale(self, measured: np.ndarray, trials: Trials) -> tuple[float, float]:
        responses = measured[~np.isnan(measured)]
        if not len(responses):
            return super().scale(measured, trials)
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
        return Normal(drive, given["noise"])


FAMILY = NormalFamily()

"""A response with heavier tails than the normal's, so that a few wild values count for less."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln

from conation.core.family import Distribution
from conation.core.parameters import LOG, Array, Parameter, Prior
from conation.core.schedule import Truth
from conation.core.trials import Trials
from conation.families.normal import NormalFamily

_FREEDOM = Parameter(
    "degrees_of_freedom",
    LOG,
    5.0,
    Prior(math.log(7), 0.7),
    Prior(0.0, 0.3),
    typical=Truth(5.0, 0.1),
    symbol="ν",
    about="how light the tails of the response are; above 30 it is nearly normal",
    positive=True,
)


class Student(NamedTuple):
    """`log_peak` is the log density at the centre, which is worked out once for each subject."""

    mean: Array
    scale: Array
    freedom: Array
    log_peak: Array

    def log_probability(self, response: Array) -> Array:
        error = (response - self.mean) / self.scale
        return self.log_peak - (self.freedom + 1) / 2 * jnp.log1p(error**2 / self.freedom)

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return self.mean + self.scale * rng.standard_t(self.freedom, self.mean.shape)


class StudentFamily(NormalFamily):
    """response ~ drive + noise · t(degrees_of_freedom)."""

    censors = False

    def parameters(self, measured: np.ndarray, trials: Trials) -> list[Parameter]:
        (noise,) = super().parameters(measured, trials)
        return [replace(noise, about="the scale of the response's t distribution"), _FREEDOM]

    def prepare(self, values: Mapping[str, Array]) -> dict[str, Array]:
        freedom = values["degrees_of_freedom"]
        width = values["noise"] * jnp.sqrt(freedom * math.pi)
        return {"log_peak": gammaln((freedom + 1) / 2) - gammaln(freedom / 2) - jnp.log(width)}

    def distribution(self, drive: Array, given: Mapping[str, Array]) -> Distribution:
        return Student(drive, given["noise"], given["degrees_of_freedom"], given["log_peak"])


FAMILY = StudentFamily()

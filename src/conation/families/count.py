"""An overdispersed count: negative binomial, with the drive as its log rate."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln

from conation.core.family import Distribution
from conation.core.parameters import LOG, Array, Parameter, Prior
from conation.core.schedule import Truth
from conation.core.trials import Trials
from conation.families.poisson import LARGEST_MEAN, Poisson, PoissonFamily

_POISSON = 1e-8
"""Below this dispersion, rounding error in the gamma functions exceeds its effect."""

_DISPERSION = Parameter(
    "dispersion",
    LOG,
    0.0,
    Prior(math.log(0.1), 2.0),
    Prior(0.0, 0.7),
    typical=Truth(0.1, 0.3),
    symbol="φ",
    about="how far counts vary beyond Poisson: their variance is mean + φ·mean²",
)


class NegativeBinomial(NamedTuple):
    """A Poisson count whose mean varies from trial to trial, as a gamma of this `shape`.

    `log_gamma` is log Γ(shape), which is worked out once for each subject.
    """

    poisson: Poisson
    shape: Array
    log_gamma: Array

    @property
    def mean(self) -> Array:
        return self.poisson.mean

    def log_probability(self, response: Array) -> Array:
        shape = self.shape
        rising = gammaln(response + shape) - self.log_gamma - response * jnp.log(shape)
        mixed = rising - (response + shape) * jnp.log1p(self.mean / shape)
        shared = response * self.poisson.log_mean - self.poisson.log_factorial
        return shared + jnp.where(shape < 1 / _POISSON, mixed, -self.mean)

    def usual_and_wild(self, response: Array) -> tuple[Array, Array]:
        return jnp.exp(self.log_probability(response)), self.poisson.usual_and_wild(response)[1]

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        mean = rng.gamma(self.shape, self.mean / self.shape)
        return np.asarray(rng.poisson(np.fmin(mean, LARGEST_MEAN)))


class CountFamily(PoissonFamily):
    """The mean is duration · exp(drive), and the variance mean + dispersion · mean²."""

    def parameters(self, measured: np.ndarray, trials: Trials) -> list[Parameter]:
        return [_DISPERSION]

    def prepare(self, values: Mapping[str, Array]) -> dict[str, Array]:
        shape = 1 / jnp.maximum(values["dispersion"], _POISSON / 2)
        return {"gamma_shape": shape, "log_gamma": gammaln(shape)}

    def distribution(self, drive: Array, given: Mapping[str, Array]) -> Distribution:
        poisson = Poisson(drive + given["log_duration"], given["log_factorial"])
        return NegativeBinomial(poisson, given["gamma_shape"], given["log_gamma"])


FAMILY = CountFamily()

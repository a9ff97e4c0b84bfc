"""A yes or no, whose log odds are the drive."""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import numpy as np

from conation.core.family import Distribution, Family
from conation.core.parameters import Array


class Bernoulli(NamedTuple):
    """A response of 0 or 1 in each lane, for a response rule of your own.

    Attributes:
        logit: The log odds of a 1: (lanes,).
    """

    logit: Array

    @property
    def mean(self) -> Array:
        return 0.5 + 0.5 * self.logit.__array_namespace__().tanh(self.logit / 2)

    def log_probability(self, response: Array) -> Array:
        return response * self.logit - jax.nn.softplus(self.logit)

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return (rng.random(self.logit.shape) < self.mean).astype(np.int64)


class BinaryFamily(Family):
    """response ~ Bernoulli(logistic(drive))."""

    support = "0 or 1"
    discrete = True

    def allows(self, measured: np.ndarray) -> np.ndarray:
        return (measured == 0) | (measured == 1)

    def distribution(self, drive: Array, given: Mapping[str, Array]) -> Distribution:
        return Bernoulli(drive)


FAMILY = BinaryFamily()

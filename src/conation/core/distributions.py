"""What a response rule returns. One object both scores a response and draws one."""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from conation.core.parameters import Array

MOST_COUNT = 1e15


def draw_index(chances: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """Indices along the first axis of `chances`, by the inverse of its cumulative sum."""
    cumulative = np.cumsum(chances, axis=0)
    return (cumulative[:-1] <= uniform * cumulative[-1]).sum(axis=0)


class Choice(NamedTuple):
    """A softmax over the available actions, mixed with a uniform lapse. Shapes (actions, lanes)."""

    logits: Array
    available: Array
    lapse: Array

    def probability(self, action: Array) -> Array:
        """Of the action marked in a one-hot mask."""
        return self.share(lambda amounts: (amounts * action).sum(axis=0))

    def share(self, pick: Callable[[Array], Array]) -> Array:
        """The probability of what `pick` takes from arrays with a first axis of actions."""
        logits = jnp.where(self.available, self.logits, -jnp.inf)
        weights = jnp.exp(logits - jax.lax.stop_gradient(logits.max(axis=0)))
        softmax = pick(weights) / weights.sum(axis=0)
        chance = pick(self.available) / self.available.sum(axis=0)
        return (1 - self.lapse) * softmax + self.lapse * chance


class GoChoice(NamedTuple):
    """A logistic choice between acting and not, with a lapse. `go` marks the action that acts."""

    logit: Array
    go: Array
    lapse: Array

    def probability(self, action: Array) -> Array:
        against = jnp.where((action & self.go).any(axis=0), -self.logit, self.logit)
        # The cap keeps the gradient finite; it moves only probabilities below 1e-130.
        return (1 - self.lapse) / (1 + jnp.exp(jnp.minimum(against, 300.0))) + self.lapse / 2


class Normal(NamedTuple):
    mean: Array
    sd: Array

    def log_probability(self, response: Array) -> Array:
        error = (response - self.mean) * (1 / self.sd)
        return -0.5 * error**2 - jnp.log(self.sd * math.sqrt(2 * math.pi))

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return self.mean + self.sd * rng.standard_normal(self.mean.shape)


class Poisson(NamedTuple):
    """`log_factorial` is that of the recorded count, which is worked out once."""

    log_mean: Array
    log_factorial: Array

    @property
    def mean(self) -> Array:
        return self.log_mean.__array_namespace__().exp(self.log_mean)

    def log_probability(self, response: Array) -> Array:
        return response * self.log_mean - self.mean - self.log_factorial

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return np.asarray(rng.poisson(np.fmin(self.mean, MOST_COUNT)))


class Bernoulli(NamedTuple):
    logit: Array

    @property
    def mean(self) -> Array:
        return 0.5 + 0.5 * self.logit.__array_namespace__().tanh(self.logit / 2)

    def log_probability(self, response: Array) -> Array:
        return response * self.logit - jax.nn.softplus(self.logit)

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return (rng.random(self.logit.shape) < self.mean).astype(np.int64)

"""The softmax choice rule, and the parameters that choice rules share."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from conation.core.model import Response, Signals, Situation, Values, option
from conation.core.parameters import IDENTITY, LOG, LOGIT, Array, Parameter, Prior
from conation.core.schedule import Truth
from conation.core.trials import Trials

LAPSE = Parameter(
    "lapse",
    LOGIT,
    0.0,
    Prior(-3.0, 1.0),
    Prior(0.0, 0.7),
    typical=Truth(0.04, 0.4),
    symbol="ξ",
    about="the share of choices made at random",
)


class Choice(NamedTuple):
    """A softmax over the available actions, mixed with a uniform lapse.

    Attributes:
        logits: (actions, lanes).
        available: (actions, lanes), true for each action on offer.
        lapse: The share of choices made at random: (lanes,), or one number for all.
    """

    logits: Array
    available: Array
    lapse: Array

    def probability(self, action: Array) -> Array:
        """Of the action marked in a one-hot mask."""
        return self._share(lambda amounts: (amounts * action).sum(axis=0))

    def probabilities(self) -> Array:
        """Of every action at once: (actions, lanes)."""
        return self._share(lambda amounts: amounts)

    def _share(self, pick: Callable[[Array], Array]) -> Array:
        """The probability of what `pick` takes from arrays with a first axis of actions."""
        logits = jnp.where(self.available, self.logits, -jnp.inf)
        weights = jnp.exp(logits - jax.lax.stop_gradient(logits.max(axis=0)))
        softmax = pick(weights) / weights.sum(axis=0)
        chance = pick(self.available) / self.available.sum(axis=0)
        return (1 - self.lapse) * softmax + self.lapse * chance


def steepness(name: str, trials: Trials, about: str, typical: float = 4.0) -> Parameter:
    """A parameter that turns reward into log odds, with a prior in the table's units."""
    centre = typical / trials.reward_scale
    priors = Prior(float(np.log(centre)), 1.5), Prior(0.0, 0.7)
    return Parameter(name, LOG, 1.0, *priors, typical=Truth(centre, 0.4), about=about)


def require_choices(trials: Trials) -> None:
    trials.require("action", "this model explains choices")


@dataclass(frozen=True)
class Softmax(Response):
    """p(a) = (1 − lapse) · softmax(β · q[a] + perseveration · [a was the last action]) + lapse/A.

    A learner may add to the logits through a signal named `pull`.
    """

    def configure(self, trials: Trials, named: Collection[str]) -> Self:
        require_choices(trials)
        return self

    def parameters(self, trials: Trials) -> list[Parameter]:
        about = "the log odds of repeating the last action, whatever it brought"
        priors = Prior(0.0, 2.0), Prior(0.0, 1.5)
        perseveration = Parameter(
            "perseveration", IDENTITY, 0.0, *priors, None, Truth(0.3, 0.3), "", about
        )
        return [*self._weights(trials), perseveration, LAPSE]

    def distribution(self, values: Values, signals: Signals, situation: Situation) -> Choice:
        logits = self._weight(values, signals["q"]) * signals["q"] + signals.get("pull", 0.0)
        logits += jnp.where(situation.previous, values["perseveration"], 0.0)
        return Choice(logits, situation.available, values["lapse"])

    def _weights(self, trials: Trials) -> list[Parameter]:
        return [steepness("inverse_temperature", trials, "how strongly Q values decide choices")]

    def _weight(self, values: Values, q: Any) -> Any:
        return values["inverse_temperature"]


@dataclass(frozen=True)
class Sensitive(Softmax):
    """The same rule, with a sensitivity to reward in place of the inverse temperature."""

    valences: bool = option(False, "separate sensitivity[reward] and sensitivity[punishment]")

    def configure(self, trials: Trials, named: Collection[str]) -> Self:
        valences = self.valences or any(name.startswith("sensitivity[") for name in named)
        return replace(super().configure(trials, named), valences=valences)

    def _weights(self, trials: Trials) -> list[Parameter]:
        names = (
            ["sensitivity[reward]", "sensitivity[punishment]"] if self.valences else ["sensitivity"]
        )
        return [
            steepness(name, trials, "the impact of outcomes; low is blunting") for name in names
        ]

    def _weight(self, values: Values, q: Any) -> Any:
        return 1.0 if self.valences else values["sensitivity"]

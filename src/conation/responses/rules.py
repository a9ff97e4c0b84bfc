"""Response rules: from a learner's signals to choices, or to a measured amount."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import jax.numpy as jnp
import numpy as np
import pandas as pd

from conation.core.distributions import Bernoulli, Choice, Normal, Poisson
from conation.core.errors import InputError
from conation.core.model import Response, Signals, Situation, Values, option
from conation.core.parameters import IDENTITY, LOG, LOGIT, Parameter, Prior, log_above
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


@dataclass(frozen=True)
class Vigour(Response):
    """baseline + gain · wanting, as a Normal mean, a log rate of counts, or the log odds of yes.

    The gain is positive. If its sign could differ between people, so would the meaning of κ.
    """

    observes = "response"
    kind: Literal["normal", "count", "binary"] | None = option(
        None,
        "by default binary if every response is 0 or 1, count if all are whole numbers and there "
        "is a duration column, and otherwise normal",
        "response",
    )
    inverted: bool = option(False, "the response falls with wanting, as a latency does")

    def configure(self, trials: Trials, named: Collection[str]) -> Self:
        measured = ~np.isnan(trials.response) if "response" in trials.columns else np.zeros(0, bool)
        if not measured.any():
            return replace(self, kind=self.kind or "normal")
        response = np.where(measured, trials.response, 0)
        fits = {
            "binary": (response == 0) | (response == 1),
            "count": (response >= 0) & (response == np.floor(response)),
            "normal": measured | True,
        }
        counted = "duration" in trials.columns and fits["count"].all()
        kind = self.kind or ("count" if counted else "binary" if fits["binary"].all() else "normal")
        if not fits[kind].all():
            row = int(fits[kind].argmin())
            allowed = "0 or 1" if kind == "binary" else "a whole number, 0 or more"
            raise InputError(
                f"{trials.place(row)}: the response is {response[row]:g}, but a {kind} response "
                f"must be {allowed}. Correct it, or use --option response=normal."
            )
        return replace(self, kind=kind)

    def parameters(self, trials: Trials) -> list[Parameter]:
        centre, unit = self._scale(trials)
        slope = unit / trials.reward_scale
        baseline = Parameter(
            "baseline", IDENTITY, 0.0, Prior(centre, 2 * unit), Prior(0.0, unit),
            typical=Truth(0.0, 0.2), about="the response with no wanting",
        )  # fmt: skip
        gain = Parameter(
            "gain", LOG, 1.0, Prior(float(np.log(slope)), 1.5), Prior(0.0, 0.7),
            typical=Truth(1.0, 0.2), about="the response to one unit of wanting",
        )  # fmt: skip
        # Responses that the model fits exactly would otherwise have an infinite likelihood.
        floor = 0.0
        if "response" in trials.columns:
            own = pd.Series(trials.response).groupby(trials.subject).std()
            floor = 10.0 ** np.floor(np.log10(np.fmin(own[own > 0].median(), unit) / 100))
        noise = Parameter(
            "noise", log_above(float(floor)), 1.0,
            Prior(float(np.log(unit / 2)), 1.5), Prior(0.0, 0.7),
            typical=Truth(0.3, 0.2), about="the SD of a normal response", positive=True,
        )  # fmt: skip
        inert = None if self.kind == "normal" else f"a {self.kind} response has no noise term"
        return [baseline, gain, replace(noise, inert=inert)]

    def unfittable(self, trials: Trials) -> dict[str, str]:
        """With no noise and no gain, such a subject would outweigh everyone else in the group."""
        seen = pd.Series(trials.response).groupby(trials.subject).agg(["min", "max", "count"])
        flat = (seen["min"] == seen["max"]) & (seen["count"] > 2) & (self.kind == "normal")
        return {
            trials.subjects[s]: f"every response is {seen['min'][s]:g}" for s in seen.index[flat]
        }

    def exposure(self, trials: Trials) -> np.ndarray | float:
        return trials.duration if self.kind == "count" else 1.0

    def annotate(self, trials: Trials) -> dict[str, np.ndarray]:
        if self.kind != "count":
            return {}
        from scipy.special import gammaln

        factorial = gammaln(np.nan_to_num(trials.response) + 1)
        return {"log_duration": np.log(trials.duration), "log_factorial": factorial}

    def distribution(self, values: Values, signals: Signals, situation: Situation) -> Any:
        gain = -values["gain"] if self.inverted else values["gain"]
        drive, notes = values["baseline"] + gain * signals["wanting"], situation.notes
        if self.kind == "count":
            return Poisson(drive + notes["log_duration"], notes["log_factorial"])
        return Bernoulli(drive) if self.kind == "binary" else Normal(drive, values["noise"])

    def _scale(self, trials: Trials) -> tuple[float, float]:
        """Where the responses lie and how far they range, so that priors suit any units."""
        if self.kind == "binary" or "response" not in trials.columns:
            return 0.0, 1.5
        measured = ~np.isnan(trials.response)
        response = trials.response[measured]
        if self.kind == "count":
            return float(np.log((response.sum() + 1) / (trials.duration[measured].sum() + 1))), 1.0
        return (
            (float(response.mean()), float(response.std()) or 1.0) if len(response) else (0.0, 1.0)
        )

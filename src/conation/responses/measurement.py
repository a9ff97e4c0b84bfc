"""Rules for a measured response: a rate, a rating, a pupil's size or a neural signal."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from conation.core.errors import InputError, unknown
from conation.core.family import Distribution, Family
from conation.core.model import Response, Signals, Situation, Values, option
from conation.core.parameters import IDENTITY, LOG, Array, Parameter, Prior
from conation.core.schedule import Truth
from conation.core.trials import Trials
from conation.families import family_names, find_family


@dataclass(frozen=True)
class Measurement(Response):
    """A column that follows some of the learner's signals, from before or after the outcome.

    Its drive is `baseline[COLUMN]` plus `gain[COLUMN:SIGNAL]` times each signal. A gain may have
    either sign. The family's own parameters are named alike, as `noise[COLUMN]`.

    Attributes:
        observes: The column.
        signals: The names of signals that have one value a trial, such as `prediction_error`.
        kind: The family of its distribution, such as `"normal"` or `"count"`. By default, a count
            if all values are whole numbers beside a duration, binary if they are all 0 or 1, and
            otherwise normal.
    """

    observes: str = "response"
    signals: tuple[str, ...] = ("wanting",)
    kind: str | None = None

    def __post_init__(self) -> None:
        signals = (self.signals,) if isinstance(self.signals, str) else tuple(self.signals)
        object.__setattr__(self, "signals", signals)
        if self.kind is not None:
            find_family(self.kind, f"The family of {self.observes}")

    @property
    def family(self) -> Family:
        return find_family(self.kind or "normal")

    def configure(self, trials: Trials, named: Collection[str]) -> Self:
        measured = trials.measured(self.observes)
        present = ~np.isnan(measured)
        if not present.any():
            return replace(self, kind=self.kind or "normal")
        rule = replace(self, kind=self.kind or _usual_kind(measured[present], trials))
        wrong = present & ~rule.family.allows(measured)
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(
                f"{trials.place(row)}: the {self.observes} is {measured[row]:g}, but a {rule.kind} "
                f"response must be {rule.family.support}. Correct it, or use "
                f"{self._another_family}."
            )
        return rule

    def parameters(self, trials: Trials) -> list[Parameter]:
        measured = trials.measured(self.observes)
        centre, unit = self.family.scale(measured, trials)
        baseline = Parameter(
            self._name("baseline"),
            IDENTITY,
            0.0,
            Prior(centre, 2 * unit),
            Prior(0.0, unit),
            typical=Truth(0.0, 0.2),
            about=f"the {self.observes} with no {' or '.join(self.signals)}",
        )
        own = self.family.parameters(measured, trials)
        gains = self._gains(unit / trials.reward_scale)
        return [baseline, *gains, *(replace(p, name=self._name(p.name)) for p in own)]

    def unfittable(self, trials: Trials) -> dict[str, str]:
        return self.family.unfittable(trials.measured(self.observes), trials)

    def annotate(self, trials: Trials) -> dict[str, np.ndarray]:
        notes = self.family.annotate(trials.measured(self.observes), trials)
        return {self._name(name): note for name, note in notes.items()}

    def prepare(self, values: Values) -> Values:
        prepared = self.family.prepare(self._own(values))
        return {**values, **{self._name(name): value for name, value in prepared.items()}}

    def distribution(self, values: Values, signals: Signals, situation: Situation) -> Distribution:
        if self.observes in signals:
            raise InputError(f"{self.observes} is the name of a signal too. Rename that column.")
        drive = values[self._name("baseline")]
        for name in self.signals:
            single = [other for other, signal in signals.items() if signal.ndim == 1]
            if name not in single:
                place = f"{type(self).__name__} needs the signal {name}"
                raise unknown("signal", name, single, place)
            drive = drive + self._gain(values, name) * signals[name]
        return self.family.distribution(drive, self._own({**values, **situation.notes}))

    @property
    def _another_family(self) -> str:
        return 'kind="normal"'

    def _name(self, word: str) -> str:
        return f"{word}[{self.observes}]"

    def _own(self, values: Values) -> Mapping[str, Array]:
        """The entries for this column, under the names that its family knows."""
        ending = self._name("")
        return {k.removesuffix(ending): v for k, v in values.items() if k.endswith(ending)}

    def _gains(self, slope: float) -> list[Parameter]:
        """`slope` is the gain at which one full reward moves the drive by its usual range."""
        return [
            Parameter(
                f"gain[{self.observes}:{signal}]",
                IDENTITY,
                1.0,
                Prior(0.0, 2 * slope),
                Prior(0.0, slope),
                typical=Truth(1.0, 0.2),
                about=f"the change in {self.observes} for one unit of {signal}",
            )
            for signal in self.signals
        ]

    def _gain(self, values: Values, signal: str) -> Array:
        return values[f"gain[{self.observes}:{signal}]"]


@dataclass(frozen=True)
class Vigour(Measurement):
    """The `response` column follows `wanting`, through `baseline`, `gain` and `noise`.

    The gain is positive. If its sign could differ between people, so would the meaning of κ.

    Attributes:
        inverted: The response falls with wanting.
    """

    kind: str | None = option(
        None,
        f"one of {', '.join(family_names())}; by default count if all responses are whole numbers "
        "and there is a duration column, binary if all are 0 or 1, and otherwise normal",
        "response",
    )
    inverted: bool = option(False, "the response falls with wanting, as a latency does")

    def parameters(self, trials: Trials) -> list[Parameter]:
        parameters = super().parameters(trials)
        if all(parameter.name != "noise" for parameter in parameters):
            # A design or a table of parameters may give a noise, whatever the family.
            unmeasured = np.full(1, np.nan)
            (noise,) = find_family("normal").parameters(unmeasured, trials)
            parameters.append(replace(noise, inert=f"a {self.kind} response has no noise term"))
        return parameters

    @property
    def _another_family(self) -> str:
        return "--option response=normal"

    def _name(self, word: str) -> str:
        return word

    def _gains(self, slope: float) -> list[Parameter]:
        priors = Prior(float(np.log(slope)), 1.5), Prior(0.0, 0.7)
        about = "the response to one unit of wanting"
        return [Parameter("gain", LOG, 1.0, *priors, typical=Truth(1.0, 0.2), about=about)]

    def _gain(self, values: Values, signal: str) -> Array:
        return -values["gain"] if self.inverted else values["gain"]


def _usual_kind(responses: np.ndarray, trials: Trials) -> str:
    if "duration" in trials.columns and find_family("count").allows(responses).all():
        return "count"
    return "binary" if find_family("binary").allows(responses).all() else "normal"

"""Rules for a measured response: a rate, a rating, a pupil's size or a neural signal."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np

from conation.core.errors import InputError, unknown
from conation.core.family import Distribution, Family
from conation.core.model import Response, Signals, Situation, Values, option
from conation.core.parameters import IDENTITY, LOG, Array, Parameter, Prior
from conation.core.schedule import Truth
from conation.core.trials import Trials
from conation.families import family_names, find_family
from conation.responses import recorded

_OUTLIERS = 0.001


class WithOutliers(NamedTuple):
    """A distribution, of whose responses a small `share` are wild. None is ever drawn."""

    usual: Any
    share: Array

    @property
    def mean(self) -> Array:
        return self.usual.mean

    def log_probability(self, response: Array) -> Array:
        usual, wild = self.usual.usual_and_wild(response)
        return jnp.log((1 - self.share) * usual + self.share * wild)

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return self.usual.sample(rng)


@dataclass(frozen=True)
class Measurement(Response):
    """A column that follows some of the learner's signals, from before or after the outcome.

    Its drive is `baseline[COLUMN]` plus `gain[COLUMN:SIGNAL]` times each signal, plus
    `shift[COLUMN:STATE]` in any state but the reference. A gain may have either sign. The family's
    own parameters are named alike, as `noise[COLUMN]`.

    Attributes:
        observes: The column.
        signals: The names of signals that have one value a trial, such as `prediction_error`.
        kind: The family of its distribution, such as `"normal"` or `"count"`. By default it is
            binary if all values are 0 or 1, and normal if any is a fraction or negative. Of other
            whole numbers a fit asks, if there are several states.
        floor, ceiling: The ends of its scale, where it is censored.
        censored: Whether it has such ends. By default, a fit looks for values that pile up.
        outliers: The share of responses that may be wild: by default 0.001 in a fit, or else 0.
        scaling: A state multiplies a normal response by exp(shift), and adds nothing to it.
        states: Those of the table but the reference. `configure` sets them.
    """

    observes: str = "response"
    signals: tuple[str, ...] = ("wanting",)
    kind: str | None = None
    floor: float | None = None
    ceiling: float | None = None
    censored: bool | None = None
    outliers: float | None = None
    scaling: bool = False
    states: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        signals = (self.signals,) if isinstance(self.signals, str) else tuple(self.signals)
        object.__setattr__(self, "signals", signals)
        if self.kind is not None:
            find_family(self.kind, f"The family of {self.observes}")
        if not 0 <= (self.outliers or 0) < 0.5:
            raise InputError(f"outliers is {self.outliers}. Give a share from 0 to under 0.5.")
        if not self._ends[0] < self._ends[1]:
            raise InputError(f"floor is {self.floor}, and ceiling {self.ceiling}. Put floor lower.")

    @property
    def family(self) -> Family:
        return find_family(self.kind or "normal")

    @property
    def multiplies(self) -> bool:
        """Whether a state multiplies the response by exp(shift)."""
        return self.family.logarithmic or (self.scaling and not self.family.discrete)

    def for_fitting(self, trials: Trials, named: Collection[str]) -> Self:
        measured = trials.measured(self.observes)
        responses = measured[~np.isnan(measured)]
        rule = replace(self, outliers=_OUTLIERS if self.outliers is None else self.outliers)
        if not len(responses):
            return rule
        if self._kind_is_open(trials, named) and recorded.could_be_counts(responses):
            raise InputError(
                f"{trials.source}: every {self.observes} is a whole number, and what kind they are "
                f"changes the effect of a state. For counts, give {self._asking('count')}; for "
                f"ratings, {self._asking('normal')}; for times to respond, "
                f"{self._asking('latency')}."
            )
        rule = rule.configure(trials, named)
        if rule.family.censors and self.censored is not False:
            floor, ceiling = recorded.piled_ends(measured, trials.subject)
            rule = replace(
                rule,
                floor=floor if rule.floor is None else rule.floor,
                ceiling=ceiling if rule.ceiling is None and not self._cut(trials) else rule.ceiling,
            )
        return replace(rule, censored=self.censored)

    def configure(self, trials: Trials, named: Collection[str]) -> Self:
        measured = trials.measured(self.observes)
        present = ~np.isnan(measured)
        rule = replace(self, kind=self.kind or self._usual_kind(trials, named))
        rule = replace(rule, states=trials.layout.states[1:])
        wrong = present & ~rule.family.allows(measured)
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(
                f"{trials.place(row)}: the {self.observes} is {measured[row]:g}, but a {rule.kind} "
                f"response must be {rule.family.support}. Correct it, or use "
                f"{self._asking('normal')}."
            )
        if rule.family.censors and rule.family.logarithmic and (measured == 0).any():
            # A time of zero is one too short to tell from the shortest that was recorded.
            shortest = measured[measured > 0].min(initial=np.inf)
            rule = replace(rule, floor=rule.floor or float(min(shortest, np.finfo("f4").max)))
        has_ends = rule.floor is not None or rule.ceiling is not None or self._cut(trials)
        rule = replace(rule, censored=has_ends and self.censored is not False)
        if rule.censored and not rule.family.censors:
            raise InputError(
                f"{trials.source}: the {self.observes} has a cutoff, a floor or a ceiling, which a "
                f"{rule.kind} response cannot. Use {self._asking('latency')} or "
                f"{self._asking('normal')}, or ignore it with --option censored=false."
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
        shifts = self._shifts(trials, 1.0 if self.multiplies else unit)
        return [baseline, *gains, *shifts, *(replace(p, name=self._name(p.name)) for p in own)]

    def unfittable(self, trials: Trials) -> dict[str, str]:
        """A subject who is always at an end has a bounded likelihood, and is kept."""
        measured = trials.measured(self.observes)
        if self.censored:
            floor, ceiling = self._limits(trials)
            inside = np.bincount(trials.subject, (measured > floor) & (measured < ceiling))
            measured = np.where(inside[trials.subject] > 0, measured, np.nan)
        return self.family.unfittable(measured, trials)

    def annotate(self, trials: Trials) -> dict[str, np.ndarray]:
        measured = trials.measured(self.observes)
        notes = self.family.annotate(measured, trials)
        if self.censored:
            responses = measured[~np.isnan(measured)]
            rounding = 0.5 * (len(responses) > 0 and recorded.is_whole(responses))
            limits = zip(
                ("floor", "ceiling", "rounding"), (*self._limits(trials), rounding), strict=True
            )
            notes |= {name: np.broadcast_to(value, len(trials)) for name, value in limits}
        return {self._name(name): note for name, note in notes.items()}

    def prepare(self, values: Values) -> Values:
        prepared = self.family.prepare(self._own(values))
        if self.states:
            shifts = [values[self._shift_name(state)] for state in self.states]
            prepared["shifts"] = jnp.stack(jnp.broadcast_arrays(*shifts))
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
        given = self._own({**values, **situation.notes})
        if self.states:
            present = situation.state == np.arange(1, len(self.states) + 1)[:, None]
            shift = jnp.where(present, given["shifts"], 0.0).sum(axis=0)
            scales = self.multiplies and not self.family.logarithmic
            drive = drive * jnp.exp(shift) if scales else drive + shift
        usual = self.family.distribution(drive, given)
        if self.outliers and hasattr(usual, "usual_and_wild"):
            return WithOutliers(usual, self.outliers)
        return usual

    def _kind_is_open(self, trials: Trials, named: Collection[str]) -> bool:
        """Whether nothing says what the family is, though the effect of a state hangs on it."""
        implied = {self._name("noise"), self._name("dispersion")} & set(named)
        return not (self.kind or implied) and len(trials.layout.states) > 1

    def _usual_kind(self, trials: Trials, named: Collection[str]) -> str:
        measured = trials.measured(self.observes)
        responses = measured[~np.isnan(measured)]
        if self._name("dispersion") in named:
            return "count"
        if not len(responses) or not recorded.is_whole(responses) or responses.min() < 0:
            return "normal"
        if responses.max() <= 1:
            return "binary"
        timed = "duration" in trials.columns and self._name("noise") not in named
        return "count" if timed and recorded.follows_duration(measured, trials) else "normal"

    @property
    def _ends(self) -> tuple[float, float]:
        floor = -np.inf if self.floor is None else self.floor
        return floor, np.inf if self.ceiling is None else self.ceiling

    def _cut(self, trials: Trials) -> bool:
        return self.observes == "response" and "cutoff" in trials.columns

    def _limits(self, trials: Trials) -> tuple[Array, Array]:
        """The floor, and the ceiling or each row's cutoff."""
        floor, ceiling = self._ends
        return floor, np.minimum(trials.cutoff, ceiling) if self._cut(trials) else ceiling

    def _shifts(self, trials: Trials, unit: float) -> list[Parameter]:
        """Each is a change from the first state in which there are responses."""
        measured = np.unique(trials.state[self.scored(trials)])
        how = "the log of the factor by which" if self.multiplies else "how far"
        found = []
        for code, state in enumerate(self.states, 1):
            inert = None
            if len(measured) and code == measured[0]:
                inert = f"no {self.observes} was measured in the reference state"
            found.append(
                Parameter(
                    self._shift_name(state),
                    IDENTITY,
                    0.0,
                    Prior(0.0, unit),
                    Prior(0.0, unit / 2),
                    typical=Truth(0.0),
                    about=f"{how} the state changes the {self.observes}, with or without a cue",
                    state=state,
                    inert=inert,
                )
            )
        return found

    def _shift_name(self, state: str) -> str:
        return f"shift[{self.observes}:{state}]"

    def _asking(self, kind: str) -> str:
        """How a user asks for a family."""
        return f'kind="{kind}"'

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
        gain = values[f"gain[{self.observes}:{signal}]"]
        return -gain if self.family.falls else gain


@dataclass(frozen=True)
class Vigour(Measurement):
    """The `response` column follows `wanting`, through `baseline`, `gain` and `shift[STATE]`.

    The gain is positive. If its sign could differ between people, so would the meaning of κ.

    Attributes:
        inverted: The response falls with wanting. By default only a latency does, and a fit asks
            if the data say otherwise.
    """

    kind: str | None = option(
        None,
        f"one of {', '.join(family_names())}; by default binary if all responses are 0 or 1, and "
        "normal if any is a fraction; of other whole numbers, a fit asks",
        "response",
    )
    floor: float | None = option(
        None, "the lowest value on the scale, where responses are censored"
    )
    ceiling: float | None = option(None, "the highest value, or the time at which trials end")
    censored: bool | None = option(
        None, "whether the scale has ends; by default a fit looks for responses that pile up"
    )
    outliers: float | None = option(
        None, f"the share of responses that may be wild; by default {_OUTLIERS} in a fit"
    )
    scaling: bool = option(False, "a state multiplies a normal response by exp(shift)")
    inverted: bool | None = option(None, "the response falls with wanting; by default, a latency")

    @property
    def falls(self) -> bool:
        return self.family.falls if self.inverted is None else self.inverted

    def for_fitting(self, trials: Trials, named: Collection[str]) -> Self:
        rule = super().for_fitting(trials, named)
        against = 1 if rule.falls else -1
        if self.inverted is None and recorded.direction(trials.response, trials) == against:
            remedy = (
                "If it is no latency, name its family; or else give --option inverted=false."
                if rule.falls
                else f"If it is a time to respond, give {self._asking('latency')}. If it otherwise "
                "falls with wanting, or rises with dread, give --option inverted=true."
            )
            raise InputError(
                f"{trials.source}: the response is {'higher' if rule.falls else 'lower'} for cues "
                f"that predict better outcomes, so it runs against wanting. {remedy}"
            )
        return rule

    def parameters(self, trials: Trials) -> list[Parameter]:
        parameters = super().parameters(trials)
        if all(parameter.name != "noise" for parameter in parameters):
            # A design or a table of parameters may give a noise, whatever the family.
            unmeasured = np.full(1, np.nan)
            (noise,) = find_family("normal").parameters(unmeasured, trials)
            parameters.append(replace(noise, inert=f"a {self.kind} response has no noise term"))
        return parameters

    def _kind_is_open(self, trials: Trials, named: Collection[str]) -> bool:
        return super()._kind_is_open(trials, named) and not self.inverted

    def _shift_name(self, state: str) -> str:
        return f"shift[{state}]"

    def _asking(self, kind: str) -> str:
        return f"--option response={kind}"

    def _name(self, word: str) -> str:
        return word

    def _gains(self, slope: float) -> list[Parameter]:
        priors = Prior(float(np.log(slope)), 1.5), Prior(0.0, 0.7)
        about = "the response to one unit of wanting"
        return [Parameter("gain", LOG, 1.0, *priors, typical=Truth(1.0, 0.2), about=about)]

    def _gain(self, values: Values, signal: str) -> Array:
        return -values["gain"] if self.falls else values["gain"]

"""Temporal-difference learning, stored by outcome, and three readings of it.

Equation numbers are those of Zhang, Berridge, Tindell, Smith & Aldridge (2009).
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
import pandas as pd

from conation.core.errors import InputError
from conation.core.model import Event, Learner, Signals, Situation, Values, option
from conation.core.parameters import IDENTITY, LEARNING_RATE, LOGIT, Array, Parameter, Prior
from conation.core.schedule import Truth
from conation.core.trials import NOTHING, Trials
from conation.wanting.asymptote import Asymptote, asymptote, training
from conation.wanting.measurable import unmeasured_kappas
from conation.wanting.states import MOST_KAPPAS, States, read_states

_MOST_SEARCHED = 32
_MANY_PAIRINGS = 10

_DISCOUNT = Parameter(
    "discount",
    LOGIT,
    0.9,
    Prior(1.0, 1.5),
    typical=Truth(0.85, 0.4),
    symbol="γ",
    about="how much of the next step's value reaches a cue",
)

_PRETRAINING = Parameter(
    "pretraining",
    IDENTITY,
    0.0,
    Prior(0.5, 0.5),
    Prior(0.0, 0.2),
    typical=Truth(0.0),
    about="how much was learned before the table begins: 0 is nothing, and 1 all there is to learn",
)


class CueMemory(NamedTuple):
    """No state ever writes here, unless reboosting is on.

    Attributes:
        reward: R, (cues, outcomes, lanes): the expected immediate reward from each outcome.
        chance: P, likewise: the probability that the outcome follows.
        future: T, (cues, lanes): the expected value of the next step.
        worth: (outcomes, lanes): what each outcome is worth when it comes, whatever the cue.
    """

    reward: Array
    chance: Array
    future: Array
    worth: Array


def _recall(table: Array, cue: Array) -> Array:
    """The sum of the entries of a stimulus's elements."""
    return jnp.where(_aligned(cue, table), table, 0.0).sum(axis=0)


def _moved(table: Array, cue: Array, target: Array, rate: Array) -> Array:
    """The delta rule. The elements of a compound share one error, as in Rescorla-Wagner."""
    return jnp.where(_aligned(cue, table), table + rate * (target - _recall(table, cue)), table)


def _in_lanes(situation: Situation) -> Asymptote:
    """Each lane's own environment's, with lanes last."""
    return Asymptote(*(jnp.moveaxis(table[situation.entry], 0, -1) for table in situation.tables))


def _aligned(cue: Array, table: Array) -> Array:
    return cue[:, None] if table.ndim == 3 else cue


@dataclass(frozen=True)
class Cached(Learner):
    """Wanting is the learned value itself (McClure, Daw & Montague 2003): TD(0), Eqs 1 and 2."""

    serial: bool = False
    outcomes: int = 1
    """How many outcomes are stored apart. Where nothing tells them apart, they are pooled."""

    pretrained: bool = False
    """Whether there is a `pretraining`. Most fits have one, as has any run that names it."""

    def for_fitting(self, trials: Trials, named: Collection[str]) -> Self:
        """Earlier learning hardly shows if every subject has many pairings before any response."""
        unseen = pd.Series(np.isnan(trials.response)).groupby(trials.subject).cummin()
        pairings = np.bincount(trials.subject, unseen & (trials.outcome != NOTHING) & ~trials.probe)
        return replace(self, pretrained=bool(unseen.all() or pairings.min() < _MANY_PAIRINGS))

    def configure(self, trials: Trials, named: Collection[str]) -> Self:
        trials.require("cue", "this model learns what cues predict")
        pretrained = self.pretrained or _PRETRAINING.name in named
        return replace(self, serial=bool(trials.continues.any()), pretrained=pretrained)

    def parameters(self, trials: Trials) -> list[Parameter]:
        inert = None if self.serial else "no trial has more than one step"
        return [LEARNING_RATE, replace(_DISCOUNT, inert=inert), *[_PRETRAINING] * self.pretrained]

    def past(self, trials: Trials) -> Asymptote | None:
        if not self.pretrained:
            return None
        return asymptote(trials, training(trials, True), self._worths(trials), self.outcomes)

    def init(self, values: Values, situation: Situation) -> CueMemory:
        by_outcome = jnp.zeros((len(situation.cue), self.outcomes, 1))
        if not isinstance(situation.tables, Asymptote):
            return CueMemory(by_outcome, by_outcome, by_outcome[:, 0], by_outcome[0])
        reward, chance, _, ahead = _in_lanes(situation)
        future = by_outcome[:, 0]
        for later in ahead[::-1] if ahead.size else ():
            future = later + values["discount"] * future
        worth = reward.sum(axis=0) / jnp.maximum(chance.sum(axis=0), 1e-12)
        return CueMemory(
            *(values["pretraining"] * part for part in (reward, chance, future, worth))
        )

    def _worths(self, trials: Trials) -> np.ndarray:
        """What each row's outcome teaches, as far as the table alone says."""
        return trials.reward

    def evaluate(self, values: Values, memory: CueMemory, situation: Situation) -> Signals:
        value = self._value(values, memory, situation.cue)
        return {"value": value, "wanting": value}

    def update(
        self, values: Values, memory: CueMemory, situation: Situation, event: Event
    ) -> tuple[CueMemory, Signals]:
        memory, error = self._learn(values, memory, situation.cue, event)
        return memory, {"prediction_error": error, "liking": event.reward}

    def _value(self, values: Values, memory: CueMemory, cue: Array) -> Array:
        immediate = _recall(memory.reward, cue).sum(axis=0)
        return immediate + values["discount"] * self._future(memory, cue)

    def _future(self, memory: CueMemory, cue: Array) -> Array:
        return _recall(memory.future, cue) if self.serial else 0.0

    def _followed(self, event: Event) -> Array:
        """(outcomes, lanes), one-hot."""
        if self.outcomes == 1:
            return (event.outcome != NOTHING)[None]
        return event.outcome == np.arange(1, self.outcomes + 1)[:, None]

    def _learn(
        self, values: Values, memory: CueMemory, cue: Array, event: Event
    ) -> tuple[CueMemory, Array]:
        rate = values["learning_rate"]
        followed = self._followed(event)
        ahead = self._value(values, memory, event.next_cue) if self.serial else 0.0
        learned = CueMemory(
            reward=_moved(memory.reward, cue, followed * event.reward, rate),
            chance=_moved(memory.chance, cue, followed, rate),
            future=_moved(memory.future, cue, ahead, rate),
            worth=memory.worth + followed * rate * (event.reward - memory.worth),
        )
        return learned, event.reward + values["discount"] * ahead - self._value(values, memory, cue)


@dataclass(frozen=True)
class _Modulated(Cached):
    """What the theories with a κ share."""

    searches: ClassVar[bool] = False
    """Whether κ reaches a cue from the later steps of its trial."""

    hedonic: tuple[str, ...] | None = option(
        None, "states that change how outcomes are liked, such as satiety; or none"
    )
    drugs: tuple[str, ...] = option((), "states with one kappa[STATE] for all outcomes")
    states: States = States()  # noqa: RUF009

    def configure(self, trials: Trials, named: Collection[str]) -> Self:
        states = read_states(trials, named, self.hedonic, self.drugs)
        return replace(super().configure(trials, named), states=states, outcomes=states.outcomes)

    def parameters(self, trials: Trials) -> list[Parameter]:
        return super().parameters(trials) + self.states.parameters()

    def unmeasured(self, trials: Trials, fixed: Collection[str]) -> dict[str, str]:
        if len(self.states.names) == 1:
            return {}
        return unmeasured_kappas(trials, self.states, self._worths(trials), fixed, self.searches)

    def annotate(self, trials: Trials) -> dict[str, np.ndarray]:
        return self.states.notes(trials)

    def prepare(self, values: Values) -> Values:
        return {**values, "modulation": self.states.kappas(values)}

    def _worths(self, trials: Trials) -> np.ndarray:
        notes = self.states.notes(trials)
        return np.where(notes.get("felt", False), 0.0, trials.reward + notes["undo"])

    def _modulation(self, values: Values, situation: Situation) -> Array:
        """Of each outcome in the present state: (outcomes, lanes)."""
        return _in_state(values["modulation"], situation.state)

    def _modulate(self, modulation: Array, reward: Array, chance: Array) -> Array:
        return modulation * reward  # Eq. 3a

    def _unmodulate(self, modulation: Array, reward: Array) -> Array:
        return reward / jnp.maximum(modulation, 1e-12)

    def _taste(self, values: Values, situation: Situation, event: Event) -> tuple[Array, ...]:
        """The reward's unmodulated worth, its modulated worth, and how it is liked."""
        hedonic = situation.notes["hedonic"]
        followed = self._followed(event)
        worth = event.reward + situation.notes["undo"]
        modulation = self._modulation(values, situation)
        if self.states.felt:
            own = jnp.where(followed, self._unmodulate(modulation, worth), 0.0).sum(axis=0)
            worth = jnp.where(situation.notes["felt"], own, worth)
        modulated = self._modulate(modulation, followed * worth, followed).sum(axis=0)
        return worth, modulated, jnp.where(hedonic, modulated, worth)


def _in_state(by_state: list[Array], state: Array) -> Array:
    present = by_state[0]
    for index, other in enumerate(by_state[1:], 1):
        present = jnp.where(state == index, other, present)
    return present


@dataclass(frozen=True)
class Salience(_Modulated):
    """Eq. 3: κ rescales the expected immediate reward, on the spot."""

    reboosting: bool = option(False, "learn from the modulated reward")
    myopic: tuple[str, ...] = option((), "states with their own discount[STATE] in wanting")

    def configure(self, trials: Trials, named: Collection[str]) -> Self:
        myopic = States.chosen(trials, "myopic", self.myopic, "discount", named)
        return replace(super().configure(trials, named), myopic=myopic)

    def parameters(self, trials: Trials) -> list[Parameter]:
        learning_rate, discount, *rest = super().parameters(trials)
        own = [replace(discount, name=f"discount[{state}]", state=state) for state in self.myopic]
        return [learning_rate, discount, *own, *rest]

    def evaluate(self, values: Values, memory: CueMemory, situation: Situation) -> Signals:
        cue = situation.cue
        modulation = self._modulation(values, situation)
        immediate = self._modulate(
            modulation, _recall(memory.reward, cue), _recall(memory.chance, cue)
        )
        discounts = [values.get(f"discount[{s}]", values["discount"]) for s in self.states.names]
        discount = _in_state(discounts, situation.state)
        return {
            "value": self._value(values, memory, cue),
            "wanting": immediate.sum(axis=0) + discount * self._future(memory, cue),
        }

    def update(
        self, values: Values, memory: CueMemory, situation: Situation, event: Event
    ) -> tuple[CueMemory, Signals]:
        worth, modulated, liking = self._taste(values, situation, event)
        event = event._replace(reward=modulated if self.reboosting else worth)
        memory, error = self._learn(values, memory, situation.cue, event)
        return memory, {"prediction_error": error, "liking": liking}


@dataclass(frozen=True)
class AdditiveSalience(Salience):
    """Eq. 3b. log κ is weighted by the outcome's probability, so an empty cue is never lifted."""

    def parameters(self, trials: Trials) -> list[Parameter]:
        """log κ is in the reward's units here, and so are its priors."""
        scale = trials.reward_scale
        wide: dict[str, Any] = {
            "location": Prior(0.0, 2 * scale),
            "spread": Prior(0.0, 0.7 * scale),
        }
        return [
            replace(p, positive=True, **wide) if p.family == "kappa" else p
            for p in super().parameters(trials)
        ]

    def prepare(self, values: Values) -> Values:
        return {**values, "modulation": [jnp.log(kappa) for kappa in self.states.kappas(values)]}

    def _modulate(self, modulation: Array, reward: Array, chance: Array) -> Array:
        return reward + chance * modulation

    def _unmodulate(self, modulation: Array, reward: Array) -> Array:
        return reward - modulation


class Map(NamedTuple):
    """`follows` is p(next | cue): (cues, cues, lanes). `tasted`: (states, outcomes, lanes)."""

    learned: CueMemory
    follows: Array
    tasted: Array


@dataclass(frozen=True)
class Lookahead(_Modulated):
    """The model-based rival: learned transitions, searched to the end with revalued rewards."""

    searches = True

    retasting: bool = option(False, "revalue an outcome only once it is tasted in the new state")

    def configure(self, trials: Trials, named: Collection[str]) -> Self:
        """Outcomes that share a κ are still tasted one by one, and each is a goal of its own."""
        learner = super().configure(trials, named)
        outcomes = len(trials.layout.outcomes) - 1
        if learner.serial and len(trials.layout.cues) > _MOST_SEARCHED:
            raise InputError(
                f"{trials.source} has {len(trials.layout.cues):,} cues in serial trials; lookahead "
                f"searches at most {_MOST_SEARCHED}. Merge cues with `recode` in a settings file."
            )
        apart = "outcome" in trials.columns and 1 < outcomes <= MOST_KAPPAS
        return replace(learner, outcomes=outcomes) if apart else learner

    def init(self, values: Values, situation: Situation) -> Map:  # type: ignore[override]
        cues = len(situation.cue) if self.serial else 0
        tasted = jnp.zeros((len(self.states.names), self.outcomes, 1))
        follows = jnp.zeros((cues, cues, 1))
        if isinstance(situation.tables, Asymptote) and situation.tables.follows.size:
            follows = values["pretraining"].clip(0, 1) * _in_lanes(situation).follows
        return Map(super().init(values, situation), follows, tasted)

    def evaluate(self, values: Values, memory: Map, situation: Situation) -> Signals:  # type: ignore[override]
        kappa = self._modulation(values, situation)
        if self.retasting:
            kappa = jnp.where(_in_state(list(memory.tasted), situation.state) > 0, kappa, 1.0)
        wanting = (kappa * memory.learned.reward).sum(axis=1)
        if self.serial:
            wanting = _search(values["discount"] * memory.follows, wanting)
        return {
            "value": self._value(values, memory.learned, situation.cue),
            "wanting": _recall(wanting, situation.cue),
            "goal_value": (kappa * memory.learned.worth).sum(axis=0),
        }

    def update(  # type: ignore[override]
        self, values: Values, memory: Map, situation: Situation, event: Event
    ) -> tuple[Map, Signals]:
        worth, _, liking = self._taste(values, situation, event)
        cue = situation.cue
        follows = memory.follows
        learned, error = self._learn(values, memory.learned, cue, event._replace(reward=worth))
        if self.serial:
            follows = _moved(follows, cue, event.next_cue, values["learning_rate"])
        here = situation.state == np.arange(len(memory.tasted))[:, None, None]
        tasted = jnp.where(here & self._followed(event), 1.0, memory.tasted)
        return Map(learned, follows, tasted), {"prediction_error": error, "liking": liking}


def _search(reach: Array, reward: Array) -> Array:
    """Solve W = reward + reach · W in every lane, by Gauss-Jordan elimination.

    Trials end and γ is at most 1, so the powers of `reach` die away, and no pivoting is needed.
    """
    cues = len(reward)
    system = jnp.concatenate([np.eye(cues)[:, :, None] - reach, reward[:, None]], axis=1)
    for cue in range(cues):
        pivot = system[cue, 1:] / system[cue, 0]
        others = system[:, 1:] - system[:, :1] * pivot
        system = jnp.where(np.arange(cues)[:, None, None] == cue, pivot, others)
    return system[:, 0]

"""The go/no-go family, in which a cue's Pavlovian value pulls towards acting."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
import pandas as pd

from conation.core.errors import InputError, listing
from conation.core.lanes import rooms
from conation.core.model import Event, Learner, Response, Signals, Situation, Values
from conation.core.parameters import (
    IDENTITY,
    LEARNING_RATE,
    LOG,
    LOGIT,
    Array,
    Parameter,
    Prior,
)
from conation.core.schedule import Truth
from conation.core.trials import Trials
from conation.responses.softmax import LAPSE, require_choices, steepness

_MEANINGS = {"go": True, "1": True, "nogo": False, "no-go": False, "no_go": False, "0": False}

PAVLOVIAN_WEIGHT = Parameter(
    "pavlovian_weight",
    IDENTITY,
    0.0,
    Prior(0.0, 1.0),
    Prior(0.0, 0.7),
    typical=Truth(0.4, 0.3),
    symbol="π",
    about="how far a cue's own value pulls towards acting",
)


class GoChoice(NamedTuple):
    """A logistic choice between acting and not, with a lapse. `go` marks the action that acts."""

    logit: Array
    go: Array
    lapse: Array

    def probability(self, action: Array) -> Array:
        against = jnp.where((action & self.go).any(axis=0), -self.logit, self.logit)
        # The cap keeps the gradient finite; it moves only probabilities below 1e-130.
        return (1 - self.lapse) / (1 + jnp.exp(jnp.minimum(against, 300.0))) + self.lapse / 2


def find_go(trials: Trials) -> tuple[bool, ...]:
    """For each of the table's actions, whether it is the one that acts."""
    require_choices(trials)
    trials.require("cue", "go/no-go models learn about each cue")
    actions = trials.layout.actions
    go = tuple(_MEANINGS.get(action.casefold()) for action in actions)
    if None in go or len(set(go)) < len(go):
        raise InputError(
            f"{trials.source} has the actions {listing(actions)}, but go/no-go models expect go "
            "and nogo, or 1 and 0. Rename them with `recode` in a settings file."
        )
    limited = ~trials.layout.offers[trials.offer].all(axis=1) & ~trials.forced
    if limited.any():
        raise InputError(
            f"{trials.place(int(limited.argmax()))}: only one action is available, but go/no-go "
            "models always offer both. Mark such rows in a `forced` column."
        )
    return tuple(map(bool, go))


@dataclass(frozen=True)
class GoOrNot(Response):
    """p(go) = (1 − lapse) · logistic(drive) + lapse/2, for a learner with the signal `drive`."""

    lapses: bool = True
    go: tuple[bool, ...] = ()

    def configure(self, trials: Trials, named: Collection[str]) -> Self:
        return replace(self, go=find_go(trials))

    def parameters(self, trials: Trials) -> list[Parameter]:
        return [LAPSE] if self.lapses else []

    def distribution(self, values: Values, signals: Signals, situation: Situation) -> GoChoice:
        return GoChoice(signals["drive"], np.array(self.go)[:, None], values.get("lapse", 0.0))


@dataclass(frozen=True)
class _GoLearner(Learner):
    go: tuple[bool, ...] = ()

    def configure(self, trials: Trials, named: Collection[str]) -> Self:
        return replace(self, go=find_go(trials))

    def _taken(self, event: Event) -> tuple[Array, Array]:
        """Whether the action was go, and whether it was no-go. A missed response is neither."""
        taken = dict(zip(self.go, event.action, strict=True))
        return taken.get(True, False), taken.get(False, False)


@dataclass(frozen=True)
class GoNogo(_GoLearner):
    """Guitart-Masip et al. (2012). The memory is Q(go), Q(no-go) and V, for one cue."""

    scope = "cue"

    def parameters(self, trials: Trials) -> list[Parameter]:
        about = "the log odds of acting, whatever the cue"
        go_bias = Parameter("go_bias", IDENTITY, 0.0, typical=Truth(0.4, 0.5), about=about)
        sensitivity = steepness("sensitivity", trials, "the impact of rewards and punishments")
        return [LEARNING_RATE, go_bias, PAVLOVIAN_WEIGHT, sensitivity]

    def init(self, values: Values, situation: Situation) -> tuple[Array, ...]:
        return 0.0, 0.0, 0.0

    def evaluate(self, values: Values, memory: tuple[Array, ...], situation: Situation) -> Signals:
        q_go, q_nogo, value = memory
        drive = q_go - q_nogo + values["go_bias"] + values["pavlovian_weight"] * value
        return {"q_go": q_go, "q_nogo": q_nogo, "value": value, "drive": drive}

    def update(
        self, values: Values, memory: tuple[Array, ...], situation: Situation, event: Event
    ) -> tuple[tuple[Array, ...], Signals]:
        felt = values["sensitivity"] * event.reward
        rate = values["learning_rate"]
        errors = [
            jnp.where(taught, felt - old, 0.0)
            for old, taught in zip(memory, (*self._taken(event), True), strict=True)
        ]
        learned = tuple(old + rate * error for old, error in zip(memory, errors, strict=True))
        return learned, {"prediction_error": errors[0] + errors[1]}


class RewardCounts(NamedTuple):
    """`total` and `count` are (3, stimuli, lanes): the rewards after go, after no-go and after the
    cue. `doubt` and `trust` are the weights on no control and on control. Keeping both, and not
    their log odds, spares every trial a logarithm and loses no precision."""

    total: Array
    count: Array
    doubt: Array
    trust: Array


@dataclass(frozen=True)
class Arbitration(_GoLearner):
    """Dorfman & Gershman (2019): Pavlovian control weighs more where actions seem not to matter."""

    scope = "subject"
    stimuli: tuple[int, ...] = (0,)

    def configure(self, trials: Trials, named: Collection[str]) -> Self:
        other = ~np.isin(trials.reward, (-1, 0, 1))
        if other.any():
            row = int(other.argmax())
            raise InputError(
                f"{trials.place(row)}: the reward is {trials.reward[row]:g}, but arbitration "
                "learns probabilities, so rewards must be 1, 0 or -1. Change them with `recode` "
                "in a settings file."
            )
        return replace(super().configure(trials, named), stimuli=trials.stimuli)

    def parameters(self, trials: Trials) -> list[Parameter]:
        found = [steepness("inverse_temperature", trials, "how strongly values decide choices")]
        for kind in ("action", "cue"):
            mean = f"the chance of an outcome first expected for each {kind}"
            count = "how many trials that expectation is worth"
            found += [
                Parameter(f"{kind}_prior_mean", LOGIT, 0.5, about=mean),
                Parameter(
                    f"{kind}_prior_count", LOG, 2.0, Prior(1.0, 1.5), about=count, positive=True
                ),
            ]
        return found

    def annotate(self, trials: Trials) -> dict[str, np.ndarray]:
        """Prior means take the sign of the cue's outcomes. That is our change: as published, the
        log odds diverge when a positive mean crosses zero on a cue that brings losses."""
        signs = pd.DataFrame({"wins": trials.reward > 0, "loses": trials.reward < 0})
        wins, loses = signs.groupby(rooms(trials)).transform("any").to_numpy().T
        if (wins & loses).any():
            raise InputError(
                f"{trials.place(int((wins & loses).argmax()))}: this cue brings both wins and "
                "losses, but arbitration needs each cue to bring one or the other. Use gonogo."
            )
        # The worths that subjects know decide; failing those, the cue's own outcomes, and then
        # the outcomes that it brings to others.
        gains, losses = (np.any(side * trials.layout.worths > 0, axis=1) for side in (1, -1))
        known = np.subtract(gains, losses, dtype=float).take(trials.menu)
        usually = np.bincount(trials.stimulus, trials.reward)[trials.stimulus] < 0
        seen = np.where(loses | (usually & ~wins), -1.0, 1.0)
        return {"sign": np.where(known != 0, known, seen)}

    def init(self, values: Values, situation: Situation) -> RewardCounts:
        nothing = jnp.zeros((3, len(self.stimuli), 1))
        return RewardCounts(nothing, nothing, 0.5, 0.5)

    def enter(self, values: Values, memory: RewardCounts, situation: Situation) -> RewardCounts:
        return self.init(values, situation)._replace(doubt=memory.doubt, trust=memory.trust)

    def evaluate(self, values: Values, memory: RewardCounts, situation: Situation) -> Signals:
        q_go, q_nogo, value = (
            situation.notes["sign"] * p for p in self._chances(values, memory, situation)
        )
        blend = memory.trust * (q_go - q_nogo) + memory.doubt * value
        drive = values["inverse_temperature"] * blend
        return {
            "q_go": q_go,
            "q_nogo": q_nogo,
            "value": value,
            "control_belief": memory.trust,
            "drive": drive,
        }

    def update(
        self, values: Values, memory: RewardCounts, situation: Situation, event: Event
    ) -> tuple[RewardCounts, Signals]:
        came = event.reward != 0
        (went, stayed) = self._taken(event)
        by_go, by_nogo, by_cue = (
            jnp.where(came, p, 1 - p) for p in self._chances(values, memory, situation)
        )
        doubt = memory.doubt * by_cue
        trust = memory.trust * jnp.where(went, by_go, jnp.where(stayed, by_nogo, by_cue))
        taught = jnp.stack(jnp.broadcast_arrays(went, stayed, True))[:, None] & situation.shows(
            self.stimuli
        )
        scale = 1 / (doubt + trust)
        return RewardCounts(
            memory.total + (taught & came), memory.count + taught, doubt * scale, trust * scale
        ), {}

    def _chances(self, values: Values, memory: RewardCounts, situation: Situation) -> list[Array]:
        """That the cue's outcome comes, after go, after no-go and after the cue."""
        total, count = (
            jnp.where(situation.shows(self.stimuli), tally, 0.0).sum(axis=1) for tally in memory[:2]
        )
        return [
            (values[f"{kind}_prior_mean"] * values[f"{kind}_prior_count"] + total[index])
            / (values[f"{kind}_prior_count"] + count[index])
            for index, kind in enumerate(("action", "action", "cue"))
        ]

"""Both papers in one agent. This is our hypothesis, and neither paper's."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from conation.control.belief import RewardsLearner
from conation.core.model import Event, History, Learner, Signals, Situation, Values
from conation.core.parameters import Parameter, Prior
from conation.core.schedule import Truth
from conation.core.trials import Trials
from conation.rivals.gonogo import PAVLOVIAN_WEIGHT, find_go
from conation.wanting.learner import Salience


@dataclass(frozen=True)
class MotivatedControl(Learner):
    """Actions are valued by the control learner, and the cue adds
    pavlovian_weight · (1 − E[χ]) · wanting to the log odds of going."""

    scope = "subject"
    plans = "row"
    control: RewardsLearner = RewardsLearner()  # noqa: RUF009
    salience: Salience = Salience()  # noqa: RUF009
    go: tuple[bool, ...] = ()

    def configure(self, trials: Trials, named: Collection[str]) -> Self:
        return replace(
            self,
            go=find_go(trials),
            control=self.control.configure(trials, named),
            salience=self.salience.configure(trials, set(named) - {"pretraining"}),
        )

    def parameters(self, trials: Trials) -> list[Parameter]:
        unit = 1 / trials.reward_scale
        weight = replace(
            PAVLOVIAN_WEIGHT,
            location=Prior(0.0, 4 * unit),
            spread=Prior(0.0, 3 * unit),
            typical=Truth(2 * unit, unit),
        )
        wanting = [
            replace(p, refusal=None, inert="the table has only one state")
            if p.refusal and not p.anchors
            else replace(p, refusal=None)
            for p in self.salience.parameters(trials)
        ]
        return [*self.control.parameters(trials), *wanting, weight]

    def annotate(self, trials: Trials) -> dict[str, np.ndarray]:
        return self.salience.annotate(trials)

    def prepare(self, values: Values) -> Values:
        return self.salience.prepare(self.control.prepare(values))

    def plan(self, history: History) -> Any:
        return self.control.plan(history)

    def review(self, history: History) -> Any:
        return self.control.review(history)

    def init(self, values: Values, situation: Situation) -> Any:
        return self.control.init(values, situation), self.salience.init(values, situation)

    def enter(self, values: Values, memory: Any, situation: Situation) -> Any:
        return self.control.enter(values, memory[0], situation), self.salience.init(
            values, situation
        )

    def evaluate(self, values: Values, memory: Any, situation: Situation) -> Signals:
        signals = self.control.evaluate(values, memory[0], situation)
        signals |= self.salience.evaluate(values, memory[1], situation)
        pull = values["pavlovian_weight"] * (1 - signals["control_belief"]) * signals["wanting"]
        return signals | {"pull": np.array(self.go)[:, None] * pull}

    def update(
        self, values: Values, memory: Any, situation: Situation, event: Event
    ) -> tuple[Any, Signals]:
        belief, _ = self.control.update(values, memory[0], situation, event)
        learned, signals = self.salience.update(values, memory[1], situation, event)
        return (belief, learned), signals

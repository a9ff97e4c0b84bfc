"""A belief about χ that is learned in each room and carried into the next (Eqs S23 and S24).

A room is one cue in one environment. Our hierarchy lets generalisation run from none to full:
the subject has a general χ, and each room shares it with probability `generalisation` or else has
its own. Both are drawn from the belief that the subject brought to the study.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import erfc

from conation.control.achievable import RewardsPrior, shares_of
from conation.control.mixtures import SpectatorPrior
from conation.control.planner import Plan
from conation.control.prior import ControlPrior
from conation.control.tables import Planning, Tables
from conation.core.errors import InputError
from conation.core.model import Event, History, Signals, Situation, Values, option
from conation.core.parameters import LOG, LOGIT, Array, Parameter, Prior
from conation.core.schedule import Truth
from conation.core.trials import Trials

MOST_ROOMS = 16
# No value of χ is ever ruled out altogether, so a belief can always be normalised.
_LEAST_EVIDENCE = 1e-60

_PARAMETERS = [
    Parameter(
        "chi",
        LOGIT,
        0.5,
        typical=Truth(0.5, 1.0),
        symbol="χ",
        about="the centre of the belief about control that the subject brings to the study",
    ),
    Parameter(
        "conviction",
        LOG,
        1.0,
        Prior(3.0, 2.0),
        typical=Truth(1.0, 0.3),
        about="how firmly it is held: the belief's SD is 0.5 / sqrt(1 + conviction)",
    ),
    Parameter(
        "generalisation",
        LOGIT,
        1.0,
        typical=Truth(1.0),
        about="the probability that a room shares its χ with the others",
    ),
]


class ControlEvidence(NamedTuple):
    """`carried` is (grid, lanes): the evidence on the general χ from the environments left behind.
    It is kept apart from the belief brought to the study, which a formula may change on any row.
    `evidence` is (rooms, grid, lanes): Z of each room here. Both hold only up to a factor."""

    carried: Array
    evidence: Array


def _evidence(prior: ControlPrior, counts: np.ndarray, plan: Plan) -> Tables:
    """Z at each χ, up to a factor."""
    relative = plan.log_evidence - plan.log_evidence.max(axis=1, keepdims=True)
    return {"evidence": np.exp(relative).clip(min=_LEAST_EVIDENCE)}


def _normalised(weights: Array) -> Array:
    return weights * (1 / weights.sum(axis=0))


@dataclass(frozen=True)
class RewardsLearner(Planning):
    """Control as achievable rewards. Q is planned at each χ and then averaged under the belief,
    which is exact at depth 1 and an approximation beyond it."""

    scope = "subject"
    plans = "row"
    sigma: float = option(0.05, "how closely an environment's control is tied to χ")
    spectator: float = option(0.5, "the weight of our spectator hypothesis; 0 is the article's")
    updating: Literal["always", "between"] = option(
        "always",
        "whether the belief changes on every outcome, or on leaving an environment",
        "update",
    )
    points: int = option(21, "how many values of χ the belief is spread over")
    rooms: tuple[int, ...] = (0,)

    def configure(self, trials: Trials, named: Collection[str]) -> Self:
        rooms = trials.stimuli
        if len(rooms) > MOST_ROOMS:
            raise InputError(
                f"{trials.source} has {len(rooms):,} cues, and this model treats each as a room "
                f"of its own, up to {MOST_ROOMS}. To ignore cues, add --column cue=."
            )
        if not 3 <= self.points <= 201:
            raise InputError(f"--option points is {self.points}, but must be from 3 to 201.")
        return replace(super().configure(trials, named), rooms=rooms)

    def parameters(self, trials: Trials) -> list[Parameter]:
        return _PARAMETERS

    @property
    def grid(self) -> np.ndarray:
        return np.linspace(0, 1, self.points)

    def prior(self, worths: np.ndarray) -> ControlPrior:
        return SpectatorPrior(
            RewardsPrior(self.grid, shares_of(worths), self.sigma), self.spectator
        )

    def review(self, history: History) -> Tables:
        return self.tabulate(history, _evidence)

    def prepare(self, values: Values) -> Values:
        """The belief brought to the study: a Gaussian, shared out between neighbouring points.

        As its width goes to zero this becomes linear interpolation, so a fixed χ is its limit.
        """
        spacing = 1 / (self.points - 1)
        width = 0.5 / jnp.sqrt(1 + values["conviction"])
        nodes = np.linspace(-spacing, 1 + spacing, self.points + 2)[:, None]
        distance = jnp.abs(nodes - values["chi"])
        z = distance / width
        tail = width * (jnp.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) - z * erfc(z / np.sqrt(2)) / 2)
        hat = jnp.maximum(spacing - distance[1:-1], 0)
        weights = jnp.maximum(hat + tail[:-2] - 2 * tail[1:-1] + tail[2:], 0)
        return {**values, "brought": _normalised(weights)}

    def init(self, values: Values, situation: Situation) -> ControlEvidence:
        return ControlEvidence(
            jnp.ones((self.points, 1)), jnp.ones((len(self.rooms), self.points, 1))
        )

    def enter(
        self, values: Values, memory: ControlEvidence, situation: Situation
    ) -> ControlEvidence:
        carried = self._informed(values, memory.carried, memory.evidence)
        return self.init(values, situation)._replace(carried=carried)

    def evaluate(self, values: Values, memory: ControlEvidence, situation: Situation) -> Signals:
        carried = memory.carried
        own = jnp.ones(())
        if self.updating == "always" and len(self.rooms) == 1:
            own = memory.evidence[0]
        elif self.updating == "always":
            here = situation.shows(self.rooms)[:, None]
            carried = self._informed(values, carried, jnp.where(here, 1.0, memory.evidence))
            own = jnp.where(here, memory.evidence, 0.0).sum(axis=0)
        share = values["generalisation"]
        brought = values["brought"]
        weights = own * brought * (share / (brought * carried).sum(axis=0) * carried + (1 - share))
        scale = 1 / weights.sum(axis=0)
        planned = {
            name: (weights[:, None] * table).sum(axis=0) * scale
            for name, table in situation.tables.items()
        }
        return planned | {"control_belief": (weights * self.grid[:, None]).sum(axis=0) * scale}

    def update(
        self, values: Values, memory: ControlEvidence, situation: Situation, event: Event
    ) -> tuple[ControlEvidence, Signals]:
        here = situation.shows(self.rooms)[:, None]
        return memory._replace(
            evidence=jnp.where(here, event.tables["evidence"], memory.evidence)
        ), {}

    def _informed(self, values: Values, carried: Array, evidence: Array) -> Array:
        """The evidence on the general χ, with these rooms too."""
        share = values["generalisation"]
        for room in evidence:
            apart = (values["brought"] * room).sum(axis=0)
            carried = _normalised(carried * (share * room + (1 - share) * apart)) + _LEAST_EVIDENCE
        return carried

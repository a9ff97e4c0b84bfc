"""The effects that a study may look for, planted in simulated people.

Sizes are standardised by the SD of the true parameter between people, on its link scale.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, product
from typing import ClassVar, NamedTuple

import numpy as np

from conation.api.simulator import Simulator
from conation.core.errors import InputError, listing, unknown
from conation.core.parameters import Parameter, check_names, matching
from conation.core.schedule import Truth

KINDS = ("group", "condition", "correlation")
TERM = "planned_effect"
"""The column that carries the effect, and so its term in the formula."""

_LARGEST = 10


class Planted(NamedTuple):
    """The arguments for `Simulator.run`, the column `TERM`, and the formula that tests it."""

    values: dict[str, np.ndarray]
    by_row: dict[str, np.ndarray]
    column: np.ndarray
    formula: str
    coefficient: float


@dataclass(frozen=True)
class Effect:
    """`spread` is the SD of people's own condition effects, in the same units as `size`."""

    parameter: str
    kind: str
    size: float
    spread: float

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise unknown("effect", self.kind, KINDS, "--effect")
        most, what = (1, "an r") if self.kind == "correlation" else (_LARGEST, "a d")
        if not -most < self.size < most:
            raise InputError(f"--size is {self.size:g}. Give {what} between −{most} and {most}.")
        if not 0 <= self.spread < _LARGEST:
            raise InputError(f"--effect-spread is {self.spread:g}. Give 0 to {_LARGEST}.")

    def __str__(self) -> str:
        size = f"{self.size:g}"
        name = self.parameter
        return {
            "group": f"a difference of d = {size} in {name} between two groups",
            "condition": f"a change of d = {size} in {name} between two conditions",
            "correlation": f"a correlation of r = {size} between {name} and a score",
        }[self.kind]

    def plant(
        self,
        simulator: Simulator,
        truths: Mapping[str, Truth],
        values: dict[str, np.ndarray],
        rng: np.random.Generator,
    ) -> Planted:
        """Add the effect to people who were drawn from `truths` without it."""
        (parameter,) = matching(self.parameter, simulator.parameters)
        name = parameter.name
        link = parameter.link
        subject = simulator.trials.subject
        groups, member = np.unique(simulator.schedule.groups, return_inverse=True)
        own = [simulator.truths(group, truths)[name] for group in groups]
        self._check(simulator, truths, own)
        centre, unit = np.array([(link.from_natural(t.location), t.spread) for t in own])[member].T
        level = link.from_natural(values[name])
        chance = rng.standard_normal(len(member))
        formula = f"{name} ~ {TERM}" + (" + group" if np.ptp(centre) else "")
        by_row = {}
        if self.kind == "group":
            side = _halves([member], rng)
            column = side[subject]
            values = values | {name: link.to_natural(level + self.size * unit * side)}
        elif self.kind == "correlation":
            score = self.size * (level - centre) / unit + np.sqrt(1 - self.size**2) * chance
            column = score[subject]
        else:
            column = _conditions(simulator, parameter, rng)
            change = unit * (self.size + self.spread * chance)
            by_row[name] = link.to_natural(level[subject] + change[subject] * column)
        return Planted(values, by_row, column, formula, float(self.size * unit.mean()))

    def _check(self, simulator: Simulator, truths: Mapping[str, Truth], own: list[Truth]) -> None:
        if not all(truth.spread for truth in own):
            raise InputError(
                f"{self.parameter} is the same in everyone, so a standardised effect on it has no "
                "size. Leave it out of --set, and give it a location and a spread in the design's "
                "[parameters], or take them from a fit with --population."
            )
        carried = self.parameter in ("chi", "conviction") and matching(
            "generalisation", simulator.parameters
        )
        if self.kind == "condition" and carried and truths.get("generalisation") != Truth(0.0):
            raise InputError(
                f"{self.parameter} describes the belief that a person brings to the study. It can "
                "differ between conditions only if each room starts from that belief. Add --set "
                "generalisation=0, or plan for --effect group."
            )


@dataclass(frozen=True)
class DesignedDifference:
    """The difference that a design states between two of its groups. Nothing is added to it.

    Attributes:
        size: `level` less `versus`, over the root mean square of their spreads.
    """

    parameter: str
    level: str
    versus: str
    size: float
    coefficient: float
    kind: ClassVar = "group"

    def __str__(self) -> str:
        return (
            f"the design's own difference in {self.parameter}, {self.level} less {self.versus} "
            f"(d = {self.size:.3g})"
        )

    def plant(
        self,
        simulator: Simulator,
        truths: Mapping[str, Truth],
        values: dict[str, np.ndarray],
        rng: np.random.Generator,
    ) -> Planted:
        """Any other groups stay in the study, each with a term of its own."""
        groups = np.asarray(simulator.schedule.groups)
        others = sorted(set(groups) - {self.level, self.versus})
        terms = [TERM, *(f"I(group == {name!r})" for name in map(str, others))]
        column = 1.0 * (groups == self.level)[simulator.trials.subject]
        formula = f"{self.parameter} ~ {' + '.join(terms)}"
        return Planted(values, {}, column, formula, self.coefficient)


def designed_difference(
    name: str | None, simulator: Simulator, truths: Mapping[str, Truth]
) -> DesignedDifference | None:
    """The largest standardised difference between two groups, in the parameter if one is named."""
    named = name and chosen_parameter(name, simulator, truths)
    own = {str(g): simulator.truths(g, truths) for g in dict.fromkeys(simulator.schedule.groups)}
    found = []
    for parameter, (versus, level) in product(simulator.parameters, combinations(own, 2)):
        if parameter.inert or named not in (None, parameter.name):
            continue
        pair = own[versus][parameter.name], own[level][parameter.name]
        if pair[0].location != pair[1].location:
            with np.errstate(all="ignore"):
                gap = np.diff(parameter.link.from_natural(np.array([t.location for t in pair])))[0]
                size = gap / np.sqrt(np.mean([truth.spread**2 for truth in pair]))
            found.append(DesignedDifference(parameter.name, level, versus, float(size), float(gap)))
    return max(found, key=lambda difference: abs(difference.size), default=None)


def chosen_parameter(name: str | None, simulator: Simulator, truths: Mapping[str, Truth]) -> str:
    """The parameter named, or else the first κ or χ that varies between people, or else the
    first of any kind that does."""
    parameters = [parameter for parameter in simulator.parameters if not parameter.inert]
    if name is None:
        own = simulator.truths(simulator.schedule.groups[0], truths)
        return min(
            parameters, key=lambda p: (not own[p.name].spread, p.family not in ("kappa", "chi"))
        ).name
    check_names([name], parameters, "--parameter")
    found = [parameter.name for parameter in matching(name, parameters)]
    if len(found) > 1:
        raise InputError(f"--parameter {name} could be {listing(found)}. Name one.")
    return found[0]


def _halves(strata: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """−½ or ½ for each item at random, balanced overall and within strata, the first outermost."""
    order = np.lexsort([rng.random(len(strata[0])), *reversed(strata)])
    return (np.argsort(order) + rng.integers(2)) % 2 - 0.5


def _conditions(simulator: Simulator, parameter: Parameter, rng: np.random.Generator) -> np.ndarray:
    """Each row's condition: by room if everyone meets several, and otherwise by trial. Trials are
    balanced for each state and cue, so both conditions occur wherever the parameter acts."""
    trials = simulator.trials
    rooms = np.bincount(trials.subject, trials.new_environment)
    if parameter.state is None and rooms.min() > 1:
        starts = trials.new_environment
        strata = [trials.subject]
    else:
        starts = ~np.roll(trials.continues, 1)
        strata = [trials.subject, trials.state, trials.probe, trials.stimulus]
    return _halves([stratum[starts] for stratum in strata], rng)[np.cumsum(starts) - 1]

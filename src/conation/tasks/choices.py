"""Phases in which the subject chooses, and the world answers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import lcm
from typing import NamedTuple

import numpy as np

from conation.core.errors import InputError
from conation.tasks.groups import Arm
from conation.tasks.reading import check_known
from conation.tasks.rooms import Contingencies, Room
from conation.tasks.rows import Row, arranged
from conation.tasks.schema import ChoiceFile, ChoicePhase


class Visits(NamedTuple):
    """The rooms of one phase, as some subjects meet them.

    Attributes:
        kind: (subjects, visits), an index into the phase's rooms.
        first: (subjects, visits), the contingency of the room's first cue.
        cue: (subjects, visits, choices), an index into the room's cues.
    """

    kind: np.ndarray
    first: np.ndarray
    cue: np.ndarray


@dataclass(frozen=True, eq=False)
class Choosing:
    """A phase of choices: each repeat visits a new room of each of its environments."""

    section: ChoicePhase
    rooms: tuple[Room, ...]
    repeats: int
    choices: int
    forced: int

    @classmethod
    def from_file(cls, file: ChoiceFile, name: str, built: Mapping[str, Room]) -> "Choosing":
        section = file.phases[name]
        place = f"phases.{name}"
        check_known("environment", section.environment, built, f"{place}.environment")
        rooms = tuple(built[environment] for environment in section.environment)
        phase = cls(section, rooms, section.repeats, section.choices, section.forced)
        if section.choices % phase._round:
            raise InputError(
                f"{place}.choices: {section.choices} cannot be dealt evenly to the cues."
                f" Give a multiple of {phase._round}."
            )
        if section.forced > section.choices:
            raise InputError(
                f"{place}.forced: {section.forced} is more than its {section.choices} choices."
            )
        if section.forced and any(room.shown for room in rooms):
            raise InputError(
                f"{place}.forced: actions that appear one by one (`shown`) cannot be forced."
            )
        if section.stay and (phase.visits > 1 or section.horizon):
            raise InputError(
                f"{place}.stay: this needs one environment, with no `repeats` or `horizon`."
            )
        return phase

    @property
    def visits(self) -> int:
        return self.repeats * len(self.rooms)

    @property
    def trials(self) -> int:
        return self.visits * self.choices

    @property
    def length(self) -> int:
        """The rows that one subject gets."""
        return self.trials

    @property
    def _round(self) -> int:
        """The fewest choices that show the cues of any room equally often."""
        return lcm(*(len(room.cues) for room in self.rooms))

    def scaled(self, factor: float) -> "Choosing":
        """About `factor` times as long: more rooms if there is a horizon, else longer ones."""
        if self.section.horizon:
            return replace(self, repeats=max(1, round(self.repeats * factor)))
        choices = self._round * max(1, round(self.choices * factor / self._round))
        return replace(self, choices=choices, forced=round(self.forced * choices / self.choices))

    def rows(self) -> Iterator[Row]:
        """For each cue of each room, a free choice and then any actions that may be forced."""
        for room in self.rooms:
            for cues, menu in zip(room.cues, room.menus, strict=True):
                for action in (None, *room.actions) if self.forced else (None,):
                    yield Row(
                        cues=cues,
                        probe=self.section.probe,
                        horizon=self.choices if self.section.horizon else None,
                        available=room.actions,
                        action=action,
                        menu=menu,
                        shown=room.shown,
                    )

    def draw(self, subjects: int, world: Contingencies, rng: np.random.Generator) -> Visits:
        """New rooms, their order, and the order of cues in each."""
        shuffle = self.section.shuffle
        kind = arranged(np.arange(len(self.rooms)), (subjects, self.repeats), shuffle, rng)
        kind = kind.reshape(subjects, -1)
        first = np.empty(kind.shape, np.int32)
        cue = np.empty((*kind.shape, self.choices), np.int8)
        count = (subjects * self.repeats,)
        for number, room in enumerate(self.rooms):
            here = kind == number
            first[here] = world.draw(room, count, rng)
            cue[here] = arranged(np.arange(self.choices) % len(room.cues), count, shuffle, rng)
        return Visits(kind, first, cue)

    def index(self, visits: Visits, rng: np.random.Generator) -> np.ndarray:
        """(subjects, length): indices into `rows()`, with forced actions drawn at random."""
        actions = np.array([len(room.actions) for room in self.rooms])
        per_cue = 1 + actions * bool(self.forced)
        sizes = per_cue * [len(room.cues) for room in self.rooms]
        kind = visits.kind[..., None]
        index = (sizes.cumsum() - sizes)[kind] + per_cue[kind] * visits.cue
        forced = index[..., : self.forced]
        forced += 1 + rng.integers(actions[kind], size=forced.shape)
        return index.reshape(len(index), -1)


def check_stays(phases: Mapping[str, Choosing], arms: Sequence[Arm]) -> None:
    """A phase can go on in the room before it if subjects could not tell the two apart."""
    for arm in arms:
        for before, name in pairwise(["", *arm.states]):
            phase = phases[name]
            if not phase.section.stay:
                continue
            place = f"phases.{name}.stay: in the group {arm.name!r}, the phase before must"
            last = phases.get(before)
            if not last or len(last.rooms) > 1 or last.section.horizon:
                raise InputError(f"{place} be in one environment, with no horizon.")
            if not last.rooms[0].looks_like(phase.rooms[0]):
                raise InputError(
                    f"{place} be in an environment with the same actions, cues, `shown` and "
                    f"`permute` as {phase.section.environment[0]!r}."
                )

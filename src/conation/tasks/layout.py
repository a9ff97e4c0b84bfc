"""Lay a design out for a number of subjects, with no loop over subjects or trials."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from conation.core.schedule import World
from conation.tasks.catalogue import Catalogue
from conation.tasks.choices import Choosing, Visits
from conation.tasks.groups import Arm
from conation.tasks.pavlovian import Conditioning
from conation.tasks.rooms import Contingencies
from conation.tasks.schema import ChoiceFile


class StudyRows:
    """The rows of a study, by group, subject and phase, to be filled a block at a time."""

    def __init__(
        self,
        catalogue: Catalogue,
        arms: Sequence[Arm],
        sizes: Sequence[int],
        lengths: Mapping[str, int],
    ) -> None:
        self.catalogue = catalogue
        self.arms = arms
        self._lengths = lengths
        self.sizes = {arm.name: size for arm, size in zip(arms, sizes, strict=True)}
        self._widths = [sum(lengths[phase] for phase in arm.states) for arm in arms]
        self._ends = np.cumsum(np.multiply(sizes, self._widths))
        self.kind = np.empty(self._ends[-1], np.intp)

    def counter(self) -> np.ndarray:
        """An empty column of the smallest integers that can number a subject's rows."""
        return np.empty(len(self.kind), np.int16 if max(self._widths) < 2**15 else np.int32)

    def block(self, column: np.ndarray, arm: Arm, phase: str) -> np.ndarray:
        """A (subjects, rows) view of one group's phase in `column`."""
        number = self.arms.index(arm)
        phases = list(arm.states)
        end = self._ends[number]
        width = self._widths[number]
        start = sum(self._lengths[name] for name in phases[: phases.index(phase)])
        group = column[end - width * self.sizes[arm.name] : end].reshape(-1, width)
        return group[:, start : start + self._lengths[phase]]

    def fill(self, arm: Arm, phase: str, index: np.ndarray) -> None:
        """Set a block from indices into its phase's rows. Subjects take the versions in turn."""
        starts = self.catalogue.starts[arm.name, phase]
        start = starts[np.arange(len(index)) % len(starts)]
        np.add(index, start[:, None], out=self.block(self.kind, arm, phase))

    def table(self, **counters: np.ndarray) -> pd.DataFrame:
        """The trial table, with `counters` after the phase."""
        columns = {"subject": self._subjects()}
        for name, column in self.catalogue.table.items():
            columns[str(name)] = self._spread(column)
            if name == "phase":
                columns |= counters
        return pd.DataFrame(columns, copy=False)

    def _subjects(self) -> pd.Categorical:
        sizes = list(self.sizes.values())
        count = sum(sizes)
        numbers = pd.Index(np.arange(1, count + 1)).astype("str")
        each = pd.Categorical.from_codes(np.arange(count), "s" + numbers.str.zfill(len(str(count))))
        return each.repeat(np.repeat(self._widths, sizes))

    def _spread(self, column: pd.Series) -> object:
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes = column.array.codes.take(self.kind)
            return pd.Categorical.from_codes(codes, dtype=column.dtype, validate=False)
        return column.values.take(self.kind)


def lay_out_conditioning(
    sheet: StudyRows, phases: Mapping[str, Conditioning], rng: np.random.Generator
) -> pd.DataFrame:
    """The table of a Pavlovian design. Trials are numbered on through the phases."""
    trial = sheet.counter()
    for arm in sheet.arms:
        first = 1
        for name in arm.states:
            index, numbers = phases[name].draw(sheet.sizes[arm.name], rng)
            sheet.fill(arm, name, index)
            sheet.block(trial, arm, name)[:] = first + numbers
            first += phases[name].trials
    return sheet.table(trial=trial)


def lay_out_choices(
    sheet: StudyRows, file: ChoiceFile, phases: Mapping[str, Choosing], rng: np.random.Generator
) -> tuple[pd.DataFrame, World]:
    """The table and world of a design with choices. Trials are numbered within an environment."""
    rooms = Contingencies()
    contingency = np.empty(len(sheet.kind), np.int32)
    drawn: dict[tuple[str | None, str], Visits] = {}
    for arm in sorted(sheet.arms, key=lambda arm: arm.master is not None):
        last_room = np.empty(0)
        for name in arm.states:
            phase = phases[name]
            subjects = sheet.sizes[arm.name]
            yoked = name in arm.yoked
            visits = drawn[arm.master, name] if yoked else phase.draw(subjects, rooms, rng)
            if phase.section.stay:
                visits = visits._replace(first=rooms.changed(last_room, phase.rooms[0]))
            drawn[arm.name, name] = visits
            last_room = visits.first[:, -1:]
            sheet.fill(arm, name, phase.index(visits, rng))
            each = visits.first[..., None] + visits.cue
            sheet.block(contingency, arm, name)[:] = each.reshape(subjects, -1)
    world = World(
        actions=tuple(file.actions),
        outcomes=("", *file.outcomes),
        chances=rooms.chances(),
        contingency=contingency,
        master=_masters(sheet),
        shown=sheet.catalogue.shown.take(sheet.kind),
    )
    return sheet.table(**_numbers(sheet, phases)), world


def _numbers(sheet: StudyRows, phases: Mapping[str, Choosing]) -> dict[str, np.ndarray]:
    environment = sheet.counter()
    trial = sheet.counter()
    for arm in sheet.arms:
        entered = made = 0
        for name in arm.states:
            phase = phases[name]
            entered, made = (entered, made) if phase.section.stay else (entered + 1, 0)
            visit, choice = np.divmod(np.arange(phase.length), phase.choices)
            sheet.block(environment, arm, name)[:] = entered + visit
            sheet.block(trial, arm, name)[:] = made + choice + 1
            entered = entered + phase.visits - 1
            made = made + phase.choices
    return {"environment": environment, "trial": trial}


def _masters(sheet: StudyRows) -> np.ndarray:
    master = np.full(len(sheet.kind), -1, np.int32)
    rows = np.arange(len(master), dtype=np.int32)
    arms = {arm.name: arm for arm in sheet.arms}
    for arm in sheet.arms:
        for name in arm.yoked:
            sheet.block(master, arm, name)[:] = sheet.block(rows, arms[str(arm.master)], name)
    return master

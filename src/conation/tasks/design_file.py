"""A design file, checked and ready to be laid out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from conation.core.errors import InputError
from conation.core.schedule import Schedule, Truth
from conation.families import family_names
from conation.tasks import limits
from conation.tasks.catalogue import Catalogue, build_catalogue
from conation.tasks.choices import Choosing, check_stays
from conation.tasks.design import Design, named
from conation.tasks.groups import Arm, build_arms, build_versions, deal
from conation.tasks.layout import StudyRows, lay_out_choices, lay_out_conditioning
from conation.tasks.pavlovian import Conditioning
from conation.tasks.reading import check_known, read
from conation.tasks.rooms import build_room
from conation.tasks.schema import ChoiceFile, DesignFile
from conation.tasks.truths import build_truths


@dataclass(frozen=True, eq=False)
class FileDesign(Design):
    """An experiment whose trials can be laid out before anyone responds."""

    _file: DesignFile = field(repr=False)
    _phases: Mapping[str, Any] = field(repr=False)
    _arms: tuple[Arm, ...] = field(repr=False)
    _catalogue: Catalogue = field(repr=False)
    _truths: Mapping[str, Mapping[str, Truth]] = field(repr=False)

    def __post_init__(self) -> None:
        limits.check_size(
            max(self._lengths()), limits.SUBJECT_ROWS, "rows a subject", "phases", "Shorten them."
        )

    @property
    def description(self) -> str:
        return self._file.description

    @property
    def groups(self) -> tuple[str, ...]:
        return tuple(arm.name for arm in self._arms)

    @property
    def phases(self) -> tuple[str, ...]:
        return tuple(self._phases)

    @property
    def trials(self) -> int:
        return max(sum(self._phases[name].trials for name in arm.states) for arm in self._arms)

    def resized(self, trials: int) -> "FileDesign":
        """The design with every phase scaled alike, to about `trials` trials a subject."""
        with named(self.name):
            if not 1 <= trials <= limits.SUBJECT_ROWS:
                raise InputError(f"cannot have {trials} trials. Give 1 to {limits.SUBJECT_ROWS:,}.")
            factor = trials / self.trials
            phases = {name: phase.scaled(factor) for name, phase in self._phases.items()}
            return replace(
                self,
                text=f"{self.text}\n# Resized to about {trials} trials a subject.\n",
                _phases=phases,
                _catalogue=build_catalogue(
                    self._file, phases, self._arms, build_versions(self._file)
                ),
            )

    def schedule(self, subjects: int, rng: np.random.Generator) -> Schedule:
        file = self._file
        with named(self.name):
            limits.check_size(subjects, limits.SUBJECTS, "subjects", "the study", "Use fewer.")
            sizes = deal(int(subjects), self._arms)
            rows = sum(size * length for size, length in zip(sizes, self._lengths(), strict=True))
            limits.check_size(rows, limits.ROWS, "rows", "the study", "Use fewer subjects.")
            lengths = {name: phase.length for name, phase in self._phases.items()}
            sheet = StudyRows(self._catalogue, self._arms, sizes, lengths)
            if isinstance(file, ChoiceFile):
                table, world = lay_out_choices(sheet, file, self._phases, rng)
            else:
                table = lay_out_conditioning(sheet, self._phases, rng)
                world = None
        return Schedule(
            table=table,
            world=world,
            reference_state=file.reference_state if "state" in table else None,
            groups=tuple(np.repeat(np.array(self.groups, object), sizes)),
            truths={group: dict(truths) for group, truths in self._truths.items()},
            options=dict(file.options),
        )

    def _lengths(self) -> list[int]:
        """The rows that a subject of each group gets."""
        return [sum(self._phases[name].length for name in arm.states) for arm in self._arms]


def parse_design(text: str, name: str = "design", source: str | None = None) -> Design:
    """Check the text of a design file.

    Args:
        text: TOML, as in a file.
        name: What results call the design.
        source: What messages call it, if not `name`.
    """
    with named(source or name):
        file = read(text)
        if "response" in file.options:
            check_known(
                "response", [str(file.options["response"])], family_names(), "options.response"
            )
        phases = _build_phases(file)
        truths = {group: build_truths(file, group) for group in file.group_sections}
        arms = build_arms(file)
        if isinstance(file, ChoiceFile):
            check_stays(phases, arms)
        catalogue = build_catalogue(file, phases, arms, build_versions(file))
        return FileDesign(name, text, file, phases, arms, catalogue, truths)


def _build_phases(file: DesignFile) -> Mapping[str, Any]:
    if isinstance(file, ChoiceFile):
        rooms = {name: build_room(file, name) for name in file.environments}
        return {name: Choosing.from_file(file, name, rooms) for name in file.phases}
    for cue in file.cues:
        if cue in file.outcomes:
            raise InputError(f"cues: {cue!r} is an outcome too. Give one of them another name.")
    return {name: Conditioning.from_file(file, name) for name in file.phases}

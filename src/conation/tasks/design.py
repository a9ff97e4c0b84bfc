"""A checked design, from a built-in name, a file or text."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from conation.core.errors import InputError, unknown
from conation.core.schedule import Schedule, Truth
from conation.tasks import limits
from conation.tasks.catalogue import Catalogue, build_catalogue
from conation.tasks.choices import Choosing
from conation.tasks.groups import Arm, build_arms, build_versions, deal
from conation.tasks.layout import Sheet, lay_out_choices, lay_out_conditioning
from conation.tasks.pavlovian import Conditioning
from conation.tasks.reading import check_known, read
from conation.tasks.rooms import build_room
from conation.tasks.schema import ChoiceFile, DesignFile
from conation.tasks.truths import build_truths

_RESPONSES = ("normal", "count", "binary")


@dataclass(frozen=True, eq=False)
class Design:
    """An experiment, ready to be laid out for any number of subjects.

    Attributes:
        name: The file's name without its ending.
        text: The file as written. A resized design's ends with a comment that gives the size.
    """

    name: str
    text: str = field(repr=False)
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
        """The groups' names; `("all",)` if the design names none."""
        return tuple(arm.name for arm in self._arms)

    @property
    def trials(self) -> int:
        """The trials, or choices, of a subject in the group that has most."""
        return max(sum(self._phases[name].trials for name in arm.states) for arm in self._arms)

    def resized(self, trials: int) -> "Design":
        """The design with every phase scaled alike, to about `trials` trials a subject."""
        with _named(self.name):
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
        """Draw the experiment for `subjects` in all, dealt evenly to the groups in turn."""
        file = self._file
        with _named(self.name):
            limits.check_size(subjects, limits.SUBJECTS, "subjects", "the study", "Use fewer.")
            sizes = deal(int(subjects), self._arms)
            rows = sum(size * length for size, length in zip(sizes, self._lengths(), strict=True))
            limits.check_size(rows, limits.ROWS, "rows", "the study", "Use fewer subjects.")
            lengths = {name: phase.length for name, phase in self._phases.items()}
            sheet = Sheet(self._catalogue, self._arms, sizes, lengths)
            if isinstance(file, ChoiceFile):
                table, world = lay_out_choices(sheet, file, self._phases, rng)
            else:
                table, world = lay_out_conditioning(sheet, self._phases, rng), None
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


def builtin_designs() -> dict[str, Path]:
    """The file of each built-in design, by name."""
    paths = (Path(__file__).parent / "designs").glob("*.toml")
    return {path.stem: path for path in sorted(paths, key=lambda path: path.stem)}


def load_design(name_or_path: str | os.PathLike[str] | Design) -> Design:
    """Read and check a built-in design, or a TOML file. A `Design` is returned as it is."""
    if isinstance(name_or_path, Design):
        return name_or_path
    builtin = builtin_designs()
    given = os.fspath(name_or_path)
    path = builtin.get(given, Path(given)) if isinstance(name_or_path, str) else Path(given)
    try:
        with path.open(encoding="utf-8-sig") as stream:
            text = stream.read(limits.FILE_LENGTH + 1)
    except UnicodeDecodeError:
        raise InputError(f"{given}: this is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        if isinstance(error, FileNotFoundError) and given == path.stem:
            raise unknown("design", given, builtin) from None
        raise InputError(f"{given}: cannot read the design ({error.strerror}).") from None
    return parse_design(text, name=path.stem, source=given)


def parse_design(text: str, name: str = "design", source: str | None = None) -> Design:
    """Check the text of a design. Messages call it `source`, or failing that `name`."""
    with _named(source or name):
        file = read(text)
        if "response" in file.options:
            check_known("response", [str(file.options["response"])], _RESPONSES, "options.response")
        phases = _build_phases(file)
        truths = {group: build_truths(file, group) for group in file.group_sections}
        arms = build_arms(file)
        catalogue = build_catalogue(file, phases, arms, build_versions(file))
        return Design(name, text, file, phases, arms, catalogue, truths)


def _build_phases(file: DesignFile) -> Mapping[str, Conditioning | Choosing]:
    if isinstance(file, ChoiceFile):
        rooms = {name: build_room(file, name) for name in file.environments}
        return {name: Choosing.from_file(file, name, rooms) for name in file.phases}
    for cue in file.cues:
        if cue in file.outcomes:
            raise InputError(f"cues: {cue!r} is an outcome too. Give one of them another name.")
    return {name: Conditioning.from_file(file, name) for name in file.phases}


@contextmanager
def _named(source: str) -> Iterator[None]:
    """Put the design's name at the start of any message."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None

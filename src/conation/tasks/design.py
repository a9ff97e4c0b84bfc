"""What a simulation or a power analysis needs of an experiment, however it was written."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from conation.core.errors import InputError
from conation.core.schedule import Schedule


@dataclass(frozen=True, eq=False)
class Design:
    """An experiment, ready to be laid out for any number of subjects. `load_design` gives one.

    Attributes:
        name: The file's name without its ending, or the name of a task's class.
        text: The design as written. A resized design's ends with a comment that gives the size.
    """

    name: str
    text: str = field(repr=False)

    @property
    def description(self) -> str:
        """One sentence on the experiment."""
        raise NotImplementedError

    @property
    def groups(self) -> tuple[str, ...]:
        """The groups' names; `("all",)` if the design names none."""
        raise NotImplementedError

    @property
    def phases(self) -> tuple[str, ...]:
        """The phases' names, in order."""
        raise NotImplementedError

    @property
    def trials(self) -> int:
        """The trials, or choices, of a subject in the group that has most."""
        raise NotImplementedError

    def resized(self, trials: int) -> "Design":
        """The design with about `trials` trials a subject."""
        raise NotImplementedError

    def schedule(self, subjects: int, rng: np.random.Generator) -> Schedule:
        """Draw the experiment for `subjects` in all, dealt evenly to the groups in turn."""
        raise NotImplementedError


@contextmanager
def named(source: str) -> Iterator[None]:
    """Put the design's name at the start of any message."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None

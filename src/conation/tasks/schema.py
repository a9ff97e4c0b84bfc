"""The keys of a design file, and the type and range of each."""

import re
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from conation.core.errors import unknown
from conation.tasks import limits

NOTHING = "nothing"
"""What a design calls the empty outcome."""

EVERY_OUTCOME = ""
"""The key under which a state holds a κ that all outcomes share."""

NAME = r"[^\W\d_][\w.-]*"
_RESERVED = (NOTHING, "probe", "location", "spread")


def _name(text: str) -> str:
    if not re.fullmatch(NAME, text) or len(text) > limits.NAME_LENGTH:
        raise ValueError(
            f"{text[:60]!r} cannot be a name. Start with a letter, and go on with letters, digits,"
            f" '_', '-' or '.', up to {limits.NAME_LENGTH} in all. '+' joins a compound, so write"
            " CS+ as CSplus."
        )
    if text.casefold() in _RESERVED:
        raise ValueError(f"{text!r} has a meaning of its own in a design. Choose another name.")
    return text


def _distinct(names: Any) -> Any:
    seen: dict[str, str] = {}
    for name in names:
        if name.casefold() in seen:
            raise ValueError(f"{name!r} repeats {seen[name.casefold()]!r}. Give each name once.")
        seen[name.casefold()] = name
    return names


def _scalar(value: Any) -> Any:
    if not (isinstance(value, str) or (isinstance(value, int | float) and abs(value) <= 1e9)):
        raise ValueError("Give text, true, false or a number between -1e9 and 1e9.")
    return value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _located(value: Any) -> Any:
    return value if isinstance(value, dict) else {"location": value}


def _by_outcome(value: Any) -> Any:
    by_outcome = isinstance(value, dict) and not {"location", "spread"} & value.keys()
    return value if by_outcome else {EVERY_OUTCOME: value}


_Item = TypeVar("_Item")
Name = Annotated[str, AfterValidator(_name)]
Named = Annotated[dict[Name, _Item], Field(max_length=limits.NAMES), AfterValidator(_distinct)]
Names = Annotated[list[Name], Field(max_length=limits.NAMES), AfterValidator(_distinct)]
Mentions = Annotated[
    list[str],
    Field(min_length=1, max_length=limits.NAMES),
    BeforeValidator(_listed),
    AfterValidator(_distinct),
]
Number = Annotated[float, Field(ge=-1e9, le=1e9)]
Count = Annotated[int, Field(ge=1, le=limits.SUBJECT_ROWS)]
Scalar = Annotated[Any, AfterValidator(_scalar)]


class TomlTable(BaseModel):
    """A TOML table that takes only its own keys."""

    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        for key in value if isinstance(value, dict) else ():
            if key not in cls.model_fields:
                raise unknown("key", key[:60], cls.model_fields)
        return value


class Varying(TomlTable):
    """A number that may differ between subjects."""

    location: Number
    spread: Annotated[float, Field(ge=0, le=1e9)] = 0.0


Value = Annotated[Varying, BeforeValidator(_located)]


class State(TomlTable):
    kappa: Annotated[dict[str, Value], BeforeValidator(_by_outcome)] = {}
    spillover: Value | None = None
    discount: Value | None = None
    shift: Value | None = None
    hedonic: bool = False
    worths: dict[str, Number] = {}


class Yoke(TomlTable):
    to: str
    phases: Mentions


class GroupTable(TomlTable):
    phases: Mentions | None = None
    states: dict[str, str] = {}
    factors: Named[Scalar] = {}
    parameters: dict[str, Value] = {}
    yoked: Yoke | None = None


class Phase(TomlTable):
    state: str | None = None
    repeats: Count = 1
    shuffle: bool = True
    probe: bool = False
    worths: dict[str, Number] = {}


class PavlovianPhase(Phase):
    trials: Annotated[list[str], Field(min_length=1), BeforeValidator(_listed)]


class ChoicePhase(Phase):
    environment: Mentions
    choices: Count
    horizon: bool = False
    forced: Annotated[int, Field(ge=0)] = 0
    stay: bool = False

    @model_validator(mode="before")
    @classmethod
    def _force_all(cls, value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("forced"), bool):
            return value | {"forced": value.get("choices", 0) if value["forced"] else 0}
        return value


class Environment(TomlTable):
    actions: Mentions | None = None
    outcomes: Mentions | None = None
    chances: dict[str, str] | None = None
    cues: Annotated[Named[dict[str, str]], Field(min_length=1)] | None = None
    control: Annotated[float, Field(ge=0, le=1)] | None = None
    achievable: Mentions | None = None
    permute: Annotated[list[Literal["actions", "outcomes"]], BeforeValidator(_listed)] = []
    shown: Count | None = None


class File(TomlTable):
    """What both kinds of design have."""

    format: int
    description: str = ""
    outcomes: Annotated[Named[Number], Field(min_length=1)]
    reference_state: Name = "normal"
    states: Named[State] = {}
    groups: Named[GroupTable] = {}
    counterbalance: Annotated[list[Mentions], Field(max_length=limits.NAMES)] = []
    parameters: dict[str, Value] = {}
    options: dict[Name, Scalar] = {}

    @property
    def group_sections(self) -> dict[str, GroupTable]:
        """A design that names no groups has the one group `all`."""
        return self.groups or {"all": GroupTable()}

    @property
    def state_names(self) -> list[str]:
        """The reference state, then the others."""
        return list(dict.fromkeys([self.reference_state, *self.states]))


class PavlovianFile(File):
    cues: Names
    phases: Annotated[Named[PavlovianPhase], Field(min_length=1)]


class ChoiceFile(File):
    actions: Annotated[Names, Field(min_length=2)]
    environments: Annotated[Named[Environment], Field(min_length=1)]
    phases: Annotated[Named[ChoicePhase], Field(min_length=1)]

    @property
    def cues(self) -> list[str]:
        """The cues of all environments."""
        rooms = self.environments.values()
        return list(dict.fromkeys(cue for room in rooms for cue in room.cues or ()))


DesignFile = PavlovianFile | ChoiceFile

"""The settings that say how a trial table is to be read."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

from conation.core.errors import InputError
from conation.files.sources import TableSource

Columns = Mapping[str, str | Sequence[str]]


class Reading(TypedDict, total=False):
    """The keywords of `conation.read_trials`, which explains each. `fit` and `replay` take them."""

    column: Columns | None
    recode: Mapping[str, Mapping[Any, Any]] | None
    derive: Mapping[str, str] | None
    drop: str | Sequence[str] | None
    missing: str | float | Sequence[str | float] | None
    accept: str | Sequence[str] | None
    fill: Mapping[str, str | float] | None
    fill_down: str | Sequence[str] | None
    order: Mapping[str, str | Sequence[str | float]] | None
    retest: str | None
    reference_state: str | None
    outcomes: TableSource | None
    covariates: TableSource | None
    encoding: str | None
    sheet: str | Sequence[str] | None
    file_name: str | None


def texts(given: object) -> list[str]:
    """A setting that takes one item or several, as a list of text. `{"cue": 9}` is `cue=9`."""
    if given is None:
        return []
    if isinstance(given, Mapping):
        return [f"{name}={item}" for name, items in given.items() for item in texts(items)]
    if isinstance(given, Iterable) and not isinstance(given, str):
        return [str(item) for item in given]
    return [str(given)]


def check_shapes(reading: Reading) -> None:
    """Refuse a setting that takes a dict, if it was written as on the command line."""
    for name in "column", "recode", "derive", "fill", "order":
        given = reading.get(name)
        if given and not isinstance(given, Mapping):
            raise InputError(f"{name} is {given!r:.60}. Give a dict: {name}={{COLUMN: VALUE}}.")

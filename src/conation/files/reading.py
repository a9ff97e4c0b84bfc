"""The settings that say how a trial table is to be read."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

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
    reference_state: str | None
    outcomes: TableSource | None
    covariates: TableSource | None
    encoding: str | None
    sheet: str | Sequence[str] | None
    file_name: str | None


def texts(given: object) -> list[str]:
    """A setting that takes one item or several, as a list of text."""
    if given is None:
        return []
    items = given if isinstance(given, list | tuple | set) else [given]
    return [str(item) for item in items]

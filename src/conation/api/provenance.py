"""What run.json says of a run's settings and inputs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

import pandas as pd

from conation.files.sources import TableSource, source_digest
from conation.population.priors import priors_as_text

if TYPE_CHECKING:  # It loads JAX, which a profile analysis does without.
    from conation.core.model import Model

_FILES = ("table", "outcomes", "covariates", "parameters")


@dataclass(frozen=True)
class _ReadFile(PathLike[str]):
    """A path, with the hash that its file had when it was read."""

    path: str
    sha256: str

    def __fspath__(self) -> str:
        return self.path


def origin_of(table: TableSource, reading: Mapping[str, Any]) -> dict[str, Any]:
    """What a table was read from. Files are hashed now, since they may change before a fit."""
    origin = {name: value for name, value in reading.items() if value is not None}
    origin["table"] = table
    for name, source in input_files(origin).items():
        if not isinstance(source, pd.DataFrame):
            origin[name] = _ReadFile(fspath(source), source_digest(source))
    return origin


def input_files(given: Mapping[str, Any]) -> dict[str, TableSource]:
    return {name: given[name] for name in _FILES if given.get(name) is not None}


def described(source: object) -> dict[str, str]:
    """An input's name and, if it has one, its hash."""
    if isinstance(source, _ReadFile):
        return {"name": source.path, "sha256": source.sha256}
    if isinstance(source, pd.DataFrame):
        return {"name": "a data frame", "sha256": source_digest(source)}
    if isinstance(source, str | PathLike):
        return {"name": str(source), "sha256": source_digest(source)}
    return {"name": "pynapple objects"}


def run_record(command: str, given: Mapping[str, Any], models: Iterable["Model"]) -> dict[str, Any]:
    """What run.json says of any command that runs models."""
    files = input_files(given)
    settings = {
        name: value for name, value in given.items() if value is not None and name not in files
    }
    if "prior" in settings:
        settings["prior"] = priors_as_text(settings["prior"])
    if "variant" in settings:
        variants = settings["variant"].items()
        settings["variant"] = {label: _variant_as_text(changes) for label, changes in variants}
    if not isinstance(earlier := settings.get("specification", ""), str | PathLike):
        settings["specification"] = f"a {type(earlier).__name__}"
    inputs = {name: described(source) for name, source in files.items()}
    names = [model.name for model in models]
    return {
        "command": command,
        "seed": given.get("seed"),
        "settings": settings | {"model": names},
        "inputs": inputs,
    }


def _variant_as_text(changes: Mapping[str, Any]) -> dict[str, Any]:
    written = dict(changes)
    if "model" in changes:
        written["model"] = getattr(changes["model"], "name", changes["model"])
    if "prior" in changes:
        written["prior"] = priors_as_text(changes["prior"])
    return written

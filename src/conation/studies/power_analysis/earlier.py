"""Simulated people like those of an earlier fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from conation.api.result import Fit
from conation.api.simulator import Simulator
from conation.core.errors import InputError, listing
from conation.core.model import Model
from conation.core.parameters import LINKS, Parameter, by_parameter
from conation.core.schedule import Truth
from conation.files.results import read_results
from conation.files.sources import FilePath


@dataclass(frozen=True, eq=False)
class EarlierFit:
    """A fit's `group` table, and its run.json."""

    group: pd.DataFrame
    run: dict[str, Any]

    @classmethod
    def open(cls, source: Fit | FilePath) -> "EarlierFit":
        if isinstance(source, Fit):
            return cls(source.group, source.run)
        results = read_results(source)
        if "group" not in results.tables or "models" not in results.run:
            raise InputError(f"--population {source} holds no fit. Give a folder from `fit`.")
        return cls(results.tables["group"], results.run)

    def options(self, models: Sequence[Model]) -> dict[str, Any]:
        """Estimates hold only for the structure that was fitted, such as the kind of response."""
        return {
            name: value
            for model in models
            for name, value in self._account(model)["options"].items()
            if value not in (None, [])
        }

    def named(self, models: Sequence[Model]) -> list[str]:
        """What was fitted, since a simulation has some parameters only if they are named."""
        return [
            name
            for model in models
            for name in self._account(model)["parameters"]
            if "[" not in name
        ]

    def doubts(self, models: Sequence[Model]) -> list[str]:
        return [
            f"The population comes from a fit of {model.name} that did not converge."
            for model in models
            if not self._account(model)["converged"]
        ]

    def truths(self, simulator: Simulator, design: str) -> dict[str, Truth]:
        """The posterior mean of each location and spread, and the values that the fit was given."""
        fitted = self._account(simulator.model)["parameters"]
        given = by_parameter(self.run["settings"].get("set", {}), simulator.parameters)
        own = {p.name: p for p in simulator.parameters if not p.inert}
        spare = fitted.keys() - own
        lacking = {
            name for name in own.keys() - fitted - given.keys() if own[name].family != "shift"
        }
        if spare and lacking:
            raise InputError(
                f"--population has {listing(sorted(spare))}, but {design} has "
                f"{listing(sorted(lacking))}. Name the design's states and outcomes as in the data."
            )
        rows = self.group[self.group["model"] == simulator.model.name]
        mean = rows.set_index(["parameter", "term"])["mean"]
        return {name: Truth(float(value)) for name, value in given.items()} | {
            name: _on_own_link(
                own[name], fitted[name]["link"], mean[name, "location"], mean[name, "spread"]
            )
            for name in own
            if name in fitted
        }

    def _account(self, model: Model) -> dict[str, Any]:
        if model.name not in self.run["models"]:
            raise InputError(
                f"--population is a fit of {listing(self.run['models'])}, not of {model.name}. "
                "Fit that model first, or name one that was fitted."
            )
        return self.run["models"][model.name]


def _on_own_link(parameter: Parameter, link: str, location: float, spread: float) -> Truth:
    """A fit may have used another link. The people one SD to either side then stay as far apart."""
    if link != parameter.link.name and link in LINKS:
        sides = LINKS[link].from_natural(location) + np.array([-spread, spread])
        spread = np.ptp(parameter.link.from_natural(LINKS[link].to_natural(sides))) / 2
    return Truth(parameter.checked(location, "--population"), float(spread))

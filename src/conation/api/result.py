"""The result of a fit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from io import BytesIO
from itertools import chain
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from conation.api.base_result import Result
from conation.core.console import printable
from conation.files.results import Results
from conation.report import findings

if TYPE_CHECKING:
    from xarray import DataTree

    from conation.catalogue.specification import Specification
    from conation.report.page import Page


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """What `fit` returns. Every table has a `model` column, and lists the best model first.

    Attributes:
        subjects: Each person's parameters, with 95% intervals.
        group: The typical subject, the spread between subjects, and the terms of formulas.
        comparison: The evidence for each model.
        evidence: The same for each subject.
        trials: The input rows with each signal, averaged over draws.
        checks: Patterns in behaviour, observed and predicted.
        identifiability: How much the data taught about each parameter, and which trade off.
        run: What was read and done: the contents of run.json.
        effects: Every contrast of every formula. Like those below, it may be empty, and is then
            neither in `tables` nor saved.
        robustness: The same if nobody is careless, and if every parameter may differ.
        spreads: The SD between subjects in each group of a formula.
        correlations: Across people, of a level with its slopes, and with `correlated`, of all.
        changes: The response to each cue in each state, with its general and specific change.
        reliability: With `retest`, the correlation of true values between two sittings.
    """

    TABLES: ClassVar = (
        "subjects",
        "group",
        "comparison",
        "evidence",
        "trials",
        "checks",
        "identifiability",
    )
    _OPTIONAL: ClassVar = (
        "effects",
        "robustness",
        "spreads",
        "correlations",
        "reliability",
        "changes",
    )
    _TITLE: ClassVar = "Fit"
    _MAIN_TABLE: ClassVar = "group"

    subjects: pd.DataFrame
    group: pd.DataFrame
    comparison: pd.DataFrame
    evidence: pd.DataFrame
    trials: pd.DataFrame
    checks: pd.DataFrame
    identifiability: pd.DataFrame
    run: dict[str, Any]
    effects: pd.DataFrame = field(default_factory=pd.DataFrame)
    robustness: pd.DataFrame = field(default_factory=pd.DataFrame)
    spreads: pd.DataFrame = field(default_factory=pd.DataFrame)
    correlations: pd.DataFrame = field(default_factory=pd.DataFrame)
    reliability: pd.DataFrame = field(default_factory=pd.DataFrame)
    changes: pd.DataFrame = field(default_factory=pd.DataFrame)
    _open_posterior: Callable[[], "DataTree"] = field(kw_only=True)

    @classmethod
    def from_results(cls, results: Results) -> "Fit":
        from xarray import load_datatree

        # Read now, since the folder may be replaced by a later run.
        posterior = load_datatree(results.posterior_path, engine="h5netcdf")  # type: ignore[arg-type]
        return cls(**results.tables, run=results.run, _open_posterior=posterior.copy)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table by name, less the optional ones that are empty. `save` writes each."""
        optional = {name: getattr(self, name) for name in self._OPTIONAL}
        return super().tables | {name: table for name, table in optional.items() if len(table)}

    @cached_property
    def posterior(self) -> "DataTree":
        """The best model's draws in ArviZ's schema; each other's are in a child with its name."""
        return self._open_posterior()

    @property
    def specification(self) -> dict[str, "Specification"]:
        """Each model as it was made for this table, by label."""
        from conation.catalogue.specification import specifications_in

        return specifications_in(self.run)

    @property
    def converged(self) -> bool:
        """Whether every model converged."""
        return all(model["converged"] for model in self.run["models"].values())

    @property
    def answer(self) -> list[str]:
        """What was found, in plain words."""
        return [printable(text) for text in findings.answer(self.tables, self.run)]

    @property
    def doubts(self) -> list[str]:
        """Reasons to doubt it: any failure to converge, those that bear on the answer, the rest."""
        failure = findings.failure(self.run)
        doubts = [failure] * bool(failure) + [*chain(*findings.doubts(self.tables, self.run))]
        return [printable(text) for text in doubts]

    def _page(self) -> "Page":
        from conation.report.fit import fit_page

        return fit_page(self.tables, self.run)

    def _summary(self) -> str:
        return findings.summary(self.tables, self.run)

    def _alarm(self) -> str:
        return printable(findings.failure(self.run))

    def _inputs(self) -> list[str]:
        return [source["name"] for source in self.run["inputs"].values()]

    def _posterior_writer(self) -> Callable[[BytesIO], object]:
        return partial(self.posterior.to_netcdf, engine="h5netcdf")

    def __getstate__(self) -> dict[str, Any]:
        """A worker process sends back the draws themselves, since models cannot be pickled."""
        return vars(self) | {"_open_posterior": self.posterior.copy}


def stacked(tables: Mapping[str, pd.DataFrame], key: str) -> pd.DataFrame:
    """One table from several, whose names go in a first column called `key`."""
    return pd.concat(tables, names=[key]).reset_index(level=key).reset_index(drop=True)

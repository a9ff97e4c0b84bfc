"""What the results of `recover` and `power` share, and their way to disk."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from conation.api.arguments import listed
from conation.api.base_result import Result
from conation.api.provenance import run_record
from conation.api.result import Fit
from conation.core.errors import ConvergenceWarning, InputError
from conation.files.results import check_destination
from conation.files.sources import FilePath
from conation.studies.power_analysis.questions import CONVERGED, FAILED
from conation.studies.power_analysis.setup import Designs
from conation.studies.power_analysis.store import FOLDER
from conation.studies.power_analysis.tally import Tally

if TYPE_CHECKING:
    from conation.report.page import Page

_TOLERATED = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class PowerAnalysis(Result):
    """What `Recovery` and `Power` share.

    Attributes:
        population: What the simulated people were like, and where that came from.
        replicates: One row each, with its status and any error.
        run: What was done: the contents of run.json.
    """

    population: pd.DataFrame
    replicates: pd.DataFrame
    run: dict[str, Any]

    @property
    def answer(self) -> list[str]:
        return self.run["answer"]

    @property
    def doubts(self) -> list[str]:
        return self.run["doubts"]

    @property
    def converged(self) -> bool:
        """Whether at most 5% of the replicates failed or did not converge."""
        return bool((self.replicates["status"] != CONVERGED).mean() <= _TOLERATED)

    def _page(self) -> "Page":
        from conation.report.power_analysis import planning_page

        return planning_page(self.tables, self.run)

    def _inputs(self) -> list[object]:
        return [self.run["settings"].get("population")]


def check_out(
    out: FilePath | None, tables: Sequence[str], design: Designs, population: Fit | FilePath | None
) -> None:
    """Refuse, before any work, a folder to which these tables could not be written."""
    if out is not None:
        names = [f"{name}.csv" for name in tables]
        inputs = [*listed(design), population]
        check_destination(out, inputs, [*names, "report.html", f"{FOLDER}/-"])


def replicate_table(tallies: Sequence[Tally]) -> pd.DataFrame:
    """One row a replicate. If not one of them gave a result, there is nothing to report."""
    parts = [
        pd.DataFrame([tally.rows[index] for index in range(tally.repeats)]).assign(
            **tally.study.labels,
            model=tally.study.model.name,
            question=type(tally.question).__name__.lower(),
        )
        for tally in tallies
    ]
    table = pd.concat(parts, ignore_index=True)
    first = ["design", "subjects", "trials", "model", "question", "replicate", "status"]
    table = table[[*first, *table.columns.drop(first)]]
    if (table["status"] == FAILED).all():
        raise InputError(f"Every replicate failed. The first gave {table['error'].iloc[0]}")
    return table


def describe_run(
    command: str,
    arguments: Mapping[str, Any],
    tallies: Sequence[Tally],
    answer: list[str],
    doubts: list[str],
) -> dict[str, Any]:
    designs = {tally.study.design.name: tally.study.design for tally in tallies}
    settings = {**arguments, "design": list(designs)}
    if isinstance(arguments.get("population"), Fit):
        settings["population"] = "a fit"
    return run_record(command, settings, tallies[0].study.fitted) | {
        "simulated": True,
        "designs": {
            name: {"description": design.description, "text": design.text}
            for name, design in designs.items()
        },
        "answer": answer,
        "doubts": doubts,
    }


def deliver(result: PowerAnalysis, out: FilePath | None, report: bool) -> None:
    """Write the results if asked to, and warn if many replicates went wrong."""
    if out is not None:
        result.save(out, report=report)
    if not result.converged:
        warnings.warn(
            f"Over {_TOLERATED:.0%} of the replicates failed or did not converge.",
            ConvergenceWarning,
            stacklevel=4,
        )

"""The results of planning, and their way to disk."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from conation.api.arguments import listed
from conation.api.provenance import run_record
from conation.api.result import Fit
from conation.core.console import printable
from conation.core.errors import ConvergenceWarning, InputError
from conation.files.results import check_destination, write_results
from conation.files.sources import FilePath
from conation.studies.power_analysis.questions import CONVERGED, FAILED
from conation.studies.power_analysis.store import FOLDER
from conation.studies.power_analysis.tally import Tally

_TOLERATED = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """What `Recovery` and `Power` share. Printing one gives its doubts and its answer.

    Attributes:
        population: What the simulated people were like, and where that came from.
        replicates: One row each, with its status and any error.
        run: What was done: the contents of run.json.
    """

    population: pd.DataFrame
    replicates: pd.DataFrame
    run: dict[str, Any]

    @classmethod
    def table_names(cls) -> list[str]:
        return [field.name for field in fields(cls) if field.name != "run"]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in self.table_names()}

    @property
    def converged(self) -> bool:
        """Whether at most 5% of the replicates failed or did not converge."""
        return bool((self.replicates["status"] != CONVERGED).mean() <= _TOLERATED)

    def save(self, out: FilePath, *, report: bool = True) -> None:
        """Write the results that the call writes when it is given `out`, but no `replicates/`.

        Raises:
            SaveError: The folder could not be written. It is left as it was.
        """
        files = _page(self) if report else {}
        inputs = [self.run["settings"].get("population")]
        write_results(out, self.tables, self.run, files, inputs=inputs, result=self)

    def __repr__(self) -> str:
        cautions = [f"Caution: {doubt}" for doubt in self.run["doubts"]]
        return printable("\n".join([*cautions, *self.run["answer"]]))


def check_out(kind: type[Plan], given: Mapping[str, Any]) -> None:
    if given["out"] is not None:
        names = [f"{name}.csv" for name in kind.table_names()]
        inputs = [*listed(given["design"]), given["population"]]
        check_destination(given["out"], inputs, [*names, "report.html", f"{FOLDER}/-"])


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
    given: Mapping[str, Any],
    tallies: Sequence[Tally],
    answer: list[str],
    doubts: list[str],
) -> dict[str, Any]:
    designs = {tally.study.design.name: tally.study.design for tally in tallies}
    settings = {**given, "design": list(designs)}
    if isinstance(given["population"], Fit):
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


def deliver(plan: Plan, given: Mapping[str, Any]) -> None:
    """Write the results if asked to, and warn if many replicates went wrong."""
    if given["out"] is not None:
        plan.save(given["out"], report=given["report"])
    if not plan.converged:
        warnings.warn(
            f"Over {_TOLERATED:.0%} of the replicates failed or did not converge.",
            ConvergenceWarning,
            stacklevel=4,
        )


def _page(plan: Plan) -> dict[str, bytes]:
    from conation.report.page import render
    from conation.report.power_analysis import planning_page

    return render(planning_page(plan.tables, plan.run))

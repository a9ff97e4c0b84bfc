"""`conation.reproduce`: the papers' figures and claims, recomputed."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from conation.api.arguments import generator
from conation.api.base_result import Result
from conation.core.errors import unknown
from conation.core.numerics import quiet_numpy
from conation.core.progress import progress_bar
from conation.files.results import Results, check_destination
from conation.files.settings import accepts_settings, call_arguments
from conation.files.sources import FilePath
from conation.studies.claims import Item, claims_table, summary

if TYPE_CHECKING:
    from conation.report.page import Page

PAPERS = ("zhang2009", "huys2009")


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction(Result):
    """What `load` gives for a folder that `reproduce` wrote.

    Attributes:
        claims: One row for each published value or direction, as `reproduce` returns them.
        numbers: The table behind each figure, by paper and item.
    """

    _TITLE: ClassVar = "The papers, recomputed"
    _MAIN_TABLE: ClassVar = "claims"

    claims: pd.DataFrame
    numbers: dict[tuple[str, str], pd.DataFrame]
    run: dict[str, Any]

    @classmethod
    def from_results(cls, results: Results) -> "Reproduction":
        numbers = {}
        for name, table in results.tables.items():
            paper, _, item = name.partition("-")
            if item:
                numbers[paper, item] = table
        return cls(results.tables["claims"], numbers, results.run)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        numbers = {"-".join(key): table for key, table in self.numbers.items()}
        return {"claims": self.claims, **numbers}

    @property
    def answer(self) -> list[str]:
        return summary(self.claims)

    @property
    def doubts(self) -> list[str]:
        missed = ~self.claims["holds"] & (self.claims["known_difference"] == "")
        return [f"Not reproduced: {claim}." for claim in self.claims.loc[missed, "claim"]]

    def _page(self) -> "Page":
        from conation.report.reproduction import reproduction_page

        return reproduction_page(self.answer, self.claims, self.numbers)


@accepts_settings
@quiet_numpy()
def reproduce(
    paper: str | None = None,
    *,
    seed: int = 0,
    out: FilePath | None = None,
    report: bool = True,
    settings: FilePath | None = None,
) -> pd.DataFrame:
    """Recompute the figures of Zhang et al. (2009) and Huys & Dayan (2009), and check each claim.

    Args:
        paper: `"zhang2009"` or `"huys2009"`; by default both.
        seed: The same seed repeats a result.
        out: A folder for claims.csv and each figure's numbers. By default nothing is written.
        report: Whether to write report.html and the figures to `out`.
        settings: A TOML file of any of these arguments. Those given here win over it.

    Returns:
        One row for each published value or direction, with what this run computed. For the
        figures, give `out` and `load` it.
    """
    generator(seed)  # Refuses a bad seed before any work.
    items = _items(paper)
    if out is not None:
        names = ["claims.csv", *(f"{'-'.join(key)}.csv" for key in items)]
        check_destination(out, (), names + ["report.html"] * report)
    tables: dict[tuple[str, str], pd.DataFrame] = {}
    with progress_bar("reproduce") as update:
        for key, item in items.items():
            update(" ".join(key), len(tables), len(items))
            tables[key] = item.compute(seed)
    claims = claims_table({key: item.claims(tables[key]) for key, item in items.items()})
    if out is not None:
        run = {"command": "reproduce", "seed": seed, "simulated": True}
        run["settings"] = call_arguments()
        Reproduction(claims, tables, run).save(out, report=report)
    return claims


def _items(paper: str | None) -> dict[tuple[str, str], Item]:
    chosen = PAPERS if paper is None else [str(paper).strip().casefold()]
    if chosen[0] not in PAPERS:
        raise unknown("paper", str(paper), PAPERS)
    return {
        (name, key): item
        for name in chosen
        for key, item in import_module(f"conation.studies.{name}").ITEMS.items()
    }

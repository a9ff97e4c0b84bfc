"""`conation.reproduce`: the papers' figures and claims, recomputed."""

from collections.abc import Mapping
from importlib import import_module

import pandas as pd

from conation.api.arguments import generator
from conation.core.errors import unknown
from conation.core.numerics import quiet_numpy
from conation.core.progress import progress_bar
from conation.files.results import check_destination, write_results
from conation.files.settings import accepts_settings
from conation.files.sources import FilePath
from conation.studies.claims import Item, claims_table, summary

PAPERS = ("zhang2009", "huys2009")


@accepts_settings
@quiet_numpy()
def reproduce(
    paper: str | None = None, *, seed: int = 0, out: FilePath | None = None, report: bool = True
) -> pd.DataFrame:
    """One row for each published value or direction, with what this run computed.

    Args:
        paper: `"zhang2009"` or `"huys2009"`; by default both.
        seed: The same seed repeats a result.
        out: A folder for claims.csv and each figure's numbers. By default nothing is written.
        report: Whether to write report.html and the figures to `out`.
    """
    settings = {name: value for name, value in locals().items() if value is not None}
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
        write_results(
            out,
            {"claims": claims} | {"-".join(key): table for key, table in tables.items()},
            {"command": "reproduce", "seed": seed, "simulated": True, "settings": settings},
            _page(claims, tables) if report else {},
        )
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


def _page(claims: pd.DataFrame, tables: Mapping[tuple[str, str], pd.DataFrame]) -> dict[str, bytes]:
    from conation.report.page import render
    from conation.report.reproduction import reproduction_page

    return render(reproduction_page(summary(claims), claims, tables))

"""New people's scores in plain words, and their pages."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from conation.core.errors import counted, listing
from conation.report.wording import Run, Tables, estimate, joined

if TYPE_CHECKING:
    from conation.report.page import Page

_LEAST_ESS = 100
_MOST_TOLD = 3
_VAGUE = 80
"""An interval that spans this many percentiles places a person hardly better than no data."""


def answer(tables: Tables, run: Run) -> list[str]:
    people = tables["subjects"].groupby("subject", sort=False)
    opening = (
        f"Scored {counted(len(people), 'subject')} under {run['cohort']['model']}, against a "
        f"cohort of {run['cohort']['subjects']:,}."
    )
    if len(people) > _MOST_TOLD:
        return [opening, "subjects.csv has each one's estimates and percentiles."]
    return [opening, *(f"{subject}: {' '.join(_placed(rows))}" for subject, rows in people)]


def _placed(rows: pd.DataFrame) -> Iterator[str]:
    for row in rows.itertuples():
        yield f"{row.parameter} is {estimate(row)}, at percentile {_percentile(row)}."


def _percentile(row: Any) -> str:
    return f"{row.percentile:.0f} ({row.percentile_lower:.0f} to {row.percentile_upper:.0f})"


def doubts(tables: Tables, run: Run) -> list[str]:
    subjects = tables["subjects"]
    people = tables["people"]
    found = []
    if not run["cohort"]["converged"]:
        found.append("The cohort's own fit did not converge, so do not rely on these scores.")
    aside = [name for name in run["set_aside"] if name in set(people["subject"])]
    careless = list(people.loc[people["careless"] > 0.5, "subject"])
    rough = list(subjects.loc[subjects["ess"] < _LEAST_ESS, "subject"].unique())
    for ids, trouble in (
        (aside, "Responses that never vary were set aside, so scores show only the population"),
        (
            careless,
            "Choices were probably made without regard to the task, so the scores show mostly "
            "the population",
        ),
        (
            rough,
            "The data lie far from what the cohort leads one to expect, so the scores are rough; "
            "refit with them included",
        ),
    ):
        if ids:
            found.append(f"{trouble}. That holds for: {listing(ids)}.")
    width = subjects["percentile_upper"] - subjects["percentile_lower"]
    typical = width.groupby(subjects["parameter"], sort=False).median()
    if len(vague := typical.index[typical > _VAGUE]):
        found.append(f"These data barely place a person on {joined(vague)}.")
    if run["cohort"]["formulas"]:
        found.append(
            f"The cohort was fitted with {joined(run['cohort']['formulas'])}, so a score is drawn "
            "towards people with the same values there. It is no test of those values."
        )
    return found


def overview_page(tables: Tables, run: Run) -> "Page":
    title = f"Scores under {run['cohort']['model']}"
    caption = "Each dot is a subject. The band holds the middle half of the population."
    return _page(title, answer(tables, run), caption, tables, run)


def person_pages(tables: Tables, run: Run) -> Iterator[tuple[str, "Page"]]:
    """Each page with its file's name. It holds nobody else's id or data."""
    by_subject = tables["subjects"].groupby("subject", sort=False)
    for person in tables["people"].itertuples():
        rows = by_subject.get_group(person.subject)
        own = {"subjects": rows, "people": tables["people"].loc[[person.Index]]}
        caption = "With 95% intervals. The band holds the middle half of the population."
        told = [answer(own, run)[0], *_placed(rows)]
        yield person.page, _page(f"Scores of {person.subject}", told, caption, own, run)


def _page(title: str, told: list[str], caption: str, tables: Tables, run: Run) -> "Page":
    from conation.plots.effects import percentiles
    from conation.report.page import Page, PageTable, Plot, Section

    subjects = tables["subjects"]
    meanings = pd.DataFrame(run["cohort"]["meanings"].items(), columns=["parameter", "meaning"])
    shown = subjects[["subject", "parameter", "mean", "lower", "upper", "percentile"]]
    sections = [
        Section("Scores", [Plot("percentiles", percentiles(subjects), caption), PageTable(shown)]),
        Section(
            "Reading them",
            [
                "A percentile is the share of the cohort's population whose true value lies below "
                "this person's. Intervals allow for the limits of the person's data and of the "
                "cohort's. These are measurements for research, and not a diagnosis.",
                PageTable(meanings),
                *(
                    [PageTable(tables["people"], "Each person's page")]
                    * (len(tables["people"]) > 1)
                ),
            ],
        ),
    ]
    return Page(title, told, doubts(tables, run), sections, run["simulated"])

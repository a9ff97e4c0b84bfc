"""`conation.score`: new people against an earlier cohort, with no refitting."""

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from conation.api.arguments import generator
from conation.api.base_result import Result
from conation.api.provenance import input_files, run_record
from conation.api.reading import read_trials
from conation.api.result import Fit
from conation.api.signals import is_simulated
from conation.api.specify import bound_as_specified, require_comparable
from conation.api.suitability import without_unfittable
from conation.catalogue.specification import Bound, Specification
from conation.core.errors import InputError
from conation.core.model import Model
from conation.core.numerics import quiet_numpy
from conation.core.progress import log, progress_bar
from conation.core.trials import Trials
from conation.files.destination import free_name
from conation.files.reading import Reading
from conation.files.results import check_destination, read_results
from conation.files.settings import REQUIRED, accepts_settings, call_arguments
from conation.files.sources import FilePath, TableSource
from conation.inference.likelihood import Likelihood
from conation.inference.posterior import cohort_of
from conation.inference.scoring import score_draws
from conation.inference.summaries import summarise_subjects
from conation.report import scores

if TYPE_CHECKING:
    from xarray import DataTree

    from conation.report.page import Page

_DRAWS = 1000
_AT_ONCE = 32


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Result):
    """What `score` returns.

    Attributes:
        subjects: As in a fit, with each estimate's `percentile` in the cohort's population, and
            that of each end of its interval.
        people: Each subject's probability of being `careless`, and the name of their `page`.
    """

    TABLES: ClassVar = ("subjects", "people")
    _TITLE: ClassVar = "Scores"
    _MAIN_TABLE: ClassVar = "subjects"

    subjects: pd.DataFrame
    people: pd.DataFrame
    run: dict[str, Any]

    @property
    def answer(self) -> list[str]:
        """What was found, in plain words."""
        return scores.answer(self.tables, self.run)

    @property
    def doubts(self) -> list[str]:
        """Reasons to doubt the scores."""
        return scores.doubts(self.tables, self.run)

    def _page(self) -> "Page":
        return scores.overview_page(self.tables, self.run)

    def _report(self) -> dict[str, bytes]:
        from conation.report.page import render

        pages = scores.person_pages(self.tables, self.run)
        return super()._report() | {name: render(page)["report.html"] for name, page in pages}

    def _inputs(self) -> list[str]:
        return [self.run["settings"]["fit"], *(own["name"] for own in self.run["inputs"].values())]


@accepts_settings
@quiet_numpy()
def score(
    table: TableSource | Trials = REQUIRED,
    fit: Fit | FilePath = REQUIRED,
    model: str | Model | None = None,
    *,
    seed: int = 0,
    out: FilePath | None = None,
    report: bool = True,
    settings: FilePath | None = None,
    **reading: Unpack[Reading],
) -> Scores:
    """Estimate new people's parameters, and place them in an earlier cohort's population.

    Each gets the posterior that a refit with them alone added would give, so the intervals carry
    the cohort's own uncertainty.

    Args:
        table: The new people's trials, with any columns that the cohort's formulas use.
        fit: The cohort's fit, or its folder.
        model: The label of one of its models; by default the best. A model of your own must be
            given again, as `path/to/file.py:name` or a `Model`.
        seed: The same seed repeats a result.
        out: A folder for the results. By default nothing is written.
        report: Whether to write report.html, and a page for each person, to `out`.
        settings: A TOML file of any of these arguments. Those given here win over it.
        reading: The keywords of `read_trials`.

    Raises:
        InputError: The table has a label that the cohort never had, or the fit is from 0.1.0.
    """
    rng = generator(seed)
    cohort = _opened(fit)
    best = next(iter(cohort.specification.values()))
    if best.retest and not isinstance(table, Trials):
        reading.setdefault("retest", best.retest)
    trials = read_trials(table, **reading)
    given = {**call_arguments(), **trials.origin, "fit": "a Fit" if isinstance(fit, Fit) else fit}
    if out is not None:
        check_destination(out, [*input_files(given).values(), fit], ["subjects.csv", "report.html"])
    log.info(trials)
    bound, frozen = bound_as_specified(model or best.label, cohort, trials)[0]
    require_comparable([bound.model], bound.trials)
    fittable, aside = without_unfittable(bound.trials, [bound.model])
    stored = cohort_of(cohort.posterior, frozen.label)
    parts = list(_scored(bound._replace(trials=fittable), frozen, stored, rng))
    subjects, people = (pd.concat(own, ignore_index=True) for own in zip(*parts, strict=True))
    subjects.insert(0, "model", frozen.label)
    pages: dict[str, None] = {}
    for subject in people["subject"]:
        pages[free_name(f"subject-{subject}", pages)] = None
    people["page"] = [f"people/{name}.html" for name in pages]
    facts = cohort.run["models"][frozen.label]
    run = run_record("score", given, [bound.model]) | {
        "simulated": is_simulated(trials) or cohort.run["simulated"],
        "reading": trials.describe(),
        "set_aside": aside,
        "cohort": {
            "model": frozen.label,
            "subjects": cohort.evidence["subject"].nunique(),
            "converged": facts["converged"],
            "formulas": [f"{name} ~ {terms}" for name, terms in frozen.formulas.items()],
            "meanings": {name: known["about"] for name, known in facts["parameters"].items()},
        },
    }
    result = Scores(subjects, people, run)
    if out is not None:
        result.save(out, report=report)
    return result


def _opened(fit: Fit | FilePath) -> Fit:
    if isinstance(fit, Fit):
        return fit
    if isinstance(fit, str | PathLike) and (results := read_results(fit)).run["command"] == "fit":
        return Fit.from_results(results)
    raise InputError(f"--fit {fit!s:.80} is not a fit. Give the folder that `conation fit` wrote.")


def _scored(
    bound: Bound, frozen: Specification, stored: "DataTree", rng: np.random.Generator
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """The rows of `subjects` and of `people`, for a few subjects at a time."""
    groups = np.concatenate(stored["group_vector"].to_numpy())
    groups = groups[np.linspace(0, len(groups) - 1, _DRAWS).astype(int)]
    trials = bound.trials
    with progress_bar(frozen.label) as update:
        for first in range(0, len(trials.subjects), _AT_ONCE):
            update("scoring", first, len(trials.subjects))
            rows = np.arange(*np.searchsorted(trials.subject, [first, first + _AT_ONCE]))
            ids = trials.subjects[first : first + _AT_ONCE]
            some = trials.take(rows, trials.subject[rows] - first, ids)
            population = frozen.population(bound._replace(trials=some))
            draws, ess = score_draws(Likelihood(bound.model, some, population), groups, rng)
            each = np.tile(ess, len(population.coordinates))
            table = summarise_subjects(population, ids, draws, np.stack([each, each * np.nan]))
            points = np.quantile(draws.theta[0], [0.5, 0.025, 0.975], axis=0)
            ranks = [
                100 * np.interp(own, quantiles, stored["share"])
                for own, quantiles in zip(
                    points.swapaxes(0, 1), stored["quantiles"].to_numpy(), strict=True
                )
            ]
            informed = np.array([coordinate.informed for coordinate in population.coordinates])
            columns = ["percentile", "percentile_lower", "percentile_upper"]
            table[columns] = np.transpose(ranks, (2, 0, 1))[informed.T]
            yield table, pd.DataFrame({"subject": ids, "careless": draws.careless})

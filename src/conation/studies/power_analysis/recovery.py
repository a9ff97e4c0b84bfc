"""`conation.recover`: whether a task can measure a model's parameters, and tell models apart."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from conation.api.models import Models
from conation.api.result import Fit
from conation.core.errors import InputError, unknown
from conation.files.settings import REQUIRED, accepts_settings, call_arguments
from conation.files.sources import FilePath
from conation.studies.power_analysis.findings import recovery_answer, recovery_doubts, troubles
from conation.studies.power_analysis.questions import Refit
from conation.studies.power_analysis.results import (
    PowerAnalysis,
    check_out,
    deliver,
    describe_run,
    replicate_table,
)
from conation.studies.power_analysis.running import fill
from conation.studies.power_analysis.setup import Designs, analysis_of, check_repeats, set_up
from conation.studies.power_analysis.tally import Tally, share

_SIZES = ["design", "subjects", "trials"]
_TRADE_OFFS = ["model", "parameter", "other", "correlation", "se", *_SIZES]
_CONFUSION = [
    "model",
    "fitted",
    "share",
    "lower",
    "upper",
    "individuals",
    "individuals_se",
    *_SIZES,
]


@dataclass(frozen=True, eq=False, repr=False)
class Recovery(PowerAnalysis):
    """What `recover` returns, all from simulated data. `model` is the one that generated them.

    Attributes:
        recovery: Each parameter's correlation with the truth, bias, and 95% intervals' coverage.
        trade_offs: The correlation between the errors of each pair of parameters.
        confusion: How often each `fitted` model wins. Empty with one model.
        ranking: The designs, best first.
        examples: The true and estimated values of the first 200 subjects.
    """

    TABLES: ClassVar = (
        "population",
        "replicates",
        "recovery",
        "trade_offs",
        "confusion",
        "ranking",
        "examples",
    )
    _TITLE: ClassVar = "Recovery"
    _MAIN_TABLE: ClassVar = "recovery"

    recovery: pd.DataFrame
    trade_offs: pd.DataFrame
    confusion: pd.DataFrame
    ranking: pd.DataFrame
    examples: pd.DataFrame


@accepts_settings
def recover(
    design: Designs = REQUIRED,
    model: Models = REQUIRED,
    subjects: int = 30,
    repeats: int = 20,
    *,
    trials: int | None = None,
    parameter: str | None = None,
    population: Fit | FilePath | None = None,
    formula: str | Sequence[str] = (),
    method: str = "laplace",
    careless: bool = True,
    prior: Mapping[str, Any] | None = None,
    set: Mapping[str, float] | None = None,
    option: Mapping[str, Any] | None = None,
    min_ess: int = 400,
    max_draws: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    out: FilePath | None = None,
    report: bool = True,
    settings: FilePath | None = None,
) -> Recovery:
    """Simulate a study many times, refit it, and compare the estimates with the truth.

    Args:
        design: A built-in name, a TOML file or a `Design`. Several are ranked.
        model: One or several. Each generates data in turn, and all are fitted to them.
        subjects: How many in each replicate.
        repeats: How many replicates, for each design and model.
        trials: Resize every design to about this many trials a subject.
        parameter: Rank designs by how well they recover this parameter or family. By default they
            are ranked by all parameters or, with several models, by how well they tell them apart.
        population: An earlier fit, or its folder, whose people the simulated ones will be like.
        formula: As in `fit`.
        method: How each replicate is fitted: `"laplace"`, or `"nuts"`, which is slower.
        careless: As in `fit`. No simulated subject is careless.
        prior: As in `fit`. It bears on the fit, and not on who is simulated.
        set: Parameters to hold at a value, in both the simulation and the fit.
        option: The models' structure. It wins over the earlier fit's, and that over the design's.
        min_ess: As in `fit`, for NUTS.
        max_draws: As in `fit`, for NUTS.
        scheduler: The address of a Dask scheduler. By default, replicates run in this process.
        seed: The same seed repeats a result, wherever the replicates run.
        out: A folder for the results. Replicates are stored there, and the same call resumes.
        report: Whether to write report.html and its figures to `out`.
        settings: A TOML file of any of these arguments. Those given here win over it.

    Raises:
        SaveError: The results could not be written to `out`. Its `result` has them.

    Warns:
        ConvergenceWarning: Over 5% of the replicates failed or did not converge.
    """
    if isinstance(subjects, Sequence) or isinstance(trials, Sequence):
        raise InputError(
            "recover takes one number of subjects and of trials. `power` takes several."
        )
    check_repeats(repeats)
    check_out(out, Recovery.TABLES, design, population)
    setup = set_up(
        design,
        model,
        analysis_of(formula, prior, set, careless, method, min_ess, max_draws),
        subjects=subjects,
        trials=trials,
        population=population,
        option=option,
        seed=seed,
    )
    names = setup.population["parameter"]
    if parameter is not None and not _is(names, parameter).any():
        raise unknown("parameter", parameter, names.unique(), "--parameter")
    tallies = [Tally(study, Refit(), repeats) for study in setup.studies]
    fill(tallies, out, scheduler)
    replicates = replicate_table(tallies)
    recovery = pd.DataFrame([r for t in tallies for r in _recovery(t, setup.parameters(t.study))])
    trade_offs = pd.DataFrame([r for t in tallies for r in _trade_offs(t)], columns=_TRADE_OFFS)
    confusion = pd.DataFrame([r for t in tallies for r in _confusion(t)], columns=_CONFUSION)
    ranking = _ranking(tallies, recovery, parameter)
    answer = recovery_answer(recovery, confusion, ranking)
    doubts = [*setup.doubts, *troubles(replicates), *recovery_doubts(recovery, trade_offs, ranking)]
    run = describe_run("recover", call_arguments(), tallies, answer, doubts)
    tables = recovery, trade_offs, confusion, ranking, _examples(tallies)
    result = Recovery(setup.population, replicates, run, *tables)
    deliver(result, out, report)
    return result


def _is(names: pd.Series, wanted: str) -> pd.Series:
    return (names == wanted) | names.str.startswith(f"{wanted}[")


def _recovery(tally: Tally, names: Sequence[str]) -> Iterator[dict[str, Any]]:
    for name in names:
        if not tally.mean("bias", name).count:
            continue
        main = {key: tally.mean(key, name) for key in ("correlation", "bias", "coverage")}
        yield {
            "model": tally.study.model.name,
            "parameter": name,
            **{key: mean.value for key, mean in main.items()},
            **{f"{key}_se": mean.se for key, mean in main.items()},
            "rmse": math.sqrt(tally.mean("squared_error", name).value),
            "group_coverage": tally.mean("group_coverage", name).value,
            **tally.study.labels,
            **tally.counts,
        }


def _trade_offs(tally: Tally) -> Iterator[list[Any]]:
    study = tally.study
    for (measure, first, second), mean in sorted(tally.means.items()):
        if measure == "trade_off" and mean.count:
            yield [study.model.name, first, second, mean.value, mean.se, *study.labels.values()]


def _confusion(tally: Tally) -> Iterator[list[Any]]:
    """A failed replicate has no winner, so its row of the matrix then sums to less than one."""
    study = tally.study
    for fitted in study.fitted if len(study.fitted) > 1 else ():
        wins = share(tally.successes("wins", fitted.name), tally.repeats)
        each = tally.mean("individuals", fitted.name)
        yield [study.model.name, fitted.name, *wins, each.value, each.se, *study.labels.values()]


def _ranking(tallies: list[Tally], recovery: pd.DataFrame, parameter: str | None) -> pd.DataFrame:
    counted = recovery if parameter is None else recovery[_is(recovery["parameter"], parameter)]
    rows = []
    for design in dict.fromkeys(tally.study.design for tally in tallies):
        own = {tally.study.model.name: tally for tally in tallies if tally.study.design is design}
        row = next(iter(own.values())).study.labels
        if len(own) > 1:
            right = sum(tally.successes("wins", name) for name, tally in own.items())
            accuracy = share(right, sum(tally.repeats for tally in own.values()))
            row |= dict(zip(("accuracy", "lower", "upper"), accuracy, strict=True))
            each = [tally.mean("individuals", name).value for name, tally in own.items()]
            row["individuals"] = sum(each) / len(each)
            row["least_margin"] = min(tally.mean("margin").value for tally in own.values())
        row["correlation"] = counted.loc[counted["design"] == design.name, "correlation"].mean()
        rows.append(row)
    table = pd.DataFrame(rows)
    by = ["accuracy", "individuals"] if parameter is None and "accuracy" in table else "correlation"
    table = table.sort_values(by, ascending=False, kind="stable", ignore_index=True)
    table.insert(0, "rank", table.index + 1)
    return table


def _examples(tallies: list[Tally]) -> pd.DataFrame:
    return pd.DataFrame(
        {"design": tally.study.design.name, "model": tally.study.model.name, **row}
        for tally in tallies
        for index in sorted(tally.examples)
        for row in tally.examples[index]
    )

"""`conation.power`: how large a study must be, and how reliable its estimates are."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from conation.api.arguments import listed
from conation.api.models import Models
from conation.api.result import Fit
from conation.core.errors import InputError
from conation.files.settings import REQUIRED, accepts_settings, call_arguments
from conation.files.sources import FilePath
from conation.studies.power_analysis.curves import subjects_needed
from conation.studies.power_analysis.effects import Effect, chosen_parameter, designed_difference
from conation.studies.power_analysis.findings import power_answer, power_doubts, troubles
from conation.studies.power_analysis.questions import Detect, Retest
from conation.studies.power_analysis.results import (
    PowerAnalysis,
    check_out,
    deliver,
    describe_run,
    replicate_table,
)
from conation.studies.power_analysis.running import fill
from conation.studies.power_analysis.setup import (
    MOST_REPEATS,
    Designs,
    analysis_of,
    check_repeats,
    set_up,
)
from conation.studies.power_analysis.study import Study
from conation.studies.power_analysis.tally import Tally, share

_RELIABILITY = [
    *("model", "parameter", "reliability", "se", "agreement"),
    *("design", "subjects", "trials", "replicates", "unconverged", "failed"),
]


@dataclass(frozen=True, eq=False, repr=False)
class Power(PowerAnalysis):
    """What `power` returns, all from simulated data.

    Attributes:
        power: For each design and size, how often the effect was found, with a 95% interval.
        ranking: For each design and length, the fewest subjects that reach the target. The
            smallest study, by subjects times trials, comes first.
        reliability: Each parameter's correlation and absolute agreement between two sessions.
    """

    TABLES: ClassVar = ("population", "replicates", "power", "ranking", "reliability")
    _TITLE: ClassVar = "Power and reliability"
    _MAIN_TABLE: ClassVar = "power"

    power: pd.DataFrame
    ranking: pd.DataFrame
    reliability: pd.DataFrame


@accepts_settings
def power(
    design: Designs = REQUIRED,
    model: Models = REQUIRED,
    subjects: int | Sequence[int] = (20, 40, 80, 160),
    repeats: int = 100,
    *,
    trials: int | Sequence[int] | None = None,
    parameter: str | None = None,
    effect: str = "group",
    size: float | None = None,
    effect_spread: float = 1.0,
    target: float = 0.8,
    retests: int | None = None,
    population: Fit | FilePath | None = None,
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
) -> Power:
    """Plant an effect in simulated studies, and count those whose 95% interval excludes zero.

    Args:
        design: A built-in name, a TOML file or a `Design`. Several are ranked.
        model: One model: a built-in name, `path/to/file.py:name`, or a `Model`.
        subjects: The numbers to try, each counting all groups together.
        repeats: How many replicates of each design and size.
        trials: The numbers of trials a subject to try. By default, the design's own.
        parameter: The one that the effect is on. By default, that in which the design's groups
            differ most, or else the first κ or χ that varies.
        effect: `"group"`, for two halves of the subjects; `"condition"`, for two halves of each
            subject's rooms or trials; or `"correlation"`, with a score such as of symptoms.
        size: Cohen's d, or Pearson's r, for the true parameter on its link scale. The unit of d is
            the parameter's SD between people. By default, a `"group"` effect is the design's own
            difference between its groups, if it has one. Otherwise the default is 0.5.
        effect_spread: The SD of people's own condition effects, in that unit. At 1, d is also d_z.
        target: The power to reach.
        retests: How many pairs of sessions measure reliability; by default `repeats`, up to 20.
        population: An earlier fit, or its folder, whose people the simulated ones will be like.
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
    _check(model, target, retests)
    check_repeats(repeats)
    check_out(out, Power.TABLES, design, population)
    setup = set_up(
        design,
        model,
        analysis_of((), prior, set, careless, method, min_ess, max_draws),
        subjects=subjects,
        trials=trials,
        population=population,
        option=option,
        seed=seed,
    )
    tests = [
        Tally(study, _detect(study, parameter, effect, size, effect_spread), repeats)
        for study in setup.studies
    ]
    most = max(study.subjects for study in setup.studies)
    pairs = min(repeats, 20) if retests is None else retests
    again = [Tally(s, Retest(), pairs) for s in setup.studies if pairs and s.subjects == most]
    fill([*tests, *again], out, scheduler)
    replicates = replicate_table([*tests, *again])
    table = pd.DataFrame(map(_power, tests))
    ranking = _ranking(table, target if size != 0 else None)
    rows = [row for tally in again for row in _reliability(tally, setup.parameters(tally.study))]
    reliability = pd.DataFrame(rows, columns=_RELIABILITY)
    sought = dict.fromkeys(str(tally.question.effect) for tally in tests)  # type: ignore[attr-defined]
    answer = power_answer(" or ".join(sought), table, ranking, reliability, target)
    doubts = [*setup.doubts, *troubles(replicates), *power_doubts(table, setup.population)]
    run = describe_run("power", call_arguments(), tests, answer, doubts)
    result = Power(setup.population, replicates, run, table, ranking, reliability)
    deliver(result, out, report)
    return result


def _check(model: Models, target: float, retests: int | None) -> None:
    if len(listed(model)) > 1:
        raise InputError("Power is for one model's parameter. Give one --model.")
    if not 0.05 < target < 1:
        raise InputError(f"--target is {target}. Give a share such as 0.8 or 0.9.")
    if retests is not None and retests not in range(MOST_REPEATS + 1):
        raise InputError(f"--retests is {retests!r}. Give 0 to {MOST_REPEATS:,}.")


def _detect(
    study: Study, parameter: str | None, kind: str, size: float | None, spread: float
) -> Detect:
    """The question for a study, tried once so that an impossible one is refused at the start."""
    simulator = study.simulator(0)
    own = (
        size is None and kind == "group" and designed_difference(parameter, simulator, study.truths)
    )
    name = chosen_parameter(parameter, simulator, study.truths)
    effect = own or Effect(name, kind, 0.5 if size is None else float(size), float(spread))
    simulator, table, planted = Detect(effect).simulate(study, 0)
    study.prepare(simulator, table, [planted.formula])
    return Detect(effect)


def _power(tally: Tally) -> dict[str, Any]:
    """A replicate that failed found nothing, and counts as such."""
    assert isinstance(tally.question, Detect)
    effect = tally.question.effect
    found = share(tally.successes("detected"), tally.repeats)
    return {
        "model": tally.study.model.name,
        "parameter": effect.parameter,
        "effect": effect.kind,
        "size": effect.size,
        **tally.study.labels,
        **dict(zip(("power", "lower", "upper"), found, strict=True)),
        "true_effect": tally.mean("true_effect").value,
        "mean_estimate": tally.mean("estimate").value,
        "wrong_sign": tally.successes("wrong_sign"),
        **tally.counts,
    }


def _ranking(table: pd.DataFrame, target: float | None) -> pd.DataFrame:
    """With no effect there is no target, since no study would reach it."""
    rows = []
    for (design, trials), own in table.groupby(["design", "trials"], sort=False):
        enough = own[own["power"] >= (target or 2)].head(1)
        reached = {name: enough[name].min() for name in ("subjects", "power", "lower", "upper")}
        needed = subjects_needed(own, target) if target else (float("nan"),) * 3
        estimates = dict(zip(("needed", "needed_lower", "needed_upper"), needed, strict=True))
        rows.append({"design": design, "trials": trials, **reached, **estimates})
    ranking = pd.DataFrame(rows).astype({"subjects": "Int64"})
    costs = ranking[["subjects", "needed"]].mul(ranking["trials"], axis=0)
    ranking = ranking.loc[costs.sort_values(["subjects", "needed"], kind="stable").index]
    ranking.insert(0, "rank", range(1, len(ranking) + 1))
    return ranking.reset_index(drop=True)


def _reliability(tally: Tally, names: Sequence[str]) -> Iterator[list[Any]]:
    study = tally.study
    for name in names:
        if (found := tally.mean("reliability", name)).count:
            measures = found.value, found.se, tally.mean("agreement", name).value
            yield [
                study.model.name,
                name,
                *measures,
                *study.labels.values(),
                *tally.counts.values(),
            ]

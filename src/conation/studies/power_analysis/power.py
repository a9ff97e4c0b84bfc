"""`conation.power`: how large a study must be, and how reliable its estimates are."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from conation.api.arguments import listed
from conation.api.models import Models
from conation.api.result import Fit
from conation.core.errors import InputError
from conation.files.settings import accepts_settings
from conation.files.sources import FilePath
from conation.studies.power_analysis.curves import subjects_needed
from conation.studies.power_analysis.effects import Effect, chosen_parameter
from conation.studies.power_analysis.findings import power_answer, power_doubts, troubles
from conation.studies.power_analysis.questions import Detect, Retest
from conation.studies.power_analysis.results import (
    Plan,
    check_out,
    deliver,
    describe_run,
    replicate_table,
)
from conation.studies.power_analysis.running import fill
from conation.studies.power_analysis.setup import MOST_REPEATS, Designs, set_up
from conation.studies.power_analysis.study import Study
from conation.studies.power_analysis.tally import Tally, share

_RELIABILITY = [
    *("model", "parameter", "reliability", "se", "agreement"),
    *("design", "subjects", "trials", "replicates", "unconverged", "failed"),
]


@dataclass(frozen=True, eq=False, repr=False)
class Power(Plan):
    """All from simulated data.

    Attributes:
        power: For each design and size, how often the effect was found, with a 95% interval.
        ranking: For each design and length, the fewest subjects that reach the target. The
            smallest study, by subjects times trials, comes first.
        reliability: Each parameter's correlation and absolute agreement between two sessions.
    """

    power: pd.DataFrame
    ranking: pd.DataFrame
    reliability: pd.DataFrame


@accepts_settings
def power(
    design: Designs,
    model: Models,
    subjects: int | Sequence[int] = (20, 40, 80, 160),
    repeats: int = 100,
    *,
    trials: int | Sequence[int] | None = None,
    parameter: str | None = None,
    effect: str = "group",
    size: float = 0.5,
    effect_spread: float = 1.0,
    target: float = 0.8,
    retests: int | None = None,
    population: Fit | FilePath | None = None,
    method: str = "laplace",
    prior: Mapping[str, Any] | None = None,
    set: Mapping[str, float] | None = None,
    option: Mapping[str, Any] | None = None,
    min_ess: int = 400,
    max_draws: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    out: FilePath | None = None,
    report: bool = True,
) -> Power:
    """Plant an effect in simulated studies, and count those whose 95% interval excludes zero.

    The arguments not described here are those of `conation.recover`.

    Args:
        subjects: The numbers to try, each counting all groups together.
        repeats: How many replicates of each design and size.
        trials: The numbers of trials a subject to try. By default, the design's own.
        parameter: The one that the effect is on. By default, the first κ or χ that varies.
        effect: `"group"`, for two halves of the subjects; `"condition"`, for two halves of each
            subject's rooms or trials; or `"correlation"`, with a score such as of symptoms.
        size: Cohen's d, or Pearson's r, for the true parameter on its link scale. The unit of d is
            the parameter's SD between people.
        effect_spread: The SD of people's own condition effects, in that unit. At 1, d is also d_z.
        target: The power to reach.
        retests: How many pairs of sessions measure reliability; by default `repeats`, up to 20.
    """
    given = dict(locals())
    _check(given)
    check_out(Power, given)
    setup = set_up(given)
    tests = [Tally(study, _detect(study, given), repeats) for study in setup.studies]
    most = max(study.subjects for study in setup.studies)
    pairs = min(repeats, 20) if retests is None else retests
    again = [Tally(s, Retest(), pairs) for s in setup.studies if pairs and s.subjects == most]
    fill([*tests, *again], out, scheduler)
    replicates = replicate_table([*tests, *again])
    table = pd.DataFrame(map(_power, tests))
    ranking = _ranking(table, target if size else None)
    rows = [row for tally in again for row in _reliability(tally, setup.parameters(tally.study))]
    reliability = pd.DataFrame(rows, columns=_RELIABILITY)
    planted = Effect(" or ".join(table["parameter"].unique()), effect, size, effect_spread)
    answer = power_answer(planted, table, ranking, reliability, target)
    doubts = [*setup.doubts, *troubles(replicates), *power_doubts(table, setup.population)]
    run = describe_run("power", given, tests, answer, doubts)
    result = Power(setup.population, replicates, run, table, ranking, reliability)
    deliver(result, given)
    return result


def _check(given: Mapping[str, Any]) -> None:
    if len(listed(given["model"])) > 1:
        raise InputError("Power is for one model's parameter. Give one --model.")
    if not 0.05 < given["target"] < 1:
        raise InputError(f"--target is {given['target']}. Give a share such as 0.8 or 0.9.")
    if given["retests"] is not None and given["retests"] not in range(MOST_REPEATS + 1):
        raise InputError(f"--retests is {given['retests']!r}. Give 0 to {MOST_REPEATS:,}.")


def _detect(study: Study, given: Mapping[str, Any]) -> Detect:
    """The question for a study, tried once so that an impossible one is refused at the start."""
    name = chosen_parameter(given["parameter"], study.simulator(0), study.truths)
    effect = Effect(name, given["effect"], float(given["size"]), float(given["effect_spread"]))
    simulator, table, planted = Detect(effect).simulate(study, 0)
    study.prepare(simulator, table, [planted.formula])
    return Detect(effect)


def _power(tally: Tally) -> dict[str, Any]:
    """A replicate that failed found nothing, and counts as such."""
    assert isinstance(tally.question, Detect)
    effect, found = tally.question.effect, share(tally.successes("detected"), tally.repeats)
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

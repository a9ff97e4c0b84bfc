"""What one replicate measures. Each question boils a study's fits down to a few numbers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from conation.api.fit import ranking
from conation.api.simulator import Simulator
from conation.inference.estimate import Estimate
from conation.studies.power_analysis.effects import TERM, DesignedDifference, Effect, Planted
from conation.studies.power_analysis.study import Study

CONVERGED = "converged"
UNCONVERGED = "unconverged"
FAILED = "failed"
_EXAMPLES = 200

Measure = tuple[str, str, str, float]
"""Its name, up to two labels, such as a pair of parameters, and its value."""


class Replicate(NamedTuple):
    """Plain data, which JSON keeps exactly.

    Attributes:
        row: What replicates.csv shows of it.
        measures: What is averaged over replicates.
        examples: Some subjects' true and estimated values; only the first replicates have any.
    """

    status: str
    row: Mapping[str, Any]
    measures: Sequence[Measure] = ()
    examples: Sequence[Mapping[str, Any]] = ()


class Question(Protocol):
    def __call__(self, study: Study, index: int) -> Replicate: ...


@dataclass(frozen=True)
class Refit:
    """How close the estimates come to the truth, and which model wins."""

    def __call__(self, study: Study, index: int) -> Replicate:
        simulator = study.simulator(index)
        people = study.people(simulator, index)
        table = simulator.run(people, study.rng(index, "behaviour"))
        fits = study.fit(simulator, table, index)
        own = fits[study.model.name]
        paired = _beside_truth(own, simulator, people)
        measures = [*_accuracy(paired), *_trade_offs(paired), *_typical(own, simulator, study)]
        row: dict[str, Any] = {}
        if len(fits) > 1:
            row, contest = _contest(fits, study.model.name)
            measures += contest
        shown = paired.groupby("parameter").head(max(0, _EXAMPLES - index * study.subjects))
        examples = shown.assign(replicate=index + 1).to_dict("records")
        return Replicate(_status(fits.values()), row, measures, examples)


@dataclass(frozen=True)
class Detect:
    """Whether the 95% interval of a planted effect excludes zero."""

    effect: Effect | DesignedDifference

    def simulate(self, study: Study, index: int) -> tuple[Simulator, pd.DataFrame, Planted]:
        simulator = study.simulator(index)
        people = study.people(simulator, index)
        planted = self.effect.plant(simulator, study.truths, people, study.rng(index, "effect"))
        table = simulator.run(planted.values, study.rng(index, "behaviour"), planted.by_row)
        return simulator, table.assign(**{TERM: planted.column}), planted

    def __call__(self, study: Study, index: int) -> Replicate:
        simulator, table, planted = self.simulate(study, index)
        (found,) = study.fit(simulator, table, index, [planted.formula]).values()
        term = found.group[found.group["term"] == TERM].iloc[0]
        mean, lower, upper = (float(term[name]) for name in ("mean", "lower", "upper"))
        detected = lower > 0 or upper < 0
        numbers = {
            "detected": detected,
            "wrong_sign": detected and mean * self.effect.size < 0,
            "true_effect": planted.coefficient,
            "estimate": mean,
        }
        row = {"estimate": mean, "lower": lower, "upper": upper}
        measures = [(name, "", "", float(value)) for name, value in numbers.items()]
        return Replicate(_status([found]), row, measures)


@dataclass(frozen=True)
class Retest:
    """How well two sessions of the same people agree, each simulated and fitted on its own."""

    def __call__(self, study: Study, index: int) -> Replicate:
        fits: list[Estimate] = []
        sessions = []
        for session in ("test", "retest"):
            simulator = study.simulator(index, session)
            people = study.people(simulator, index)
            table = simulator.run(people, study.rng(index, "behaviour", session))
            fits += study.fit(simulator, table, index, session=session).values()
            sessions.append(_beside_truth(fits[-1], simulator, people))
        both = sessions[0].merge(sessions[1], on=["subject", "parameter", "true"])
        measures: list[Measure] = []
        for name, rows in both.groupby("parameter", sort=False):
            first, second = rows[["mean_x", "mean_y"]].to_numpy().T
            if np.ptp(rows["true"]):
                measures.append(("reliability", name, "", _correlation(first, second)))
                measures.append(("agreement", name, "", agreement(first, second)))
        return Replicate(_status(fits), {}, measures)


def agreement(first: np.ndarray, second: np.ndarray) -> float:
    """The intraclass correlation for absolute agreement, ICC(A,1) or ICC(2,1), of two sessions."""
    count = len(first)
    change = first - second
    people = np.var(first + second, ddof=1) / 2
    error = np.var(change, ddof=1) / 2
    sessions = count * change.mean() ** 2 / 2
    return float((people - error) / (people + error + 2 * (sessions - error) / count))


def _status(fits: Iterable[Estimate]) -> str:
    return CONVERGED if all(found.converged for found in fits) else UNCONVERGED


def _correlation(first: Any, second: Any) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else np.nan


def _beside_truth(
    found: Estimate, simulator: Simulator, people: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    rows = found.subjects[found.subjects["parameter"].isin(list(people))]
    truth = pd.DataFrame(people, index=simulator.trials.subjects).stack().rename("true")
    paired = rows.join(truth, on=["subject", "parameter"])
    return paired[["subject", "parameter", "true", "mean", "lower", "upper"]]


def _accuracy(paired: pd.DataFrame) -> Iterable[Measure]:
    for name, rows in paired.groupby("parameter", sort=False):
        true, mean, lower, upper = rows[["true", "mean", "lower", "upper"]].to_numpy().T
        yield "correlation", name, "", _correlation(true, mean)
        yield "bias", name, "", float(np.mean(mean - true))
        yield "coverage", name, "", float(np.mean((lower <= true) & (true <= upper)))
        yield "squared_error", name, "", float(np.mean((mean - true) ** 2))


def _trade_offs(paired: pd.DataFrame) -> Iterable[Measure]:
    errors = paired.assign(error=paired["mean"] - paired["true"])
    matrix = errors.pivot(index="subject", columns="parameter", values="error").corr(min_periods=3)
    for first, second in combinations(matrix, 2):
        yield "trade_off", first, second, float(matrix.at[first, second])


def _typical(found: Estimate, simulator: Simulator, study: Study) -> Iterable[Measure]:
    """Whether the group's interval holds its typical subject, where all groups share one."""
    truths = [simulator.truths(group, study.truths) for group in study.design.groups]
    for row in found.group[found.group["term"] == "location"].itertuples():
        locations = {own[row.parameter].location for own in truths if row.parameter in own}
        if len(locations) == 1:
            yield (
                "group_coverage",
                row.parameter,
                "",
                float(row.lower <= min(locations) <= row.upper),
            )


def _contest(fits: Mapping[str, Estimate], true: str) -> tuple[dict[str, Any], list[Measure]]:
    """The winner by `conation.fit`'s own comparison, and each subject's by their evidence."""
    evidence = ranking(fits).set_index("model")["log_evidence"]
    winner = evidence.index[0]
    margin = float(evidence[true] - evidence.drop(true).max())
    each = np.argmax([found.evidence["log_evidence"] for found in fits.values()], axis=0)
    measures = [("margin", "", "", margin)]
    for place, name in enumerate(fits):
        measures.append(("wins", name, "", float(name == winner)))
        measures.append(("individuals", name, "", float(np.mean(each == place))))
    return {"winner": winner, "margin": margin}, measures

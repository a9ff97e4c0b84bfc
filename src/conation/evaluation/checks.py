"""Predictive checks: where a model's behaviour parts from people's.

*One step ahead*, the model predicts each row from the subject's real past. *Free-running*, it
lives with its own choices, which exposes a model that merely follows the subject's lead.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from conation.core.family import tamed
from conation.core.model import Model, Response
from conation.core.trials import Trials
from conation.evaluation.patterns import Pattern, choice_patterns, response_patterns

_FALSE_ALARMS = 0.01
"""The chance that any one of a true model's checks is called a miss, by Bonferroni's bound."""

_LEAST_SHARE = {"one step ahead": 0.02, "free-running": 0.05}
_LEAST_SD = 0.1
"""Smaller gaps, in probability or in SDs of the response, are not called misses. A free-running
model is given more room, because the task that it runs in is a guess."""


def check(
    model: Model,
    trials: Trials,
    signals: dict[str, np.ndarray],
    free: Trials,
    counted: np.ndarray | bool = True,
) -> pd.DataFrame:
    """One row for each response, kind of prediction, pattern and level.

    It has the mean over subjects, observed and predicted, and the range of observed values that the
    prediction would have accounted for. `free` holds the free-running model's behaviour.
    `counted` marks the subjects whom the model claims to explain.
    """
    parts = [_compared(rule, trials, signals, free, counted) for rule in model.responses]
    table = pd.concat(parts, ignore_index=True)
    freedom = table["subjects"] - 1
    gap = (table["observed"] - table["predicted"]).abs()
    margin = stdtrit(freedom, 0.975) * table["se"]
    surely = gap > stdtrit(freedom, 1 - _FALSE_ALARMS / 2 / len(table)) * table["se"]
    table = table.assign(
        lower=table["predicted"] - margin,
        upper=table["predicted"] + margin,
        missed=surely & (gap > table["least"]),
    ).drop(columns="least")
    table["response"] = table.pop("response")
    return table.sort_values("kind", ascending=False, kind="stable", ignore_index=True)


def _compared(
    rule: Response,
    trials: Trials,
    signals: dict[str, np.ndarray],
    free: Trials,
    counted: np.ndarray | bool,
) -> pd.DataFrame:
    """The rows for one response. `least` is the smallest gap that would matter."""
    subjects = len(trials.subjects)
    scored = rule.scored(trials)
    measure = _choices if rule.observes == "action" else partial(_measurements, rule)
    rows = []
    for (pattern, seen, expected), (own, simulated, _) in zip(
        measure(trials, trials, signals), measure(free, trials, signals), strict=True
    ):
        observed = _by_subject(pattern, seen, trials.subject, scored, subjects)
        predicted = {
            "free-running": _by_subject(
                own, simulated, free.subject % subjects, rule.scored(free), subjects
            )
        }
        if expected is not None:
            predicted["one step ahead"] = _by_subject(
                pattern, expected, trials.subject, scored, subjects
            )
        for kind, values in predicted.items():
            for level, real, modelled in zip(
                (*pattern.levels, pattern.contrast), observed, values, strict=False
            ):
                both = np.isfinite(real - modelled) & counted
                if both.any():
                    gaps = (real - modelled)[both]
                    se = gaps.std(ddof=1) / np.sqrt(len(gaps)) if len(gaps) > 1 else np.nan
                    rows.append(
                        (
                            kind,
                            pattern.name,
                            level,
                            len(gaps),
                            real[both].mean(),
                            modelled[both].mean(),
                            se,
                        )
                    )
    table = pd.DataFrame(
        rows, columns=["kind", "pattern", "level", "subjects", "observed", "predicted", "se"]
    )
    if rule.observes == "action":
        return table.assign(least=table["kind"].map(_LEAST_SHARE), response=rule.observes)
    spread = np.nanstd(tamed(trials.measured(rule.observes) / rule.family.exposure(trials)))
    return table.assign(least=_LEAST_SD * spread, response=rule.observes)


def _choices(
    table: Trials, real: Trials, signals: dict[str, np.ndarray]
) -> Iterator[tuple[Pattern, np.ndarray, np.ndarray | None]]:
    """Each pattern in `table`, what happened on each row, and what was expected if it is real."""
    chosen = real.action >= 0
    usual = np.bincount(real.stimulus, real.reward * chosen) / np.maximum(
        np.bincount(real.stimulus, chosen), 1
    )
    for pattern in choice_patterns(table, usual):
        expected = (
            signals["probability"][np.arange(len(real)), pattern.target] if table is real else None
        )
        yield pattern, table.action == pattern.target, expected


def _measurements(
    rule: Response, table: Trials, real: Trials, signals: dict[str, np.ndarray]
) -> Iterator[tuple[Pattern, np.ndarray, np.ndarray | None]]:
    column = rule.observes
    expected = np.resize(signals[f"expected_{column}"], len(table)) / rule.family.exposure(table)
    seen = table.measured(column) / rule.family.exposure(table)
    for pattern in response_patterns(table, column):
        yield pattern, seen, expected
    name = "scatter" if column == "response" else f"scatter of {column}"
    scatter = Pattern(f"{name} around the prediction", ("all trials",), np.zeros(len(table), int))
    yield scatter, abs(seen - expected), None


def _by_subject(
    pattern: Pattern, values: np.ndarray, subject: np.ndarray, scored: np.ndarray, subjects: int
) -> np.ndarray:
    """(levels, subjects), with the contrast last if there is one; NaN where there are no rows."""
    kept = scored & (pattern.level >= 0)
    shape = (len(pattern.levels), subjects)
    cell = pattern.level[kept].astype(np.int64) * subjects + subject[kept]
    total, count = (
        np.bincount(cell, weights, shape[0] * subjects) for weights in (values[kept], None)
    )
    means = np.divide(total, count, out=np.full(len(count), np.nan), where=count > 0).reshape(shape)
    return np.vstack([means, means[1] - means[0]]) if pattern.contrast else means

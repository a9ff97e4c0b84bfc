"""The reasons to doubt a fit's answer: one for each kind of trouble, the best model's first."""

from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import Any

import pandas as pd

from conation.core.errors import counted, listing
from conation.report import effects
from conation.report.wording import Run, Tables, joined, number, rhat

_FEW_SUBJECTS = 10
_BARELY_TOLD_APART = 0.3
_CLEAR_SES = 2.0
_CLEAR_GAP = 3.0
_MOST_MISSES = 2
_ALLOWANCES = ("shift[", "pretraining", "dispersion")
"""Parameters that are there so that others need not stand in for them."""


def failure(run: Run) -> str:
    """What to say before all else if a model did not converge; otherwise nothing."""
    failed = {name: facts for name, facts in run["models"].items() if not facts["converged"]}
    if not failed:
        return ""
    if run["settings"]["method"] == "laplace":
        detail = joined(failed)
        remedy = "The approximation did not settle; use --method nuts."
    else:
        detail = joined(
            f"{name} (after {facts['draws']:,} draws, the smallest ESS is {facts['min_ess']:,.0f} "
            f"and the largest R-hat {rhat(facts['max_rhat'])})"
            for name, facts in failed.items()
        )
        remedy = "Raise --max-draws, or fix a weakly measured parameter with --set."
    return f"Not converged: {detail}. Do not rely on these estimates. {remedy}"


def doubts(tables: Tables, run: Run) -> tuple[list[str], list[str]]:
    """All but the `failure` to converge, the gravest first: those that bear on the question asked,
    and then the rest.

    With formulas, the question is their effects. Otherwise it is the best model's parameters.
    """
    asked = effects.asked(tables, run)
    identifiability = tables["identifiability"]
    several = len(run["models"]) > 1
    best = asked["model"].iloc[0] if len(asked) else next(iter(run["models"]))
    matters = identifiability["model"] == best
    if len(asked):
        names = tuple(asked["parameter"])
        named = identifiability["parameter"].str.startswith(names)
        matters &= named | identifiability["trades_off"] & identifiability["partner"].isin(names)
    else:
        matters &= ~identifiability["parameter"].str.startswith(_ALLOWANCES)
    checks = tables["checks"]
    ranking = list(_comparison(tables["comparison"]))
    individuals = [_individuals(identifiability[own], several) for own in (matters, ~matters)]
    leading = [
        *set_aside(run),
        *_divergences(run),
        *effects.doubts(tables, run),
        *_misses(checks, best, run),
        *ranking * asked.empty,
        *_parameters(identifiability[matters], several),
        *individuals[0] * asked.empty,
        *_study(tables, run),
    ]
    rest = [
        *ranking * (not asked.empty),
        *_misses_of_others(checks, best, run),
        *_parameters(identifiability[~matters], several),
        *(individuals[1] if asked.empty else _individuals(identifiability, several)),
    ]
    return leading, rest


def rivals(comparison: pd.DataFrame) -> list[str]:
    """The models that the best one does not clearly beat."""
    others = comparison.iloc[1:]
    gap = -others["difference"]
    clear = (gap > _CLEAR_SES * others["difference_se"]) & (gap > _CLEAR_GAP)
    return list(others.loc[~clear | (others["held_out_difference"] > 0), "model"])


def set_aside(run: Run) -> Iterator[str]:
    if aside := [f"{subject} ({why})" for subject, why in run["set_aside"].items()]:
        yield (
            f"The responses of these subjects were set aside: {listing(aside)}. Their rows in the "
            "results show only the population."
        )


def _divergences(run: Run) -> Iterator[str]:
    counts = [
        f"{facts['divergences']:,} of {facts['draws']:,} draws of {name}"
        for name, facts in run["models"].items()
        if facts.get("divergences")
    ]
    if counts:
        yield (
            f"The sampler diverged in {joined(counts)}, so it may have missed part of the "
            "posterior. See whether another --seed gives the same answer."
        )


def _worst_misses(checks: pd.DataFrame) -> pd.DataFrame:
    missed = checks[checks["missed"]]
    gap = (missed["observed"] - missed["predicted"]).abs()
    # A contrast says most, and within a pattern the widest gap does.
    ranked = missed.assign(contrast=missed["level"] == "better less worse", gap=gap)
    worst = ranked.sort_values(["contrast", "gap"], ascending=False, kind="stable")
    return worst.drop_duplicates(["model", "pattern"])


def _misses(checks: pd.DataFrame, best: str, run: Run) -> Iterator[str]:
    worst = _worst_misses(checks)
    own = worst[worst["model"] == best]
    if len(own):
        own = own.assign(response=own.get("response", run["models"][best]["observes"]))
        told = " ".join(map(_miss, own.head(_MOST_MISSES).itertuples()))
        rest = list(own["pattern"].iloc[_MOST_MISSES:])
        more = f" It also misses: {'; '.join(rest)}." if rest else ""
        yield f"The model {best} misses {counted(len(own), 'pattern')} in the data. {told}{more}"


def _misses_of_others(checks: pd.DataFrame, best: str, run: Run) -> Iterator[str]:
    worst = _worst_misses(checks)
    others = [
        f"{name} misses {counted(count, 'pattern')}"
        for name in run["models"]
        if name != best and (count := int((worst["model"] == name).sum()))
    ]
    if others:
        yield f"Of the other models, {joined(others)} in the predictive checks."


def _miss(row: Any) -> str:
    chooses = row.response == "action"
    model = "the model" + (", running freely," if chooses and row.kind == "free-running" else "")
    if row.contrast:
        seen, modelled = (
            (("more" if gap > 0 else "less"), f"by {abs(gap) * 100:.1f} points in 100")
            for gap in (row.observed, row.predicted)
        )
        return (
            f"Subjects repeat a choice {seen[0]} after a better outcome than after a worse one "
            f"({seen[1]}); {model} repeats it {modelled[0]} ({modelled[1]})."
        )
    shown = "{:.0%}".format if chooses else number
    return (
        f"In {row.pattern} ({row.level}), subjects average {shown(row.observed)}, but {model} "
        f"gives {shown(row.predicted)}."
    )


def _comparison(comparison: pd.DataFrame) -> Iterator[str]:
    if close := rivals(comparison):
        yield (
            f"The data do not clearly separate {comparison['model'].iloc[0]} from "
            f"{joined(close)}, so another sample could rank them differently."
        )
    shaky = comparison[comparison["unreliable_subjects"] > 0]
    if len(comparison) > 1 and len(shaky):
        where = joined(
            f"{counted(row.unreliable_subjects, 'subject')} under {row.model}"
            for row in shaky.itertuples()
        )
        yield f"The evidence is estimated unreliably for {where}; see pareto_k in evidence.csv."


def _by_model(
    rows: pd.DataFrame, names: Callable[[pd.DataFrame], Iterable[str]], several: bool
) -> str:
    return "; ".join(
        joined(names(own)) + (f" in {model}" if several else "")
        for model, own in rows.groupby("model", sort=False)
    )


def _parameters(table: pd.DataFrame, several: bool) -> Iterator[str]:
    def pairs(own: pd.DataFrame) -> Iterator[str]:
        once = {frozenset((row.parameter, row.partner)): row for row in own.itertuples()}
        for row in once.values():
            yield f"{row.parameter} with {row.partner} (r = {number(round(row.correlation, 3))})"

    if listed := _by_model(table[table["at_prior"]], itemgetter("parameter"), several):
        yield f"The data say little about these, which stay near their priors: {listed}."
    if listed := _by_model(table[table["trades_off"]], pairs, several):
        yield f"These trade off, so the data measure the pair better than either: {listed}."


def _individuals(table: pd.DataFrame, several: bool) -> list[str]:
    alike = (table["subjects_learned"] < _BARELY_TOLD_APART) & ~table["at_prior"]
    listed = _by_model(table[alike], itemgetter("parameter"), several)
    return [f"Subjects are barely told apart, so do not compare individuals, on: {listed}."] * bool(
        listed
    )


def _study(tables: Tables, run: Run) -> Iterator[str]:
    subjects = tables["evidence"]["subject"].nunique()
    if subjects < _FEW_SUBJECTS:
        yield (
            f"With only {counted(subjects, 'subject')}, the spread between subjects leans on its "
            "prior, and the checks can find only large misses."
        )
    if run["settings"]["method"] == "laplace":
        yield "The Laplace method is an approximation. Confirm a result with --method nuts."

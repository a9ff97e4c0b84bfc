"""Effects, correlations and reliabilities in plain words, and the doubts that bear on them."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from scipy.special import ndtri

from conation.core.errors import counted, listing
from conation.report.wanting import unmeasured
from conation.report.wording import Run, Tables, estimate, joined, number, span

NOBODY_CARELESS = "nobody is careless"
ANY_PARAMETER = "every parameter may differ"
KEYS = ["model", "parameter", "effect", "level", "versus"]

_MOST_SENTENCES = 6
_MOSTLY_CARELESS = 1 / 3


def asked(tables: Tables, run: Run) -> pd.DataFrame:
    """The effects of the user's formulas, each under the best model that has it."""
    effects = tables["effects"] if "effects" in tables else _terms(tables["group"])
    if retest := run["settings"].get("retest"):
        effects = effects[effects["effect"] != retest]
    return effects.drop_duplicates(KEYS[1:])


def _terms(group: pd.DataFrame) -> pd.DataFrame:
    """A folder written by 0.1.0 has only the terms of its formulas."""
    terms = group[~group["term"].str.fullmatch(r"location|spread(:.*)?")]
    clear = (terms["lower"] * terms["upper"] > 0).map({True: "clear", False: ""})
    return terms.assign(effect=terms["term"], level=None, versus=None, verdict=clear)


def careless_subjects(tables: Tables, model: str) -> list[str]:
    """Those who are more likely careless than not."""
    evidence = tables["evidence"]
    chosen = (evidence["model"] == model) & (evidence.get("careless", 0) > 0.5)
    return list(evidence.loc[chosen, "subject"])


def paragraphs(tables: Tables, run: Run) -> Iterator[str]:
    """One for each parameter with a formula; then the reliabilities and the correlations."""
    reasons = unmeasured(tables)
    for (model, parameter), own in asked(tables, run).groupby(KEYS[:2], sort=False):
        if (model, parameter) in reasons:
            yield (
                f"No effect on {parameter} is given, since it is not measured: "
                f"{reasons[model, parameter]}."
            )
            continue
        simple = own["effect"].str.contains(" | ", regex=False)
        interacts = (own["effect"].str.contains(":") & (own["verdict"] == "clear")).any()
        shown = own if interacts else own[~simple]
        if len(shown) > _MOST_SENTENCES:
            shown = shown[shown["verdict"] == "clear"].head(_MOST_SENTENCES)
        sentences = [_sentence(row, run) for row in shown.itertuples()]
        if len(shown) < (~simple).sum():
            clear = (own["verdict"] == "clear").sum()
            sentences.append(
                f"Of {len(own)} contrasts of {parameter} in effects.csv, {clear} are clear."
            )
        under = f"Under {model}: " * (len(run["models"]) > 1)
        yield under + " ".join([*sentences, *_both_ways(own, tables, run)])
    best = next(iter(run["models"]))
    if "reliability" in tables:
        yield from _reliabilities(tables["reliability"][tables["reliability"]["model"] == best])
    if run["settings"].get("correlated") and "correlations" in tables:
        yield _correlations(tables["correlations"][tables["correlations"]["model"] == best])


def _sentence(row: Any, run: Run) -> str:
    link = run["models"][row.model]["parameters"][row.parameter]["link"]
    scale = "" if link == "identity" else f" on the {link} scale"
    effect, _, condition = row.effect.partition(" | ")
    clear = row.verdict == "clear"
    rises = row.mean > 0
    if pd.notna(row.level) and ":" not in effect:
        verb = ("is higher" if rises else "is lower") if clear else "is not clearly different"
        claim = f"{verb} for {effect} = {row.level} than for {row.versus}: the difference"
    elif ":" in effect:
        verb = "shows an" if clear else "shows no clear"
        contrast = f"{row.level} less {row.versus}" if pd.notna(row.level) else "it"
        claim = f"{verb} interaction of {joined(effect.split(':'))}: {contrast}"
    else:
        verb = ("rises" if rises else "falls") if clear else "does not clearly change"
        claim = f"{verb} with {effect}: the change for one unit"
    where = f"Where {condition}, " if condition else ""
    largest = number(max(abs(row.lower), abs(row.upper)))
    reading = {
        "small": f" So there is no effect larger than {largest}, which is small beside the "
        "differences between subjects.",
        "cannot tell": f" These data cannot tell: they allow a large effect, of up to {largest}.",
    }.get(row.verdict, "")
    return f"{where}{row.parameter} {claim}{scale} is {estimate(row)}.{reading}"


def _overturned(effects: pd.DataFrame, tables: Tables, assumption: str) -> pd.DataFrame:
    """Under an assumption, those of the effects whose conclusion is another. One that only edges
    across zero, by under half of its SD, has not changed."""
    if "robustness" not in tables:
        return effects.iloc[:0]
    again = tables["robustness"][tables["robustness"]["assumption"] == assumption]
    both = again.merge(effects.astype(dict.fromkeys(KEYS, "str")), on=KEYS, suffixes=("", "_fit"))

    def conclusion(suffix: str) -> pd.Series:
        return (both[f"lower{suffix}"] > 0) * 1 - (both[f"upper{suffix}"] < 0) * 1

    moved = pd.concat(
        [(both[end] - both[f"{end}_fit"]).abs() for end in ("lower", "upper")], axis=1
    )
    return both[(conclusion("") != conclusion("_fit")) & (moved.max(axis=1) > both["sd_fit"] / 2)]


def _both_ways(effects: pd.DataFrame, tables: Tables, run: Run) -> Iterator[str]:
    changed = _overturned(effects, tables, NOBODY_CARELESS)
    if len(changed):
        yield (
            "Setting careless subjects aside changes this conclusion, so report it both ways. With "
            f"everyone counted{_roughly(changed)}:"
        )
        yield from (_sentence(row, run) for row in changed.head(_MOST_SENTENCES).itertuples())


def _roughly(rows: pd.DataFrame) -> str:
    settled = rows["converged"].all()
    return " (by the quick method" + ("" if settled else ", which did not converge") + ")"


def _reliabilities(table: pd.DataFrame) -> Iterator[str]:
    for (first, second), own in table.groupby(["first", "second"], sort=False):
        each = (f"{row.parameter} {number(row.mean)} ({span(row)})" for row in own.itertuples())
        yield (
            f"Test-retest reliability between sittings {first} and {second}, with 95% intervals: "
            f"{joined(each)}."
        )


def _correlations(table: pd.DataFrame) -> str:
    clear = table[table["lower"] * table["upper"] > 0]
    if clear.empty:
        return f"None of the {len(table)} correlations across people is clear."
    strongest = clear.loc[clear["mean"].abs().nlargest(_MOST_SENTENCES).index]
    each = (f"{r.first} with {r.second} at {estimate(r)}" for r in strongest.itertuples())
    return f"Across people, {len(clear)} of {len(table)} correlations are clear: {joined(each)}."


def carelessness(tables: Tables, run: Run) -> str:
    """Who was set aside under the best model, if anyone."""
    ids = careless_subjects(tables, next(iter(run["models"])))
    if not ids:
        return ""
    return (
        f"{counted(len(ids), 'subject')} probably responded without regard to the task: "
        f"{listing(ids)}. They count little towards the group, and their own rows show mostly the "
        "population. evidence.csv has each one's probability. Inattention that leaves choices "
        "above chance is not found, so use any attention checks as well."
    )


def doubts(tables: Tables, run: Run) -> Iterator[str]:
    """Whether the model has taken its own failure for carelessness, and whether an effect may
    belong to another parameter."""
    best = next(iter(run["models"]))
    share = len(careless_subjects(tables, best)) / tables["evidence"]["subject"].nunique()
    if share > _MOSTLY_CARELESS:
        yield (
            f"Choosing without regard to the task explains {share:.0%} of subjects better than "
            f"{best} does. That may be the model's failing and not theirs, and its estimates rest "
            "on the others. Try another model, or --no-careless."
        )
    for model, facts in run["models"].items():
        if ANY_PARAMETER in facts.get("unchecked", []):
            yield (
                f"{model} has too many parameters to check whether an effect belongs to one that "
                "has no formula. Give the formula to any that could plausibly differ."
            )
    if "robustness" in tables:
        effects = asked(tables, run)
        withheld = pd.MultiIndex.from_frame(effects[KEYS[:2]]).isin(list(unmeasured(tables)))
        if not withheld.all():
            yield from _misplaced(effects[~withheld], tables, run)


def _misplaced(effects: pd.DataFrame, tables: Tables, run: Run) -> Iterator[str]:
    again = tables["robustness"][tables["robustness"]["assumption"] == ANY_PARAMETER]
    known = pd.MultiIndex.from_frame(tables["effects"][KEYS[:3]])
    others = again[~pd.MultiIndex.from_frame(again[KEYS[:3]]).isin(known)]
    others = others[~others["effect"].str.contains(" | ", regex=False)]
    # These were not asked about, so 5% is shared among them.
    elsewhere = others[others["mean"].abs() > -ndtri(0.025 / max(1, len(others))) * others["sd"]]
    changed = _overturned(effects, tables, ANY_PARAMETER)
    if elsewhere.empty and changed.empty:
        return
    told = pd.concat([elsewhere.head(3), changed.head(3)])
    sentences = " ".join(_sentence(row, run) for row in told.itertuples())
    if len(elsewhere):
        names = joined(elsewhere["parameter"].unique())
        claim = f"There is also an effect in {names}, where no formula allows for it, and "
        claim += f"{joined(effects['parameter'].unique())} may have soaked it up."
        remedy = f"Give {names} the formula too."
    else:
        claim = (
            f"An effect in {joined(changed['parameter'].unique())} may belong to another parameter."
        )
        remedy = "These data do not settle which parameter it is in."
    yield f"{claim} If every parameter may differ{_roughly(told)}: {sentences} {remedy}"

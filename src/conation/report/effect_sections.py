"""The sections of a fit's page on effects and on correlations."""

import pandas as pd

from conation.files.cells import as_labels
from conation.plots import effects as figures
from conation.report.effects import KEYS, asked, careless_subjects
from conation.report.page import PageTable, Part, Plot
from conation.report.wording import Run, Tables

MOST_FIGURES = 24
_MOST_CORRELATIONS = 45


def effects_section(tables: Tables, run: Run) -> list[Part]:
    """A figure for each effect of each parameter, then the tables."""
    if "effects" not in tables:
        return []
    effects = asked(tables, run)
    name = effects["effect"].str.split(" | ", regex=False).str[0]
    by_effect = list(effects.groupby(["model", "parameter", name], sort=False))
    titles = {
        "effects": "Every contrast",
        "spreads": "Each group's own spread",
        "robustness": "The effects under other assumptions, by the quick method",
    }
    return [
        "Each effect is a level less the one that it is set against, or the slope for one unit of "
        "a number, averaged over the formula's other variables. One written as a | b = x is the "
        "effect of a where b is x. Intervals are not widened for the number of contrasts.",
        *(_effect_plot(rows, tables, run) for _, rows in by_effect[:MOST_FIGURES]),
        *(PageTable(tables[key], title) for key, title in titles.items() if key in tables),
    ]


def _effect_plot(rows: pd.DataFrame, tables: Tables, run: Run) -> Plot:
    model, parameter, effect = rows[KEYS[:3]].iloc[0]
    effect = effect.partition(" | ")[0]
    contrasts = {"this fit": rows}
    if "robustness" in tables:
        again = tables["robustness"].merge(rows[KEYS], on=KEYS)
        contrasts |= {f"if {name}": own for name, own in again.groupby("assumption", sort=False)}
    labelled = {name: own.assign(label=_labels(own)) for name, own in contrasts.items()}
    link = run["models"][model]["parameters"][parameter]["link"]
    people = _people(model, parameter, effect, tables)
    caption = f"The effect of {effect} on {parameter} under {model}, with 95% intervals."
    if people is not None:
        caption += (
            " Each dot on the left is a subject's estimate. The model has drawn those towards "
            "their group, so they are no test of the effect."
        )
    return Plot(f"effect-{parameter}-{effect}", figures.effect(labelled, people, link), caption)


def _labels(rows: pd.DataFrame) -> pd.Series:
    contrast = (rows["level"] + " − " + rows["versus"]).fillna("one unit")
    condition = rows["effect"].str.partition(" | ")[2]
    return contrast + (", where " + condition).where(condition != "", "")


def _people(model: str, parameter: str, effect: str, tables: Tables) -> pd.DataFrame | None:
    """Each subject's estimate against a column that describes them, or else their own slopes."""
    subjects = tables["subjects"][tables["subjects"]["model"] == model]
    slope = subjects["parameter"].str.removeprefix(f"{parameter}:")
    bare = slope.str.replace(r"\[[^\]]*\]", "", regex=True)
    is_slope = (slope != subjects["parameter"]) & bare.isin([effect, f"C({effect})"])
    trials = tables["trials"]
    if is_slope.any():
        people = subjects[is_slope].assign(x=slope)
        axes = {"x": "", "y": "Own slope"}
    elif effect in trials:
        by_subject = trials[effect].groupby(as_labels(trials["subject"]), observed=True)
        people = subjects[subjects["parameter"] == parameter]
        if people.empty or by_subject.nunique().max() > 1:
            return None
        x = people["subject"].map(by_subject.first().to_dict())
        numbers = pd.to_numeric(x, errors="coerce")
        people = people.assign(x=numbers if numbers.nunique() > 2 else x.astype("str"))
        axes = {"x": effect, "y": parameter}
    else:
        return None
    people = people.assign(careless=people["subject"].isin(careless_subjects(tables, model)))
    people.attrs = axes
    return people


def correlations_section(tables: Tables, best: str) -> list[Part]:
    parts: list[Part] = []
    if "reliability" in tables:
        own = tables["reliability"][tables["reliability"]["model"] == best]
        label = own["parameter"] + ", " + own["first"] + " with " + own["second"]
        caption = (
            "The correlation of people's true values between sittings, with 95% intervals. It is "
            "free of measurement error, so estimates from single sittings agree less well."
        )
        figure = figures.correlations(own.assign(label=label), "Reliability")
        parts += [
            Plot("reliability", figure, caption),
            PageTable(tables["reliability"], "Reliability"),
        ]
    if "correlations" in tables:
        own = tables["correlations"][tables["correlations"]["model"] == best]
        own = own.loc[own["mean"].abs().nlargest(_MOST_CORRELATIONS).index.sort_values()]
        if len(own):
            labelled = own.assign(label=own["first"] + " with " + own["second"])
            caption = (
                "Correlations of true values across people, on the link scale, with 95% intervals."
            )
            parts.append(
                Plot("correlations", figures.correlations(labelled, "Correlation"), caption)
            )
        parts.append(PageTable(tables["correlations"], "Correlations"))
    return parts

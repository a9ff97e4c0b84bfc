"""The reports of `recover` and `power`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from conation.plots import power_analysis as plots
from conation.report.page import Page, PageTable, Plot, Section
from conation.report.wording import Run, Tables, joined

Parts = list[str | PageTable | Plot]

_MOST_DRAWN = 6
_COUNTS = ["replicates", "unconverged", "failed"]


def planning_page(tables: Tables, run: Run) -> Page:
    if run["command"] == "power":
        title = "Power and reliability"
        sections = _power(tables, run["settings"]["target"])
    else:
        title = "Recovery"
        sections = _recovery(tables)
    sections += [_people(tables["population"]), _replicates(tables["replicates"], run["settings"])]
    return Page(title, run["answer"], run["doubts"], sections, simulated=True)


def _recovery(tables: Tables) -> list[Section]:
    ranking = tables["ranking"]
    recovery = tables["recovery"]
    scatters: Parts = []
    pairs: Parts = []
    matrices: Parts = []
    for design in ranking["design"].head(_MOST_DRAWN):
        if len(confusion := _rows(tables["confusion"], design=design)):
            caption = (
                f"On {design}: how often each model has the most evidence, for a whole study "
                "(with the penalty on group parameters) and for one subject (without it)."
            )
            matrices.append(Plot(f"confusion-{design}", plots.confusion_figure(confusion), caption))
    best = ranking["design"].iloc[0]
    for model, rows in _rows(recovery, design=best).groupby("model", sort=False):
        examples = _rows(tables["examples"], design=best, model=model)
        caption = (
            f"{model} on {best}: the first {len(examples) // len(rows)} simulated subjects, with "
            "95% intervals. The line is perfect recovery. The numbers come from all replicates."
        )
        varies = rows["correlation"].notna()
        if varies.any() and not varies.all():
            same = joined(rows.loc[~varies, "parameter"])
            rows = rows[varies]
            caption = f"{caption} Not drawn, as everyone is alike: {same}."
        scatters.append(Plot(f"recovery-{model}", plots.recovery_figure(examples, rows), caption))
        if len(own := _rows(tables["trade_offs"], design=best, model=model)):
            caption = (
                f"{model} on {best}: the correlation between the errors of two parameters. Near "
                "±1, the task cannot tell a change in one from a change in the other."
            )
            pairs.append(Plot(f"trade-offs-{model}", plots.trade_off_figure(own), caption))
    accuracy = PageTable(
        _varying(recovery.drop(columns=["bias_se", *_COUNTS])),
        "Every parameter, on its natural scale. Bias is the estimate less the truth. Coverage is "
        "that of subjects' 95% intervals, and group_coverage that of the typical subject's. An se "
        "is a Monte Carlo standard error.",
    )
    designs = PageTable(
        ranking,
        "Best first. With several models, accuracy is how often the true one wins a study, "
        "individuals is the same for single subjects, and least_margin is the mean lead in log "
        "evidence of the true model that leads least.",
    )
    return [
        Section("Designs", [designs] if len(ranking) > 1 else []),
        Section("Telling the models apart", matrices),
        Section("Parameters", [*scatters, accuracy]),
        Section("Trade-offs", pairs),
    ]


def _power(tables: Tables, target: float) -> list[Section]:
    power = tables["power"]
    reliability = tables["reliability"]
    curves: Parts = [
        "The effect's size refers to the true parameter on its link scale, before any error of "
        "measurement. A d is in units of the parameter's standard deviation between people.",
        Plot(
            "power",
            plots.power_figure(power, target),
            "The share of simulated studies whose 95% interval for the effect excludes zero, with "
            f"95% Monte Carlo intervals. Lines mark {target:.0%}, and the 5% of no effect.",
        ),
        PageTable(
            tables["ranking"].astype({"subjects": float}),
            f"Smallest first. subjects is the fewest tried that reach {target:.0%}. needed comes "
            "from a curve through all the sizes tried, and has a 95% interval.",
        ),
        PageTable(
            power.loc[:, "design":].drop(columns=_COUNTS),
            "true_effect and mean_estimate are the formula's term, on the link scale. wrong_sign "
            "counts the studies that found an effect in the wrong direction.",
        ),
    ]
    sections = [Section("Power", curves)]
    if len(reliability):
        caption = (
            "Two sessions of the same people, simulated and fitted apart, with 95% Monte Carlo "
            "intervals. Real people also change between sessions, so expect less."
        )
        figure = Plot("reliability", plots.reliability_figure(reliability), caption)
        table = PageTable(
            _varying(reliability.drop(columns=_COUNTS)),
            "reliability is Pearson's r, and agreement is the intraclass correlation ICC(A,1).",
        )
        sections.append(Section("Reliability", [figure, table]))
    return sections


def _people(population: pd.DataFrame) -> Section:
    caption = (
        "Every result depends on these. The location is the typical subject's value, and the "
        "spread is the standard deviation between subjects on the link scale."
    )
    return Section("Simulated people", [PageTable(_varying(population), caption)])


def _replicates(replicates: pd.DataFrame, settings: Mapping[str, Any]) -> Section:
    keys = [replicates[name] for name in ("design", "subjects", "trials", "model", "question")]
    counts = pd.crosstab(keys, replicates["status"])
    counts = counts.reindex(columns=["converged", "unconverged", "failed"], fill_value=0)
    parts: Parts = [
        f"Each replicate simulates a new study, and fits it with the {settings['method']} method. "
        f"The seed is {settings['seed']}.",
        PageTable(counts.reset_index(), "What became of every replicate."),
    ]
    if "error" in replicates:
        parts.append(
            PageTable(replicates["error"].value_counts().reset_index(), "Why some failed.")
        )
    return Section("Replicates", parts)


def _rows(table: pd.DataFrame, **wanted: object) -> pd.DataFrame:
    return table[(table[list(wanted)] == list(wanted.values())).all(axis=1)]


def _varying(table: pd.DataFrame) -> pd.DataFrame:
    """With the labels first, less those that are the same in every row."""
    labels = [name for name in ("design", "subjects", "trials", "model", "group") if name in table]
    kept = [name for name in labels if table[name].nunique() > 1]
    return table[[*kept, *table.columns.drop(labels)]]

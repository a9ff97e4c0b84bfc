"""The page for a fit."""

import pandas as pd

from conation.plots import fit as figures
from conation.plots.changes import changes
from conation.report import findings
from conation.report.effect_sections import correlations_section, effects_section
from conation.report.methods import methods
from conation.report.page import Page, PageTable, Part, Plot, Section
from conation.report.trajectories import trajectories
from conation.report.wanting import unmeasured
from conation.report.wording import Run, Tables, joined, responses_of, rhat

_COMPARISON = {
    "model": "model",
    "log_evidence": "log evidence",
    "difference": "difference",
    "difference_se": "SE",
    "held_out_difference": "held-out difference",
    "held_out_difference_se": "held-out SE",
    "protected_exceedance": "protected exceedance",
}
_SAMPLER = {
    "converged": "converged",
    "chains": "chains",
    "draws": "draws",
    "min_ess": "smallest ESS",
    "max_rhat": "largest R-hat",
    "divergences": "divergences",
}


def fit_page(tables: Tables, run: Run) -> Page:
    """Figures are of the best model, and tables of every one."""
    best, facts = next(iter(run["models"].items()))
    own = {name: table[table["model"] == best] for name, table in tables.items()}
    leading, rest = findings.doubts(tables, run)
    sections: dict[str, list[Part]] = {
        "Effects": effects_section(tables, run),
        "States": _states(tables, best),
        "Estimates": _estimates(tables, own, best),
        "Correlations": correlations_section(tables, best),
        "Comparison": _comparison(tables) if len(run["models"]) > 1 else [],
        "Predictive checks": _checks(tables["checks"], best, list(responses_of(facts))),
        "Each subject": [*trajectories(own["trials"], best, facts), _subjects(own["subjects"])],
        "Diagnostics": [*rest, *_diagnostics(tables, run)],
        "Methods": [*methods(tables, run), _priors(run)],
    }
    return Page(
        f"Fit of {joined(run['models'])}",
        findings.answer(tables, run),
        leading,
        [Section(title, parts) for title, parts in sections.items()],
        run["simulated"],
        findings.failure(run),
    )


def _states(tables: Tables, best: str) -> list[Part]:
    """The figure is of the best model that has a κ, since in any other all change is general."""
    if "changes" not in tables:
        return []
    table = tables["changes"]
    model = next(iter(table.loc[table["specific"] != 0, "model"]), best)
    confounded = [
        name.removeprefix("shift[").removesuffix("]")
        for owner, name in unmeasured(tables)
        if owner == model and name.startswith("shift[")
    ]
    caption = (
        "Left: the mean response to each cue in each state, with its standard error over "
        f"subjects, beside what {model} predicts. Right: the change that each state makes to that "
        "prediction. The general part is its shift, and the specific part its κ. Any other "
        "difference between states, such as that of early trials or of extinction, is learning."
    )
    figure = changes(table[table["model"] == model], confounded)
    return [Plot("states", figure, caption), PageTable(table, "Each cue in each state")]


def _estimates(tables: Tables, own: Tables, best: str) -> list[Part]:
    caption = (
        f"Subjects under {best}, in order of their estimates, with 95% intervals. The line and "
        "band across each panel are the typical subject, and any dotted line is no change."
    )
    if names := [name for model, name in unmeasured(tables) if model == best]:
        caption += f" These are not measured, so do not report their values: {joined(names)}."
    if len(own["evidence"]) > figures.MOST_SUBJECTS:
        caption += f" Of the subjects, {figures.MOST_SUBJECTS} are drawn, evenly spaced in rank."
    return [
        Plot("estimates", figures.estimates(own["subjects"], own["group"]), caption),
        "The typical subject is on each parameter's own scale. The terms of formulas, and the "
        "spread (the SD between subjects), are on the link scale that is given with the priors.",
        *(
            PageTable(rows.drop(columns="model"), f"The group under {model}")
            for model, rows in findings.estimates(tables).groupby("model", sort=False)
        ),
    ]


def _comparison(tables: Tables) -> list[Part]:
    shown = tables["comparison"][list(_COMPARISON)].rename(columns=_COMPARISON)
    caption = (
        "Each dot is a subject, and the bar is their mean. Subjects left of zero are better "
        "explained by the best model."
    )
    return [
        "Higher evidence is better. Differences are from the best model, with standard errors over "
        "subjects. The held-out score predicts each subject from the others alone. Protected "
        "exceedance is the probability that a model is the commonest, if people differ in which "
        "they follow.",
        PageTable(shown.round({"protected exceedance": 3})),
        Plot("comparison", figures.comparison(tables["evidence"]), caption),
    ]


def _checks(checks: pd.DataFrame, best: str, responses: list[str]) -> list[Part]:
    own = checks[checks["model"] == best]
    if own.empty:
        return []
    caption = (
        f"What subjects did, and what {best} predicts. Bars are the 95% range of observed means "
        "that the prediction would account for. A cross marks a miss: a gap that is both too "
        "sure to be chance, given the number of checks, and large enough to matter."
    )
    plots = [
        Plot(
            "checks" if column == responses[0] else f"checks-{number}",
            figures.checks(rows, column),
            caption,
        )
        for number, column in enumerate(responses, 1)
        if len(rows := own[own["response"] == column] if "response" in own else own)
    ]
    columns = ["model", "pattern", "level", "kind", "observed", "predicted", "missed"]
    return [
        "One step ahead, the model predicts each trial from the subject's real past. "
        "Free-running, it produces the whole session's behaviour by itself.",
        *plots,
        PageTable(
            checks.sort_values("missed", ascending=False, kind="stable")[columns], "All checks"
        ),
    ]


def _subjects(subjects: pd.DataFrame) -> PageTable:
    means = subjects.pivot(index="subject", columns="parameter", values="mean")
    ordered = means.reindex(subjects["subject"].unique())[subjects["parameter"].unique()]
    return PageTable(
        ordered.reset_index(), "Each subject's estimates; subjects.csv has the intervals"
    )


def _diagnostics(tables: Tables, run: Run) -> list[Part]:
    facts = pd.DataFrame.from_dict(dict(run["models"]), orient="index").rename_axis("model")
    sampler = facts.filter(_SAMPLER).rename(columns=_SAMPLER).reset_index()
    if "largest R-hat" in sampler:
        sampler["largest R-hat"] = sampler["largest R-hat"].map(rhat)
    learned = tables["identifiability"][
        ["model", "parameter", "group_learned", "subjects_learned", "partner", "correlation"]
    ]
    return [
        " ".join(run["reading"]),
        PageTable(sampler),
        "Below, 0 means that the data taught nothing beyond the prior, and 1 that they left no "
        "doubt: of the group's mean, and of how each subject differs from it. The partner is the "
        "parameter whose estimate is most correlated with this one's.",
        PageTable(
            learned.rename(columns=lambda name: name.replace("_", " ")), "What the data taught"
        ),
    ]


def _priors(run: Run) -> PageTable:
    rows = [
        {
            "model": model,
            "parameter": name,
            "link": known["link"],
            "priors": "; ".join(
                f"{row['term']} ~ {row['prior']}"
                for row in facts["priors"]
                if row["parameter"] == name
            ),
            "meaning": known["about"],
        }
        for model, facts in run["models"].items()
        for name, known in facts["parameters"].items()
    ]
    return PageTable(pd.DataFrame(rows), "Parameters, and their priors on the link scale")

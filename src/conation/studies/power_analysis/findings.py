"""The answer in words, and the reasons to doubt it."""

import pandas as pd

from conation.core.errors import listing
from conation.studies.power_analysis.questions import FAILED, UNCONVERGED

_POOR_RECOVERY = 0.7
_POOR_COVERAGE = 0.9
_TRADE_OFF = 0.7
_FEW_REPLICATES = 100


def troubles(replicates: pd.DataFrame) -> list[str]:
    counts = replicates["status"].value_counts()
    whole = len(replicates)
    doubts = []
    if FAILED in counts:
        doubts.append(
            f"{counts[FAILED]:,} of {whole:,} replicates failed. They count as finding no effect "
            f"and no winner, and add to no average. The first gave "
            f"{replicates['error'].dropna().iloc[0]}"
        )
    if UNCONVERGED in counts:
        doubts.append(
            f"{counts[UNCONVERGED]:,} of {whole:,} replicates did not converge. They are included "
            "as they stand, and marked in the table of replicates."
        )
    return doubts


def recovery_answer(
    recovery: pd.DataFrame, confusion: pd.DataFrame, ranking: pd.DataFrame
) -> list[str]:
    best = ranking.iloc[0]
    lines = []
    if len(ranking) > 1:
        lines.append(f"The designs, best first: {listing(ranking['design'])}.")
    study = f"On {best['design']}, with {best['subjects']} subjects of {best['trials']} trials"
    if len(confusion):
        lines.append(
            f"{study}, the true model won {best['accuracy']:.0%} of simulated studies (95% "
            f"interval {best['lower']:.0%} to {best['upper']:.0%}), and was the best for "
            f"{best['individuals']:.0%} of individuals."
        )
    else:
        lines.append(f"{study}, simulated and refitted:")
    for model, rows in recovery[recovery["design"] == best["design"]].groupby("model", sort=False):
        each = (
            f"{row.parameter} {_number(row.correlation)} ({row.coverage:.0%})"
            for row in rows.itertuples()
        )
        lines.append(
            f"Under {model}, each parameter's correlation with the truth (and how often its 95% "
            f"intervals hold it): {', '.join(each)}."
        )
    return lines


def recovery_doubts(
    recovery: pd.DataFrame, trade_offs: pd.DataFrame, ranking: pd.DataFrame
) -> list[str]:
    """About the best design, as the answer is."""
    best = ranking["design"].iloc[0]
    recovery, trade_offs = (table[table["design"] == best] for table in (recovery, trade_offs))

    def named(rows: pd.DataFrame, names: pd.Series) -> str:
        several = recovery["model"].nunique() > 1
        return "; ".join(
            listing(own) + f" in {model}" * several
            for model, own in names.groupby(rows["model"], sort=False)
        ) + f" (on {best})" * (len(ranking) > 1)

    doubts = []
    if len(poor := recovery[recovery["correlation"] < _POOR_RECOVERY]):
        doubts.append(
            f"Individuals are measured poorly (r < {_POOR_RECOVERY}) for "
            f"{named(poor, poor['parameter'])}."
        )
    ceiling = recovery["coverage"] + 2 * recovery["coverage_se"]
    if len(narrow := recovery[(ceiling < _POOR_COVERAGE) & recovery["correlation"].notna()]):
        doubts.append(
            f"95% intervals hold the truth less than {_POOR_COVERAGE:.0%} of the time for "
            f"{named(narrow, narrow['parameter'])}. Check the priors, and try --method nuts."
        )
    if len(pairs := trade_offs[trade_offs["correlation"].abs() > _TRADE_OFF]):
        doubts.append(
            f"These trade off (their errors correlate beyond ±{_TRADE_OFF}): "
            f"{named(pairs, pairs['parameter'] + ' with ' + pairs['other'])}."
        )
    return doubts


def power_answer(
    effect: str,
    power: pd.DataFrame,
    ranking: pd.DataFrame,
    reliability: pd.DataFrame,
    target: float,
) -> list[str]:
    best = ranking.iloc[0]
    lines = [f"Simulated studies looked for {effect}."]
    if not power["size"].any():
        rate = power["power"].mean()
        lines.append(f"With no true effect, {rate:.1%} of them found one; 5% is expected.")
    elif pd.notna(best["subjects"]):
        lines.append(f"The smallest tried that reaches {target:.0%} power is {_study(best)}.")
    else:
        strongest = power.loc[power["power"].idxmax()]
        lines.append(f"None reaches {target:.0%} power. The best is {_study(strongest)}.")
    if pd.notna(best["needed"]):
        upper = "many more" if pd.isna(best["needed_upper"]) else f"{best['needed_upper']:,.0f}"
        lines.append(
            f"By a curve through the sizes tried, {best['design']} with {best['trials']} trials "
            f"needs about {best['needed']:,.0f} subjects in all (95% interval "
            f"{best['needed_lower']:,.0f} to {upper})."
        )
    own = (reliability["design"] == best["design"]) & (reliability["trials"] == best["trials"])
    if own.any():
        each = (f"{r.parameter} {_number(r.reliability)}" for r in reliability[own].itertuples())
        lines.append(f"Test-retest reliability with {best['trials']} trials: {', '.join(each)}.")
    return lines


def power_doubts(power: pd.DataFrame, population: pd.DataFrame) -> list[str]:
    doubts = []
    if (count := power["replicates"].min()) < _FEW_REPLICATES:
        doubts.append(
            f"With {count} replicates of each size, power is known only roughly. Raise --repeats; "
            "those already stored are kept."
        )
    tested = population[population["parameter"].isin(power["parameter"])]
    if (tested["source"] != "earlier fit").any():
        doubts.append(
            f"How much {listing(tested['parameter'].unique())} varies between people is assumed, "
            "and power depends on it. With pilot data, use --population."
        )
    return doubts


def _study(row: pd.Series) -> str:
    return (
        f"{row['subjects']} subjects of {row['trials']} trials on {row['design']}, with "
        f"{row['power']:.0%} (95% interval {row['lower']:.0%} to {row['upper']:.0%})"
    )


def _number(value: float) -> str:
    return "does not vary" if pd.isna(value) else f"{value:.2f}"

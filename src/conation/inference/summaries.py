"""Tables of posterior means and intervals."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from conation.inference.draws import Draws, subject_quantities
from conation.population import quantities
from conation.population.population import Population

CLEAR = "clear"
SMALL = "small"
UNKNOWN = "cannot tell"


def described(draws: np.ndarray) -> dict[str, np.ndarray]:
    """The mean, SD and central 95% interval of each quantity along the last axis."""
    flat = np.sort(draws.reshape(-1, draws.shape[-1]).T, axis=1)
    lower, upper = np.quantile(flat, [0.025, 0.975], axis=1)
    return {
        "mean": flat.mean(axis=1),
        "sd": flat.std(axis=1, ddof=1),
        "lower": lower,
        "upper": upper,
    }


def _table(columns: list[str], rows: Iterable[tuple[Sequence[object], np.ndarray]]) -> pd.DataFrame:
    """One row for each quantity: its labels, and what `described` makes of its draws."""
    labels, draws = tuple(zip(*rows, strict=True)) or ((), ())
    table = pd.DataFrame(list(labels), columns=columns, dtype="str")
    if not draws:
        return table.assign(**dict.fromkeys(("mean", "sd", "lower", "upper"), np.nan))
    return table.assign(**described(np.stack(draws, axis=-1)))


def summarise_group(population: Population, draws: Draws, diagnosis: np.ndarray) -> pd.DataFrame:
    """`diagnosis` is (2, quantities): the ESS and R-hat of each."""
    found = quantities.group_quantities(population, draws.group)
    table = _table(["parameter", "term"], found.items()).assign(ess=diagnosis[0], rhat=diagnosis[1])
    order = pd.factorize(table["parameter"])[0]
    return table.iloc[np.argsort(order, kind="stable")].reset_index(drop=True)


def summarise_subjects(
    population: Population, subjects: Sequence[str], draws: Draws, diagnosis: np.ndarray
) -> pd.DataFrame:
    """`diagnosis` is (2, coordinates × subjects). A subject has no row for what their own data say
    nothing about, such as the κ of a state that they never met."""
    found = subject_quantities(population, draws.theta)
    diagnosis = diagnosis.reshape(2, len(found), -1)
    parts = [
        pd.DataFrame(
            {"subject": subjects, "parameter": name, **described(values), "ess": ess, "rhat": rhat}
        )[coordinate.informed]
        for (name, values), coordinate, ess, rhat in zip(
            found.items(), population.coordinates, *diagnosis, strict=True
        )
    ]
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


def summarise_effects(population: Population, draws: Draws) -> pd.DataFrame:
    """An effect is `CLEAR` if its interval excludes zero. If not, it is `SMALL` where the interval
    lies within one SD between subjects, for a large change in what it is the effect of."""
    found = list(quantities.effects(population, draws.group))
    columns = ["parameter", "effect", "level", "versus"]
    table = _table(columns, (([effect[c] or None for c in columns], own) for effect, own in found))
    spreads = quantities.group_quantities(population, draws.group)
    # Where subjects are all alike, their own SD would make any interval look wide.
    usual = {r.parameter.name: r.parameter.spread.scale / 2 for r in population.regressions}
    large = [
        max(spreads[effect["parameter"], "spread"].mean(), usual[effect["parameter"]])
        / effect["unit"]
        for effect, _ in found
    ]
    small = table[["lower", "upper"]].abs().max(axis=1) < np.array(large)
    clear = table["lower"] * table["upper"] > 0
    verdict = np.select([clear, small], [CLEAR, SMALL], UNKNOWN)
    return table.assign(verdict=pd.array(verdict, dtype="str"))


def summarise_spreads(population: Population, draws: Draws) -> pd.DataFrame:
    found = quantities.spreads_by_group(population, draws.group)
    return _table(["parameter", "term", "group"], found.items())


def summarise_correlations(
    population: Population, draws: Draws
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The correlations between coordinates, and then those between one parameter's sittings."""
    others = []
    reliabilities = []
    for pair, values in quantities.correlations(population, draws.group).items():
        first, second = (population.coordinates[index] for index in pair)
        if first.parameter is second.parameter and first.sitting and second.sitting:
            labels = [each.sitting.partition("=")[2] for each in (first, second)]
            reliabilities.append(([first.parameter.name, *labels], values))
        else:
            others.append(([first.name, second.name], values))
    return (
        _table(["first", "second"], others).drop(columns="sd"),
        _table(["parameter", "first", "second"], reliabilities).drop(columns="sd"),
    )

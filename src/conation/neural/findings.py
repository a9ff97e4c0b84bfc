"""A profile analysis in plain words: the answer, and the reasons to doubt it."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from conation.core.errors import listing
from conation.neural.geometry import LABELS, RESPONSES, SECTORS, sector_of, turn
from conation.neural.intervals import LEVEL
from conation.neural.units import FEWEST_TRIALS, UNIT

Tables = Mapping[str, pd.DataFrame]

_LARGEST = dict(zip(SECTORS, RESPONSES, strict=True))
_DISAGREEMENT = 30


def answer(tables: Tables) -> list[str]:
    """Where each population points, whether it turns, and the κ that its gain implies."""
    population, tests = (_by_baseline(tables[name]) for name in ("population", "tests"))
    factorial = tests[tests["kind"] != "pair"]
    headline = (
        factorial if len(factorial) else tests[tests["contrast"].isin(tables["kappa"]["contrast"])]
    )
    paragraphs = [
        _directions(population),
        [_rotation(row) for row in headline.dropna(subset="rotation").itertuples()],
        [_kappa(row) for row in tables["kappa"].itertuples()] + _kappa_meaning(tables["kappa"]),
        [_coding(tables["units"])],
    ]
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def doubts(tables: Tables) -> list[str]:
    """Most serious first."""
    return [
        *_few_animals(tables["population"], tables["tests"]),
        *_uncertain_directions(tables["population"]),
        *_not_a_gain(tables["gains"], tables["responses"]),
        *_unplaced(tables["units"], tables["population"]),
    ]


def _by_baseline(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["weighting"] == "baseline"]


def _degrees(angle: float) -> str:
    return f"{round(angle) % 360}°"


def _directions(population: pd.DataFrame) -> list[str]:
    """A sentence for each sector that a population points into."""
    sentences = []
    for sector, rows in population.groupby("sector", sort=False):
        claim = "has no one largest response"
        if sector in SECTORS:
            claim = f"lies in the {sector} sector, firing most to {LABELS[_LARGEST[sector]]}"
        if len(population) == 1:
            sentences.append(f"The population {claim}{_angle(next(rows.itertuples()))}.")
        else:
            places = " and ".join(f"{row.condition}{_angle(row)}" for row in rows.itertuples())
            sentences.append(f"In {places}, the population {claim}.")
    return sentences


def _angle(row: Any) -> str:
    if np.isnan(row.angle):
        return ""
    interval = ""
    if row.upper - row.lower >= 359.9:
        interval = ", but no direction is ruled out"
    elif not np.isnan(row.upper):
        interval = f", 95% interval {_degrees(row.lower)} to {_degrees(row.upper)}"
    return f" ({_degrees(row.angle)}{interval})"


def _rotation(row: Any) -> str:
    size = f"{round(row.rotation):+}°".replace("-", "−")
    start = (
        f"The interaction, {row.contrast}, is {size}"
        if row.kind == "interaction"
        else f"For {row.contrast}, it turns by {size}"
    )
    if np.isnan(row.p):
        return f"{start}, which cannot be tested."
    verdict = "more than chance" if row.p <= LEVEL else "which may be chance"
    if row.smallest_p > LEVEL:
        verdict = "with too few animals to tell that from chance"
    adjusted = f", or {row.p_holm:.2g} adjusted" if row.p_holm > row.p else ""
    return f"{start}, {verdict} (p = {row.p:.2g}{adjusted}; {row.animals} animals)."


def _kappa(row: Any) -> str:
    if np.isnan(row.kappa):
        reason = "the reference has no reliable response to CS2"
        if row.gain < 1 - row.wanting_share:
            reason = "the response to CS2 falls further than any κ could take it"
        return f"For {row.contrast}, κ cannot be estimated: {reason}."
    spread = f" (95% interval {row.lower:.2f} to {row.upper:.2f})" if row.upper >= 0 else ""
    return f"For {row.contrast}, κ = {row.kappa:.2f}{spread}."


def _kappa_meaning(kappa: pd.DataFrame) -> list[str]:
    if not kappa["kappa"].notna().any():
        return []
    share = kappa["wanting_share"].iloc[0]
    start = "κ comes from the gain at CS2, taking"
    if share < 1:
        return [f"{start} {share:.0%} of the reference response to be wanting."]
    return [
        f"{start} the whole response to be wanting. If other codes add to it, the true κ is "
        "further from 1."
    ]


def _coding(units: pd.DataFrame) -> str:
    counts = units["coding"].value_counts()
    distinct = len(units.drop_duplicates(UNIT))
    animals = units["animal"].nunique()
    whole = f"{distinct:,} unit{'s' * (distinct > 1)} from {animals} animal{'s' * (animals > 1)}"
    whole = whole if distinct == len(units) else f"{len(units):,} profiles of {whole}"
    coded = listing(f"{counts.get(name, 0):,} {name}" for name in SECTORS)
    return (
        f"Of {whole}, the coding is {coded} and {counts.get('none', 0):,} none "
        "(no reliable preference)."
    )


def _few_animals(population: pd.DataFrame, tests: pd.DataFrame) -> Iterator[str]:
    animals = population.groupby("condition", sort=False)["animals"].max()
    if len(alone := animals.index[animals == 1]):
        where = "" if len(alone) == len(animals) else f" in {listing(alone)}"
        yield (
            f"There is only one animal{where}. Its units are not independent of one another, so "
            "the population gets no interval and no test."
        )
    weak = tests[tests["smallest_p"] > LEVEL].drop_duplicates("contrast")
    if len(weak):
        named = listing(f"{r.contrast} ({r.smallest_p:.3g})" for r in weak.itertuples())
        yield (
            "There are too few animals for a test to reject at 0.05, however large the rotation. "
            f"The smallest possible p is: {named}. It takes 6 animals seen in both conditions, "
            "or 4 in each."
        )


def _uncertain_directions(population: pd.DataFrame) -> Iterator[str]:
    for condition, rows in population.dropna(subset="angle").groupby("condition", sort=False):
        where = f"In {condition}, the" if population["condition"].nunique() > 1 else "The"
        apart = any(abs(turn(a - b)) > _DISAGREEMENT for a, b in combinations(rows["angle"], 2))
        if apart or rows["sector"].nunique() > 1:
            angles = listing(
                f"{r.weighting} {_degrees(r.angle)} ({r.sector})" for r in rows.itertuples()
            )
            yield f"{where} weightings disagree: {angles}. The answer uses the baseline weighting."
    unsure = [
        row.condition
        for row in _by_baseline(population).dropna(subset="upper").itertuples()
        if row.upper - row.lower > 120 or sector_of(row.lower) != sector_of(row.upper)
    ]
    if unsure:
        yield f"The interval for the angle reaches into another sector in: {listing(unsure)}."


def _not_a_gain(gains: pd.DataFrame, responses: pd.DataFrame) -> Iterator[str]:
    others = gains[(gains["scale"] == "relative") & (gains["window"] != "cs2")]
    changed = others[others["change_lower"] * others["change_upper"] > 0]
    for contrast, rows in changed.groupby("contrast", sort=False):
        moves = " and ".join(
            f"{'rises' if row.change > 0 else 'falls'} at {LABELS[row.window]}"
            for row in rows.itertuples()
        )
        yield (
            f"For {contrast}, the response {moves}. κ changes CS2 alone, so a rotation here "
            "need not be a gain in wanting."
        )
    for condition, rows in responses.groupby("condition", sort=False):
        if rows["response"].max() < 0:
            yield (
                f"In {condition}, all three mean responses are below baseline, so the sector "
                "names the event that inhibits least."
            )


def _unplaced(units: pd.DataFrame, population: pd.DataFrame) -> Iterator[str]:
    left_out = population.groupby("weighting", sort=False)["left_out"].sum()
    if left_out.any():
        silent = (units["baseline"] == 0).sum()
        flat = units["angle"].isna().sum() - silent
        named = listing(f"{count} by {weighting}" for weighting, count in left_out.items())
        yield (
            f"Some units have no angle: {silent} with no baseline spikes, and {flat} with three "
            f"equal responses. The population leaves out {named} weighting."
        )
    if brief := (units["trials"] < FEWEST_TRIALS).sum():
        yield (
            f"{brief:,} of {len(units):,} profiles rest on fewer than {FEWEST_TRIALS} trials, too "
            "few to judge their noise, so their coding is none. They still count in the population."
        )

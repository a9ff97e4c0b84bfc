"""Each subject's behaviour over time, beside what the model expected of it."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from conation.files.cells import as_labels
from conation.plots.style import BLACK, COLOURS
from conation.report.page import Gallery, Tile, Trace
from conation.report.wording import Run, number, responses_of

MOST_SUBJECTS = 1000
_MOST_SERIES = 6
_WIDTH = 200
_HEIGHT = 80
_BELIEF = "belief in control (dashed)"


class _Series(NamedTuple):
    """One value a row, and NaN in the rows that belong to other series."""

    label: str
    observed: np.ndarray | None
    expected: np.ndarray


def trajectories(trials: pd.DataFrame, model: str, facts: Run) -> list[Gallery]:
    """One gallery for each of a model's responses.

    `trials` holds the model's rows, in any order, and `facts` is what run.json says of it.
    """
    return [_gallery(trials, model, *each) for each in responses_of(facts).items()]


def _gallery(trials: pd.DataFrame, model: str, column: str, rate: bool) -> Gallery:
    subject, ids = pd.factorize(np.asarray(as_labels(trials["subject"])))
    # Folders written by 0.1.0 do not hold the order in time, but do hold the keys.
    keys = ["time_order"] if "time_order" in trials else ["step", "trial", "environment", "session"]
    order = np.lexsort([*(_sortable(trials[key]) for key in keys if key in trials), subject])
    rows = trials.iloc[order]
    subject = subject[order]
    names = ids[:MOST_SUBJECTS]
    rows = rows[subject < len(names)]
    subject = subject[subject < len(names)]
    chooses = column == "action"
    measure, series = _choices(rows) if chooses else _responses(rows, column, rate)
    colours = dict(zip((each.label for each in series), COLOURS, strict=False))
    # Signals follow the `model` column. One that comes before it is from the input.
    if (
        chooses
        and "control_belief" in rows.loc[:, "model":]
        and rows["control_belief"].notna().any()
    ):
        series.append(_Series(_BELIEF, None, rows["control_belief"].to_numpy(float)))
        colours[_BELIEF] = BLACK
    bins = 20 if len(names) <= 100 else 12
    sizes = np.bincount(subject)
    position = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[subject]
    cell = subject * bins + position * bins // sizes[subject]
    styles, means = zip(*_binned(series, colours, cell, (len(names), bins)), strict=True)
    tiles = [
        _tile(name, styles, own, chooses)
        for name, own in zip(names, np.stack(means, axis=1), strict=True)
    ]
    caption = (
        f"{measure}, from each subject's first trial to their last, in {bins} stretches. Dots are "
        f"observed; lines are what {model} expected, one step ahead. "
        + ("The scale runs from 0 to 1." if chooses else "Each subject's range is beside their id.")
    )
    if len(names) < len(ids):
        caption += f" These are the first {len(names):,} subjects; trials.csv has them all."
    return Gallery(tiles, {label: colour for label, colour in colours.items() if label}, caption)


def _sortable(key: pd.Series) -> np.ndarray:
    """Numbers as they are, and labels in order of first appearance, as 0.1.0 took them."""
    return key.to_numpy(float) if pd.api.types.is_numeric_dtype(key) else pd.factorize(key)[0]


def _responses(rows: pd.DataFrame, column: str, rate: bool) -> tuple[str, list[_Series]]:
    rate = rate and "duration" in rows
    per = rows["duration"].to_numpy(float) if rate else 1.0
    observed = rows[column].to_numpy(float) / per
    expected = rows[f"expected_{column}"].to_numpy(float) / per
    series = _by_cue(rows, observed, expected) or [_Series("", observed, expected)]
    name = "responding" if rate and column == "response" else column
    return f"The rate of {name}" if rate else f"The {name}", series


def _choices(rows: pd.DataFrame) -> tuple[str, list[_Series]]:
    chosen = np.asarray(as_labels(rows["action"]))
    free = (chosen != "") & ~(rows["forced"].to_numpy(bool) if "forced" in rows else np.False_)
    shares = [
        _Series(named[1], np.where(free, chosen == named[1], np.nan), rows[header].to_numpy(float))
        for header in rows
        if (named := re.fullmatch(r"probability\[(.*)\]", header, re.DOTALL))
    ]
    if len(shares) == 2:
        label, observed, expected = shares[0]
        assert observed is not None
        series = _by_cue(rows, observed, expected) or [_Series("", observed, expected)]
        return f"The share of choices that were “{label}”", series
    shown = sorted(shares, key=lambda each: -np.nansum(each.expected))[:_MOST_SERIES]
    which = "each action" if len(shown) == len(shares) else "the commonest actions"
    return f"The share of choices of {which}", sorted(shown, key=lambda each: each.label)


def _by_cue(rows: pd.DataFrame, observed: np.ndarray, expected: np.ndarray) -> list[_Series]:
    """Nothing, if there are no cues or too many to tell apart."""
    if "cue" not in rows:
        return []
    cues = as_labels(rows["cue"])
    codes = np.unique(cues.codes[np.isfinite(observed)])
    return [
        _Series(
            cues.categories[code] or "no cue",
            *(np.where(cues.codes == code, values, np.nan) for values in (observed, expected)),
        )
        for code in (codes if len(codes) <= _MOST_SERIES else ())
    ]


def _binned(
    series: list[_Series], colours: dict[str, str], cell: np.ndarray, shape: tuple[int, int]
) -> Iterator[tuple[tuple[str, str], np.ndarray]]:
    """Each trace's colour and style, and its means. A line averages the rows that its dots do."""
    for label, observed, expected in series:
        kept = np.isfinite(expected if observed is None else observed + expected)
        count = np.bincount(cell[kept], minlength=shape[0] * shape[1])
        traces = {"dashed": expected} if observed is None else {"dots": observed, "line": expected}
        for style, values in traces.items():
            total = np.bincount(cell[kept], values[kept], len(count))
            yield (colours[label], style), (total / np.where(count, count, np.nan)).reshape(shape)


def _tile(name: str, styles: tuple[tuple[str, str], ...], means: np.ndarray, unit: bool) -> Tile:
    """`means` is (traces, bins)."""
    known = means[np.isfinite(means)]
    if not len(known):
        return Tile(name, "no responses", [])
    low, high = (0.0, 1.0) if unit else (known.min(), known.max())
    xs = ((np.arange(means.shape[1]) + 0.5) * _WIDTH / means.shape[1]).tolist()
    traces = []
    heights = (_HEIGHT * (high - means) / (high - low or 1.0)).tolist()
    for (colour, style), ys in zip(styles, heights, strict=True):
        points = [f"{x:.0f} {y:.0f}" for x, y in zip(xs, ys, strict=True) if not math.isnan(y)]
        if points:
            path = "M" + ("h0M" if style == "dots" else " ").join(points) + "h0"
            traces.append(Trace(path, colour, style))
    return Tile(name, "" if unit else f"{number(low)} to {number(high)}", traces)

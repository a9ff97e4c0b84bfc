"""What a paper says, beside what this run computed."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

EXACT = 1e-9
"""The tolerance for what an equation leaves exactly as it was."""


class Claim(NamedTuple):
    """One row of claims.csv. It `holds` if `computed` meets the `criterion`."""

    claim: str
    published: str
    computed: float
    holds: bool
    known_difference: str
    criterion: str


Claims = Iterator[Claim]


class Item(NamedTuple):
    """A figure or an argument of a paper: its table from a seed, and the claims on that table."""

    compute: Callable[[int], pd.DataFrame]
    claims: Callable[[pd.DataFrame], Iterable[Claim]]


def value(claim: str, published: float, computed: float, within: float, known: str = "") -> Claim:
    """A published number. `known` says why the paper cannot be matched, if it is then missed."""
    holds = bool(abs(computed - published) <= within)
    criterion = f"within {within:g} of {published:g}"
    return Claim(claim, f"{published:g}", float(computed), holds, "" if holds else known, criterion)


def values(
    claim: str,
    labels: Iterable[object],
    published: Iterable[float],
    computed: ArrayLike,
    within: float,
    known: str = "",
) -> Claims:
    """A series of published numbers. Each label takes the place of `{}` in `claim`."""
    for label, theirs, ours in zip(labels, published, np.ravel(computed), strict=True):
        yield value(claim.format(label), theirs, ours, within, known)


def direction(
    claim: str,
    published: str,
    computed: float,
    *,
    above: float = -math.inf,
    below: float = math.inf,
    known: str = "",
) -> Claim:
    """A statement in words, with the bounds that we take it to put on a number."""
    holds = bool(above < computed < below)
    bounds = {"above": above, "below": below}
    criterion = " and ".join(f"{side} {at:g}" for side, at in bounds.items() if math.isfinite(at))
    return Claim(claim, published, float(computed), holds, "" if holds else known, criterion)


def unchanged(claim: str, change: ArrayLike) -> Claim:
    """That a difference is zero. Of several, the largest in size is the one reported."""
    return value(claim, 0, np.abs(change).max(), EXACT)._replace(published="no change")


def claims_table(claims: Mapping[tuple[str, str], Iterable[Claim]]) -> pd.DataFrame:
    """One table from the claims of each paper and item."""
    rows = [(paper, *claim, item) for (paper, item), own in claims.items() for claim in own]
    return pd.DataFrame(rows, columns=["paper", *Claim._fields, "item"])


def summary(claims: pd.DataFrame) -> list[str]:
    """A line for each paper."""
    lines = []
    for paper, rows in claims.groupby("paper", sort=False):
        known = int((rows["known_difference"] != "").sum())
        other = int((~rows["holds"]).sum()) - known
        lines.append(
            f"{paper}: {rows['holds'].sum()} of {len(rows)} claims hold."
            + f" In {known}, the paper cannot be matched for a known reason." * bool(known)
            + f" Missed with no known reason: {other}." * bool(other)
        )
    return lines

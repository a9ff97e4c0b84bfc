"""How numbers and lists read in sentences and tables."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

Tables = Mapping[str, pd.DataFrame]
Run = Mapping[str, Any]


def number(value: float) -> str:
    """Three significant figures; but log evidences are large, and a unit between them matters."""
    if float(value).is_integer() or abs(value) >= 100:
        decimals = 0 if float(value).is_integer() else 1
        text = f"{value:,.{decimals}f}" if abs(value) < 1e9 else f"{value:.3g}"
    else:
        text = f"{value:#.3g}"
    return text.replace("-", "−")


def span(row: Any) -> str:
    return f"{number(row.lower)} to {number(row.upper)}"


def estimate(row: Any) -> str:
    return f"{number(row.mean)} (95% interval {span(row)})"


def rhat(value: float) -> str:
    """It is undefined where a chain never moved."""
    return "undefined" if pd.isna(value) else f"{value:.3f}"


def joined(items: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def responses_of(facts: Run) -> dict[str, bool]:
    """A fitted model's columns, each with whether it is shown for each unit of `duration`."""
    # Folders written by 0.1.0 have one response, of which only a count is a rate.
    one = {facts["observes"]: facts["options"].get("response") == "count"}
    return dict(facts.get("responses", one))

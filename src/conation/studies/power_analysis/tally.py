"""Running totals over a study's replicates, so that none of them has to be kept."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from conation.studies.power_analysis.questions import FAILED, UNCONVERGED, Question, Replicate
from conation.studies.power_analysis.study import Study

Z = 1.959964
"""Standard errors to either end of a 95% interval."""


@dataclass
class Mean:
    """Sums are exact, so that the order in which replicates finish cannot change a digit."""

    count: int = 0
    total: Fraction = Fraction()
    squares: Fraction = Fraction()

    def add(self, value: float) -> None:
        if math.isfinite(value):
            self.count += 1
            self.total += Fraction(value)
            self.squares += Fraction(value) ** 2

    @property
    def value(self) -> float:
        return float(self.total / self.count) if self.count else math.nan

    @property
    def se(self) -> float:
        """The Monte Carlo standard error of `value`."""
        if self.count < 2:
            return math.nan
        scatter = self.squares - self.total**2 / self.count
        return math.sqrt(scatter / (self.count * (self.count - 1)))


class Tally:
    """A question put to `repeats` replicates of a study, and the answers so far."""

    def __init__(self, study: Study, question: Question, repeats: int) -> None:
        self.study = study
        self.question = question
        self.repeats = repeats
        self.means: dict[tuple[str, str, str], Mean] = defaultdict(Mean)
        self.statuses: Counter[str] = Counter()
        self.rows: dict[int, dict[str, Any]] = {}
        self.examples: dict[int, Any] = {}

    def add(self, index: int, replicate: Replicate) -> None:
        self.statuses[replicate.status] += 1
        self.rows[index] = {"replicate": index + 1, "status": replicate.status, **replicate.row}
        if replicate.examples:
            self.examples[index] = replicate.examples
        for name, first, second, value in replicate.measures:
            self.means[name, first, second].add(value)

    def mean(self, name: str, first: str = "", second: str = "") -> Mean:
        return self.means.get((name, first, second), Mean())

    def successes(self, name: str, first: str = "") -> int:
        return int(self.mean(name, first).total)

    @property
    def counts(self) -> dict[str, int]:
        troubles = {status: self.statuses[status] for status in (UNCONVERGED, FAILED)}
        return {"replicates": self.repeats, **troubles}


def share(successes: int, count: int) -> tuple[float, float, float]:
    """A proportion and Wilson's 95% interval for it."""
    centre = successes + Z**2 / 2
    total = count + Z**2
    half = Z * math.sqrt(successes * (count - successes) / count + Z**2 / 4)
    found = successes / count
    return (
        found,
        min(found, max(0, centre - half) / total),
        max(found, min(1, (centre + half) / total)),
    )

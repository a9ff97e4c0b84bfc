"""The result of a profile analysis."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from conation.neural.findings import answer, doubts
from conation.neural.gain import kappa_from, response_gains
from conation.neural.population import mean_responses, population_vectors
from conation.neural.recording import Counted
from conation.neural.rotation import rotation_tests
from conation.neural.units import unit_profiles


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """The tables of a profile analysis. Angles are in degrees.

    Attributes:
        units: Each unit's rates, vector and coding, in each condition.
        population: Each condition's mean vector under the three weightings.
        tests: Rotations between conditions, tested over animals.
        responses: The signed responses to CS1, CS2 and the reward, by condition.
        gains: How each response changes from the reference condition.
        kappa: What the gain at CS2 implies for κ.
        histograms: Mean rates about each event; empty if the input was counts.
        run: The settings, window lengths, notes on what was left out, and the inputs' hashes.
    """

    TABLES: ClassVar[tuple[str, ...]] = (
        "units",
        "population",
        "tests",
        "responses",
        "gains",
        "kappa",
        "histograms",
    )

    units: pd.DataFrame
    population: pd.DataFrame
    tests: pd.DataFrame
    responses: pd.DataFrame
    gains: pd.DataFrame
    kappa: pd.DataFrame
    histograms: pd.DataFrame
    run: dict[str, Any]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table by name."""
        return {name: getattr(self, name) for name in self.TABLES}

    @property
    def answer(self) -> list[str]:
        """What was found, in plain words."""
        return answer(self.tables)

    @property
    def doubts(self) -> list[str]:
        """Reasons to doubt the answer, and what was left out of it."""
        return [*doubts(self.tables), *self.run["notes"]]


def analyse(
    counted: Counted, levels: pd.DataFrame, wanting_share: float, run: Mapping[str, Any]
) -> Profile:
    """The whole analysis. `levels` is indexed by condition, the reference first."""
    units = unit_profiles(counted.counts, counted.durations)
    analysed = levels.index.isin(units["condition"])
    notes = [f"No trial of {name} is left to analyse." for name in levels.index[~analysed]]
    levels = levels[analysed]
    conditions = list(levels.index)
    gains = response_gains(units, conditions)
    return Profile(
        units=units,
        population=population_vectors(units, conditions),
        tests=rotation_tests(units, levels, run["seed"]),
        responses=mean_responses(units, conditions),
        gains=gains,
        kappa=kappa_from(gains, wanting_share),
        histograms=counted.histograms,
        run={**run, "durations": dict(counted.durations), "notes": [*notes, *counted.notes]},
    )

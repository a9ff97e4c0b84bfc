"""The rows that a formula describes: their columns, and summaries that count each subject once."""

import keyword
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from conation.core.errors import InputError, listing
from conation.core.trials import Trials

Column = Callable[[str], np.ndarray | pd.Categorical]
"""A column of the table by name, in time order: numbers, or labels."""


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of `trials` where a parameter acts."""

    trials: Trials
    column: Column
    acts: np.ndarray

    @cached_property
    def subject(self) -> np.ndarray:
        return self.trials.subject[self.acts]

    @cached_property
    def weights(self) -> np.ndarray:
        """Each subject's rows share an equal part of 1."""
        counts = np.bincount(self.subject)
        return 1 / (counts[self.subject] * np.count_nonzero(counts))

    def place(self, row: int) -> str:
        return self.trials.place(int(np.flatnonzero(self.acts)[row]))

    def read(self, name: str) -> np.ndarray | pd.Categorical:
        """A column that is complete and varies. Labels have their levels in sorted order."""
        whole = self.column(name)
        missing = np.asarray(whole == "" if isinstance(whole, pd.Categorical) else np.isnan(whole))
        if missing[self.acts].any():
            raise self._incomplete(name, missing)
        values = whole[self.acts]
        if (values == values[0]).all():
            raise InputError(
                f"{name} is {values[0]} in every row where the parameter acts, so it has no effect "
                "to estimate. If the states already stand for these conditions, compare their own "
                "parameters, or make them one state with --column state=HEADER."
            )
        if not isinstance(values, pd.Categorical):
            return values
        values = values.remove_unused_categories()
        return values.reorder_categories(sorted(values.categories))

    def mean(self, values: np.ndarray) -> float:
        return float(self.weights @ values)

    def origin(self, values: np.ndarray) -> float:
        """The mean or, if there are only two values, the lower."""
        return values.min() if len(np.unique(values)) == 2 else self.mean(values)

    def standardised(self, values: np.ndarray) -> np.ndarray:
        """In sample SDs, which divide by n − 1 where each of n subjects has one value."""
        # Scaled first, so that no square overflows.
        values = values / abs(values).max()
        values = values - self.mean(values)
        correction = 1 - (self._cases(values)["weight"] ** 2).sum()
        return values / np.sqrt(self.mean(values**2) / correction)

    def uncorrelated(self, basis: np.ndarray) -> list[np.ndarray]:
        """Each column less what those before it explain, standardised."""
        basis = basis - self.weights @ basis
        triangle = np.linalg.qr(basis * np.sqrt(self.weights)[:, None], mode="r")
        basis = basis @ np.linalg.inv(triangle) * np.diag(triangle)
        return [self.standardised(column) for column in basis.T]

    def quantiles(self, values: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Interpolated, as by default in R and NumPy where each subject has one value."""
        cases = self._cases(values).sort_values(["value", "weight"])
        middles = (cases["weight"].cumsum() - cases["weight"] / 2).to_numpy()
        return np.interp(middles[0] + shares * np.ptp(middles), middles, cases["value"])

    def _cases(self, values: np.ndarray) -> pd.DataFrame:
        """Each value that each subject has, once, with the weight of its rows."""
        rows = pd.DataFrame({"subject": self.subject, "value": values, "weight": self.weights})
        return rows.groupby(["subject", "value"], as_index=False).sum()

    def _incomplete(self, name: str, missing: np.ndarray) -> InputError:
        lacking = np.unique(self.subject[missing[self.acts]])
        plain = name.isidentifier() and not keyword.iskeyword(name)
        # Between double quotes, a shell would run what is in backticks.
        drop = f'"missing({name})"' if plain else shlex.quote(f"missing(`{name}`)")
        # A value that a subject lacks in every row may come from another file, and has no line.
        gaps = (missing & np.isin(self.trials.subject, self.trials.subject[~missing]))[self.acts]
        place = f"{self.place(int(gaps.argmax()))}: " if gaps.any() else ""
        message = (
            f"{place}{name} is empty. These subjects lack it: "
            f"{listing(self.trials.subjects[index] for index in lacking)}. Fill it in, or leave "
            f"those rows out with --drop {drop}."
        )
        if (missing & ~np.isin(self.trials.subject, lacking)).any():
            message += (
                " Other subjects lack it where the parameter does not act. Fill those rows in "
                "first, or they will be left out too."
            )
        return InputError(message)

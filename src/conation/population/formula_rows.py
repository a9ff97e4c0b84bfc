"""The rows that a formula describes, and the constants that it takes from a cohort's rows."""

import keyword
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from conation.core.errors import InputError, listing
from conation.core.trials import Trials


@dataclass(frozen=True, eq=False)
class FormulaRows:
    """The rows of `trials` where a parameter acts. Their summaries count each subject once.

    Attributes:
        constants: Levels, means, knots and the like, as JSON can hold them.
        frozen: Whether `constants` came from a cohort. If not, these rows fill it in.
        reference: For columns of labels, by their casefolded names, the level to put first.
    """

    trials: Trials
    acts: np.ndarray
    constants: dict[str, Any] = field(default_factory=dict)
    frozen: bool = False
    reference: Mapping[str, str] = field(default_factory=dict)

    def constant(self, key: str, learn: Callable[[], Any]) -> Any:
        """The cohort's value of a constant. `learn` is called only if these rows are the cohort."""
        if not self.frozen and key not in self.constants:
            self.constants[key] = learn()
        return self.constants[key]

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
        """A complete column. Labels have the cohort's levels, in sorted order."""
        whole = self.trials.covariate(name)
        missing = np.asarray(whole == "" if isinstance(whole, pd.Categorical) else np.isnan(whole))
        if missing[self.acts].any():
            raise self._incomplete(name, missing)
        values = whole[self.acts]
        if not self.frozen and (values == values[0]).all():
            raise InputError(
                f"{name} is {values[0]} in every row where the parameter acts, so it has no effect "
                "to estimate. If the states already stand for these conditions, compare their own "
                "parameters, or make them one state with --column state=HEADER."
            )
        is_text = isinstance(values, pd.Categorical)
        levels = self.constant(
            f"labels in {name}", lambda: sorted(map(str, pd.unique(values))) if is_text else None
        )
        if levels is not None:
            return self.with_levels(name, values, levels)
        if is_text:
            raise InputError(
                f"{name} holds labels ({listing(pd.unique(values))}), but held numbers in the "
                "cohort. Correct the cells that are not numbers."
            )
        return values

    def with_levels(
        self, name: str, values: np.ndarray | pd.Categorical, levels: list[str]
    ) -> pd.Categorical:
        """The values as the cohort's levels. Any other is refused."""
        labels = pd.Categorical(values)
        codes = np.array([_level_code(label, levels) for label in labels.categories])[labels.codes]
        if (codes < 0).any():
            row = int(codes.argmin())
            raise InputError(
                f"{self.place(row)}: {name} is {labels[row]}, a level that the cohort never had, "
                f"so it has no effect to apply. The cohort's levels are: {listing(levels)}."
            )
        return pd.Categorical.from_codes(codes, levels)

    def mean(self, values: np.ndarray) -> float:
        return float(self.weights @ values)

    def origin(self, name: str, values: np.ndarray) -> float:
        """The cohort's mean or, if it has only two values, the lower."""

        def origin() -> float:
            return float(values.min()) if len(np.unique(values)) == 2 else self.mean(values)

        return self.constant(f"origin of {name}", origin)

    def centred(self, name: str, values: np.ndarray) -> np.ndarray:
        return values - self.constant(f"mean of {name}", lambda: self.mean(values))

    def standardised(self, name: str, values: np.ndarray) -> np.ndarray:
        """In sample SDs, which divide by n − 1 where each of n subjects has one value."""
        # Scaled first, so that no square overflows.
        size = self.constant(f"size of {name}", lambda: float(abs(values).max()))
        deviations = self.centred(f"{name}, over its size", values / size)

        def sd() -> float:
            correction = 1 - (self._cases(deviations)["weight"] ** 2).sum()
            return float(np.sqrt(self.mean(deviations**2) / correction))

        return deviations / self.constant(f"SD of {name}, over its size", sd)

    def uncorrelated(self, name: str, basis: np.ndarray) -> list[np.ndarray]:
        """Each column less what those before it explain, standardised."""
        centred = basis - self.constant(f"means of {name}", lambda: (self.weights @ basis).tolist())

        def factorise() -> list[list[float]]:
            weighted = centred * np.sqrt(self.weights)[:, None]
            return np.asarray(np.linalg.qr(weighted, mode="r")).tolist()

        triangle = np.array(self.constant(f"QR triangle of {name}", factorise))
        columns = (centred @ np.linalg.inv(triangle) * np.diag(triangle)).T
        return [self.standardised(f"{name}[{k}]", column) for k, column in enumerate(columns, 1)]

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


def _level_code(label: object, levels: list[str]) -> int:
    """The position of a label among the levels, or −1.

    A cohort's column of 1, 2 and "none" is read as labels, but as numbers in a subject who has
    only 1 and 2. So a number matches the one level that spells it.
    """
    if str(label) in levels:
        return levels.index(str(label))
    spelling = np.flatnonzero(pd.to_numeric(pd.Series(levels), errors="coerce") == label)
    return int(spelling[0]) if len(spelling) == 1 else -1

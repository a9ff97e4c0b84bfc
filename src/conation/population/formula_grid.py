"""A formula's reference grid: every combination of its variables, each as likely as another.

Averages over the grid do not depend on how labels sort or are coded. So priors are stated on it,
and effects are its contrasts, as estimated marginal means are.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from conation.population.formula_factors import Variable
from conation.population.formula_rows import FormulaRows


class AxisContrast(NamedTuple):
    """Weights on an axis's points that give `level` less `versus`, or a number's slope.

    `unit` is a large change in the variable: 1 between levels, and 2 SD or the gap for a number.
    """

    name: str
    level: str
    versus: str
    weights: np.ndarray
    unit: float


@dataclass(frozen=True, eq=False)
class Axis:
    """One variable's points on the grid. `levels` names them, unless they stand for a continuum."""

    variable: Variable
    points: pd.Categorical | np.ndarray
    levels: list[str]

    @classmethod
    def of(cls, variable: Variable, rows: FormulaRows) -> "Axis":
        """Labels are in order of first appearance. A continuum has a pair of points for each of
        its columns, with the cohort's mean and covariance."""
        values = variable.values
        if isinstance(values, pd.Categorical):
            points = values.unique()
            return cls(variable, points, [variable.label(level) for level in points])
        if values.shape[1] == 1 and len(two := pd.unique(values[:, 0])) == 2:
            return cls(variable, two[:, None], [f"{each + variable.origin:g}" for each in two])
        mean = rows.weights @ values
        root: Any = np.linalg.qr((values - mean) * np.sqrt(rows.weights)[:, None], mode="r")
        return cls(variable, mean + np.sqrt(len(root)) * np.vstack([root, -root]), [])

    def contrasts(self) -> list[AxisContrast]:
        name = self.variable.name
        if not isinstance(self.points, pd.Categorical):
            slopes = np.linalg.pinv(self.points - self.points.mean(axis=0))
            units = 2 * self.points.std(axis=0)
            return [
                AxisContrast(name + f"[{k}]" * self.variable.numbered, "", "", weights, unit)
                for k, (weights, unit) in enumerate(zip(slopes, units, strict=True), 1)
            ]
        one = np.eye(len(self.points))
        order = [list(self.points).index(level) for level in self.variable.reference_first()]
        return [
            AxisContrast(name, self.levels[b], self.levels[a], one[b] - one[a], 1.0)
            for a, b in combinations(order, 2)
        ]

    def each_level(self) -> list[tuple[str, np.ndarray]]:
        """In sorted order, each level as a condition, with the weights that pick it."""
        one = np.eye(len(self.points))
        return sorted(
            ((f"{self.variable.name} = {level}", one[k]) for k, level in enumerate(self.levels)),
            key=lambda pair: pair[0],
        )


@dataclass(frozen=True, eq=False)
class Grid:
    """The columns of a design matrix at each point, and the axes that each column is made from."""

    axes: list[Axis]
    columns: dict[str, np.ndarray]
    crossed: dict[str, tuple[int, ...]]

    @cached_property
    def _matrix(self) -> np.ndarray:
        return np.column_stack(list(self.columns.values()))

    def standardising(self, names: list[str]) -> np.ndarray:
        """The triangular R for which R·β has the length of 2 SD of Xβ, over these columns."""
        columns = np.column_stack([self.columns[name] for name in names])
        centred = columns - columns.mean(axis=0)
        return 2 * np.linalg.qr(centred, mode="r") / np.sqrt(len(columns))

    def canonical_basis(self, base: np.ndarray, slopes: list[str]) -> np.ndarray:
        """The T for which [base, slopes]·T is `base`, then uncorrelated contrasts with an SD of ½.

        A term with several columns could have any rotation of its contrasts. The one taken follows
        the order of the grid, which the spelling of labels has no part in.
        """
        columns = np.column_stack([base, *(self.columns[name] for name in slopes)])
        orthogonal, triangle = np.linalg.qr(columns)
        basis = np.linalg.inv(triangle) * np.sqrt(len(columns)) / 2
        first = base.shape[1]
        basis[:, :first] = np.eye(len(basis), first)
        for term in {self.crossed[name] for name in slopes}:
            own = [k for k, name in enumerate(slopes, first) if self.crossed[name] == term]
            block = orthogonal[:, own]
            basis[:, own] = (
                basis[:, own] @ np.linalg.eigh(block.T * np.arange(len(block)) @ block)[1]
            )
        # QR leaves each contrast's sign open. Let it rise with the column that it starts from.
        return basis * np.where(np.diag(basis) < 0, -1, 1)

    def effects(self) -> list[dict[str, Any]]:
        """Main effects and interactions, averaged over the other variables. Then, for variables
        that interact, the effect of each at every level of the others.

        Each has the weight of every column's coefficient.
        """
        terms = dict.fromkeys(self.crossed.values())
        sizes = range(1, max(map(len, terms)) + 1)
        parts = dict.fromkeys(
            tuple(sorted(part)) for n in sizes for term in terms for part in combinations(term, n)
        )
        averaged = [effect for part in parts for effect in self._averaged(part)]
        simple = [effect for part in parts for effect in self._simple(part)]
        return list(filter(self._is_free, averaged + simple))

    def _is_free(self, effect: dict[str, Any]) -> bool:
        """Whether it can be other than zero. In `age:drug` alone, age has no slope without drug."""
        weights = np.abs(list(effect["weights"].values()))
        return bool((weights * effect["unit"] > 1e-9 * self._matrix.std(axis=0)).any())

    def _averaged(self, part: tuple[int, ...]) -> Iterator[dict[str, Any]]:
        for chosen in product(*(self.axes[k].contrasts() for k in part)):
            labelled = [each for each in chosen if each.level]
            # As in "(b − a):y" less "(b − a):x".
            inner = [f"({each.level} − {each.versus})" for each in labelled[:-1]]
            yield {
                "effect": ":".join(each.name for each in chosen),
                "level": ":".join(inner + [each.level for each in labelled[-1:]]),
                "versus": ":".join(inner + [each.versus for each in labelled[-1:]]),
                "unit": float(prod(each.unit for each in chosen)),
                "weights": self._weights({k: c.weights for k, c in zip(part, chosen, strict=True)}),
            }

    def _simple(self, part: tuple[int, ...]) -> Iterator[dict[str, Any]]:
        for varied in part if len(part) > 1 else ():
            others = [k for k in part if k != varied]
            conditions = product(*(self.axes[k].each_level() for k in others))
            for condition, contrast in product(conditions, self.axes[varied].contrasts()):
                texts, picks = zip(*condition, strict=True)
                weights = {varied: contrast.weights, **dict(zip(others, picks, strict=True))}
                yield {
                    "effect": f"{contrast.name} | {', '.join(texts)}",
                    "level": contrast.level,
                    "versus": contrast.versus,
                    "unit": float(contrast.unit),
                    "weights": self._weights(weights),
                }

    def _weights(self, by_axis: dict[int, np.ndarray]) -> dict[str, float]:
        """Of each column's coefficient, with every axis that has no weights averaged over."""
        total = self._matrix
        for index, axis in enumerate(self.axes):
            size = len(axis.points)
            total = by_axis.get(index, np.full(size, 1 / size)) @ total.reshape(size, -1)
        return dict(zip(self.columns, total.tolist(), strict=True))

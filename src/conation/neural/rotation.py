"""Permutation tests of a rotation, in which an animal's units always move together.

An animal seen at both levels of a factor has its two levels swapped; animals seen at one are
shuffled between them. Conditions are first scaled to one length, and the statistic is the rotation
over its jackknife error. Without both, a vector that has only grown can seem to have turned.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from math import comb, prod

import numpy as np
import pandas as pd
from scipy.special import stdtr

from conation.neural.geometry import angle_of, turn
from conation.neural.population import SHORTEST, WEIGHTINGS, by_animal, weighted_vectors

PERMUTATIONS = 9999
_BATCH = 1000
_COLUMNS = ["contrast", "weighting", "rotation", "p", "kind", "design", "animals", "smallest_p"]


@dataclass(frozen=True)
class _Contrast:
    """`cells` holds conditions, shaped (2 levels to permute, 1 or 2 levels of another factor)."""

    name: str
    kind: str
    cells: np.ndarray


def contrast_name(level: str, reference: str) -> str:
    return f"{level} vs {reference}"


def rotation_tests(units: pd.DataFrame, levels: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Every pair of conditions and, for a two-by-two design, both main effects and the interaction.

    `levels` has a column for each factor, and is indexed by condition, the reference first.
    """
    rows = []
    for weighting in WEIGHTINGS:
        totals, numbers = by_animal(units, weighted_vectors(units, weighting), levels.index)
        for contrast in _contrasts(levels):
            found = _test(totals[contrast.cells], numbers[contrast.cells], contrast.kind, seed)
            rows.append(
                {"contrast": contrast.name, "weighting": weighting, "kind": contrast.kind} | found
            )
    tests = pd.DataFrame(rows, columns=_COLUMNS).astype({"p": float})
    families = tests.groupby(["weighting", tests["kind"] == "pair"])["p"]
    tests.insert(4, "p_holm", families.transform(_holm))
    order = pd.factorize(tests["contrast"])[0].argsort(kind="stable")
    return tests.iloc[order].reset_index(drop=True)


def _contrasts(levels: pd.DataFrame) -> Iterator[_Contrast]:
    if levels.shape == (4, 2) and (levels.nunique() == 2).all():
        grid = np.arange(4).reshape(2, 2)
        for factor, cells in zip(levels, (grid, grid.T), strict=True):
            reference, level = levels[factor].unique()
            yield _Contrast(f"{factor}: {contrast_name(level, reference)}", "main", cells)
        yield _Contrast(" × ".join(levels), "interaction", grid)
    for first, second in combinations(range(len(levels)), 2):
        name = contrast_name(levels.index[second], levels.index[first])
        yield _Contrast(name, "pair", np.array([[first], [second]]))


def _holm(p: pd.Series) -> pd.Series:
    ordered = p.dropna().sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1).reindex(p.index)


def _test(totals: np.ndarray, numbers: np.ndarray, kind: str, seed: int) -> dict[str, object]:
    """`totals` (complex) and `numbers` of units are (2, levels of the other factor, animals)."""
    involved = numbers.any(axis=(0, 1))
    totals = _equal_lengths(totals, numbers)[..., involved]
    present = numbers[..., involved] > 0
    crossed = _paired(present), _paired(present.swapaxes(0, 1))
    paired = np.concatenate(crossed) if kind == "interaction" else crossed[0]
    if kind == "interaction" and crossed[0].sum() > crossed[1].sum():
        # Shuffling whole animals keeps each one's own rotation intact under a large main effect.
        totals = totals.swapaxes(0, 1)
        present = present.swapaxes(0, 1)
    rotation, influence = _rotation(totals, kind)
    found: dict[str, object] = {
        "rotation": float(rotation),
        "design": "within" if paired.all() else "mixed" if paired.any() else "between",
        "animals": involved.sum(),
    }
    if np.isnan(rotation) or present.sum(axis=-1).min() < 2:
        return found
    swaps, smallest = _swaps(present, np.random.default_rng(seed))
    observed = _statistic(rotation, influence)
    as_large = 0
    for start in range(0, len(swaps), _BATCH):
        swapped = np.where(swaps[start : start + _BATCH, None, None], totals[::-1], totals)
        as_large += np.sum(~(_statistic(*_rotation(swapped, kind)) < observed * (1 - 1e-9)))
    p = max(as_large / len(swaps), _welch_floor(observed, influence, present))
    return found | {"p": p, "smallest_p": smallest}


def _welch_floor(statistic: np.ndarray, influence: np.ndarray, present: np.ndarray) -> float:
    """Welch's p for separate groups of unequal size, where shuffling can reject too often."""
    groups = [side.any(axis=0) for side in present]
    if _paired(present).any() or groups[0].sum() == groups[1].sum():
        return 0.0
    variances = np.array([np.sum(influence[group] ** 2) + 1e-30 for group in groups])
    freedoms = np.array([group.sum() - 1 for group in groups])
    return 2 * stdtr(variances.sum() ** 2 / np.sum(variances**2 / freedoms), -statistic)


def _equal_lengths(totals: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    lengths = abs(totals.sum(axis=-1, keepdims=True)) / numbers.sum(axis=-1, keepdims=True).clip(1)
    return totals / np.where(lengths > SHORTEST, lengths, np.inf)


def _paired(present: np.ndarray) -> np.ndarray:
    return present.any(axis=1).sum(axis=0) == 2


def _rotation(totals: np.ndarray, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """Degrees (...) and their jackknife deviations, from (..., 2, levels, animals)."""
    sums = totals.sum(axis=-1, keepdims=True)
    angles = angle_of(sums[..., 0])
    turns = turn(angles[..., 1, :] - angles[..., 0, :])
    with np.errstate(invalid="ignore", divide="ignore"):
        animals = np.count_nonzero(totals, axis=-1, keepdims=True)
        pulls = np.angle(1 - totals / sums, deg=True) * np.sqrt(1 - 1 / animals)
    influences = pulls[..., 1, :, :] - pulls[..., 0, :, :]
    extra = turn(turns[..., -1] - turns[..., 0])
    if kind == "interaction":
        return extra, influences[..., 1, :] - influences[..., 0, :]
    return turn(turns[..., 0] + extra / 2), influences.mean(axis=-2)


def _statistic(rotation: np.ndarray, influence: np.ndarray) -> np.ndarray:
    # The floor orders noiseless data by rotation, where the ratio would be 0/0 or infinite.
    error = np.linalg.norm(influence, axis=-1).clip(1e-6)
    return abs(rotation).round(9) / error


def _swaps(present: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Which animals change level in each relabelling (n, animals), and the least p they allow.

    All relabellings are used if they are few; otherwise the true one and a random sample.
    """
    paired = _paired(present)
    second = present[1].any(axis=0)
    # Only animals seen at the same levels of the other factor can stand in for one another.
    pattern = np.where(paired, -1, 2 ** np.arange(present.shape[1]) @ present.any(axis=0))
    strata = [np.flatnonzero(pattern == own) for own in np.unique(pattern[~paired])]
    ways = 2 ** int(paired.sum()) * prod(comb(len(s), int(second[s].sum())) for s in strata)
    mirrored = all(2 * second[stratum].sum() == len(stratum) for stratum in strata)
    smallest = max((1 + mirrored) / ways, 1 / (PERMUTATIONS + 1))
    if ways <= PERMUTATIONS + 1:
        return _every_swap(paired, second, strata), smallest
    swaps = paired & (rng.random((PERMUTATIONS + 1, len(paired))) < 0.5)
    for stratum in strata:
        shuffled = rng.permuted(np.tile(second[stratum], (len(swaps), 1)), axis=1)
        swaps[:, stratum] = shuffled != second[stratum]
    swaps[0] = False
    return swaps, smallest


def _every_swap(paired: np.ndarray, second: np.ndarray, strata: list[np.ndarray]) -> np.ndarray:
    choices = [[(), (animal,)] for animal in np.flatnonzero(paired)]
    choices += [list(combinations(stratum, second[stratum].sum())) for stratum in strata]
    ways = list(product(*choices))
    chosen = np.zeros((len(ways), len(paired)), dtype=bool)
    for row, way in zip(chosen, ways, strict=True):
        row[list(sum(way, ()))] = True
    return chosen ^ (second & ~paired)
